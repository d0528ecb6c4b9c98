// The ways to reach a server. Each carries the same SQL, settings and Native blocks.
#pragma once

#include "base/socket.h"
#include "connectors/clickhouse/block.h"
#include "connectors/clickhouse/frame.h"

typedef struct {
    const char *host;
    int port;
    const char *user, *password;
    const TlsSettings *tls; // NULL for none
    ChCompress compress;
    bool loopback;
    int connect_timeout_ms;
    Stop *stop;
} ChAddress;

typedef enum {
    CH_QUERY,
    CH_STREAM,  // a query whose result may be of any size
    CH_INSERT,  // blocks follow
    CH_ENDLESS, // runs until the connection ends
} ChStatementKind;

typedef struct {
    ChStatementKind kind;
    const char *sql;
    const char *id;              // or NULL
    const char *const *settings; // names and values in turn, ending with NULL
} ChStatement;

typedef struct ChLink ChLink;

typedef struct {
    int plain_port, secure_port;
    ChLink *(*connect)(const ChAddress *address, Error **err);
    void (*close)(ChLink *link);
    // For CH_ENDLESS, returns once the statement runs.
    bool (*begin)(ChLink *link, const ChStatement *statement, Error **err);
    bool (*send_block)(ChLink *link, Bytes block, Error **err);
    // Ends an insert's blocks. Gives the result's next block, which is valid until the next call,
    // or NULL once the statement has succeeded.
    bool (*receive)(ChLink *link, const ChBlock **block, Error **err);
    // Discards an endless statement's output without blocking. Fails once it has ended.
    bool (*drain)(ChLink *link, Error **err);
} ChTransport;

// Transports embed this as their struct's first member.
struct ChLink {
    const ChTransport *transport;
    const char *database; // for bare names in users' SQL; or NULL
};

extern const ChTransport ch_native_transport, ch_http_transport;

// The server's error codes that callers tell apart.
enum {
    CH_UNKNOWN_IDENTIFIER = 47,
    CH_UNKNOWN_TABLE = 60,
    CH_UNKNOWN_DATABASE = 81,
    CH_QUERY_ID_IN_USE = 216
};

// Fails with the server's exception, sorted by whether trying again can help.
bool ch_fail_exception(Error **err, int code, Bytes message);
// Fails with the exception that ends these bytes of an HTTP reply, if they hold one.
bool ch_check_remainder(Bytes remainder, Error **err);
