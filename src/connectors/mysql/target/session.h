// A connection to MySQL or MariaDB that is set up for writing.
#pragma once

#include "connectors/mysql/connection.h"
#include "model/target.h"

extern const TargetOps my_target_ops;

typedef struct {
    Target base;
    MyConnection *connection;
    Endpoint endpoint; // without the database, which may be missing
    const char *database;
    bool has_database;
    uint64_t longest_statement;
    bool loads_locally;  // the server allows LOAD DATA LOCAL
    bool in_transaction; // since myt_begin
    char *saving_job;    // whose lock on saves is held, until that transaction ends; or NULL

} MyTarget;

Target *myt_open(const Endpoint *endpoint, Stop *stop, Error **err);
void myt_close(Target *target);
// Puts the settings and the database back as they were when the connection opened.
bool myt_settle(MyTarget *session, Error **err);
bool myt_create_database(MyTarget *session, Error **err);

// As sql_format, without %t.
char *myt_sql(const char *format, ...);
bool myt_run(MyTarget *session, Error **err, const char *format, ...);
MYSQL_RES *myt_query(MyTarget *session, Error **err, const char *format, ...);
// Sets `*found` to whether the query has a row.
bool myt_finds(MyTarget *session, bool *found, Error **err, const char *format, ...);
// For a statement that writes rows. A warning means that a value was changed, and is an error.
bool myt_write_rows(MyTarget *session, const char *sql, Error **err);

// The name of a lock, which is shared by the whole server and is at most 64 characters long.
char *myt_lock_name(const MyTarget *session, const char *kind, const char *subject);
// A dead process keeps its locks until the server has ended its last statement.
bool myt_hold(MyTarget *session, const char *kind, const char *subject, Error **err);
bool myt_release(MyTarget *session, const char *kind, const char *subject, Error **err);

// Escapes what a string literal or a LOAD DATA field cannot hold.
void myt_put_escaped(Buffer *out, Bytes text);
