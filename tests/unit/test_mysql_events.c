#include "support.h"

#include "connectors/mysql/event_types.h"
#include "connectors/mysql/events.h"

#include <libdeflate.h>

// A server's side of the log, and a sink that writes down what it is told.
typedef struct {
    LogSink sink;
    Events *events;
    Buffer heard;
    uint64_t entries;
    uint64_t offset;
    bool checksums, in_xa;
    Error *err;
} Stage;

static void stage_clear(Stage *stage) {
    events_free(stage->events);
    buffer_clear(&stage->heard);
    error_clear(&stage->err);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stage, stage_clear)

#define HEAR(sink, ...) buffer_printf(&((Stage *)(sink))->heard, __VA_ARGS__)

static void *on_find_table(LogSink *sink, const TableName *table) {
    return strcmp(table->name, "t") == 0 ? sink : NULL;
}

static void on_begin(LogSink *sink, const char *id) {
    ((Stage *)sink)->entries = 0;
    ((Stage *)sink)->in_xa = id != NULL;
    if (id)
        HEAR(sink, "begin(%s) ", id);
}

static bool on_rows(LogSink *sink, G_GNUC_UNUSED void *table, uint64_t ordinal,
                    G_GNUC_UNUSED Bytes head, G_GNUC_UNUSED Bytes body, G_GNUC_UNUSED Error **err) {
    ((Stage *)sink)->entries++;
    HEAR(sink, "rows%d ", (int)ordinal);
    return true;
}

static bool on_notice(LogSink *sink, G_GNUC_UNUSED uint64_t ordinal, const Notice *notice,
                      G_GNUC_UNUSED Error **err) {
    static const char *const kinds[] = {"truncated", "created", "moved", "changed", "written"};
    ((Stage *)sink)->entries++;
    HEAR(sink, "%s(%s) ", kinds[notice->kind], notice->table.name ? notice->table.name : "*");
    return true;
}

static uint64_t on_savepoint(LogSink *sink) {
    return ((Stage *)sink)->entries;
}

static void on_rewind(LogSink *sink, uint64_t savepoint) {
    ((Stage *)sink)->entries = savepoint;
    HEAR(sink, "rewind%d ", (int)savepoint);
}

static bool on_commit(LogSink *sink, const char *id, G_GNUC_UNUSED int64_t seconds,
                      G_GNUC_UNUSED Error **err) {
    ((Stage *)sink)->entries = 0;
    HEAR(sink, "commit(%s) ", id ? id : "");
    return true;
}

// Dropping the unnamed transaction matters only when it holds something.
static void on_rollback(LogSink *sink, const char *id) {
    if (id || (((Stage *)sink)->entries && !((Stage *)sink)->in_xa))
        HEAR(sink, "rollback(%s) ", id ? id : "");
}

static void on_idle(LogSink *sink) {
    HEAR(sink, "idle ");
}

static bool calls_a_function(G_GNUC_UNUSED void *context, const Statement *write, bool *further,
                             G_GNUC_UNUSED Error **err) {
    *further = write->calls->len > 0;
    return true;
}

static void stage_open(Stage *stage, const char *from, bool mariadb) {
    *stage = (Stage){{on_find_table, NULL, on_begin, on_rows, on_notice, on_savepoint, on_rewind,
                      NULL, on_commit, on_rollback, on_idle}};
    Position position = {0};
    assert_true(position_parse(from, mariadb, &position));
    stage->offset = position.offset;
    stage->events =
        events_new(&(EventsSettings){&stage->sink, mariadb, false, calls_a_function}, &position);
}

static bool try_event(Stage *stage, int type, unsigned flags, const char *body_hex) {
    Bytes body = unhex(body_hex);
    size_t size = EVENT_HEADER_SIZE + body.size + (stage->checksums ? 4 : 0);
    bool in_file = type != EVENT_FORMAT && type != EVENT_HEARTBEAT;
    stage->offset += in_file ? size : 0;
    g_auto(Buffer) event = {0};
    buffer_put_le(&event, 1000, 4);
    buffer_put_byte(&event, (uint8_t)type);
    buffer_put_le(&event, 1, 4);
    buffer_put_le(&event, size, 4);
    buffer_put_le(&event, type == EVENT_FORMAT ? 0 : stage->offset, 4);
    buffer_put_le(&event, flags, 2);
    buffer_append(&event, body.data, body.size);
    if (stage->checksums)
        buffer_put_le(&event, libdeflate_crc32(0, event.data, event.size), 4);
    return events_feed(stage->events, buffer_bytes(&event), &stage->err);
}

#define play(stage, type, body) assert_true(try_event(stage, type, 0, body))
#define assert_heard(stage, text) assert_string_equal(drain(&(stage)->heard), text)
#define assert_at(stage, expected)                                                                 \
    assert_int_equal(events_position((stage)->events)->offset, expected)

// As a server begins a dump: the file and offset, then the format.
static void stage_start(Stage *stage, uint64_t offset, bool checksums) {
    stage_open(stage, format("log.000001:%" G_GUINT64_FORMAT, offset), false);
    play(stage, EVENT_ROTATE,
         format("%s%s", hex((Bytes){(uint8_t *)&offset, 8}), hex(bytes_of("log.000001"))));
    play(stage, EVENT_FORMAT, checksums ? "0400 01 00000000" : "0400 00 00000000");
    stage->offset = offset;
    stage->checksums = checksums;
}

static void query(Stage *stage, const char *sql) {
    play(stage, EVENT_QUERY,
         format("00000000 00000000 02 0000 0000 646200 %s", hex(bytes_of(sql))));
}

static void start(Stage *stage, const char *sql) {
    play(stage, EVENT_ANONYMOUS_GTID, "00");
    query(stage, sql);
}

#define INSERT_BODY "010000000000 0100 0200 01 01 00 07000000"

static void insert(Stage *stage, char table) {
    play(stage, EVENT_TABLE_MAP, format("010000000000 0000 02646200 01%02x00 0103 00 00", table));
    play(stage, EVENT_INSERT, INSERT_BODY);
}

static void xid(Stage *stage) {
    play(stage, EVENT_XID, "0100000000000000");
}

static void replay(Stage *stage, const char *file) {
    for (const Bytes *event = captured(file); event->size; event++)
        assert_true(events_feed(stage->events, *event, &stage->err));
}

// The positions are those that the servers reported before and after.
TEST(real_mysql_log_ends_at_the_servers_position) {
    g_auto(Stage) stage;
    stage_open(&stage, "binlog.000001:958 gtid=5a9216b8-06cc-11f2-bfd4-02fc00000001:1-4", false);
    replay(&stage, "mysql.events");
    assert_heard(&stage, "created(t) commit() rows1 commit() rows1 commit() rows1 commit() "
                         "begin(x4162,x,1) rows1 commit(x4162,x,1) truncated(t) commit() ");
    assert_at(&stage, 3639);
    assert_contains(keep(position_text(events_position(stage.events))),
                    "02fc00000001:1-10,5a9216b8-06cc-11f2-bfd4-02fc00000001:unit:1");
}

TEST(real_mariadb_log_ends_at_the_servers_position) {
    g_auto(Stage) stage;
    stage_open(&stage, "binlog.000001:4683776 gtid=", true);
    replay(&stage, "mariadb.events");
    assert_heard(&stage, "created(t) commit() rows1 commit() "
                         "begin(x4162,x63,7) rows1 commit(x4162,x63,7) truncated(t) commit() ");
    assert_at(&stage, 4684956);
    assert_contains(keep(position_text(events_position(stage.events))), "gtid=0-26329-64");
}

TEST(position_moves_only_between_transactions) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    start(&stage, "BEGIN");
    insert(&stage, 'u');
    insert(&stage, 't');
    play(&stage, EVENT_HEARTBEAT, hex(bytes_of("log.000001")));
    assert_at(&stage, 4);
    xid(&stage);
    play(&stage, EVENT_HEARTBEAT, hex(bytes_of("log.000001")));
    assert_at(&stage, stage.offset);
    assert_heard(&stage, "rows2 commit() idle ");
}

TEST(rollback_to_a_savepoint_drops_what_came_after) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    start(&stage, "BEGIN");
    insert(&stage, 't');
    query(&stage, "SAVEPOINT `A`");
    insert(&stage, 't');
    query(&stage, "ROLLBACK TO `a`");
    insert(&stage, 't');
    xid(&stage);
    assert_heard(&stage, "rows1 rows2 rewind1 rows3 commit() ");
    start(&stage, "BEGIN");
    query(&stage, "ROLLBACK TO `a`");
    xid(&stage);
    assert_heard(&stage, "changed(*) commit() ");
}

TEST(transactions_that_never_commit_are_dropped) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    start(&stage, "BEGIN");
    insert(&stage, 't');
    start(&stage, "BEGIN");
    insert(&stage, 't');
    query(&stage, "ROLLBACK");
    assert_heard(&stage, "rows1 rollback() rows1 rewind0 commit() ");
}

TEST(prepared_xa_waits_for_its_outcome) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    start(&stage, "XA START X'61',X'',1");
    play(&stage, EVENT_XA_PREPARE, "00");
    assert_heard(&stage, "begin(x61,x,1) ");
    start(&stage, "XA START X'62',X'',1");
    play(&stage, EVENT_XA_PREPARE, "01");
    assert_heard(&stage, "begin(x62,x,1) commit(x62,x,1) ");
    start(&stage, "XA ROLLBACK X'61',X'',1");
    assert_heard(&stage, "rollback(x61,x,1) ");
    assert_at(&stage, stage.offset);
}

TEST(changes_that_the_log_does_not_spell_out_are_noticed) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    start(&stage, "BEGIN");
    query(&stage, "UPDATE t SET a = 1");
    query(&stage, "UPDATE u SET a = f()");
    query(&stage, "COMMIT");
    assert_heard(&stage, "written(t) changed(*) commit() ");
    play(&stage, EVENT_INCIDENT, "010000");
    start(&stage, "FROB t");
    assert_heard(&stage, "changed(*) commit() changed(*) commit() ");
}

TEST(offsets_go_on_past_4_gib) {
    g_auto(Stage) stage;
    stage_start(&stage, UINT32_MAX - 100, true);
    for (int i = 0; i < 2; i++) {
        start(&stage, "BEGIN");
        insert(&stage, 't');
        xid(&stage);
        assert_heard(&stage, "rows1 commit() ");
        assert_true(stage.offset > UINT32_MAX);
        assert_at(&stage, stage.offset);
    }
}

TEST(unknown_event_stops_the_log_unless_it_is_ignorable) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, true);
    assert_true(try_event(&stage, 99, EVENT_FLAG_IGNORABLE, "00"));
    uint64_t before = stage.offset;
    assert_false(try_event(&stage, 99, 0, "00"));
    assert_error(&stage.err, ERROR_FAILED, "type 99");
    assert_at(&stage, before);
}

TEST(start_inside_a_transaction_is_refused) {
    g_auto(Stage) stage;
    stage_start(&stage, 400, true);
    assert_false(try_event(&stage, EVENT_INSERT, 0, INSERT_BODY));
    assert_error(&stage.err, ERROR_CONFIG, "inside a transaction");
}

TEST(rotation_follows_only_its_own_series) {
    g_auto(Stage) stage;
    stage_start(&stage, 400, true);
    play(&stage, EVENT_ROTATE, format("0400000000000000%s", hex(bytes_of("log.000002"))));
    assert_string_equal(keep(position_text(events_position(stage.events))), "log.000002:4");
    assert_false(try_event(&stage, EVENT_ROTATE, 0,
                           format("0400000000000000%s", hex(bytes_of("log.000001")))));
    assert_error(&stage.err, ERROR_LOG_LOST, "new series");
}

TEST(another_file_of_the_same_name_is_a_lost_log) {
    g_auto(Stage) stage;
    stage_open(&stage, "log.000001:4 created=999", false);
    assert_false(try_event(&stage, EVENT_FORMAT, 0, "0400 00 00000000"));
    assert_error(&stage.err, ERROR_LOG_LOST, "log.000001");
}

TEST(any_flipped_bit_fails_the_checksum) {
    Bytes event = captured("mysql.events")[8];
    for (size_t bit = 0; bit < event.size * 8; bit++) {
        g_auto(Stage) stage;
        stage_start(&stage, 4, true);
        g_autofree uint8_t *copy = g_memdup2(event.data, event.size);
        copy[bit / 8] ^= 1 << bit % 8;
        assert_false(events_feed(stage.events, (Bytes){copy, event.size}, &stage.err));
        assert_error(&stage.err, ERROR_RETRY, "checksum");
    }
}

// Without checksums, so that the damage reaches the decoders.
static bool event_feeds(const void *context, Bytes event) {
    g_auto(Stage) stage;
    stage_start(&stage, 4, false);
    start(&stage, "BEGIN");
    const Bytes *map = context;
    if (map)
        assert_true(events_feed(stage.events, *map, &stage.err));
    bool fed = events_feed(stage.events, event, &stage.err);
    assert_int_equal(fed, stage.err == NULL);
    return fed;
}

TEST(damaged_events_fail_cleanly) {
    static const char *const files[] = {"mysql.events", "mariadb.events"};
    bool tried[256] = {[EVENT_ROTATE] = true, [EVENT_FORMAT] = true};
    EACH(file, files) {
        for (const Bytes *event = captured(*file); event->size; event++) {
            EventType type = event_read_header(*event).type;
            if (tried[type])
                continue;
            tried[type] = true;
            bool has_map = event_read_header(event[-1]).type == EVENT_TABLE_MAP;
            assert_survives_damage((Bytes){event->data, event->size - 4}, event_feeds,
                                   has_map ? event - 1 : NULL);
        }
    }
}
