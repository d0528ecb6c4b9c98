#include "connectors/postgres/connection.h"

#include "base/sql_format.h"
#include "base/text.h"

#define OLDEST_RELEASE 130000
#define MAINTENANCE_DATABASE "postgres"

const Option pg_url_options[] = {
#define PG_OPTION(name) {#name, OPTION_TEXT, offsetof(PgSettings, name), "As libpq has it"},
    PG_KEYWORDS(PG_OPTION)
#undef PG_OPTION
        {0},
};

// Whatever the defaults of the login, text is read one way, and a long load is not cut short.
#define SESSION_SETTINGS                                                                           \
    "SET standard_conforming_strings = on; SET timezone = 'UTC'; SET datestyle = 'ISO'; SET "      \
    "statement_timeout = 0; SET lock_timeout = 0; "                                                \
    "SET idle_in_transaction_session_timeout = 0; SET default_transaction_isolation = 'read "      \
    "committed'; SET client_min_messages = warning; SET jit = off; "                               \
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('idle_session_timeout', " \
    "'transaction_timeout')"

// Doubles each quote.
static void put_quoted(Buffer *sql, const char *text, char quote) {
    buffer_put_byte(sql, quote);
    for (; *text; text++) {
        if (*text == quote)
            buffer_put_byte(sql, quote);
        buffer_put_byte(sql, *text);
    }
    buffer_put_byte(sql, quote);
}

void pg_put_name(Buffer *sql, const char *name) {
    put_quoted(sql, name, '"');
}

static void put_string(Buffer *sql, const char *text) {
    put_quoted(sql, text, '\'');
}

static char *format_sql(const PgConnection *connection, const char *format, va_list args) {
    return sql_format(&(SqlQuoting){pg_put_name, put_string},
                      connection && connection->schema ? connection->schema : "public", format,
                      args);
}

char *pg_sql(const PgConnection *connection, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *sql = format_sql(connection, format, args);
    va_end(args);
    return sql;
}

// By SQLSTATE, or its beginning. Without one, the connection is lost.
static void classify(Error *error, const char *state) {
    static const struct {
        const char *prefix;
        ErrorKind kind;
        int code;
    } classes[] = {
        {"08", ERROR_RETRY},
        {"25006", ERROR_RETRY},
        {"40", ERROR_RETRY},
        {"53", ERROR_RETRY},
        {"55P03", ERROR_RETRY},
        {"57", ERROR_RETRY},
        {"23505", ERROR_FAILED, PG_UNIQUE_VIOLATION},
        {"42P01", ERROR_SCHEMA, PG_NO_SUCH_TABLE},
        {"42703", ERROR_SCHEMA},
        {"42P04", ERROR_FAILED, PG_DATABASE_EXISTS},
        {"42501", ERROR_CONFIG},
    };
    for (size_t i = 0; state && i < G_N_ELEMENTS(classes); i++) {
        if (g_str_has_prefix(state, classes[i].prefix)) {
            error->kind = classes[i].kind;
            error->code = classes[i].code;
        }
    }
}

static bool fail_connection(const PgConnection *connection, Error **err) {
    g_autofree char *message = g_strdup(PQerrorMessage(connection->handle));
    return FAIL(err, ERROR_RETRY, "PostgreSQL: %s", g_strstrip(g_strdelimit(message, "\n\t", ' ')));
}

PGresult *pg_check_take(const PgConnection *connection, PGresult *result, Error **err) {
    if (PQresultStatus(result) != PGRES_FATAL_ERROR && PQresultStatus(result) != PGRES_BAD_RESPONSE)
        return result;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE),
               *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (state && PQstatus(connection->handle) == CONNECTION_OK) {
        error_set(err, ERROR_FAILED, "PostgreSQL: %s%s%.300s",
                  PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), detail ? ": " : "",
                  detail ? detail : "");
        classify(*err, state);
    } else {
        fail_connection(connection, err);
    }
    PQclear(result);
    return NULL;
}

static PGresult *query(PgConnection *connection, const char *format, va_list args, Error **err) {
    g_autofree char *sql = format_sql(connection, format, args);
    g_debug("PostgreSQL: %.2000s", sql);
    return pg_check_take(connection, PQexec(connection->handle, sql), err);
}

PGresult *pg_query(PgConnection *connection, Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    PGresult *result = query(connection, format, args, err);
    va_end(args);
    return result;
}

bool pg_run(PgConnection *connection, Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autoptr(PGresult) result = query(connection, format, args, err);
    va_end(args);
    return result != NULL;
}

static void log_notice(G_GNUC_UNUSED void *context, const char *message) {
    g_debug("PostgreSQL: %s", message);
}

static void hang_up(PgConnection *connection) {
    if (connection->stop_token >= 0)
        stop_unwatch(connection->stop, connection->stop_token);
    connection->stop_token = -1;
    g_clear_pointer(&connection->handle, PQfinish);
}

static void add(GPtrArray *keywords, GPtrArray *values, const char *keyword, const char *value) {
    g_ptr_array_add(keywords, (char *)keyword);
    g_ptr_array_add(values, (char *)value);
}

// Of two values for a keyword libpq takes the later, and it passes over NULL.
static bool dial(PgConnection *connection, const char *database, Error **err) {
    const Endpoint *endpoint = connection->endpoint;
    g_autoptr(GString) hosts = g_string_new(NULL);
    g_autoptr(GString) ports = g_string_new(NULL);
    for (size_t i = 0; i < endpoint->host_count; i++) {
        g_string_append_printf(hosts, "%s%s", i ? "," : "", endpoint->hosts[i].name);
        g_string_append_printf(ports, "%s%.0d", i ? "," : "", endpoint->hosts[i].port);
    }
    g_autoptr(GPtrArray) keywords = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    const char *const usual[][2] = {
        {"host", hosts->str},          {"port", ports->str},
        {"user", endpoint->user},      {"password", endpoint->password},
        {"connect_timeout", "10"},     {"keepalives_idle", "30"},
        {"keepalives_interval", "10"}, {"fallback_application_name", "tailrace"}};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        add(keywords, values, usual[i][0], usual[i][1]);
    for (const Option *option = pg_url_options; option->name; option++)
        add(keywords, values, option->name,
            G_STRUCT_MEMBER(char *, endpoint->settings, option->offset));
    add(keywords, values, "dbname", database);
    add(keywords, values, "client_encoding", "UTF8");
    add(keywords, values, NULL, NULL);
    hang_up(connection);
    connection->handle = PQconnectdbParams((const char *const *)keywords->pdata,
                                           (const char *const *)values->pdata, false);
    if (PQstatus(connection->handle) != CONNECTION_OK)
        return fail_connection(connection, err);
    connection->stop_token = stop_watch(connection->stop, PQsocket(connection->handle));
    PQsetNoticeProcessor(connection->handle, log_notice, NULL);
    return pg_run(connection, err, SESSION_SETTINGS);
}

static bool settle_in(PgConnection *connection, Error **err) {
    g_autoptr(PGresult) result =
        pg_query(connection, err,
                 "SELECT current_schema(), oid, datname, current_setting('is_superuser') = 'on' OR "
                 "%s FROM pg_database WHERE datname = current_database()",
                 PQserverVersion(connection->handle) >= 150000
                     ? "has_parameter_privilege('session_replication_role', 'SET')"
                     : "false");
    if (!result)
        return false;
    if (PQgetisnull(result, 0, 0)) {
        error_set(err, ERROR_CONFIG, "PostgreSQL: no schema of the login's search_path exists");
        return HINT(err, "Create one, or name one with the URL's options=-csearch_path%%3DNAME");
    }
    text_replace(&connection->schema, PQgetvalue(result, 0, 0));
    text_replace(&connection->base.identity, PQgetvalue(result, 0, 1));
    text_replace(&connection->database, PQgetvalue(result, 0, 2));
    connection->may_skip_triggers = pg_flag(result, 0, 3);
    return true;
}

// A refusal at login has no code, and its words are in the server's language.
static bool is_missing(PgConnection *connection) {
    g_autoptr(Error) error = NULL;
    if (!connection->database ||
        !strstr(PQerrorMessage(connection->handle), connection->database) ||
        !dial(connection, MAINTENANCE_DATABASE, &error))
        return false;
    g_autoptr(PGresult) result = pg_query(
        connection, &error, "SELECT FROM pg_database WHERE datname = %q", connection->database);
    return result && PQntuples(result) == 0;
}

PgConnection *pg_connect(const Endpoint *endpoint, Stop *stop, Error **err) {
    const char *named = ((const PgSettings *)endpoint->settings)->dbname;
    g_autoptr(PgConnection) connection = g_new(PgConnection, 1);
    *connection =
        (PgConnection){{&pg_target_ops, NULL, g_strdup("")},         NULL, endpoint, stop, -1,
                       g_strdup(named ? named : endpoint->database), NULL, false};
    if (dial(connection, connection->database, err) ? !settle_in(connection, err)
                                                    : !is_missing(connection))
        return NULL;
    error_clear(err);
    int release = PQserverVersion(connection->handle);
    connection->base.version = g_strdup_printf("PostgreSQL %d.%d", release / 10000, release % 100);
    if (release >= OLDEST_RELEASE)
        return g_steal_pointer(&connection);
    error_set(err, ERROR_CONFIG, "%s is too old: 13 or later is needed", connection->base.version);
    return NULL;
}

bool pg_create_database(PgConnection *connection, Error **err) {
    if (!pg_run(connection, err, "CREATE DATABASE %n ENCODING 'UTF8' TEMPLATE template0",
                connection->database) &&
        (*err)->code != PG_DATABASE_EXISTS && (*err)->code != PG_UNIQUE_VIOLATION)
        return false;
    error_clear(err);
    return dial(connection, connection->database, err) && settle_in(connection, err);
}

void pg_close(PgConnection *connection) {
    hang_up(connection);
    g_free(connection->base.version);
    g_free(connection->base.identity);
    g_free(connection->database);
    g_free(connection->schema);
    g_free(connection);
}
