#include "connectors/mysql/target/session.h"

#include "base/sql_format.h"
#include "connectors/mysql/syntax.h"

#include <mysqld_error.h>

#define OLDEST_MYSQL 80019 // has row aliases in an INSERT
#define LOCK_SECONDS "5"

// Zero dates and a zero in an AUTO_INCREMENT column stay as they are. The source has enforced the
// foreign keys, and changes come in no order. DDL that waits long holds up every reader behind it.
#define SESSION_SETTINGS                                                                           \
    "SET sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,"                 \
    "NO_ENGINE_SUBSTITUTION', sql_notes = 1, sql_safe_updates = 0, foreign_key_checks = 0, "       \
    "autocommit = 1, time_zone = '+00:00', unique_checks = 1, lock_wait_timeout = 2, "             \
    "wait_timeout = 2147483"

void myt_put_escaped(Buffer *out, Bytes text) {
    static const uint8_t escapes[256] = {
        [0] = '0', ['\t'] = 't', ['\n'] = 'n', ['\\'] = '\\', ['\''] = '\''};
    uint8_t *start = buffer_reserve(out, 2 * text.size), *at = start;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t escape = escapes[text.data[i]];
        if (G_UNLIKELY(escape))
            *at++ = '\\';
        *at++ = escape ? escape : text.data[i];
    }
    out->size += (size_t)(at - start);
}

static void put_string(Buffer *sql, const char *text) {
    buffer_put_byte(sql, '\'');
    myt_put_escaped(sql, bytes_of(text));
    buffer_put_byte(sql, '\'');
}

static const SqlQuoting quoting = {sql_put_name, put_string};

char *myt_sql(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *sql = sql_format(&quoting, NULL, format, args);
    va_end(args);
    return sql;
}

bool myt_run(MyTarget *session, Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *sql = sql_format(&quoting, NULL, format, args);
    va_end(args);
    return my_execute(session->connection, sql, err) && my_drain(session->connection, err);
}

MYSQL_RES *myt_query(MyTarget *session, Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *sql = sql_format(&quoting, NULL, format, args);
    va_end(args);
    return my_query(session->connection, sql, err);
}

bool myt_finds(MyTarget *session, bool *found, Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *sql = sql_format(&quoting, NULL, format, args);
    va_end(args);
    g_autoptr(MYSQL_RES) result = my_query(session->connection, sql, err);
    *found = result && mysql_num_rows(result);
    return result != NULL;
}

bool myt_write_rows(MyTarget *session, const char *sql, Error **err) {
    // The server would hang up, which looks like a failure that passes.
    if (strlen(sql) + 1 >= session->longest_statement) {
        error_set(err, ERROR_FAILED,
                  "a statement of %zu bytes is over the target's max_allowed_packet", strlen(sql));
        return HINT(err, "SET GLOBAL max_allowed_packet = 1073741824;");
    }
    if (!my_execute(session->connection, sql, err) ||
        mysql_warning_count(session->connection->mysql) == 0)
        return !*err;
    g_auto(GStrv) warning = my_query_row(session->connection, "SHOW WARNINGS LIMIT 1", err);
    return warning && my_fail(session->connection, (unsigned)g_ascii_strtoull(warning[1], NULL, 10),
                              warning[2], err);
}

char *myt_lock_name(const MyTarget *session, const char *kind, const char *subject) {
    g_autofree char *whole = myt_sql("%n %s %n", session->database, kind, subject);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    return g_strdup_printf("tailrace %s %.40s", kind, digest);
}

bool myt_hold(MyTarget *session, const char *kind, const char *subject, Error **err) {
    g_autofree char *name = myt_lock_name(session, kind, subject);
    bool held;
    return myt_finds(session, &held, err,
                     "SELECT 1 FROM DUAL WHERE GET_LOCK(%q, " LOCK_SECONDS ") = 1", name) &&
           (held || FAIL(err, ERROR_RETRY, "MySQL: an earlier statement on %s to end", subject));
}

bool myt_release(MyTarget *session, const char *kind, const char *subject, Error **err) {
    g_autofree char *name = myt_lock_name(session, kind, subject);
    return myt_run(session, err, "DO RELEASE_LOCK(%q)", name);
}

static bool enter_database(MyTarget *session, Error **err) {
    session->has_database = myt_run(session, err, "USE %n", session->database);
    if (!session->has_database && (*err)->code == ER_BAD_DB_ERROR)
        error_clear(err);
    g_free(session->base.identity);
    session->base.identity = g_strdup(session->has_database ? session->connection->server : "");
    return !*err;
}

bool myt_create_database(MyTarget *session, Error **err) {
    return myt_run(session, err, "CREATE DATABASE IF NOT EXISTS %n CHARACTER SET utf8mb4",
                   session->database) &&
           enter_database(session, err);
}

bool myt_settle(MyTarget *session, Error **err) {
    return myt_run(session, err, SESSION_SETTINGS) &&
           myt_run(session, err, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED") &&
           enter_database(session, err);
}

static bool set_up(MyTarget *session, Error **err) {
    MyConnection *connection = session->connection;
    session->base.version = connection->base.version;
    if (!connection->mariadb && connection->release < OLDEST_MYSQL)
        return FAIL(err, ERROR_CONFIG, "%s is too old for a target, which needs 8.0.19",
                    session->base.version);

    g_auto(GStrv) facts =
        my_query_row(connection, "SELECT @@local_infile + 0, @@max_allowed_packet", err);
    if (!facts)
        return false;
    session->loads_locally = *facts[0] == '1';
    session->longest_statement = g_ascii_strtoull(facts[1], NULL, 10);
    return myt_settle(session, err);
}

Target *myt_open(const Endpoint *endpoint, Stop *stop, Error **err) {
    if (!endpoint->database) {
        error_set(err, ERROR_CONFIG, "the target's URL names no database");
        error_set_hint(err, "Add one: mysql://user@host/DATABASE");
        return NULL;
    }
    MyTarget *session = g_new(MyTarget, 1);
    *session = (MyTarget){{&my_target_ops}, .endpoint = *endpoint, .database = endpoint->database};
    session->endpoint.database = NULL;
    g_autoptr(Target) owner = &session->base;
    session->connection = my_connect_to_upload(&session->endpoint, stop, err);
    return session->connection && set_up(session, err) ? g_steal_pointer(&owner) : NULL;
}

void myt_close(Target *target) {
    MyTarget *session = (MyTarget *)target;
    g_clear_pointer(&session->connection, my_close);
    g_free(session->saving_job);
    g_free(target->identity);
    g_free(session);
}
