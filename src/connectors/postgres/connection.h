// One connection to PostgreSQL, through libpq.
#pragma once

#include "model/target.h"

#include <libpq-fe.h>

// clang-format off
#define PG_KEYWORDS(X) \
    X(application_name) X(channel_binding) X(connect_timeout) X(dbname) X(gssencmode) X(host) \
    X(hostaddr) X(keepalives) X(keepalives_count) X(keepalives_idle) X(keepalives_interval) \
    X(krbsrvname) X(options) X(passfile) X(password) X(port) X(service) \
    X(ssl_max_protocol_version) X(ssl_min_protocol_version) X(sslcert) X(sslcrl) X(sslcrldir) \
    X(sslkey) X(sslmode) X(sslpassword) X(sslrootcert) X(sslsni) X(target_session_attrs) \
    X(tcp_user_timeout) X(user)
// clang-format on

// The URL's options, which are libpq's.
typedef struct {
#define PG_MEMBER(name) char *name;
    PG_KEYWORDS(PG_MEMBER)
#undef PG_MEMBER
} PgSettings;

extern const Option pg_url_options[];
extern const TargetOps pg_target_ops;

// SQLSTATEs that callers tell apart, as an error's `code`.
enum { PG_OTHER, PG_UNIQUE_VIOLATION, PG_NO_SUCH_TABLE, PG_DATABASE_EXISTS };

typedef struct {
    Target base;
    PGconn *handle;
    const Endpoint *endpoint;
    Stop *stop;
    int stop_token;
    char *database;
    char *schema; // NULL while the database is missing, and the handle is to another
    bool may_skip_triggers;
} PgConnection;

PgConnection *pg_connect(const Endpoint *endpoint, Stop *stop, Error **err);
void pg_close(PgConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PgConnection, pg_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)
// Creates the database and moves there.
bool pg_create_database(PgConnection *connection, Error **err);

// Formats SQL. %t is a table of the connection's schema, %n any name, %q a string, %s SQL itself.
char *pg_sql(const PgConnection *connection, const char *format, ...);
void pg_put_name(Buffer *sql, const char *name);

// These format their SQL in the same way. Several statements are one transaction, and the result
// is the last one's.
PGresult *pg_query(PgConnection *connection, Error **err, const char *format, ...);
bool pg_run(PgConnection *connection, Error **err, const char *format, ...);
// Takes the result, which may be NULL, and gives it back unless it is an error.
PGresult *pg_check_take(const PgConnection *connection, PGresult *result, Error **err);

static inline bool pg_flag(const PGresult *result, int row, int column) {
    return *PQgetvalue(result, row, column) == 't';
}
