#include "connectors/clickhouse/session.h"

#include "base/sql_format.h"
#include "base/text.h"
#include "connectors/clickhouse/syntax.h"

#include <openssl/ssl.h>

#define DEFAULT_DIAL_TIMEOUT_MS 10000

static const char *const compress_words[] = {"auto", "none", "lz4", "zstd", "false", "true", NULL};
static const ChCompress compress_methods[] = {CH_COMPRESS_AUTO, CH_COMPRESS_NONE, CH_COMPRESS_LZ4,
                                              CH_COMPRESS_ZSTD, CH_COMPRESS_NONE, CH_COMPRESS_LZ4};

#define AT(member) .offset = offsetof(ChSettings, member)
const Option ch_url_options[] = {
    {"secure", OPTION_FLAG, AT(secure), "Use TLS"},
    {"ca_cert", OPTION_TEXT, AT(ca_cert), "A path or PEM text, added to the system's roots"},
    {"skip_verify", OPTION_FLAG, AT(skip_verify), "Accept any certificate"},
    {"compress", OPTION_CHOICE, AT(compress), "Default: lz4, but none on loopback", compress_words},
    {"dial_timeout", OPTION_DURATION, AT(dial_timeout), "Default: 10s", .min = 1, .max = 3600000},
    {"username", OPTION_TEXT, AT(username), "In place of the one before the host"},
    {"password", OPTION_TEXT, AT(password), "In place of the one before the host"},
    {"database", OPTION_TEXT, AT(database), "In place of the path"},
    {"debug", OPTION_FLAG, AT(debug), "Log each statement"},
    {0},
};

// Names and values. Whatever the login's profile says, an insert must be written before it is
// acknowledged, never be taken for a repeat, and never have its values converted.
static const char *const settings[] = {
    "deduplicate_insert",
    "disable", // from 26.2, where it overrides insert_deduplicate
    "insert_deduplicate",
    "0",
    "async_insert",
    "0",
    "wait_for_async_insert",
    "1",
    "input_format_null_as_default",
    "0",
    "input_format_native_allow_types_conversion",
    "0",
    "optimize_on_insert",
    "0", // merging each block as it arrives doubles the server's work
    "max_partitions_per_insert_block",
    "0",
    "data_type_default_nullable",
    "0",
    "replace_running_query",
    "0",
    "use_query_cache",
    "0",
    "allow_suspicious_low_cardinality_types", // so as to take any column of another server
    "1",
    "allow_suspicious_fixed_string_types",
    "1",
    NULL,
};

static bool with_context(const ChSession *session, bool succeeded, Error **err) {
    return succeeded || CONTEXT(err, "ClickHouse at %s", session->address);
}

bool ch_begin(ChSession *session, ChStatementKind kind, const char *sql, const char *id,
              Error **err) {
    g_log(NULL, session->debug ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_DEBUG, "ClickHouse: %s", sql);
    ChStatement statement = {kind, sql, id, session->settings};
    return with_context(session, session->link->transport->begin(session->link, &statement, err),
                        err);
}

bool ch_send_block(ChSession *session, Error **err) {
    ChLink *link = session->link;
    bool sent = link->transport->send_block(link, buffer_bytes(&session->block), err);
    buffer_reset(&session->block, CH_USUAL_BLOCK);
    return with_context(session, sent, err);
}

bool ch_receive(ChSession *session, const ChBlock **block, Error **err) {
    return with_context(session, session->link->transport->receive(session->link, block, err), err);
}

bool ch_finish(ChSession *session, ChRows *rows, Error **err) {
    for (const ChBlock *block; ch_receive(session, &block, err);) {
        if (!block)
            return true;
        if (rows && !ch_rows_add(rows, block, err))
            return false;
    }
    return false;
}

bool ch_drain(ChSession *session, Error **err) {
    return with_context(session, session->link->transport->drain(session->link, err), err);
}

bool ch_query(ChSession *session, const char *sql, const char *id, ChRows *rows, Error **err) {
    return ch_begin(session, CH_QUERY, sql, id, err) && ch_finish(session, rows, err);
}

char *ch_sql(const ChSession *session, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *sql = sql_format(&(SqlQuoting){ch_put_name, ch_put_string},
                           session ? session->database : NULL, format, args);
    va_end(args);
    return sql;
}

// A native connection remembers the statement, and HTTP names the database in each request.
bool ch_use_database(ChSession *session, Error **err) {
    if (session->link->database)
        return true;
    session->link->database = session->database;
    g_autofree char *sql = ch_sql(session, "USE %n", session->database);
    return ch_query(session, sql, NULL, NULL, err);
}

char *ch_fixed_id(const ChSession *session, const char *purpose, const char *name) {
    g_autofree char *subject = ch_sql(session, "%t", name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, subject, -1);
    return g_strdup_printf("tailrace-%s-%.24s", purpose, digest);
}

bool ch_probe(ChSession *session, Error **err) {
    g_auto(ChRows) rows = {0};
    g_autofree char *sql =
        ch_sql(session,
               "SELECT version(), timezone(), toString(toDate32('1500-01-01')), "
               "toString(toDateTime64('1500-01-01 00:00:00', 0, 'UTC')), max(toString(uuid)), "
               "max(engine) FROM system.databases WHERE name = %q",
               session->database);
    if (!ch_query(session, sql, NULL, &rows, err))
        return false;
    text_replace(&session->base.identity, ch_rows_get(&rows, 0, 4));
    text_replace(&session->database_engine, ch_rows_get(&rows, 0, 5));
    if (session->release)
        return true;
    char *minor;
    session->release = (unsigned)g_ascii_strtoull(ch_rows_get(&rows, 0, 0), &minor, 10) * 100;
    session->release += (unsigned)g_ascii_strtoull(minor + (*minor == '.'), NULL, 10);
    session->base.version = g_strconcat("ClickHouse ", ch_rows_get(&rows, 0, 0), NULL);
    session->server = (ChServer){
        .zone = g_strdup(ch_rows_get(&rows, 0, 1)),
        .wide_date32 = g_str_has_prefix(ch_rows_get(&rows, 0, 2), "1500"),
        .wide_datetime64 = g_str_has_prefix(ch_rows_get(&rows, 0, 3), "1500"),
    };
    return true;
}

static bool load_roots(const char *ca_cert, char **pem, Error **err) {
    g_autoptr(GError) failure = NULL;
    if (strstr(ca_cert, "-----BEGIN"))
        *pem = g_strdup(ca_cert);
    else if (!g_file_get_contents(ca_cert, pem, NULL, &failure))
        return FAIL(err, ERROR_CONFIG, "ca_cert: %s", failure->message);
    SSL_CTX *trial = SSL_CTX_new(TLS_client_method());
    bool usable = tls_add_roots(trial, *pem);
    SSL_CTX_free(trial);
    return usable || FAIL(err, ERROR_CONFIG, "ca_cert holds no certificate in PEM form");
}

static bool is_loopback(const char *host) {
    return g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static const char *first_of(const char *option, const char *in_url, const char *otherwise) {
    return option ? option : in_url ? in_url : otherwise;
}

static ChSession *open_host(const Endpoint *endpoint, const Host *host, const TlsSettings *tls,
                            const char *const *first_settings, Stop *stop, Error **err) {
    const ChSettings *options = endpoint->settings;
    const ChTransport *transport =
        g_str_has_prefix(endpoint->scheme, "http") ? &ch_http_transport : &ch_native_transport;
    int usual_port = tls ? transport->secure_port : transport->plain_port;
    ChAddress address = {
        .host = host->name,
        .port = host->port ? host->port : usual_port,
        .user = first_of(options->username, endpoint->user, "default"),
        .password = first_of(options->password, endpoint->password, ""),
        .tls = tls,
        .compress = compress_methods[options->compress],
        .loopback = is_loopback(host->name),
        .connect_timeout_ms =
            options->dial_timeout ? (int)options->dial_timeout : DEFAULT_DIAL_TIMEOUT_MS,
        .stop = stop,
    };
    if (address.compress == CH_COMPRESS_AUTO)
        address.compress = address.loopback ? CH_COMPRESS_NONE : CH_COMPRESS_LZ4;

    g_autoptr(ChSession) session = g_new(ChSession, 1);
    *session = (ChSession){
        .base.ops = &ch_target_ops,
        .link = transport->connect(&address, err),
        .address = g_strdup_printf("%s:%d", address.host, address.port),
        .database = g_strdup(first_of(options->database, endpoint->database, "default")),
        .debug = options->debug,
        .settings = first_settings,
    };
    if (!with_context(session, session->link != NULL, err) || !ch_probe(session, err))
        return NULL;
    return g_steal_pointer(&session);
}

static ChSession *open_any_host(const Endpoint *endpoint, const char *const *first_settings,
                                Stop *stop, Error **err) {
    const ChSettings *options = endpoint->settings;
    g_autofree char *roots = NULL;
    if (options->ca_cert && !load_roots(options->ca_cert, &roots, err))
        return NULL;
    TlsSettings tls = {roots, options->skip_verify};
    bool secure = options->secure || roots || strcmp(endpoint->scheme, "https") == 0;
    for (size_t i = 0;; i++) {
        ChSession *session = open_host(endpoint, &endpoint->hosts[i], secure ? &tls : NULL,
                                       first_settings, stop, err);
        if (session || (*err)->kind != ERROR_RETRY || i + 1 == endpoint->host_count)
            return session;
        error_clear(err);
    }
}

ChSession *ch_session_open(const Endpoint *endpoint, Stop *stop, Error **err) {
    ChSession *session = open_any_host(endpoint, settings + 2, stop, err);
    if (session && session->release >= 2602)
        session->settings = settings;
    return session;
}

ChSession *ch_session_open_bare(const Endpoint *endpoint, Stop *stop, Error **err) {
    static const char *const none[] = {NULL};
    return open_any_host(endpoint, none, stop, err);
}

void ch_session_close(ChSession *session) {
    if (session->link)
        session->link->transport->close(session->link);
    buffer_clear(&session->block);
    g_free(session->base.version);
    g_free(session->base.identity);
    g_free(session->database_engine);
    g_free(session->server.zone);
    g_free(session->address);
    g_free(session->database);
    g_free(session);
}
