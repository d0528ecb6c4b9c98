// Positions that come from the server or from a user.
//
// A transaction is in the binlog before InnoDB shows it, for seconds under semi-synchronous
// replication. A copy that began in that gap would miss it, and so would a log read from the end.
#include "connectors/mysql/position.h"
#include "connectors/mysql/source.h"

#define PATIENCE (3 * SECONDS)
// A commit takes about a millisecond, so most waits end within this many looks, one each.
#define QUICK_LOOKS 100

char **my_binlog_status(MyConnection *connection, Error **err) {
    bool renamed = !connection->mariadb && connection->release >= 80200;
    g_auto(GStrv) status =
        my_query_row(connection, renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", err);
    if (status && !*status[STATUS_FILE]) {
        error_set(err, ERROR_CONFIG, "the binlog of MySQL at %s is off", connection->address);
        return NULL;
    }
    return g_steal_pointer(&status);
}

// MariaDB tells where the last transaction that readers can see ends.
static bool mariadb_shows(MyConnection *connection, const Position *end, bool *visible,
                          Error **err) {
    g_autoptr(MYSQL_RES) result =
        my_query(connection, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%'", err);
    Position shown = {0};
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        if (g_str_has_suffix(row[0], "file"))
            shown.file = row[1];
        else
            shown.offset = g_ascii_strtoull(row[1], NULL, 10);
    }
    g_autofree char *text = position_text(end);
    *visible = position_reached(&shown, text);
    return result != NULL;
}

// What MySQL's wait has learnt so far.
typedef struct {
    int looks;
    char **owners;         // of the GTIDs that were committing at the first look
    uint64_t transactions; // logged after the end that is waited for
    uint64_t offset;       // up to which they are counted
} Wait;

enum { EVENT_START = 1, EVENT_KIND = 2, EVENT_END = 4 };

static MYSQL_RES *show_events(MyConnection *connection, const char *file, uint64_t offset, int most,
                              Error **err) {
    g_autofree char *escaped =
        g_malloc(2 * strlen(file) + 1); // the statement takes no other literal
    mysql_real_escape_string(connection->mysql, escaped, file, strlen(file));
    g_autofree char *sql = g_strdup_printf(
        "SHOW BINLOG EVENTS IN '%s' FROM %" G_GUINT64_FORMAT " LIMIT %d", escaped, offset, most);
    return my_query(connection, sql, err);
}

static bool count_newer(MyConnection *connection, const char *file, Wait *wait, Error **err) {
    g_autoptr(MYSQL_RES) result = show_events(connection, file, wait->offset, 2000, err);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        wait->transactions += strstr(row[EVENT_KIND], "Gtid") != NULL;
        wait->offset += (uint32_t)(g_ascii_strtoull(row[EVENT_END], NULL, 10) - wait->offset);
    }
    return result != NULL;
}

// A thread owns its GTID from when the transaction is logged until it has committed.
static bool gtids_show(MyConnection *connection, Wait *wait, bool *visible, Error **err) {
    g_auto(GStrv) owned = my_query_row(connection, "SELECT @@global.gtid_owned", err);
    if (!owned)
        return false;
    g_auto(GStrv) owners = g_strsplit_set(owned[0], ":,\n", -1); // UUIDs, and NUMBER#THREAD
    if (!wait->owners)
        wait->owners = g_strdupv(owners);
    *visible = true;
    for (char **owner = wait->owners; *owner; owner++)
        *visible &= !strchr(*owner, '#') || !g_strv_contains((const char *const *)owners, *owner);
    return true;
}

// Without GTIDs there is only a count. But where commits keep the log's order, and no more are
// under way than were logged after our end, all before it are done. The server also finishes them
// all before it opens another file.
static bool anonymous_show(MyConnection *connection, const Position *end, Wait *wait, bool *visible,
                           Error **err) {
    g_auto(GStrv) count = my_query_row(
        connection, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'", err);
    *visible = count && g_ascii_strtoull(count[1], NULL, 10) <= wait->transactions;
    // Counting the newer ones has the server scan the file, so a lull is looked for first.
    if (!count || *visible || wait->looks < QUICK_LOOKS)
        return count != NULL;
    g_auto(GStrv) status = my_binlog_status(connection, err);
    *visible = status && strcmp(status[STATUS_FILE], end->file) != 0;
    if (!status || *visible)
        return *visible;
    g_auto(GStrv) ordered = my_query_row(connection, "SELECT @@binlog_order_commits", err);
    return ordered &&
           (strcmp(ordered[0], "1") != 0 || count_newer(connection, end->file, wait, err));
}

static bool shows(MyConnection *connection, const Position *end, Wait *wait, bool *visible,
                  Error **err) {
    if (connection->mariadb)
        return mariadb_shows(connection, end, visible, err);
    return connection->has_gtids ? gtids_show(connection, wait, visible, err)
                                 : anonymous_show(connection, end, wait, visible, err);
}

static void wait_clear(Wait *wait) {
    g_strfreev(wait->owners);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wait, wait_clear)

static bool wait_until_visible(MyConnection *connection, const Position *end, Error **err) {
    g_auto(Wait) wait = {.offset = end->offset};
    gint64 complain_at = g_get_monotonic_time() + PATIENCE;
    for (;; wait.looks++) {
        bool visible;
        if (!shows(connection, end, &wait, &visible, err))
            return false;
        if (visible)
            return true;
        if (g_get_monotonic_time() > complain_at) {
            g_message("waiting for MySQL at %s to finish committing what it has logged",
                      connection->address);
            complain_at += 10 * PATIENCE;
        }
        if (!stop_sleep(connection->stop, wait.looks < QUICK_LOOKS ? 1 : 100, err))
            return false;
    }
}

bool my_executed_gtids(MyConnection *connection, GtidSet **gtids, Error **err) {
    g_auto(GStrv) executed = my_query_row(
        connection,
        connection->mariadb ? "SELECT @@gtid_binlog_pos" : "SELECT @@global.gtid_executed", err);
    if (executed)
        *gtids = gtid_set_parse(executed[0], connection->mariadb);
    return executed != NULL;
}

char *my_log_end(Source *source, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_auto(GStrv) status = my_binlog_status(connection, err);
    if (!status)
        return NULL;
    g_auto(Position) end = {
        .file = g_strdup(status[STATUS_FILE]),
        .offset = g_ascii_strtoull(status[STATUS_OFFSET], NULL, 10),
        .server = g_strdup(connection->server),
    };
    if (!wait_until_visible(connection, &end, err))
        return NULL;
    // Read last, the set has all that precedes the offset. What it has beyond, the log brings next.
    if (connection->has_gtids && !my_executed_gtids(connection, &end.gtids, err))
        return NULL;
    return position_text(&end);
}

// MariaDB can tell the GTIDs at an offset, which a failover will need.
static bool add_mariadb_gtids(MyConnection *connection, Position *position, Error **err) {
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SELECT IFNULL(BINLOG_GTID_POS(");
    sql_put_literal(&sql, "utf8mb4", bytes_of(position->file));
    buffer_printf(&sql, ", %" G_GUINT64_FORMAT "), 'none')", position->offset);
    g_auto(GStrv) row = my_query_row(connection, buffer_string(&sql), err);
    if (row)
        position->gtids = gtid_set_parse(row[0], true);
    return row != NULL;
}

static bool check_boundary(MyConnection *connection, const Position *position, Error **err) {
    g_autoptr(MYSQL_RES) result = show_events(connection, position->file, position->offset, 1, err);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    // MySQL moves on to the next event by itself.
    bool inside = row && (g_ascii_strtoull(row[EVENT_START], NULL, 10) != position->offset ||
                          g_regex_match_simple("rows|^Table_map|^Xid|^Query|payload|^XA",
                                               row[EVENT_KIND], G_REGEX_CASELESS, 0));
    if (result && !inside)
        return true;
    if (result)
        error_set(err, ERROR_CONFIG, "it lies inside an event or a transaction");
    error_add_context(err, "the log cannot be read from %s:%" G_GUINT64_FORMAT, position->file,
                      position->offset);
    return HINT(err, "Give an offset at which a transaction begins or ends");
}

char *my_parse_position(Source *source, const char *text, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_auto(Position) position = {.gtids = gtid_set_parse(text, connection->mariadb)};
    if (!*text || (!position.gtids && !position_parse(text, connection->mariadb, &position))) {
        error_set(err, ERROR_CONFIG, "'%s' is not a position of %s", text, source->version);
        error_set_hint(err,
                       "Give `now`, a file and offset such as binlog.000003:1234, or a GTID set "
                       "of what the target already has");
        return NULL;
    }
    if (position.file && !position.server && !check_boundary(connection, &position, err))
        return NULL;
    if (!position.server)
        position.server = g_strdup(connection->server);
    if (connection->mariadb && position.file && !position.gtids &&
        !add_mariadb_gtids(connection, &position, err))
        return NULL;
    return position_text(&position);
}
