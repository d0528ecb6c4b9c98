// Asks the server which redo threads and log files it has. On RAC the V$ views list them all.
#include "connectors/oracle/source.h"

#define AGE(time) "ROUND((SYSDATE - " time ") * 86400)"

#define ONLINE_LOGS                                                                                \
    "SELECT l.THREAD#, l.SEQUENCE#, l.FIRST_CHANGE#, l.NEXT_CHANGE#, l.STATUS, " AGE(              \
        "l.FIRST_TIME") ", f.MEMBER "                                                              \
                        "FROM V$LOG l JOIN V$LOGFILE f ON f.GROUP# = l.GROUP# WHERE l.STATUS IN "  \
                        "('CURRENT', 'ACTIVE', 'INACTIVE') AND NVL(f.STATUS, 'VALID') NOT IN "     \
                        "('INVALID', 'DELETED')"

// One statement reads both, since a switch between two could hide a log.
#define ALL_LOGS                                                                                   \
    ONLINE_LOGS                                                                                    \
    " UNION ALL SELECT a.THREAD#, a.SEQUENCE#, a.FIRST_CHANGE#, a.NEXT_CHANGE#, "                  \
    "a.STATUS, " AGE(                                                                              \
        "a.FIRST_TIME") ", a.NAME "                                                                \
                        "FROM V$ARCHIVED_LOG a JOIN V$DATABASE d ON d.RESETLOGS_CHANGE# = "        \
                        "a.RESETLOGS_CHANGE# AND d.RESETLOGS_TIME = a.RESETLOGS_TIME WHERE "       \
                        "a.STANDBY_DEST = 'NO'"

// An archived log's status is one letter, and an online log's is a word.
static LogCopy copy_of(const char *status, const char *name) {
    if (strlen(status) > 1)
        return strcmp(status, "CURRENT") == 0 ? LOG_CURRENT : LOG_ONLINE;
    return *status == 'A' && *name ? LOG_ARCHIVED : LOG_DELETED;
}

bool ora_list_logs(OraConnection *connection, bool with_archived, LogList *list, Error **err) {
    enum { THREAD, SEQUENCE, FIRST, NEXT, STATUS, SECONDS_OLD, NAME };
    g_autoptr(GPtrArray) rows =
        ora_query(connection, with_archived ? ALL_LOGS : ONLINE_LOGS, NULL, err);
    g_array_set_size(list->files, 0);
    for (size_t i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        LogFile file = {(uint32_t)ora_number(row[THREAD]),
                        (uint32_t)ora_number(row[SEQUENCE]),
                        ora_number(row[FIRST]),
                        ora_number(row[NEXT]),
                        copy_of(row[STATUS], row[NAME]),
                        g_ascii_strtoll(row[SECONDS_OLD], NULL, 10),
                        g_strdup(row[NAME])};
        g_array_append_val(list->files, file);
    }
    log_list_settle(list);
    return rows != NULL;
}

bool ora_list_threads(OraConnection *connection, LogList *list, Error **err) {
    enum { NUMBER, STATUS, ENABLED, ENABLED_AT, DISABLED_AT, CHECKPOINT, LAST_REDO };
    g_autoptr(GPtrArray) rows =
        ora_query(connection,
                  "SELECT THREAD#, STATUS, ENABLED, ENABLE_CHANGE#, DISABLE_CHANGE#, "
                  "CHECKPOINT_CHANGE#, LAST_REDO_CHANGE# FROM V$THREAD",
                  NULL, err);
    for (size_t i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        bool open = strcmp(row[STATUS], "OPEN") == 0,
             disabled = strcmp(row[ENABLED], "DISABLED") == 0;
        RedoThread thread = {(uint32_t)ora_number(row[NUMBER]), open, ora_number(row[ENABLED_AT]),
                             ora_number(row[open       ? LAST_REDO
                                            : disabled ? DISABLED_AT
                                                       : CHECKPOINT])};
        g_array_append_val(list->threads, thread);
    }
    return rows != NULL;
}

bool ora_last_pdb_reset(OraConnection *connection, uint64_t *scn, Error **err) {
    *scn = 0;
    if (!connection->in_cdb)
        return true;
    g_auto(GStrv) row = ora_query_row(connection,
                                      "SELECT MAX(BEGIN_RESETLOGS_SCN) FROM V$PDB_INCARNATION "
                                      "WHERE PDB_INCARNATION# > 0 AND CON_ID = TO_NUMBER(:b1)",
                                      BINDS(connection->container_id), err);
    *scn = row ? ora_number(row[0]) : 0;
    return row != NULL;
}

bool ora_fail_pass(const Pass *pass, Error **err) {
    if (pass->verdict == LOGS_HOLE && !pass->sequence)
        return FAIL(err, ERROR_RETRY, "Oracle lists no current log of redo thread %u",
                    pass->thread);
    if (pass->verdict == LOGS_HOLE)
        return FAIL(err, ERROR_RETRY,
                    "Oracle: log %u of redo thread %u is neither online nor archived",
                    pass->sequence, pass->thread);
    return FAIL(err, ERROR_LOG_LOST, "Oracle's archived log %u of redo thread %u %s",
                pass->sequence, pass->thread,
                pass->verdict == LOGS_DELETED ? "has been deleted" : "is no longer listed");
}
