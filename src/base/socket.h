// A TCP connection, plain or TLS, with a receive buffer that decoders read in place.
// One thread uses it at a time. Every network failure is ERROR_RETRY.
#pragma once

#include "base/buffer.h"
#include "base/stop.h"

typedef struct Socket Socket;

typedef struct {
    const char *extra_roots; // PEM text, trusted beside the system's roots; or NULL
    bool skip_verify;
} TlsSettings;

// `tls` is NULL for a plain connection.
Socket *socket_connect(const char *host, int port, int timeout_ms, const TlsSettings *tls,
                       Stop *stop, Error **err);
// Reads from a connection that a library opened; `ssl` is its OpenSSL session or NULL.
Socket *socket_borrow(int fd, void *ssl);
void socket_free(Socket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Socket, socket_free)

// Has the kernel notice a peer that vanished without closing.
void socket_keep_alive(int fd);
// Adds PEM certificates to an OpenSSL context's trusted roots. False when the text holds none.
bool tls_add_roots(void *ssl_context, const char *pem);

bool socket_send(Socket *socket, Bytes bytes, Error **err);

// What has arrived and is not consumed yet. BUFFER_SLACK more bytes may be read.
Bytes socket_pending(const Socket *socket);
void socket_consume(Socket *socket, size_t size);
// Waits for more bytes, and invalidates those from socket_pending.
bool socket_receive(Socket *socket, Error **err);
// The same, but returns with nothing after the timeout or once `wake_fd` (or -1) is readable.
bool socket_poll(Socket *socket, int timeout_ms, int wake_fd, Error **err);
