// Preloaded into chDB. A ClickHouse server shrugs off a client that is killed, but clickhouse-local
// aborts when a connection is reset outside a query. Here a reset reads as an ordinary close.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
ssize_t recv(int fd, void *data, size_t size, int flags) {
    long got = syscall(SYS_recvfrom, fd, data, size, flags, NULL, NULL);
    return got < 0 && (errno == ECONNRESET || errno == EPIPE) ? 0 : got;
}

// The server still learns that the client is gone, when it next reads.
ssize_t send(int fd, const void *data, size_t size, int flags) {
    long sent = syscall(SYS_sendto, fd, data, size, flags | MSG_NOSIGNAL, NULL, 0);
    return sent < 0 && (errno == ECONNRESET || errno == EPIPE) ? (ssize_t)size : sent;
}

int getpeername(int fd, __SOCKADDR_ARG address, socklen_t *size) {
    long result = syscall(SYS_getpeername, fd, address, size);
    return (int)(result < 0 && errno == ENOTCONN ? syscall(SYS_getsockname, fd, address, size)
                                                 : result);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
