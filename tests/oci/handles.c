// The environment, handles, descriptors, errors and thread keys.
#include "oci.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const void *parent;
    void *handle;
    GDestroyNotify destroy;
} Owned;

static GMutex owned_mutex;
static GSList *all_owned;

void *handle_adopt(const void *parent, void *handle, GDestroyNotify destroy) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&owned_mutex);
    Owned *owned = g_memdup2(&(Owned){parent, handle, destroy}, sizeof(Owned));
    all_owned = g_slist_prepend(all_owned, owned);
    return handle;
}

void handle_free(void *handle) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&owned_mutex);
    for (GSList **link = &all_owned; *link;) {
        Owned *owned = (*link)->data;
        if (owned->handle != handle && owned->parent != handle) {
            link = &(*link)->next;
            continue;
        }
        *link = g_slist_delete_link(*link, *link);
        owned->destroy(owned->handle);
        g_free(owned);
    }
}

int oci_fail(OciError *error, int code, const char *text) {
    error->code = code;
    snprintf(error->message, sizeof error->message, "ORA-%05d: %s\n", code, text);
    return OCI_ERROR;
}

int OCIErrorGet(OciError *error, uint32_t record, char *state, int32_t *code, char *buffer,
                uint32_t size, uint32_t type) {
    if (type != HANDLE_ERROR || record != 1)
        return OCI_NO_DATA;
    *code = error->code;
    g_strlcpy(buffer, error->message, size);
    return OCI_SUCCESS;
}

// The oldest release that both ODPI-C 4 and python-oracledb accept.
void OCIClientVersion(int *major, int *minor, int *update, int *patch, int *port) {
    *major = 19;
    *minor = 3;
    *update = *patch = *port = 0;
}

int OCIEnvNlsCreate(void **environment, uint32_t mode, void *context, void *allocate,
                    void *reallocate, void *release, size_t extra, void **memory, uint16_t charset,
                    uint16_t national_charset) {
    *environment = handle_adopt(NULL, g_malloc0(1), g_free);
    return OCI_SUCCESS;
}

uint16_t OCINlsCharSetNameToId(void *environment, const char *name) {
    bool known = !g_ascii_strcasecmp(name, "AL32UTF8") || !g_ascii_strcasecmp(name, "UTF-8");
    return known ? CHARSET_UTF8 : 0;
}

// ODPI-C asks only for the longest character, and the stand-in speaks only UTF-8.
int OCINlsNumericInfoGet(void *environment, OciError *error, int32_t *value, uint16_t item) {
    *value = 4;
    return OCI_SUCCESS;
}

static void free_session(void *handle) {
    Session *session = handle;
    g_free(session->user);
    g_free(session->password);
    g_free(session);
}

static void free_server(void *handle) {
    Server *server = handle;
    if (server->socket >= 0)
        close(server->socket);
    g_free(server->descriptor);
    g_free(server->release);
    g_free(server);
}

int OCIHandleAlloc(const void *parent, void **handle, uint32_t type, size_t extra, void **memory) {
    if (type == HANDLE_ERROR)
        *handle = handle_adopt(parent, g_new0(OciError, 1), g_free);
    else if (type == HANDLE_SERVICE)
        *handle = handle_adopt(parent, g_memdup2(&(Service){parent}, sizeof(Service)), g_free);
    else if (type == HANDLE_SESSION)
        *handle = handle_adopt(parent, g_new0(Session, 1), free_session);
    else if (type == HANDLE_SERVER)
        *handle =
            handle_adopt(parent, g_memdup2(&(Server){.socket = -1}, sizeof(Server)), free_server);
    else
        return OCI_ERROR;
    return OCI_SUCCESS;
}

int OCIHandleFree(void *handle, uint32_t type) {
    handle_free(handle);
    return OCI_SUCCESS;
}

int OCIDescriptorAlloc(const void *parent, void **descriptor, uint32_t type, size_t extra,
                       void **memory) {
    Descriptor *made = g_new0(Descriptor, 1);
    made->content = g_bytes_new_static("", 0);
    *descriptor = made;
    return OCI_SUCCESS;
}

int OCIDescriptorFree(void *descriptor, uint32_t type) {
    if (type != DESCRIPTOR_PARAMETER) {
        g_bytes_unref(((Descriptor *)descriptor)->content);
        g_free(descriptor);
    }
    return OCI_SUCCESS;
}

// One block, ended by a descriptor without content, because the count is not given to free it.
int OCIArrayDescriptorAlloc(const void *parent, void **descriptors, uint32_t type, uint32_t count,
                            size_t extra, void **memory) {
    Descriptor *block = g_new0(Descriptor, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        block[i].content = g_bytes_new_static("", 0);
        descriptors[i] = &block[i];
    }
    return OCI_SUCCESS;
}

int OCIArrayDescriptorFree(void **descriptors, uint32_t type) {
    for (Descriptor *each = descriptors[0]; each->content; each++)
        g_bytes_unref(each->content);
    g_free(descriptors[0]);
    return OCI_SUCCESS;
}

void OCIThreadProcessInit(void) {
}

int OCIThreadKeyInit(void *environment, OciError *error, pthread_key_t **key,
                     void (*destroy)(void *)) {
    *key = g_new0(pthread_key_t, 1);
    return pthread_key_create(*key, destroy) == 0 ? OCI_SUCCESS : OCI_ERROR;
}

int OCIThreadKeyDestroy(void *environment, OciError *error, pthread_key_t **key) {
    pthread_key_delete(**key);
    g_clear_pointer(key, g_free);
    return OCI_SUCCESS;
}

int OCIThreadKeyGet(void *environment, OciError *error, const pthread_key_t *key, void **value) {
    *value = pthread_getspecific(*key);
    return OCI_SUCCESS;
}

int OCIThreadKeySet(void *environment, OciError *error, const pthread_key_t *key, void *value) {
    return pthread_setspecific(*key, value) == 0 ? OCI_SUCCESS : OCI_ERROR;
}
