// The settings and grants that following the binlog needs.
#include "connectors/mysql/source.h"

#define SHORT_RETENTION_SECONDS 86400

static const char *variable(GHashTable *variables, const char *name) {
    const char *value = g_hash_table_lookup(variables, name);
    return value ? value : "";
}

static bool is(GHashTable *variables, const char *name, const char *value) {
    return g_ascii_strcasecmp(variable(variables, name), value) == 0;
}

static void check_settings(const MyConnection *connection, GHashTable *variables,
                           Findings *findings) {
    const char *set = connection->mariadb ? "SET GLOBAL" : "SET PERSIST";
    if (*variable(variables, "binlog_format") && !is(variables, "binlog_format", "ROW"))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM, "binlog_format is %s, not ROW",
                                     variable(variables, "binlog_format")),
                        "%s binlog_format = 'ROW';", set);
    if (!is(variables, "binlog_row_image", "FULL"))
        finding_set_fix(findings_add(findings, FINDING_WARNING,
                                     "binlog_row_image is %s, so values that the log leaves out "
                                     "will be read from the source",
                                     variable(variables, "binlog_row_image")),
                        "%s binlog_row_image = 'FULL';", set);
    guint64 retention =
        g_ascii_strtoull(variable(variables, "binlog_expire_logs_seconds"), NULL, 10);
    if (retention && retention < SHORT_RETENTION_SECONDS)
        finding_set_fix(
            findings_add(findings, FINDING_WARNING,
                         "the binlog is kept for %u seconds; after a longer pause every "
                         "table is copied again",
                         (unsigned)retention),
            "%s binlog_expire_logs_seconds = 604800;", set);
    if (!connection->has_gtids)
        findings_add(findings, FINDING_NOTE,
                     "gtid_mode is not ON, so the job cannot follow a failover to another server");
}

bool my_is_replica(MyConnection *connection, bool *replica, Error **err) {
    enum { APPLIER_RUNS = 11 };
    bool mariadb = connection->mariadb; // which keeps SHOW SLAVE STATUS behind another privilege
    g_auto(GStrv) status = my_query_row(
        connection,
        mariadb ? "SHOW GLOBAL STATUS WHERE variable_name IN ('Slaves_running', 'wsrep_connected') "
                  "AND value NOT IN ('OFF', '0')"
        : connection->release >= 80022 ? "SHOW REPLICA STATUS"
                                       : "SHOW SLAVE STATUS",
        err);
    *replica = status && (mariadb ? *status[0] != 0 : strcmp(status[APPLIER_RUNS], "Yes") == 0);
    return status != NULL;
}

// A replica that does not log what it applies has a binlog without the changes.
static bool check_replica(MyConnection *connection, GHashTable *variables, Findings *findings,
                          Error **err) {
    if (!is(variables, "log_slave_updates", "OFF") && !is(variables, "log_replica_updates", "OFF"))
        return true;
    bool replica;
    if (!my_is_replica(connection, &replica, err))
        return false;
    if (replica)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the server is a replica that does not log what it applies"),
                        "Restart it with log_slave_updates = ON, or follow its primary");
    return true;
}

static bool lists(const char *list, const char *database) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)names, database);
}

static void check_filters(const MyConnection *connection, char **status, Findings *findings) {
    const char *only = status[STATUS_ONLY_DATABASES], *ignored = status[STATUS_IGNORED_DATABASES];
    if (!*only && !*ignored)
        return;
    const char *database = connection->database;
    bool left_out = !database || (*only ? !lists(only, database) : lists(ignored, database));
    finding_set_fix(
        left_out ? findings_add(findings, FINDING_PROBLEM, "the binlog's filters may leave out %s",
                                database ? database : "some of the databases")
                 : findings_add(findings, FINDING_WARNING,
                                "the binlog's filters drop DDL and TRUNCATE that a session runs "
                                "from a database that is left out"),
        "Restart the server without binlog_do_db and binlog_ignore_db");
}

static bool report_missing_grant(MyConnection *connection, Findings *findings, Error **err) {
    if ((*err)->kind != ERROR_CONFIG)
        return false;
    error_clear(err);
    g_auto(GStrv) user = my_query_row(connection, "SELECT CURRENT_USER()", err);
    if (!user)
        return false;
    char *host = strrchr(user[0], '@');
    *host++ = 0;
    g_auto(Buffer) account = {0};
    sql_put_name(&account, user[0]);
    buffer_put_byte(&account, '@');
    sql_put_name(&account, host);
    finding_set_fix(findings_add(findings, FINDING_PROBLEM, "the login may not read the binlog"),
                    "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %s;",
                    buffer_string(&account));
    return true;
}

// Grants can come through roles, so the test is to ask. The file does not exist, and the server
// looks for it only once it has checked the privilege.
static bool may_dump(MyConnection *connection, Error **err) {
    g_autoptr(MyConnection) trial = my_connect(connection->endpoint, connection->stop, err);
    if (!trial)
        return false;
    g_auto(Packets) packets = packets_open(trial);
    Bytes reply;
    if (my_request_file(&packets, "tailrace-probe.000001", 4, 0, err) &&
        packets_read(&packets, &reply, err))
        return true;
    if ((*err)->kind == ERROR_CONFIG || (*err)->kind == ERROR_RETRY)
        return false;
    error_clear(err);
    return true;
}

bool my_check_log(Source *source, Findings *findings, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_autoptr(MYSQL_RES) result =
        my_query(connection,
                 "SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', "
                 "'binlog_row_image', 'binlog_expire_logs_seconds', 'log_slave_updates', "
                 "'log_replica_updates')",
                 err);
    if (!result)
        return false;
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));)
        g_hash_table_insert(variables, row[0], row[1]);
    if (!is(variables, "log_bin", "ON")) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM, "the binlog is off (log_bin)"),
                        "Restart the server with --log-bin --binlog-format=ROW --server-id=1");
        return true;
    }
    check_settings(connection, variables, findings);
    g_auto(GStrv) status = my_binlog_status(connection, err);
    if (!status || !may_dump(connection, err))
        return report_missing_grant(connection, findings, err);
    check_filters(connection, status, findings);
    return check_replica(connection, variables, findings, err);
}
