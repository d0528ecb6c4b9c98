// Values as the binlog and the binary protocol carry them.
#include "support.h"

#include "connectors/mysql/binary_json.h"
#include "connectors/mysql/events.h"
#include "connectors/mysql/packed.h"
#include "connectors/mysql/result.h"
#include "connectors/mysql/rows.h"

// A server's files under data/, with the column types and the values of its .sql file.
typedef struct {
    const char *name, *types;
    const char *inserted[2], *later;
} Capture;

#define ZEDS "zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz"
#define ABSENT_18 "|?|?|?|?|?|?|?|?|?|?|?|?|?|?|?|?|?|?"

static const Capture captures[] = {
    {"mysql",
     "int;tinyint;smallint unsigned;mediumint;bigint unsigned;float;double;decimal(10,2);"
     "decimal(65,30);date;datetime(3);timestamp(6);time(1);year;bit(10);enum('x','it''s');"
     "set('a','b','c');char(100);binary(3);text;json",
     {"1|-128|65535|-8388608|18446744073709551615|1.5|-2.5e-10|-12345678.09|"
      "-12345678901234567890123456789012345.000000000000000000000000000001|1000-01-01|"
      "9999-12-31 23:59:59.999|2038-01-19 03:14:07.999999|-838:59:58.9|2155|513|it's|a,c|né|"
      "610000|text|{\"a\": [1, -40000, 5000000000, 18446744073709551615, 2.0, 1e30, true, null, "
      "\"q\\\"\\n\"], \"d\": 1.50, \"o\": {}, \"t\": \"-01:02:03.500000\", \"w\": \"2024-02-29\"}",
      "2|0|0|0|0|0|0|0.00|0.500000000000000000000000000000|2019-07-00|0000-00-00 00:00:00.000|"
      "0000-00-00 00:00:00.000000|-00:00:00.1|0|0|x|||NULL|NULL|"
      "{\"k\": \"long enough to be patched\"}"},
     "<2|?|?" ABSENT_18 "; >2|7|?" ABSENT_18 "; -2|?|?" ABSENT_18 "; -1|?|?" ABSENT_18},
    {"mariadb",
     "int;uuid;inet6;inet4;text /*M!100301 COMPRESSED*/;time(6)",
     {"1|123e4567-e89b-12d3-a456-426614174000|2001:db8::ff00:0|10.0.0.0|" ZEDS ZEDS ZEDS
      "|-00:00:01.000001"},
     "<1|?|?|?|?|?; >2|?|?|?|?|?"},
};

static const char *inserted_text(const Capture *capture, char mark) {
    const char *first = format("%c%s", mark, capture->inserted[0]);
    return capture->inserted[1] ? format("%s; %c%s", first, mark, capture->inserted[1]) : first;
}

// A type after "-" is a column that the job leaves out.
static MyTable *table_of(const char *types) {
    g_autoptr(Schema) schema = schema_new(&(TableName){"unit_log", "t"});
    json_t *columns = json_array();
    schema->native = json_pack("{so}", "columns", columns);
    g_auto(GStrv) list = g_strsplit(types, ";", -1);
    for (unsigned i = 0; list[i]; i++) {
        bool left_out = *list[i] == '-';
        json_array_append_new(columns, json_pack("{ss ss ss}", "name", "c", "type",
                                                 list[i] + left_out, "charset", "utf8mb4"));
        g_auto(MyColumn) column = my_column_parse(json_array_get(columns, i));
        if (!left_out)
            schema_add_field(schema, &(Field){i, "c", column.type, true, list[i]});
    }
    return my_table_new(schema);
}

// NULL when the record is refused.
static const char *decode(const char *types, Bytes record) {
    MyTable *table = table_of(types);
    g_autoptr(Batch) batch = batch_new(table->schema);
    g_autoptr(RowsDecoder) decoder = rows_decoder_new(table);
    Error *err = NULL;
    if (rows_decode(decoder, record, true, batch, &err))
        return batch_text(batch);
    assert_error(&err, ERROR_SCHEMA, "the log");
    return NULL;
}

typedef struct {
    LogSink sink;
    Bytes records[8];
    size_t count;
} Collector;

static void *want_table(LogSink *sink, G_GNUC_UNUSED const TableName *table) {
    return sink;
}

static void ignore_id(G_GNUC_UNUSED LogSink *sink, G_GNUC_UNUSED const char *id) {
}

static bool ignore_notice(G_GNUC_UNUSED LogSink *sink, G_GNUC_UNUSED uint64_t ordinal,
                          G_GNUC_UNUSED const Notice *notice, G_GNUC_UNUSED Error **err) {
    return true;
}

static bool ignore_commit(G_GNUC_UNUSED LogSink *sink, G_GNUC_UNUSED const char *id,
                          G_GNUC_UNUSED int64_t seconds, G_GNUC_UNUSED Error **err) {
    return true;
}

static bool collect(LogSink *sink, G_GNUC_UNUSED void *table, G_GNUC_UNUSED uint64_t ordinal,
                    Bytes head, Bytes body, G_GNUC_UNUSED Error **err) {
    Collector *collector = (Collector *)sink;
    collector->records[collector->count++] = unhex(format("%s%s", hex(head), hex(body)));
    return true;
}

static Collector records_of(const Capture *capture) {
    Collector collector = {{.find_table = want_table,
                            .begin = ignore_id,
                            .rows = collect,
                            .notice = ignore_notice,
                            .commit = ignore_commit,
                            .rollback = ignore_id}};
    g_autoptr(Events) events = events_new(&(EventsSettings){&collector.sink}, &(Position){0});
    Error *err = NULL;
    for (const Bytes *event = captured(format("%s.events", capture->name)); event->size; event++)
        assert_true(events_feed(events, *event, &err));
    return collector;
}

TEST(real_row_events_give_the_values_that_were_written) {
    EACH(capture, captures) {
        Collector log = records_of(capture);
        assert_string_equal(decode(capture->types, log.records[0]), inserted_text(capture, '+'));
        Buffer later = {0};
        for (size_t i = 1; i < log.count; i++)
            buffer_printf(&later, "%s%s", i > 1 ? "; " : "",
                          decode(capture->types, log.records[i]));
        assert_string_equal(drain(&later), capture->later);
    }
}

TEST(real_result_rows_give_the_same_values) {
    EACH(capture, captures) {
        g_autoptr(MyTable) table = table_of(capture->types);
        g_autoptr(ResultDecoder) decoder = result_decoder_new(table);
        g_autoptr(Batch) batch = batch_new(table->schema);
        const Bytes *packets = captured(format("%s.rows", capture->name));
        for (size_t i = 0; i < table->count; i++) {
            assert_true(result_column_matches(decoder, i, packets[i]));
            assert_int_equal(result_column_matches(decoder, 0, packets[i]),
                             table->columns[i].type.kind == TYPE_INT &&
                                 table->columns[i].type.width == 4);
        }
        for (const Bytes *row = packets + table->count; row->size; row++)
            assert_true(result_decode_rows(decoder, row, 1, batch));
        assert_string_equal(batch_text(batch), inserted_text(capture, '='));
    }
}

// Each record below: kind, layout size, types, metadata, column count, bitmaps, rows.
TEST(temporal_formats_from_before_5_6_decode) {
    // 20240229235958, -8385959 and 1700000000, little-endian.
    assert_string_equal(
        decode("datetime;time;timestamp",
               unhex("00 05 030c0b07 00 03 07 00 f67cac8b68120000 590a80 00f15365")),
        "+2024-02-29 23:59:58|-838:59:59|2023-11-14 22:13:20");
}

TEST(columns_that_the_job_leaves_out_are_stepped_over) {
    assert_string_equal(
        decode("-varchar(300);tinyint", unhex("00 06 020f01 022c01 02 03 00 02006162 07 01 08")),
        "+7; +8");
}

TEST(update_takes_unlogged_cells_from_the_old_image) {
    assert_string_equal(
        decode("tinyint;varchar(9)", unhex("01 06 02010f 020900 02 03 01 00 01 026162 00 02")),
        "<1|ab; >2|ab");
}

TEST(old_row_is_skipped_only_when_the_key_stays) {
    MyTable *table = table_of("tinyint;tinyint");
    schema_add_key(table->schema, 0);
    g_autoptr(Batch) batch = batch_new(table->schema);
    g_autoptr(RowsDecoder) decoder = rows_decoder_new(table);
    // (1, 5) becomes (1, NULL), then (2, 5) becomes (3, 5).
    Bytes record = unhex("01 04 02010100 02 03 03  00 0105 02 01  00 0205 00 0305");
    Error *err = NULL;
    assert_true(rows_decode(decoder, record, false, batch, &err));
    assert_int_equal(batch->rows, 3);
    assert_memory_equal(batch->ops, ((uint8_t[]){OP_UPDATE, OP_BEFORE, OP_UPDATE}), 3);
    assert_memory_equal(batch->columns[0].slots, ((uint8_t[]){1, 2, 3}), 3);
    assert_int_equal(batch->columns[1].cells[0], CELL_NULL);
}

TEST(label_that_the_catalog_lacks_is_absent) {
    assert_string_equal(
        decode("enum('a','?')", unhex("00 05 01fe 02f701 01 01 0000 0001 0002 0003")),
        "+; +a; +?; +?");
}

TEST(rows_of_another_shape_ask_for_a_rebuild) {
    Bytes one_int = unhex("00 03 0103 00 01 01 00 07000000");
    assert_string_equal(decode("int", one_int), "+7");
    assert_null(decode("int;int", one_int));
    assert_null(decode("bigint", one_int));
    assert_null(decode("float", one_int));
    assert_null(decode("decimal(4,1)", unhex("00 05 01f6 020402 01 01 00 8102")));
}

// The first two are the examples in the comments of MySQL's decimal2bin.
TEST(packed_decimals_decode_at_group_edges) {
    static const struct {
        unsigned precision, scale;
        const char *bytes, *text;
    } cases[] = {{14, 4, "810dfb38d204d2", "1234567890.1234"},
                 {14, 4, "7ef204c72dfb2d", "-1234567890.1234"},
                 {1, 0, "76", "-9"},
                 {9, 9, "80000001", "0.000000001"},
                 {10, 10, "8000000001", "0.0000000001"},
                 {18, 0, "bb9ac9ff3b9ac9ff", "999999999999999999"},
                 {19, 0, "7effffffffffffffff", "-1000000000000000000"}};
    EACH(c, cases) {
        Cursor in = cursor_over(unhex(c->bytes));
        assert_int_equal(packed_decimal_size(c->precision, c->scale), cursor_left(&in));
        Cursor again = in;
        Wide value = packed_decimal_read(&in, c->precision, c->scale);
        assert_int_equal(packed_short_decimal(&again, cursor_left(&again), c->precision, c->scale),
                         value.limbs[0]);
        Buffer out = {0};
        wide_format(&out, value, c->scale);
        assert_string_equal(drain(&out), c->text);
    }
}

static const char *json_of(Bytes document) {
    g_auto(Buffer) out = {0};
    return binary_json_put_text(&out, document) ? drain(&out) : NULL;
}

#define LARGE_OBJECT "01 01000000 14000000 13000000 0100 07ffffffff 6b"

TEST(binary_json_prints_as_the_server_does) {
    static const char *const cases[][2] = {{"", "null"},
                                           {"0402", "false"},
                                           {"050080", "-32768"},
                                           {"0c02011f", "\"\\u0001\\u001f\""},
                                           {"0b9a9999999999b93f", "0.1"},
                                           {"0b0000000000000080", "-0.0"},
                                           {"0200000400", "[]"},
                                           {"0f0f02cafe", "\"base64:type15:yv4=\""},
                                           {LARGE_OBJECT, "{\"k\": -1}"}};
    EACH(c, cases) {
        assert_string_equal(json_of(unhex((*c)[0])), (*c)[1]);
    }
}

TEST(binary_json_that_contains_itself_is_refused) {
    assert_null(json_of(unhex("02 0100 0700 020000")));
    assert_null(json_of(unhex("03 ffffffff 08000000")));
}

static bool json_prints(G_GNUC_UNUSED const void *context, Bytes document) {
    return json_of(document) != NULL;
}

static bool record_decodes(const void *types, Bytes record) {
    return decode(types, record) != NULL;
}

static bool row_decodes(const void *context, Bytes packet) {
    const MyTable *table = context;
    g_autoptr(ResultDecoder) decoder = result_decoder_new(table);
    g_autoptr(Batch) batch = batch_new(table->schema);
    g_autofree uint8_t *padded = g_malloc0(packet.size + BUFFER_SLACK);
    if (packet.size)
        memcpy(padded, packet.data, packet.size);
    return result_decode_rows(decoder, &(Bytes){padded, packet.size}, 1, batch) &&
           *batch_text(batch);
}

TEST(damaged_rows_fail_cleanly) {
    assert_survives_damage(unhex(LARGE_OBJECT), json_prints, NULL);
    EACH(capture, captures) {
        Collector log = records_of(capture);
        for (size_t i = 0; i < 2; i++)
            assert_survives_damage(log.records[i], record_decodes, capture->types);
        g_autoptr(MyTable) table = table_of(capture->types);
        Bytes row = captured(format("%s.rows", capture->name))[table->count];
        assert_int_equal(assert_survives_damage(row, row_decodes, table), 0);
    }
}
