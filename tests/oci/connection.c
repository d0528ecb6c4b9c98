// Sessions and their round trips. A message is a count of fields, then each field's length and
// bytes, with -1 for NULL. A message without fields is a break.
#include "oci.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

Fields *fields_new(const char *verb) {
    Fields *fields = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (verb)
        fields_add_text(fields, verb);
    return fields;
}

void fields_add_text(Fields *fields, const char *text) {
    g_ptr_array_add(fields, text ? g_bytes_new(text, strlen(text)) : NULL);
}

void fields_add_number(Fields *fields, int64_t number) {
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    fields_add_text(fields, text);
}

char *fields_text(const Fields *fields, guint index) {
    gsize size = 0;
    const char *data = g_bytes_get_data(fields->pdata[index], &size);
    return g_strndup(size ? data : "", size);
}

int64_t fields_number(const Fields *fields, guint index) {
    g_autofree char *text = fields_text(fields, index);
    return g_ascii_strtoll(text, NULL, 10);
}

static bool send_fields(Server *server, const Fields *fields) {
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_byte_array_append(message, (const guint8 *)&fields->len, sizeof fields->len);
    for (guint i = 0; i < fields->len; i++) {
        GBytes *field = fields->pdata[i];
        int32_t length = field ? (int32_t)g_bytes_get_size(field) : -1;
        g_byte_array_append(message, (const guint8 *)&length, sizeof length);
        if (length > 0)
            g_byte_array_append(message, g_bytes_get_data(field, NULL), length);
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&server->sending);
    for (size_t done = 0; done < message->len;) {
        ssize_t sent =
            send(server->socket, message->data + done, message->len - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += MAX(sent, 0);
    }
    return true;
}

static bool send_break(Server *server) {
    g_autoptr(Fields) nothing = fields_new(NULL);
    return send_fields(server, nothing);
}

static bool receive_exactly(int socket, void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(socket, (char *)buffer + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += MAX(got, 0);
    }
    return true;
}

// A reply begins with its size in bytes in place of a count, so that it takes two reads.
static Fields *receive_fields(int socket) {
    uint32_t size = 0;
    if (!receive_exactly(socket, &size, sizeof size))
        return NULL;
    char *data = g_malloc(size);
    g_autoptr(GBytes) message = g_bytes_new_take(data, size);
    if (!receive_exactly(socket, data, size))
        return NULL;
    Fields *fields = fields_new(NULL);
    for (size_t at = 0; at < size;) {
        int32_t length = 0;
        memcpy(&length, data + at, sizeof length);
        at += sizeof length;
        g_ptr_array_add(fields, length < 0 ? NULL : g_bytes_new_from_bytes(message, at, length));
        at += MAX(length, 0);
    }
    return fields;
}

static bool answers_in_time(const Service *service) {
    struct pollfd line = {.fd = service->server->socket, .events = POLLIN};
    int ready = 0;
    do
        ready = poll(&line, 1, service->call_timeout ? (int)service->call_timeout : -1);
    while (ready < 0 && errno == EINTR);
    return ready != 0;
}

static int lose(Server *server, OciError *error, int code, const char *text) {
    g_atomic_int_set(&server->alive, false);
    shutdown(server->socket, SHUT_RDWR);
    return oci_fail(error, code, text);
}

int service_call(Service *service, const Fields *request, Fields **reply, OciError *error) {
    Server *server = service->server;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&server->calling);
    if (!g_atomic_int_get(&server->alive))
        return oci_fail(error, 3114, "not connected to ORACLE");
    bool sent = send_fields(server, request);
    // After a time-out, OCI breaks the call and waits as long again for the server to agree.
    bool late = sent && !answers_in_time(service);
    if (late && !(send_break(server) && answers_in_time(service)))
        return lose(server, error, 3114, "not connected to ORACLE");
    g_autoptr(Fields) fields = sent ? receive_fields(server->socket) : NULL;
    if (!fields)
        return lose(server, error, 3113, "end-of-file on communication channel");
    if (late)
        return oci_fail(error, 3156, "OCI call timed out");
    int code = (int)fields_number(fields, 0);
    g_autofree char *text = fields_text(fields, 1);
    g_ptr_array_remove_range(fields, 0, 2);
    if (reply)
        *reply = g_steal_pointer(&fields);
    return code ? oci_fail(error, code, text) : OCI_SUCCESS;
}

void service_tell(Service *service, const Fields *request) {
    send_fields(service->server, request);
}

static int call_plainly(Service *service, const char *verb, OciError *error) {
    g_autoptr(Fields) request = fields_new(verb);
    return service_call(service, request, NULL, error);
}

int OCIServerAttach(Server *server, OciError *error, const char *name, int32_t length,
                    uint32_t mode) {
    g_autofree char *connect_string = g_strndup(length ? name : "", length);
    server->descriptor = address_resolve(g_strstrip(connect_string), error);
    if (!server->descriptor)
        return OCI_ERROR;
    server->socket = address_connect(server->descriptor, error);
    g_atomic_int_set(&server->alive, server->socket >= 0);
    return server->socket >= 0 ? OCI_SUCCESS : OCI_ERROR;
}

int OCIServerDetach(Server *server, OciError *error, uint32_t mode) {
    g_atomic_int_set(&server->alive, false);
    shutdown(server->socket, SHUT_RDWR);
    return OCI_SUCCESS;
}

int OCISessionBegin(Service *service, OciError *error, Session *session, uint32_t credentials,
                    uint32_t mode) {
    g_autoptr(Fields) request = fields_new("logon");
    g_autoptr(Fields) reply = NULL;
    fields_add_text(request, service->server->descriptor);
    fields_add_text(request, session->user);
    fields_add_text(request, session->password);
    if (service_call(service, request, &reply, error) != OCI_SUCCESS || !reply)
        return OCI_ERROR;
    service->server->version = fields_number(reply, 0);
    service->server->release = fields_text(reply, 1);
    return OCI_SUCCESS;
}

// The server ends the session when the socket closes.
int OCISessionEnd(Service *service, OciError *error, Session *session, uint32_t mode) {
    return OCI_SUCCESS;
}

int OCIServerRelease2(Service *service, OciError *error, char *buffer, uint32_t size, uint8_t type,
                      uint32_t *version, uint32_t mode) {
    if (buffer)
        g_strlcpy(buffer, service->server->release, size);
    *version = service->server->version;
    return OCI_SUCCESS;
}

int OCIPing(Service *service, OciError *error, uint32_t mode) {
    return call_plainly(service, "ping", error);
}

int OCITransCommit(Service *service, OciError *error, uint32_t flags) {
    service->session->in_transaction = false;
    return call_plainly(service, "commit", error);
}

int OCITransRollback(Service *service, OciError *error, uint32_t flags) {
    service->session->in_transaction = false;
    return call_plainly(service, "rollback", error);
}

int OCIBreak(Service *service, OciError *error) {
    if (!send_break(service->server))
        return oci_fail(error, 3114, "not connected to ORACLE");
    return OCI_SUCCESS;
}
