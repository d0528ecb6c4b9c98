#include "connectors/oracle/connection.h"

#include "connectors/oracle/query.h"
#include "connectors/oracle/syntax.h"

#define ROOT "CDB$ROOT"
#define OLDEST_RELEASE 1202
// A mining query can think for minutes. Past this, the network has dropped it without a word.
#define CALL_TIMEOUT_MS (30 * 60 * 1000)

// SQL_REDO is printed in these formats. The defaults drop a date's century and its time of day.
// Under a linguistic comparison, key ranges would use no index and lookups would find other keys.
#define SESSION_SETTINGS                                                                           \
    "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN' NLS_DATE_FORMAT = '" DATE_MASK "' "              \
    "NLS_TIMESTAMP_FORMAT = '" TIMESTAMP_MASK "' NLS_TIMESTAMP_TZ_FORMAT = '" ZONED_MASK "' "      \
    "NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY'"

void ora_interrupt(OraConnection *connection) {
    if (!atomic_exchange(&connection->interrupted, true))
        odpi.Conn_breakExecution(connection->handle);
}

static uint32_t length_of(const char *text) {
    return text ? (uint32_t)strlen(text) : 0;
}

// Without a user, the client takes the login from its wallet or from the operating system.
static bool log_in(OraConnection *connection, const Endpoint *endpoint, Error **err) {
    g_autofree char *address = ora_connect_string(endpoint, err);
    if (!address || !odpi_load(connection->settings->tns_admin, err))
        return false;
    dpiCommonCreateParams common = {0};
    dpiConnCreateParams login = {0};
    odpi.Context_initCommonCreateParams(odpi.context, &common);
    odpi.Context_initConnCreateParams(odpi.context, &login);
    common.createMode = DPI_MODE_CREATE_THREADED;
    common.encoding = common.nencoding = "UTF-8";
    login.externalAuth = !length_of(endpoint->user);
    if (odpi.Conn_create(odpi.context, endpoint->user, length_of(endpoint->user),
                         endpoint->password, length_of(endpoint->password), address,
                         length_of(address), &common, &login, &connection->handle) != DPI_SUCCESS)
        return odpi_fail(err) || CONTEXT(err, "%s", endpoint->display);
    stop_hook(connection->stop, (Interrupt *)ora_interrupt, connection);
    odpi.Conn_setCallTimeout(connection->handle, CALL_TIMEOUT_MS); // clients before 18 have none
    return true;
}

static bool check_release(OraConnection *connection, Error **err) {
    dpiVersionInfo version;
    const char *banner;
    uint32_t banner_size;
    if (odpi.Conn_getServerVersion(connection->handle, &banner, &banner_size, &version) !=
        DPI_SUCCESS)
        return odpi_fail(err);
    connection->base.version =
        g_strdup_printf("Oracle %d.%d", version.versionNum, version.releaseNum);
    return version.versionNum * 100 + version.releaseNum >= OLDEST_RELEASE ||
           FAIL(err, ERROR_CONFIG, "the server is %s, and 12.2 or later is needed",
                connection->base.version);
}

static bool set_session(OraConnection *connection, Error **err) {
    return ora_execute(connection, SESSION_SETTINGS, NULL, err) &&
           ora_execute(connection, "ALTER SESSION SET TIME_ZONE = '+00:00'", NULL, err);
}

// Containers are named in capitals, however they were typed.
static bool move_to(OraConnection *connection, const char *container, Error **err) {
    g_autofree char *name = g_ascii_strup(container, -1);
    if (!ora_is_name(name))
        return FAIL(err, ERROR_CONFIG, "%s cannot be the name of a pluggable database", container);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "ALTER SESSION SET CONTAINER = ");
    ora_put_name(&sql, name);
    return ora_execute(connection, buffer_string(&sql), NULL, err) && set_session(connection, err);
}

static bool find_container(OraConnection *connection, Error **err) {
    const char *wanted = connection->settings->pdb;
    g_auto(GStrv) row =
        ora_query_row(connection,
                      "SELECT SYS_CONTEXT('USERENV', 'SESSION_USER'), SYS_CONTEXT('USERENV', "
                      "'CON_NAME'), SYS_CONTEXT('USERENV', 'CON_ID') FROM DUAL",
                      NULL, err);
    if (!row)
        return false;
    connection->user = g_strdup(row[0]);
    connection->container = g_ascii_strup(wanted ? wanted : row[1], -1);
    connection->in_cdb = ora_number(row[2]) > 0;
    if (wanted && !connection->in_cdb)
        return FAIL(err, ERROR_CONFIG, "the URL names the pdb %s, and the database has none",
                    wanted);
    if (!wanted && strcmp(row[1], ROOT) == 0) {
        error_set(err, ERROR_CONFIG, "the service leads to the root of a container database");
        return HINT(err, "Use the pluggable database's own service, or add ?pdb=NAME to the URL");
    }
    if (g_ascii_strcasecmp(connection->container, row[1]) == 0)
        return set_session(connection, err);
    return move_to(connection, wanted, err) || CONTEXT(err, "switching to %s", wanted);
}

// "DBID/CONTAINER". A PDB that is cloned anew gets another DBID. A login that only copies may not
// be allowed to see it.
static bool find_identity(OraConnection *connection, Error **err) {
    g_auto(GStrv) row = ora_query_row(
        connection, "SELECT CON_DBID, SYS_CONTEXT('USERENV', 'CON_ID') FROM V$DATABASE", NULL, err);
    if (!row && !ora_forgive_denial(err))
        return false;
    connection->sees_scn = row != NULL;
    connection->container_id = g_strdup(row ? row[1] : "0");
    connection->base.identity = g_strconcat(row ? row[0] : "", "/", connection->container, NULL);
    return true;
}

OraConnection *ora_connect(const Endpoint *endpoint, Stop *stop, Error **err) {
    g_autoptr(OraConnection) connection = g_new(OraConnection, 1);
    *connection = (OraConnection){{&ora_source_ops}, .settings = endpoint->settings, .stop = stop};
    bool ready = log_in(connection, endpoint, err) && check_release(connection, err) &&
                 find_container(connection, err) && find_identity(connection, err);
    return ready ? g_steal_pointer(&connection) : NULL;
}

void ora_close(OraConnection *connection) {
    if (connection->handle) {
        stop_unhook(connection->stop, connection);
        odpi.Conn_release(connection->handle);
    }
    g_clear_pointer(&connection->cut_schema, schema_unref);
    g_clear_pointer(&connection->extents, g_array_unref);
    json_decref(connection->facts);
    g_free(connection->base.version);
    g_free(connection->base.identity);
    g_free(connection->user);
    g_free(connection->container);
    g_free(connection->container_id);
    g_free(connection);
}

Kinship ora_recognise(const Source *source, const char *identity) {
    const char *ours = source->identity, *slash = strchr(identity, '/');
    bool by_name = *ours == '/' || slash == identity;
    bool same = slash && (by_name ? strcmp(strchr(ours, '/'), slash) : strcmp(ours, identity)) == 0;
    return same ? KIN_SAME : KIN_STRANGER;
}

bool ora_move_to_mine(OraConnection *connection, bool *in_root, Error **err) {
    int choice = connection->settings->mine_in;
    *in_root = connection->in_cdb && choice != MINE_IN_PDB;
    if (!*in_root || move_to(connection, ROOT, err))
        return true;
    *in_root = false;
    if (choice == MINE_IN_ROOT || (*err)->kind == ERROR_RETRY || (*err)->kind == ERROR_STOPPED)
        return CONTEXT(err, "switching to %s", ROOT);
    error_clear(err);
    return true;
}

bool ora_move_home(OraConnection *connection, Error **err) {
    return move_to(connection, connection->container, err);
}

bool ora_read_clock(OraConnection *connection, Clock *clock, Error **err) {
    g_auto(GStrv) row = ora_query_row(
        connection, "SELECT CURRENT_SCN, RESETLOGS_CHANGE# FROM V$DATABASE", NULL, err);
    if (row)
        *clock = (Clock){ora_number(row[0]), ora_number(row[1])};
    return row != NULL;
}
