// One connection to ClickHouse, over whichever transport the URL names.
#pragma once

#include "connectors/clickhouse/transport.h"
#include "model/target.h"

#define CH_OLDEST_RELEASE 2402

// The URL's options.
typedef struct {
    bool secure, skip_verify, debug;
    char *ca_cert, *username, *password, *database;
    int compress; // an index into the option's choices
    int64_t dial_timeout;
} ChSettings;

extern const Option ch_url_options[];

// What differs between servers and decides whether a value fits.
typedef struct {
    char *zone;
    bool wide_date32, wide_datetime64; // the years 0 to 9999, not just 1900 to 2299
} ChServer;

typedef struct {
    Target base;
    ChLink *link;
    char *address; // for messages
    char *database;
    char *database_engine; // "" while it is missing
    ChServer server;
    unsigned release; // 2402 for 24.2
    bool debug;
    const char *const *settings; // sent with each statement: names and values, ending with NULL
    Buffer block;                // shared by the writers, of which one writes at a time
} ChSession;

extern const TargetOps ch_target_ops;

// For writing.
ChSession *ch_session_open(const Endpoint *endpoint, Stop *stop, Error **err);
// The same with no settings yet, since a read-only login may change none.
ChSession *ch_session_open_bare(const Endpoint *endpoint, Stop *stop, Error **err);
void ch_session_close(ChSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChSession, ch_session_close)

// Learns about the server and the database. Opening does it once.
bool ch_probe(ChSession *session, Error **err);

// Has bare names in users' SQL mean tables of the session's database, which must exist.
bool ch_use_database(ChSession *session, Error **err);

// Formats SQL. %t is a table of the session's database, %n any name, %q a string, %s SQL itself.
char *ch_sql(const ChSession *session, const char *format, ...);

// `id` and `rows` may be NULL.
bool ch_query(ChSession *session, const char *sql, const char *id, ChRows *rows, Error **err);
bool ch_begin(ChSession *session, ChStatementKind kind, const char *sql, const char *id,
              Error **err);
bool ch_send_block(ChSession *session, Error **err);
// Gives the result's next block, which is valid until the next call, or NULL at its end.
bool ch_receive(ChSession *session, const ChBlock **block, Error **err);
bool ch_finish(ChSession *session, ChRows *rows, Error **err);
bool ch_drain(ChSession *session, Error **err);

// A query id that is the same in every process. The server runs one query with an id at a time.
#define CH_ID_JOB "job"
#define CH_ID_TABLE "table"
#define CH_ID_CHANGES "changes"
char *ch_fixed_id(const ChSession *session, const char *purpose, const char *name);
