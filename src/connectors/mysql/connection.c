#include "connectors/mysql/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>

// With these two, the library's header shows its TLS session.
#define HAVE_TLS
typedef unsigned char uchar;
#include <ma_pvio.h>

enum { TLS_PREFERRED, TLS_DISABLED, TLS_REQUIRED, TLS_VERIFY_CA, TLS_VERIFY_IDENTITY };
static const char *const ssl_modes[] = {"preferred", "disabled",        "required",
                                        "verify_ca", "verify_identity", NULL};

#define AT(member) .offset = offsetof(MySettings, member)
const Option my_url_options[] = {
    {"ssl-mode", OPTION_CHOICE, AT(ssl_mode), "Default: preferred; verify_ca with ssl-ca",
     ssl_modes},
    {"ssl-ca", OPTION_TEXT, AT(ssl_ca), "A file of the roots to trust"},
    {"ssl-cert", OPTION_TEXT, AT(ssl_cert), "A file with the client's certificate"},
    {"ssl-key", OPTION_TEXT, AT(ssl_key), "A file with the client's key"},
    {"connect-timeout", OPTION_NUMBER, AT(connect_timeout), "Seconds. Default: 10", .min = 1,
     .max = 3600},
    {0},
};

#define DEFAULT_PORT 3306
#define DEFAULT_CONNECT_SECONDS 10

// Whatever the server's defaults, results are whole, in UTC, unpadded and unconverted. A slow
// target makes us a slow reader, hence the long write timeout.
#define SESSION_SETTINGS                                                                           \
    "SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', character_set_results = NULL, "   \
    "autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1, "               \
    "sql_auto_is_null = 0, sql_quote_show_create = 1, net_write_timeout = 3600, "

static ErrorKind kind_of(unsigned code) {
    switch (code) {
    case ER_CON_COUNT_ERROR:
    case ER_OUT_OF_RESOURCES:
    case ER_SERVER_SHUTDOWN:
    case ER_NET_READ_ERROR ... ER_NET_WRITE_INTERRUPTED:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case ER_USER_LIMIT_REACHED:
    case ER_QUERY_INTERRUPTED:
    case ER_TABLE_DEF_CHANGED:
    case ER_MAX_PREPARED_STMT_COUNT_REACHED:
    case ER_NEED_REPREPARE:
    case ER_CONNECTION_KILLED:
    case 3032: // the server is in offline mode
    case 4031: // MySQL closed an idle connection
    case 4052: // MariaDB took a newer connection with our server id
    case CR_CONNECTION_ERROR ... CR_SERVER_GONE_ERROR:
    case CR_SERVER_HANDSHAKE_ERR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case CR_ERR_NET_READ:
    case CR_ERR_NET_WRITE:
        return ERROR_RETRY;
    case ER_BAD_FIELD_ERROR:
    case ER_NO_SUCH_TABLE:
    case ER_KEY_DOES_NOT_EXISTS:
        return ERROR_SCHEMA;
    case ER_DBACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_ERROR:
    case ER_BAD_DB_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
        return ERROR_CONFIG;
    default:
        return ERROR_FAILED;
    }
}

bool my_fail(const MyConnection *connection, unsigned code, const char *message, Error **err) {
    error_set(err, kind_of(code), "MySQL at %s: %s (error %u)", connection->address, message, code);
    (*err)->code = (int)code;
    return false;
}

static bool fail_last(const MyConnection *connection, Error **err) {
    return my_fail(connection, mysql_errno(connection->mysql), mysql_error(connection->mysql), err);
}

bool my_execute(MyConnection *connection, const char *sql, Error **err) {
    g_debug("MySQL: %.400s", sql);
    return mysql_real_query(connection->mysql, sql, strlen(sql)) == 0 || fail_last(connection, err);
}

bool my_drain(MyConnection *connection, Error **err) {
    do
        mysql_free_result(mysql_use_result(connection->mysql));
    while (!mysql_errno(connection->mysql) && mysql_next_result(connection->mysql) == 0);
    return !mysql_errno(connection->mysql) || fail_last(connection, err);
}

MYSQL_RES *my_query(MyConnection *connection, const char *sql, Error **err) {
    if (!my_execute(connection, sql, err))
        return NULL;
    MYSQL_RES *result = mysql_store_result(connection->mysql);
    if (!result)
        fail_last(connection, err);
    return result;
}

char **my_query_row(MyConnection *connection, const char *sql, Error **err) {
    g_autoptr(MYSQL_RES) result = my_query(connection, sql, err);
    if (!result)
        return NULL;
    MYSQL_ROW row = mysql_fetch_row(result);
    char **cells = g_new0(char *, mysql_num_fields(result) + 1);
    for (unsigned i = 0; i < mysql_num_fields(result); i++)
        cells[i] = g_strdup(row && row[i] ? row[i] : "");
    return cells;
}

Socket *my_borrow_socket(MyConnection *connection) {
    const MARIADB_TLS *tls = connection->mysql->net.pvio->ctls;
    return socket_borrow(mysql_get_socket(connection->mysql), tls ? tls->ssl : NULL);
}

static int tls_mode(const MySettings *settings) {
    bool unstated = settings->ssl_mode == TLS_PREFERRED;
    if (unstated && settings->ssl_ca)
        return TLS_VERIFY_CA;
    return unstated && settings->ssl_cert ? TLS_REQUIRED : settings->ssl_mode;
}

static bool set_options(MYSQL *mysql, const MySettings *settings, Error **err) {
    int mode = tls_mode(settings);
    unsigned timeout =
        settings->connect_timeout ? (unsigned)settings->connect_timeout : DEFAULT_CONNECT_SECONDS;
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});

    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
    if (mode == TLS_DISABLED)
        return true;
    const char *library = "";
    mariadb_get_infov(NULL, MARIADB_TLS_LIBRARY, &library);
    if (!g_str_has_prefix(library, "OpenSSL"))
        return FAIL(err, ERROR_CONFIG, "TLS needs a libmariadb built on OpenSSL, not on %s",
                    library);
    if (mode == TLS_VERIFY_CA && !settings->ssl_ca)
        return FAIL(err, ERROR_CONFIG, "ssl-mode=verify_ca needs ssl-ca");
    mysql_ssl_set(mysql, settings->ssl_key, settings->ssl_cert, NULL, NULL, NULL);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){1});
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){mode == TLS_VERIFY_IDENTITY});
    if (settings->ssl_ca)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, settings->ssl_ca);
    return true;
}

// Whichever file the server asks for, it gets only the rows that are waiting.
static int upload_open(void **state, G_GNUC_UNUSED const char *file, void *upload) {
    *state = upload;
    return 0;
}

static int upload_read(void *state, char *out, unsigned room) {
    Bytes *upload = state;
    size_t size = MIN(upload->size, room);
    if (size) {
        memcpy(out, upload->data, size);
        *upload = (Bytes){upload->data + size, upload->size - size};
    }
    return (int)size;
}

static void upload_close(void *state) {
    *(Bytes *)state = (Bytes){0};
}

static int upload_error(G_GNUC_UNUSED void *state, char *message, unsigned room) {
    g_strlcpy(message, "the rows could not be sent", room);
    return ER_UNKNOWN_ERROR;
}

static bool log_in(MyConnection *connection, const Host *host, Error **err) {
    const Endpoint *endpoint = connection->endpoint;
    MYSQL *mysql = connection->mysql;
    if (!set_options(mysql, endpoint->settings, err))
        return false;
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){connection->uploads});
    mysql_set_local_infile_handler(mysql, upload_open, upload_read, upload_close, upload_error,
                                   &connection->upload);
    if (!mysql_real_connect(mysql, host->name, endpoint->user, endpoint->password,
                            endpoint->database, host->port ? host->port : DEFAULT_PORT, NULL,
                            CLIENT_MULTI_RESULTS))
        return fail_last(connection, err);
    connection->stop_token = stop_watch(connection->stop, mysql_get_socket(mysql));
    socket_keep_alive(mysql_get_socket(mysql));
    // The library falls back to plain text when the server offers no TLS.
    if (tls_mode(endpoint->settings) >= TLS_REQUIRED && !mysql_get_ssl_cipher(mysql)) {
        error_set(err, ERROR_CONFIG, "MySQL at %s offers no TLS", connection->address);
        return HINT(err, "Turn TLS on there, or use ssl-mode=preferred");
    }
    connection->mariadb = mariadb_connection(mysql);
    connection->release = mysql_get_server_version(mysql);
    return my_execute(connection,
                      connection->mariadb ? SESSION_SETTINGS "max_statement_time = 0"
                                          : SESSION_SETTINGS "max_execution_time = 0",
                      err) &&
           my_execute(connection, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", err);
}

// The servers whose transactions this one has executed, itself first, between commas.
static char *lineage_of(const MyConnection *connection, const char *executed) {
    GString *lineage = g_string_new(",");
    g_string_append_len(lineage, connection->server, (gssize)strcspn(connection->server, "/"));
    g_auto(GStrv) items = g_strsplit(executed, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(g_strstrip(*item), connection->mariadb ? "-" : ":", 3);
        if (parts[0] && parts[1])
            g_string_append_printf(lineage, ",%s", parts[connection->mariadb]);
    }
    return g_string_free(g_string_append_c(lineage, ','), false);
}

enum {
    FACT_SERVER,
    FACT_EXECUTED,
    FACT_GTID_MODE,
    FACT_VERSION,
    FACT_FOLDING,
    FACT_DATABASE,
    FACTS
};
#define COMMON_FACTS "@@version, @@lower_case_table_names, DATABASE()"

// For a variable that only some releases have: "" where it is missing.
static char *optional_variable(MyConnection *connection, const char *name, Error **err) {
    g_autofree char *sql = g_strconcat("SELECT @@global.", name, NULL);
    g_auto(GStrv) row = my_query_row(connection, sql, err);
    if (!row && (*err)->code != ER_UNKNOWN_SYSTEM_VARIABLE)
        return NULL;
    error_clear(err);
    return g_strdup(row ? row[0] : "");
}

static bool learn_server(MyConnection *connection, Error **err) {
    bool mariadb = connection->mariadb;
    g_auto(GStrv) facts = my_query_row(
        connection,
        mariadb ? "SELECT @@server_id, CONCAT(@@gtid_binlog_state, ',', @@gtid_slave_pos), "
                  "'ON', " COMMON_FACTS
                : "SELECT @@server_uuid, @@global.gtid_executed, @@gtid_mode, " COMMON_FACTS,
        err);
    g_autofree char *extra =
        facts ? optional_variable(connection, mariadb ? "server_uid" : "innodb_native_foreign_keys",
                                  err)
              : NULL;
    if (!extra)
        return false;
    g_assert(g_strv_length(facts) == FACTS);
    connection->server =
        mariadb ? g_strconcat(facts[FACT_SERVER], "/", extra, NULL) : g_strdup(facts[FACT_SERVER]);
    connection->logs_cascades = !mariadb && strcmp(extra, "0") == 0;
    connection->has_gtids = strcmp(facts[FACT_GTID_MODE], "ON") == 0;
    connection->folds_names = strcmp(facts[FACT_FOLDING], "1") == 0;
    connection->database = *facts[FACT_DATABASE] ? g_strdup(facts[FACT_DATABASE]) : NULL;
    g_autofree char *lineage = lineage_of(connection, facts[FACT_EXECUTED]);
    connection->base.identity =
        g_strjoin(" ", connection->server, lineage, facts[FACT_DATABASE], NULL);
    connection->base.version =
        g_strdup_printf("%s %.*s", mariadb ? "MariaDB" : "MySQL",
                        (int)strcspn(facts[FACT_VERSION], "-"), facts[FACT_VERSION]);
    connection->base.default_space = connection->database;
    return true;
}

bool my_same_server(const char *a, const char *b) {
    size_t length = strcspn(a, "/");
    return length == strcspn(b, "/") && strncmp(a, b, length) == 0;
}

Kinship my_recognise(const Source *source, const char *identity) {
    g_auto(GStrv) ours = g_strsplit(source->identity, " ", 3);
    g_auto(GStrv) theirs = g_strsplit(identity, " ", 3);
    if (g_strv_length(ours) != 3 || g_strv_length(theirs) != 3 || strcmp(ours[2], theirs[2]) != 0)
        return KIN_STRANGER;
    if (my_same_server(ours[0], theirs[0]))
        return KIN_SAME;
    g_auto(GStrv) ancestors = g_strsplit(theirs[1], ",", -1);
    for (char **ancestor = ancestors; *ancestor; ancestor++) {
        g_autofree char *entry = g_strconcat(",", *ancestor, ",", NULL);
        if (strstr(ours[1], entry))
            return KIN_SUCCESSOR;
    }
    return KIN_STRANGER;
}

static MyConnection *connect_host(const Endpoint *endpoint, const Host *host, bool uploads,
                                  Stop *stop, Error **err) {
    g_autoptr(MyConnection) connection = g_new(MyConnection, 1);
    *connection = (MyConnection){
        .base.ops = &my_source_ops,
        .mysql = mysql_init(NULL),
        .endpoint = endpoint,
        .stop = stop,
        .uploads = uploads,
        .stop_token = -1,
        .address = g_strdup_printf("%s:%d", host->name, host->port ? host->port : DEFAULT_PORT),
    };
    return log_in(connection, host, err) && learn_server(connection, err)
               ? g_steal_pointer(&connection)
               : NULL;
}

static MyConnection *connect_any(const Endpoint *endpoint, bool uploads, Stop *stop, Error **err) {
    static gsize initialised;
    if (g_once_init_enter(&initialised)) {
        mysql_library_init(0, NULL, NULL);
        g_once_init_leave(&initialised, 1);
    }
    for (size_t i = 0;; i++) {
        MyConnection *connection = connect_host(endpoint, &endpoint->hosts[i], uploads, stop, err);
        if (connection || (*err)->kind != ERROR_RETRY || i + 1 == endpoint->host_count)
            return connection;
        error_clear(err);
    }
}

MyConnection *my_connect(const Endpoint *endpoint, Stop *stop, Error **err) {
    return connect_any(endpoint, false, stop, err);
}

MyConnection *my_connect_to_upload(const Endpoint *endpoint, Stop *stop, Error **err) {
    return connect_any(endpoint, true, stop, err);
}

void my_close(MyConnection *connection) {
    mysql_close(connection->mysql);
    if (connection->stop_token >= 0)
        stop_unwatch(connection->stop, connection->stop_token);
    g_free(connection->base.version);
    g_free(connection->base.identity);
    g_free(connection->address);
    g_free(connection->server);
    g_free(connection->database);
    g_free(connection);
}
