// Positions at which a job can start.
#include "connectors/oracle/position.h"
#include "connectors/oracle/source.h"

// How far before a user's SCN the transactions that were open at it are looked for.
#define LOOK_BACK_SECONDS 3600
// A transaction's start reads 0 until it has written undo.
#define START_ATTEMPTS 50
#define START_PAUSE_MS 100

static RedoPosition position_at(uint64_t scn, const Clock *clock) {
    return (RedoPosition){.incarnation = clock->incarnation, .from = scn - (scn > 0), .floor = scn};
}

// A commit is visible once its SCN has been reached, so there is nothing to wait for. The clock
// can be the SCN of the last commit, which is then read again.
char *ora_log_end(Source *source, Error **err) {
    Clock clock;
    if (!ora_read_clock((OraConnection *)source, &clock, err))
        return NULL;
    RedoPosition position = position_at(clock.scn, &clock);
    return redo_position_text(&position);
}

// The login's grants on the views of the logs are where it mines.
static bool list_all(OraConnection *connection, LogList *list, Error **err) {
    bool in_root;
    return ora_move_to_mine(connection, &in_root, err) && ora_list_threads(connection, list, err) &&
           ora_list_logs(connection, true, list, err) &&
           (!in_root || ora_move_home(connection, err));
}

// A hole passes for whole here: it may be the archiver's delay, and mining waits for it.
static bool is_held(const LogList *list, uint64_t from, Pass *pass) {
    *pass = log_list_plan(list, from, UINT64_MAX);
    return pass->verdict == LOGS_WHOLE || pass->verdict == LOGS_HOLE;
}

static uint64_t look_back(const LogList *list, uint64_t from) {
    for (int64_t first_age = -1;;) {
        g_auto(Pass) pass = log_list_plan(list, from, UINT64_MAX);
        if (pass.verdict != LOGS_WHOLE)
            return from;
        int64_t age = ((const LogFile *)pass.files->pdata[0])->age;
        first_age = first_age < 0 ? MAX(age, 0) : first_age;
        uint64_t earlier = MIN(pass.start, from) - 1;
        g_auto(Pass) before = log_list_plan(list, earlier, UINT64_MAX);
        if (age >= first_age + LOOK_BACK_SECONDS || earlier >= from ||
            before.verdict != LOGS_WHOLE || before.start >= pass.start)
            return from;
        from = earlier;
    }
}

static bool parse_scns(const char *text, uint64_t now, guint64 *scn, guint64 *earlier,
                       Error **err) {
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    if (!*parts ||
        !g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, UINT64_MAX, scn, NULL) ||
        (parts[1] &&
         !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1, *scn, earlier, NULL))) {
        error_set(err, ERROR_CONFIG, "--from %s is not an SCN", text);
        return HINT(err, "Give now, a number, or SCN:EARLIER, where no transaction that was open "
                         "at SCN began before EARLIER");
    }
    return *scn <= now || FAIL(err, ERROR_CONFIG,
                               "--from %s lies ahead: the database is at SCN %" PRIu64, text, now);
}

char *ora_parse_position(Source *source, const char *text, Error **err) {
    OraConnection *connection = (OraConnection *)source;
    g_auto(LogList) list = log_list_new();
    guint64 scn, earlier = 0;
    Clock clock;
    if (!ora_read_clock(connection, &clock, err) ||
        !parse_scns(text, clock.scn, &scn, &earlier, err) || !list_all(connection, &list, err))
        return NULL;
    RedoPosition position = position_at(scn, &clock);
    position.from = earlier ? earlier : scn;
    g_auto(Pass) pass = {0};
    if (!is_held(&list, position.from, &pass)) {
        ora_fail_pass(&pass, err);
        (*err)->kind = ERROR_CONFIG;
        error_add_context(err, "--from %s is no longer in the logs", text);
        return NULL;
    }
    if (!earlier) {
        position.from = look_back(&list, scn);
        position.unproven_until = clock.scn + 1;
    }
    return redo_position_text(&position);
}

// Its start and its XID, which are "" when none is open.
static char **oldest_transaction(OraConnection *connection, Error **err) {
    for (int attempt = 1;; attempt++) {
        g_auto(GStrv) row = ora_query_row(connection,
                                          "SELECT START_SCN, XIDUSN || '.' || XIDSLOT || '.' || "
                                          "XIDSQN FROM GV$TRANSACTION ORDER BY START_SCN",
                                          NULL, err);
        if (!row || !*row[0] || ora_number(row[0]))
            return g_steal_pointer(&row);
        if (attempt == START_ATTEMPTS)
            error_set(err, ERROR_RETRY, "Oracle does not say when its transaction %s began",
                      row[1]);
        if (*err || !stop_sleep(connection->stop, START_PAUSE_MS, err))
            return NULL;
    }
}

char *ora_reach_back(Source *source, const char *text, Error **err) {
    OraConnection *connection = (OraConnection *)source;
    g_auto(GStrv) oldest = oldest_transaction(connection, err);
    RedoPosition position;
    if (!oldest)
        return NULL;
    if (!*oldest[0] || !redo_position_parse(text, &position) ||
        position.from <= ora_number(oldest[0]))
        return g_strdup(text);
    position.from = ora_number(oldest[0]);
    g_auto(LogList) list = log_list_new();
    g_auto(Pass) pass = {0};
    if (!list_all(connection, &list, err))
        return NULL;
    if (is_held(&list, position.from, &pass))
        return redo_position_text(&position);
    ora_fail_pass(&pass, err);
    (*err)->kind = ERROR_CONFIG;
    error_add_context(
        err, "the transaction %s has been open since SCN %s, and its first changes cannot be read",
        oldest[1], oldest[0]);
    error_set_hint(err, "Start the job once it has ended; GV$TRANSACTION shows its session");
    return NULL;
}
