// Asks the server for its binlog, as a replica does, and feeds what it sends to events.h.
#include "base/text.h"
#include "connectors/mysql/events.h"
#include "connectors/mysql/source.h"

#include <mysqld_error.h>

#define COM_BINLOG_DUMP_GTID 30
#define FILE_START 4
// The server sends a heartbeat five times a second. While it seeks a GTID it may send nothing.
#define LONGEST_SILENCE (60 * SECONDS)
#define LONGEST_SEEK (900 * SECONDS)

// Naming any checksum declares that we understand them all. Capability 4 asks for MariaDB's GTIDs.
#define DUMP_SETTINGS                                                                              \
    "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "                     \
    "@master_heartbeat_period = 200000000, @source_heartbeat_period = 200000000, "                 \
    "@mariadb_slave_capability = 4"

typedef struct {
    Log base;
    MyConnection *connection;
    MyConnection *catalog; // opened when a statement needs looking into
    Packets packets;
    Events *events;
    char *seek_end; // the log's end when the seek began, past which nothing is skipped
    gint64 heard_at;
} Binlog;

void my_log_close(Log *log) {
    Binlog *binlog = (Binlog *)log;
    packets_clear(&binlog->packets);
    g_clear_pointer(&binlog->events, events_free);
    g_clear_pointer(&binlog->catalog, my_close);
    my_close(binlog->connection);
    g_free(binlog->seek_end);
    g_free(binlog);
}

char *my_log_position(const Log *log) {
    return position_text(events_position(((const Binlog *)log)->events));
}

bool my_log_reached(const Log *log, const char *position) {
    return position_reached(events_position(((const Binlog *)log)->events), position);
}

static bool reaches_further(void *context, const Statement *write, bool *further, Error **err) {
    Binlog *binlog = context;
    const MyConnection *connection = binlog->connection;
    if (!binlog->catalog)
        binlog->catalog = my_connect(connection->endpoint, connection->stop, err);
    if (binlog->catalog && my_write_reaches_further(binlog->catalog, write, further, err))
        return true;
    if ((*err)->kind == ERROR_RETRY)
        return false;
    error_clear(err);
    return *further = true;
}

// The server has one error for all that can go wrong while it sends the log.
static bool fail_dump(Binlog *binlog, Bytes packet, Error **err) {
    packets_fail(&binlog->packets, packet, err);
    if ((*err)->code == ER_MASTER_FATAL_ERROR_READING_BINLOG)
        (*err)->kind = strstr((*err)->message, "same server_") ? ERROR_RETRY : ERROR_LOG_LOST;
    return false;
}

static bool handle_packet(Binlog *binlog, Bytes packet, Error **err) {
    if (packet_is_error(packet))
        return fail_dump(binlog, packet, err);
    if (packet_is_end(packet))
        return FAIL(err, ERROR_RETRY, "MySQL at %s ended the binlog", binlog->connection->address);
    if (!events_feed(binlog->events, (Bytes){packet.data + 1, packet.size - 1}, err))
        return false;
    if (binlog->seek_end && my_log_reached(&binlog->base, binlog->seek_end)) {
        events_position(binlog->events)->seeking = false;
        g_clear_pointer(&binlog->seek_end, g_free);
    }
    return true;
}

static bool receive(Binlog *binlog, int timeout_ms, int wake_fd, Error **err) {
    size_t before = cursor_left(&binlog->packets.unread);
    if (!packets_poll(&binlog->packets, timeout_ms, wake_fd, err))
        return false;
    gint64 now = g_get_monotonic_time();
    if (cursor_left(&binlog->packets.unread) > before)
        binlog->heard_at = now;
    return now - binlog->heard_at < (binlog->seek_end ? LONGEST_SEEK : LONGEST_SILENCE) ||
           FAIL(err, ERROR_RETRY, "MySQL at %s has fallen silent", binlog->connection->address);
}

bool my_log_read(Log *log, int timeout_ms, int wake_fd, Error **err) {
    Binlog *binlog = (Binlog *)log;
    Bytes packet;
    bool arrived = packets_take(&binlog->packets, &packet);
    if (!arrived && !receive(binlog, timeout_ms, wake_fd, err))
        return false;
    for (; arrived || packets_take(&binlog->packets, &packet); arrived = false) {
        if (!handle_packet(binlog, packet, err))
            return false;
    }
    return true;
}

bool my_request_file(Packets *packets, const char *file, uint64_t offset, uint32_t server_id,
                     Error **err) {
    g_auto(Buffer) request = {0};
    buffer_put_le(&request, offset <= UINT32_MAX ? offset : FILE_START, 4);
    buffer_put_le(&request, 0, 2);
    buffer_put_le(&request, server_id, 4);
    buffer_put_text(&request, file);
    return packets_send(packets, COM_BINLOG_DUMP, buffer_bytes(&request), err);
}

static bool request_gtids(Packets *packets, const GtidSet *gtids, uint32_t server_id, Error **err) {
    g_auto(Buffer) set = {0};
    gtid_set_put_binary(gtids, &set);
    g_auto(Buffer) request = {0};
    buffer_put_le(&request, 0, 2);
    buffer_put_le(&request, server_id, 4);
    buffer_put_le(&request, 0, 4); // no file's name
    buffer_put_le(&request, FILE_START, 8);
    buffer_put_le(&request, set.size, 4);
    buffer_append(&request, set.data, set.size);
    return packets_send(packets, COM_BINLOG_DUMP_GTID, buffer_bytes(&request), err);
}

// MySQL would silently start from a set that holds transactions it never had. A replica may yet
// get them; a server that was promoted without them has lost them.
static bool check_executed(MyConnection *connection, const GtidSet *gtids, Error **err) {
    g_autoptr(GtidSet) executed = NULL;
    bool replica;
    if (!my_is_replica(connection, &replica, err) || !my_executed_gtids(connection, &executed, err))
        return false;
    return (executed && gtid_set_covers(executed, gtids)) ||
           FAIL(err, replica ? ERROR_RETRY : ERROR_LOG_LOST,
                "MySQL at %s%s lacks transactions that the target has", connection->address,
                replica ? ", a replica that still" : "");
}

static bool announce_gtids(MyConnection *connection, const GtidSet *gtids, Error **err) {
    g_auto(Buffer) set = {0};
    gtid_set_put_text(gtids, &set);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SET @slave_connect_state = ");
    sql_put_literal(&sql, "ascii", buffer_bytes(&set));
    return my_execute(connection, buffer_string(&sql), err);
}

static bool prepare_seek(Binlog *binlog, Position *position, Error **err) {
    MyConnection *connection = binlog->connection;
    if (!position->gtids || !connection->has_gtids) {
        error_set(err, ERROR_CONFIG,
                  "the position is not one of MySQL at %s, and without GTIDs on both servers it "
                  "cannot be carried over",
                  connection->address);
        return HINT(err, "Use the original server, or start afresh with `tailrace reset`");
    }
    g_auto(GStrv) status = my_binlog_status(connection, err);
    if (!status)
        return false;
    binlog->seek_end = g_strconcat(status[STATUS_FILE], ":", status[STATUS_OFFSET], NULL);
    g_clear_pointer(&position->file, g_free);
    position->offset = position->created = 0;
    position->seeking = true;
    return check_executed(connection, position->gtids, err) &&
           (!connection->mariadb || announce_gtids(connection, position->gtids, err));
}

// On its own server the offset is quicker: a GTID has the server scan up to a whole file. But a
// file may be purged that held nothing more for us, and only the GTIDs can tell.
static bool must_seek(MyConnection *connection, const Position *position, bool *seeks,
                      Error **err) {
    *seeks = position->seeking || !position->file || !position->server ||
             !my_same_server(position->server, connection->server);
    if (*seeks || !position->gtids || !connection->has_gtids ||
        strcmp(position->server, connection->server) != 0)
        return true;
    g_auto(GStrv) oldest = my_query_row(connection, "SHOW BINARY LOGS", err);
    *seeks = oldest && binlog_file_follows(position->file, oldest[0]);
    return oldest != NULL;
}

static bool start(Binlog *binlog, Position *position, uint32_t server_id, LogSink *sink,
                  Error **err) {
    MyConnection *connection = binlog->connection;
    bool seeks;
    if (!must_seek(connection, position, &seeks, err))
        return false;
    if (!my_execute(connection, DUMP_SETTINGS, err) ||
        (seeks && !prepare_seek(binlog, position, err)))
        return false;
    text_replace(&position->server, connection->server);
    binlog->packets = packets_open(connection);
    if (!(seeks && !connection->mariadb
              ? request_gtids(&binlog->packets, position->gtids, server_id, err)
              : my_request_file(&binlog->packets, seeks ? "" : position->file,
                                seeks ? FILE_START : position->offset, server_id, err)))
        return false;
    EventsSettings settings = {sink, connection->mariadb, connection->folds_names, reaches_further,
                               binlog};
    binlog->events = events_new(&settings, position);
    binlog->heard_at = g_get_monotonic_time();
    for (Bytes packet; !events_started(binlog->events);) {
        if (!(packets_take(&binlog->packets, &packet) ? handle_packet(binlog, packet, err)
                                                      : receive(binlog, 1000, -1, err)))
            return false;
    }
    return true;
}

Log *my_log_open(Source *source, const char *job_id, const char *text, LogSink *sink, Error **err) {
    Binlog *binlog = g_new(Binlog, 1);
    *binlog = (Binlog){.base.ops = source->ops, .connection = (MyConnection *)source};
    const MyConnection *connection = binlog->connection;
    g_auto(Position) position = {0};
    bool valid = position_parse(text, connection->mariadb, &position) ||
                 FAIL(err, ERROR_CONFIG, "'%s' is not a position of %s", text, source->version);
    // Many MariaDB servers have the id 1. One on another host, without our file, is not ours.
    bool only_namesake = position.server && strcmp(position.server, connection->server) != 0 &&
                         my_same_server(position.server, connection->server);
    // The top bit keeps clear of the ids that people give their replicas.
    if (valid && start(binlog, &position, g_str_hash(job_id) | 1U << 31, sink, err))
        return &binlog->base;
    if (only_namesake && (*err)->kind == ERROR_LOG_LOST) {
        (*err)->kind = ERROR_CONFIG;
        error_add_context(err, "the job's state belongs to another source");
        error_set_hint(err, "Use another job name, or start afresh with `tailrace reset`");
    }
    my_log_close(&binlog->base);
    return NULL;
}
