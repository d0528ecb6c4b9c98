#include "base/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#define GULP (256 * KIB)
// A server sends a stream in pieces of 8 to 16 KB, and waking for each costs more than decoding
// it. After a short read in mid-stream, this pause lets the pieces gather.
#define GATHER_MICROSECONDS 700
#define STREAM_PIECE (8 * KIB)

struct Socket {
    int fd;
    SSL *ssl;
    Stop *stop; // NULL when borrowed
    int stop_token;
    int lender_flags;
    Buffer received;
    size_t consumed;
    size_t last_read;
};

static bool fail_errno(Error **err, int code) {
    return FAIL(err, ERROR_RETRY, "%s",
                code ? g_strerror(code) : "the server closed the connection");
}

// False with ETIMEDOUT when nothing happened on the socket.
static bool wait_for(const Socket *socket, short events, int timeout_ms, int wake_fd) {
    struct pollfd fds[] = {{socket->fd, events, 0}, {wake_fd, POLLIN, 0}};
    while (poll(fds, 2, timeout_ms) < 0 && errno == EINTR) {
    }
    errno = ETIMEDOUT;
    return fds[0].revents != 0;
}

// What a TLS call that returned `result` waits for, or 0 when it failed.
static short tls_wants(const Socket *socket, int result) {
    int reason = SSL_get_error(socket->ssl, result);
    if (reason == SSL_ERROR_WANT_READ)
        return POLLIN;
    return reason == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

void socket_keep_alive(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){30}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
}

bool tls_add_roots(void *ssl_context, const char *pem) {
    BIO *text = BIO_new_mem_buf(pem, -1);
    bool any = false;
    for (X509 *root; (root = PEM_read_bio_X509(text, NULL, NULL, NULL)); X509_free(root))
        any |= X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl_context), root) == 1;
    BIO_free(text);
    ERR_clear_error();
    return any;
}

static bool start_tls(Socket *socket, const char *host, const TlsSettings *tls, int timeout_ms,
                      Error **err) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!tls->skip_verify) {
        SSL_CTX_set_default_verify_paths(context);
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    }
    if (tls->extra_roots)
        tls_add_roots(context, tls->extra_roots);
    socket->ssl = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_fd(socket->ssl, socket->fd);
    SSL_set1_host(socket->ssl, host);
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(socket->ssl, host);

    for (int result; (result = SSL_connect(socket->ssl)) != 1;) {
        short events = tls_wants(socket, result);
        if (events && wait_for(socket, events, timeout_ms, -1))
            continue;
        long verdict = SSL_get_verify_result(socket->ssl);
        const char *reason = ERR_reason_error_string(ERR_peek_error());
        ERR_clear_error();
        if (verdict != X509_V_OK && !tls->skip_verify)
            return FAIL(err, ERROR_CONFIG, "the server's TLS certificate is not trusted: %s",
                        X509_verify_cert_error_string(verdict));
        return FAIL(err, ERROR_RETRY, "the TLS handshake failed: %s",
                    reason ? reason : "no answer");
    }
    return true;
}

static Socket *connect_to(const struct addrinfo *address, int timeout_ms, Stop *stop, Error **err) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        fail_errno(err, errno);
        return NULL;
    }
    int code = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    g_autoptr(Socket) self = g_new(Socket, 1);
    *self = (Socket){.fd = fd, .stop = stop, .stop_token = stop_watch(stop, fd)};
    if (code == EINPROGRESS) {
        code = ETIMEDOUT;
        if (wait_for(self, POLLOUT, timeout_ms, -1))
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    }
    if (code) {
        fail_errno(err, code);
        return NULL;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    socket_keep_alive(fd);
    return g_steal_pointer(&self);
}

Socket *socket_connect(const char *host, int port, int timeout_ms, const TlsSettings *tls,
                       Stop *stop, Error **err) {
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *addresses;
    int code =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (code) {
        error_set(err, ERROR_RETRY, "%s", gai_strerror(code));
        return NULL;
    }
    g_autoptr(Socket) socket = NULL;
    for (struct addrinfo *address = addresses; address && !socket; address = address->ai_next) {
        error_clear(err);
        socket = connect_to(address, timeout_ms, stop, err);
    }
    freeaddrinfo(addresses);
    if (!socket || (tls && !start_tls(socket, host, tls, timeout_ms, err)))
        return NULL;
    return g_steal_pointer(&socket);
}

Socket *socket_borrow(int fd, void *ssl) {
    Socket *socket = g_new(Socket, 1);
    *socket = (Socket){.fd = fd, .ssl = ssl, .lender_flags = fcntl(fd, F_GETFL)};
    fcntl(fd, F_SETFL, socket->lender_flags | O_NONBLOCK);
    return socket;
}

void socket_free(Socket *socket) {
    if (socket->stop) {
        SSL_free(socket->ssl);
        stop_unwatch(socket->stop, socket->stop_token);
        close(socket->fd);
    } else {
        fcntl(socket->fd, F_SETFL, socket->lender_flags);
    }
    buffer_clear(&socket->received);
    g_free(socket);
}

// One read or write that does not block. Returns the bytes moved; with none, `*wants` is what
// to wait for, or 0 when the connection is gone.
static size_t transfer(Socket *socket, void *data, size_t size, short direction, short *wants) {
    errno = 0;
    if (socket->ssl) {
        size_t moved = 0;
        ERR_clear_error();
        int result = direction == POLLIN ? SSL_read_ex(socket->ssl, data, size, &moved)
                                         : SSL_write_ex(socket->ssl, data, size, &moved);
        *wants = moved ? direction : tls_wants(socket, result);
        return moved;
    }
    ssize_t moved = direction == POLLIN ? recv(socket->fd, data, size, 0)
                                        : send(socket->fd, data, size, MSG_NOSIGNAL);
    *wants = moved > 0 || errno == EAGAIN || errno == EINTR ? direction : 0;
    return moved > 0 ? (size_t)moved : 0;
}

bool socket_send(Socket *socket, Bytes bytes, Error **err) {
    for (size_t sent = 0; sent < bytes.size;) {
        short wants;
        size_t moved =
            transfer(socket, (void *)(bytes.data + sent), bytes.size - sent, POLLOUT, &wants);
        if (!wants)
            return fail_errno(err, errno);
        if (!moved)
            wait_for(socket, wants, -1, -1);
        sent += moved;
    }
    return true;
}

Bytes socket_pending(const Socket *socket) {
    if (!socket->received.data)
        return (Bytes){0};
    return (Bytes){socket->received.data + socket->consumed,
                   socket->received.size - socket->consumed};
}

void socket_consume(Socket *socket, size_t size) {
    socket->consumed += size;
}

static void drop_consumed(Socket *socket) {
    Bytes pending = socket_pending(socket);
    if (pending.size == 0)
        buffer_reset(&socket->received, 4 * GULP);
    else if (socket->consumed)
        memmove(socket->received.data, pending.data, pending.size);
    socket->received.size = pending.size;
    socket->consumed = 0;
}

// TLS hands over one record a call, so it is asked until it runs dry.
static size_t read_gulp(Socket *socket, short *wants) {
    uint8_t *room = buffer_reserve(&socket->received, GULP);
    size_t total = 0, moved;
    do {
        moved = transfer(socket, room + total, GULP - total, POLLIN, wants);
        total += moved;
    } while (socket->ssl && moved && total < GULP);
    socket->received.size += total;
    return total;
}

bool socket_poll(Socket *socket, int timeout_ms, int wake_fd, Error **err) {
    if (socket->last_read >= STREAM_PIECE && socket->last_read < GULP)
        g_usleep(GATHER_MICROSECONDS);
    drop_consumed(socket);
    for (;;) {
        short wants;
        socket->last_read = read_gulp(socket, &wants);
        if (socket->last_read)
            return true;
        if (!wants)
            return fail_errno(err, errno);
        if (!wait_for(socket, wants, timeout_ms, wake_fd))
            return true;
    }
}

bool socket_receive(Socket *socket, Error **err) {
    return socket_poll(socket, -1, -1, err);
}
