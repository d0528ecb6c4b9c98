// The settings and grants that mining the redo needs.
#include "connectors/oracle/contents.h"

#define SHORT_RETENTION_HOURS 24
#define SHORT_UNDO_SECONDS 900

typedef struct {
    OraConnection *connection;
    Findings *findings;
    bool in_root;
    GString *lacking, *grants;
} Check;

// A user of the root must have a grant in every container.
static void need_grant(Check *check, const char *grant) {
    g_auto(Buffer) user = {0};
    ora_put_name(&user, check->connection->user);
    if (!strstr(check->lacking->str, grant)) {
        g_string_append_printf(check->lacking, "%s%s", check->lacking->len ? ", " : "", grant);
        g_string_append_printf(check->grants, "%sGRANT %s TO %s%s;", check->grants->len ? "\n" : "",
                               grant, buffer_string(&user), check->in_root ? " CONTAINER=ALL" : "");
    }
}

// A query names V$X, and a grant names the view behind it, V_$X.
static bool probe_view(Check *check, const char *view, Error **err) {
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s WHERE ROWNUM < 1", view);
    g_auto(GStrv) row = ora_query_row(check->connection, sql, NULL, err);
    if (!row && (*err)->code == ORA_LOGMINER_NOT_STARTED)
        error_clear(err);
    if (!*err || !ora_forgive_denial(err))
        return !*err;
    const char *dollar = strchr(view, '$');
    g_autofree char *grant =
        g_strdup_printf("SELECT ON SYS.%.*s_%s", (int)(dollar - view), view, dollar);
    need_grant(check, grant);
    return true;
}

static bool probe_package(Check *check, Error **err) {
    if (contents_end_session(check->connection, err))
        return true;
    if ((*err)->code == ORA_PLSQL_FAULT)
        need_grant(check, "EXECUTE ON SYS.DBMS_LOGMNR");
    return ora_forgive_denial(err);
}

static bool probe_mining(Check *check, Error **err) {
    static const char *const views[] = {"V$DATABASE", "V$THREAD",       "V$LOG",
                                        "V$LOGFILE",  "V$ARCHIVED_LOG", "V$ARCHIVE_DEST_STATUS"};
    g_auto(GStrv) row = ora_query_row(
        check->connection, "SELECT PRIVILEGE FROM SESSION_PRIVS WHERE PRIVILEGE = 'LOGMINING'",
        NULL, err);
    if (row && !*row[0])
        need_grant(check, "LOGMINING");
    bool probed = row && probe_package(check, err) &&
                  (!check->connection->in_cdb || probe_view(check, "V$PDB_INCARNATION", err)) &&
                  probe_view(check, "V$LOGMNR_CONTENTS", err);
    for (size_t i = 0; probed && i < G_N_ELEMENTS(views); i++)
        probed = probe_view(check, views[i], err);
    return probed;
}

static bool check_database(const Check *check, Error **err) {
    g_auto(GStrv) row = ora_query_row(
        check->connection, "SELECT LOG_MODE, SUPPLEMENTAL_LOG_DATA_MIN, OPEN_MODE FROM V$DATABASE",
        NULL, err);
    if (!row)
        return ora_forgive_denial(err);
    const char *place = check->connection->in_cdb ? " -- in the root" : "";
    if (strcmp(row[0], "ARCHIVELOG") != 0)
        finding_set_fix(
            findings_add(
                check->findings, FINDING_PROBLEM,
                "the database is in %s mode, so it overwrites redo that may not have been read",
                row[0]),
            "SHUTDOWN IMMEDIATE;%s\nSTARTUP MOUNT;\nALTER DATABASE ARCHIVELOG;\nALTER DATABASE "
            "OPEN;",
            place);
    if (strcmp(row[1], "NO") == 0)
        finding_set_fix(
            findings_add(check->findings, FINDING_PROBLEM, "minimal supplemental logging is off"),
            "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;%s", place);
    if (strcmp(row[2], "READ WRITE") != 0)
        finding_set_fix(
            findings_add(check->findings, FINDING_PROBLEM,
                         "the database is open %s, and only a primary's redo can be followed",
                         row[2]),
            "Connect to the primary");
    if (strcmp(row[0], "ARCHIVELOG") != 0)
        return true;
    g_auto(GStrv) local = ora_query_row(
        check->connection,
        "SELECT DEST_ID FROM V$ARCHIVE_DEST_STATUS WHERE STATUS = 'VALID' AND TYPE = 'LOCAL'", NULL,
        err);
    if (local && !*local[0])
        finding_set_fix(
            findings_add(check->findings, FINDING_PROBLEM, "no local archive destination is valid"),
            "ALTER SYSTEM SET LOG_ARCHIVE_DEST_STATE_1 = ENABLE;%s", place);
    return local || ora_forgive_denial(err);
}

// The newest log that has been deleted shows how long logs are kept.
static bool check_retention(const Check *check, Error **err) {
    g_auto(GStrv) row = ora_query_row(
        check->connection,
        "SELECT ROUND((SYSDATE - MAX(NEXT_TIME)) * 24) FROM V$ARCHIVED_LOG a WHERE STATUS <> 'A' "
        "AND NOT EXISTS (SELECT 1 FROM V$ARCHIVED_LOG b WHERE b.THREAD# = a.THREAD# AND "
        "b.SEQUENCE# = a.SEQUENCE# AND b.STATUS = 'A' AND b.STANDBY_DEST = 'NO')",
        NULL, err);
    if (row && *row[0] && g_ascii_strtoll(row[0], NULL, 10) < SHORT_RETENTION_HOURS)
        finding_set_fix(findings_add(check->findings, FINDING_WARNING,
                                     "archived logs are deleted after about %s hours; after a "
                                     "longer pause every table is copied again",
                                     row[0]),
                        "Keep them for some days, with RMAN's DELETE ARCHIVELOG ALL COMPLETED "
                        "BEFORE 'SYSDATE-7'");
    return row || ora_forgive_denial(err);
}

static bool check_undo(const Check *check, Error **err) {
    g_auto(GStrv) row =
        ora_query_row(check->connection,
                      "SELECT VALUE FROM V$PARAMETER WHERE NAME = 'undo_retention'", NULL, err);
    if (row && *row[0] && ora_number(row[0]) < SHORT_UNDO_SECONDS)
        finding_set_fix(findings_add(check->findings, FINDING_WARNING,
                                     "undo_retention is %s seconds, so a slow range of the copy "
                                     "may have to be read again",
                                     row[0]),
                        "ALTER SYSTEM SET UNDO_RETENTION = %d;", SHORT_UNDO_SECONDS);
    return row || ora_forgive_denial(err);
}

bool ora_check_log(Source *source, Findings *findings, Error **err) {
    OraConnection *connection = (OraConnection *)source;
    g_autoptr(GString) lacking = g_string_new(NULL);
    g_autoptr(GString) grants = g_string_new(NULL);
    Check check = {connection, findings, false, lacking, grants};
    if (!ora_move_to_mine(connection, &check.in_root, err) || !probe_mining(&check, err) ||
        !check_database(&check, err) || !check_retention(&check, err) ||
        (check.in_root && !ora_move_home(connection, err)) ||
        !probe_view(&check, "V$DATABASE", err) || !probe_view(&check, "GV$TRANSACTION", err) ||
        !check_undo(&check, err))
        return false;
    if (lacking->len)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM, "the user %s lacks %s",
                                     connection->user, lacking->str),
                        "%s", grants->str);
    if (connection->in_cdb && !check.in_root)
        findings_add(findings, FINDING_NOTE,
                     "LogMiner runs inside %s, which needs Oracle 19.10 or later",
                     connection->container);
    return true;
}
