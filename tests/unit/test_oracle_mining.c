#include "connectors/oracle/address.h"
#include "connectors/oracle/ddl.h"
#include "connectors/oracle/errors.h"
#include "connectors/oracle/logs.h"
#include "job/url.h"
#include "redo_stage.h"
#include "support.h"

#define PLACEHOLDER "AAAR7QAAAAAAAAAAAA"

typedef struct {
    RedoStage redo;
    GString *heard;
    uint64_t scn;
    RedoAddress address;
} Stage;

// Rows are told apart by a #mark# in their text.
static bool hear(RedoStage *redo, bool is_notice, Bytes bytes, G_GNUC_UNUSED Error **err) {
    GString *heard = ((Stage *)redo)->heard;
    if (is_notice)
        g_string_append_printf(heard, "(%.*s) ", (int)bytes.size, bytes.data);
    const uint8_t *end = bytes.data + bytes.size;
    for (const uint8_t *at = bytes.data; (at = memmem(at, (size_t)(end - at), "##", 2)); at += 2)
        g_string_append_printf(
            heard, "%.*s ",
            (int)((const uint8_t *)memchr(at + 2, '#', (size_t)(end - at - 2)) - at - 2), at + 2);
    return true;
}

static void stage_open(Stage *stage, const char *position, size_t memory) {
    RedoPosition start;
    assert_true(redo_position_parse(position ? position : "scn=1 floor=1 resetlogs=1", &start));
    *stage = (Stage){.heard = g_string_new(NULL), .scn = 10};
    redo_stage_init(&stage->redo, stage_schema((const char *const[]){"ID NUMBER", NULL}), &start,
                    memory, hear);
}

static void stage_clear(Stage *stage) {
    redo_stage_clear(&stage->redo);
    g_string_free(stage->heard, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stage, stage_clear)

static MinedRow next_row(Stage *stage, uint64_t xid, MinedOperation operation, const char *mark) {
    return (MinedRow){.place = {1, ++stage->scn, ++stage->address},
                      .xid = xid,
                      .operation = operation,
                      .object = 7,
                      .row_id = bytes_of(format("AAAR7QAAFAAA%6.6s", mark)),
                      .owner = bytes_of("S"),
                      .table = bytes_of("T"),
                      .text = bytes_of(format("##%s#", mark))};
}

static void feed(Stage *stage, const MinedRow *row) {
    assert_true(assembler_add(stage->redo.assembler, row, &(Error *){NULL}));
}

static void play(Stage *stage, uint64_t xid, MinedOperation operation, const char *mark) {
    MinedRow row = next_row(stage, xid, operation, mark);
    feed(stage, &row);
}

static void play_undo(Stage *stage, uint64_t xid, const char *mark) {
    MinedRow row = next_row(stage, xid, MINED_DELETE, mark);
    row.undoes = true;
    feed(stage, &row);
}

static const char *end_pass(Stage *stage) {
    assert_true(
        assembler_end_pass(stage->redo.assembler, stage->scn, stage->scn, &(Error *){NULL}));
    const char *heard = format("%s", stage->heard->str);
    g_string_truncate(stage->heard, 0);
    return heard;
}

static const char *commit(Stage *stage, uint64_t xid) {
    play(stage, xid, MINED_COMMIT, "");
    return end_pass(stage);
}

static json_t *parse_line(const char *line) {
    json_t *json = json_loads(line, 0, NULL);
    assert_non_null(json);
    return json;
}

static const char *replay_production(const char *xid, size_t memory) {
    char **line = shared_lines(format("oracle/rollback/production-%s.jsonl", xid));
    g_auto(Stage) stage;
    stage_open(&stage, NULL, memory);
    for (; **line; line++) {
        g_autoptr(json_t) json = parse_line(*line);
        MinedRow row = next_row(&stage, 1, (MinedOperation)json_get_number(json, "OPERATION_CODE"),
                                g_strstrip(keep(g_strdup(json_get_text(json, "RS_ID")))));
        assert_true(redo_address_parse(bytes_of(json_get_text(json, "RS_ID")), &row.place.address));
        row.undoes = json_get_number(json, "ROLLBACK");
        row.row_id = bytes_of(json_get_text(json, "ROW_ID"));
        row.object = (uint32_t)json_get_number(json, "DATA_OBJ");
        row.table = bytes_of(format("T%u", row.object));
        feed(&stage, &row);
    }
    return commit(&stage, 1);
}

TEST(real_partial_rollbacks_leave_the_stated_rows) {
    for (size_t memory = 64; memory < MIB; memory *= 32) {
        const char *left = replay_production("31001100981F2000", memory);
        g_auto(GStrv) rows = g_strsplit(left, " ", -1);
        assert_int_equal(g_strv_length(rows) - 1, 83);
        assert_contains(left, "0x0031f7.008fe16a.0188");
        assert_contains(left, "0x0031f7.008fe23d.0158");
        assert_false(g_regex_match_simple("008fdb97.0010|008fdc24.010c|008fdc32.0048|008fdc43.0010",
                                          left, 0, 0));
        assert_string_equal(replay_production("1F000D00FB0D2600", memory), "");
        assert_string_equal(replay_production("11000200E1D23400", memory),
                            "0x0042db.00f6a506.01c4 0x0042db.00f6a525.0184 ");
    }
}

// The recordings have no text. A row gets what Oracle gives its kind, and its place as a mark.
static bool sequence_row(Stage *stage, const json_t *json, size_t place, MinedRow *row) {
    static const struct {
        const char *name, *text;
        MinedOperation operation;
    } kinds[] = {
        {"INSERT", "EMPTY_CLOB()", MINED_INSERT},
        {"UPDATE", "EMPTY_CLOB()", MINED_UPDATE},
        {"DELETE", "delete", MINED_DELETE},
        {"SELECT_LOB_LOCATOR", "select \"C\"", MINED_LOB_LOCATOR},
        {"XML_BEGIN", "XML DOC BEGIN:  select \"C\"", MINED_XML_BEGIN},
        {"INTERNAL", NULL, MINED_INTERNAL},
        {"LOB_WRITE", NULL, MINED_LOB_WRITE},
        {"LOB_TRIM", NULL, MINED_LOB_TRIM},
        {"XML_WRITE", NULL, MINED_XML_WRITE},
        {"XML_END", NULL, MINED_XML_WRITE},
        {"EXTENDED_STRING_BEGIN", NULL, MINED_STRING_BEGIN},
        {"EXTENDED_STRING_WRITE", NULL, MINED_STRING_WRITE},
    };
    size_t kind = 0;
    while (strcmp(kinds[kind].name, json_get_text(json, "op")) != 0)
        kind++;
    *row = next_row(stage, 1, kinds[kind].operation, json_get_text(json, "row_id"));
    if (strcmp(json_get_text(json, "row_id"), "placeholder") == 0)
        row->row_id = bytes_of(PLACEHOLDER);
    row->undoes = json_get_number(json, "rollback");
    row->text = bytes_of(kinds[kind].text ? format("%s ##%zu#", kinds[kind].text, place) : "");
    return kinds[kind].text != NULL;
}

TEST(real_lob_savepoints_leave_the_stated_rows) {
    size_t count = 0;
    for (char **line = shared_lines("oracle/rollback/lob-savepoint-sequences.jsonl"); **line;
         line++, count++) {
        g_autoptr(json_t) sequence = parse_line(*line);
        const json_t *rows = json_object_get(sequence, "rows"),
                     *surviving = json_object_get(sequence, "surviving");
        g_auto(Stage) stage;
        stage_open(&stage, NULL, MIB);
        Buffer expected = {0};
        for (size_t i = 0; i < json_array_size(rows); i++) {
            MinedRow row;
            if (sequence_row(&stage, json_array_get(rows, i), i, &row) &&
                json_equal(json_array_get(rows, i), json_array_get(surviving, i)))
                buffer_printf(&expected, "%zu ", i);
            feed(&stage, &row);
        }
        assert_string_equal(commit(&stage, 1), drain(&expected));
    }
    assert_int_equal(count, 18);
}

TEST(rows_with_a_partial_xid_find_their_slot) {
    g_auto(Stage) stage;
    stage_open(&stage, NULL, MIB);
    uint64_t first = xid_of(5, 0, 614), second = xid_of(5, 0, 615),
             partial = xid_of(5, 0, UNKNOWN_SEQUENCE);
    play(&stage, 0, MINED_START, "");
    play(&stage, first, MINED_INSERT, "a");
    play(&stage, xid_of(5, 1, 614), MINED_INSERT, "b");
    MinedRow rollback = next_row(&stage, partial, MINED_ROLLBACK, "");
    rollback.place.address = 0;
    feed(&stage, &rollback);
    stage.scn--;
    play(&stage, second, MINED_INSERT, "c");
    play(&stage, second, MINED_INSERT, "d");
    play_undo(&stage, partial, "d");
    rollback.repeated = true;
    feed(&stage, &rollback);
    assert_string_equal(commit(&stage, second), "c ");
    assert_string_equal(commit(&stage, xid_of(5, 1, 614)), "b ");
    assert_null(transactions_restart(stage.redo.transactions));
}

TEST(undo_before_its_row_cancels_it_or_rebuilds_the_table) {
    g_auto(Stage) stage;
    stage_open(&stage, NULL, MIB);
    play_undo(&stage, 1, "a");
    play(&stage, 1, MINED_INSERT, "a");
    play(&stage, 1, MINED_INSERT, "b");
    assert_string_equal(commit(&stage, 1), "b ");
    for (int i = 0; i < 5; i++)
        play_undo(&stage, 2, format("c%d", i));
    assert_string_equal(commit(&stage, 2), format("(%d T) ", NOTICE_CHANGED));
}

// Two commits share an SCN, and LogMiner gives the later one first.
static const char *play_twins(Stage *stage) {
    play(stage, 1, MINED_INSERT, "a");
    play(stage, 2, MINED_INSERT, "b");
    MinedRow first = next_row(stage, 1, MINED_COMMIT, ""),
             second = next_row(stage, 2, MINED_COMMIT, "");
    first.place.scn = second.place.scn;
    feed(stage, &second);
    feed(stage, &first);
    return end_pass(stage);
}

TEST(position_tells_commits_of_one_scn_apart) {
    static const char *const cases[][2] = {
        {"scn=1 floor=14 resetlogs=1", "a b "},
        {"scn=1 floor=1 resetlogs=1 thread1=14@0x000000.00000000.0003", "b "},
        {"scn=1 floor=1 resetlogs=1 thread2=14@0x000000.00000000.0004", "a b "},
        {"scn=1 floor=15 resetlogs=1", ""},
    };
    EACH(item, cases) {
        g_auto(Stage) stage;
        stage_open(&stage, (*item)[0], MIB);
        assert_string_equal(keep(redo_position_text(assembler_position(stage.redo.assembler))),
                            (*item)[0]);
        assert_string_equal(play_twins(&stage), (*item)[1]);
        assert_contains(keep(redo_position_text(assembler_position(stage.redo.assembler))),
                        "thread1=14@0x000000.00000000.0004");
    }
}

TEST(start_from_an_scn_refuses_a_transaction_whose_beginning_it_missed) {
    g_auto(Stage) stage;
    stage_open(&stage, "scn=5 floor=12 resetlogs=1 unproven=99", MIB);
    play(&stage, 1, MINED_COMMIT, "");
    play(&stage, 2, MINED_START, "");
    play(&stage, 2, MINED_INSERT, "a");
    assert_string_equal(commit(&stage, 2), "a ");
    assert_int_equal(assembler_position(stage.redo.assembler)->from, 5);
    Error *err = NULL;
    MinedRow orphan = next_row(&stage, xid_of(1, 2, 3), MINED_COMMIT, "");
    assert_false(assembler_add(stage.redo.assembler, &orphan, &err));
    assert_error(&err, ERROR_FAILED, "transaction 1.2.3");
}

TEST(rows_whose_name_is_lost_are_found_by_object) {
    g_auto(Stage) stage;
    stage_open(&stage, NULL, MIB);
    static const struct {
        const char *table;
        uint32_t object;
    } rows[] = {{"OBJ# 7", 7}, {"BIN$x==$0", 7}, {"OTHER", 7}, {"OTHER", 8}, {"OBJ# 9", 9}};
    EACH(item, rows) {
        MinedRow row = next_row(&stage, 1, MINED_INSERT, format("%u", item->object));
        row.table = bytes_of(item->table);
        row.object = item->object;
        feed(&stage, &row);
    }
    assert_string_equal(commit(&stage, 1), "7 7 7 ");
    assert_int_equal(stage.redo.ignored, 2);
}

static const char *effect(const char *sql) {
    static const char *const kinds[] = {"truncated", "seen", "moved", "changed"};
    g_auto(Ddl) ddl = ddl_parse(bytes_of(sql), "S");
    Buffer out = {0};
    for (size_t i = 0; i < ddl.tables->len; i++) {
        const TableName *table = ddl.tables->pdata[i];
        buffer_printf(&out, "%s %s.%s", i ? "" : kinds[ddl.kind], table->space,
                      table->name ? table->name : "*");
    }
    buffer_put_text(&out, ddl.unknown ? "?" : "");
    return drain(&out);
}

TEST(ddl_is_harmless_only_when_it_is_known_to_be) {
    static const char *const cases[][2] = {
        {"/* x */ truncate\ntable t# drop storage;", "truncated S.T#"},
        {"TRUNCATE TABLE \"o\".\"a b\" CASCADE", "changed o.a b o.*"},
        {"alter table o.t rename to u", "changed O.T O.U"},
        {"rename t to u", "changed S.T S.U"},
        {"alter table t exchange partition p with table x.u", "changed S.T X.U"},
        {"alter table t add (c number)", "changed S.T"},
        {"alter table t add supplemental log data (all) columns", "seen S.T"},
        {"alter table t add constraint f foreign key (a, b) references u on delete set null",
         "seen S.T"},
        {"alter table t add constraint f check (a > 0) add c number", "changed S.T"},
        {"alter table t add constraint k primary key (a)", "changed S.T"},
        {"alter table t add partition p values less than (5)", "moved S.T"},
        {"alter table t move including rows where a > 1", "changed S.T"},
        {"alter table t nologging enable row movement", "changed S.T"},
        {"alter table t drop partition p", "changed S.T"},
        {"drop table if exists t as \"BIN$x==$0\"", "changed S.T"},
        {"flashback table t to before drop rename to u", "changed S.T S.U"},
        {"create table t as select * from u", "seen S.T"},
        {"grant select on t to u", "seen S.T"},
        {"drop user u cascade", "changed U.*"},
        {"comment on table t is 'drop table t'", ""},
        {"create unique index i on t (a)", ""},
        {"create materialized view m as select 1 a from dual", "?"},
        {"alter table", "?"},
    };
    EACH(item, cases) {
        assert_string_equal(effect((*item)[0]), (*item)[1]);
    }
}

#define FILES(...)                                                                                 \
    (const LogFile[]) {                                                                            \
        __VA_ARGS__, {                                                                             \
            0                                                                                      \
        }                                                                                          \
    }
#define THREADS(...)                                                                               \
    (const RedoThread[]) {                                                                         \
        __VA_ARGS__, {                                                                             \
            0                                                                                      \
        }                                                                                          \
    }
#define ONE_THREAD THREADS({1, true, 1, 0})

static const char *plan_since(const RedoThread *threads, const LogFile *files, uint64_t from,
                              uint64_t oldest) {
    static const char *const verdicts[] = {"", "hole", "forgotten", "deleted"};
    g_auto(LogList) list = log_list_new();
    for (; threads->number; threads++)
        g_array_append_vals(list.threads, threads, 1);
    for (; files->thread; files++)
        g_array_append_vals(list.files, files, 1);
    log_list_settle(&list);
    g_auto(Pass) pass = log_list_plan(&list, from, 900);
    if (pass.verdict != LOGS_WHOLE)
        return format("%s %u/%u", verdicts[pass.verdict], pass.thread, pass.sequence);
    log_list_lead_in(&list, &pass, oldest);
    Buffer out = {0};
    for (size_t i = 0; i < pass.files->len; i++) {
        const LogFile *file = pass.files->pdata[i];
        buffer_printf(&out, "%u/%u%c ", file->thread, file->sequence, "aoc"[file->copy]);
    }
    buffer_printf(&out, "%d-%d", (int)pass.start, (int)pass.end);
    return drain(&out);
}

static const char *plan(const RedoThread *threads, const LogFile *files, uint64_t from) {
    return plan_since(threads, files, from, UINT64_MAX);
}

TEST(a_pass_starts_with_its_open_transactions_up_to_one_log_back) {
    const LogFile *files = FILES({1, 1, 50, 100, LOG_DELETED}, {1, 2, 100, 200, LOG_ARCHIVED},
                                 {1, 3, 200, 300, LOG_ARCHIVED}, {1, 4, 300, 0, LOG_CURRENT});
    assert_string_equal(plan_since(ONE_THREAD, files, 300, 250), "1/4c 1/3a 250-900");
    assert_string_equal(plan_since(ONE_THREAD, files, 300, 150), "1/4c 1/3a 200-900");
    assert_string_equal(plan_since(ONE_THREAD, files, 100, 60), "1/2a 100-200");
}

TEST(a_pass_needs_unbroken_sequences) {
    const LogFile *files = FILES({1, 9, 450, 0, LOG_CURRENT}, {1, 8, 300, 400, LOG_ONLINE},
                                 {1, 8, 300, 400, LOG_DELETED}, {1, 8, 300, 400, LOG_ARCHIVED},
                                 {1, 6, 100, 200, LOG_ARCHIVED}, {1, 5, 50, 100, LOG_DELETED});
    assert_string_equal(plan(ONE_THREAD, files, 10), "forgotten 1/4");
    assert_string_equal(plan(ONE_THREAD, files, 99), "deleted 1/5");
    assert_string_equal(plan(ONE_THREAD, files, 100), "1/6a 100-200");
    assert_string_equal(plan(ONE_THREAD, files, 200), "hole 1/7");
    assert_string_equal(plan(ONE_THREAD, files, 399), "1/8a 300-400");
    assert_string_equal(plan(ONE_THREAD, files, 400), "1/9c 450-900"); // after a restart
}

TEST(a_pass_takes_every_thread_and_waits_for_the_slowest) {
    const LogFile *files = FILES({1, 50, 100, 300, LOG_ARCHIVED}, {1, 51, 300, 0, LOG_CURRENT},
                                 {2, 50, 200, 500, LOG_ARCHIVED}, {2, 51, 500, 0, LOG_CURRENT});
    const RedoThread *both = THREADS({1, true, 1, 890}, {2, true, 200, 700});
    assert_string_equal(plan(both, files, 150), "1/50a 2/50a 100-300");
    assert_string_equal(plan(both, files, 300), "1/51c 2/50a 1/50a 200-500");
    assert_string_equal(plan(both, files, 600), "1/51c 2/51c 2/50a 300-699");
    assert_string_equal(plan(THREADS({1, true, 1, 890}, {2, true, 1, 700}), files, 150),
                        "forgotten 2/49");
    assert_string_equal(plan(THREADS({1, true, 1, 890}, {2, false, 1, 550}), files, 600),
                        "1/51c 300-900");
    assert_string_equal(plan(THREADS({1, true, 1, 890}, {3, true, 1, 890}), files, 600),
                        "hole 3/0");
}

TEST(errors_are_judged_by_their_cause) {
    Error *err = NULL;
    ora_fail("ORA-00604: error occurred at recursive SQL level 1\nORA-00310: archived "
             "log\nORA-06512: at line 1",
             &err);
    assert_true(ora_spoils_pass(err));
    assert_error(&err, ERROR_FAILED, "level 1; ORA-00310: archived log");
    ora_fail("DPI-1080: connection was closed by ORA-22", &err);
    assert_error(&err, ERROR_RETRY, "DPI-1080");
    ora_fail("ORA-01017: invalid username/password", &err);
    assert_error(&err, ERROR_LOCKOUT, "letter case");
    ora_fail("ORA-00600: internal error code, arguments: [krvrdccs10]", &err);
    assert_true(ora_spoils_pass(err));
    ora_fail("ORA-00600: internal error code, arguments: [other]", &err);
    assert_false(ora_spoils_pass(err));
    error_clear(&err);
}

static const char *connect_string(const char *url) {
    g_autoptr(Error) error = NULL;
    g_autoptr(Endpoint) endpoint = url_parse(url, NULL, &error);
    char *text = ora_connect_string(endpoint, &error);
    return text ? keep(text) : format("!%s", error->message);
}

TEST(a_url_cannot_add_to_the_connect_string) {
    assert_contains(connect_string("oracle://u:p@a,b:7/svc"),
                    "(ADDRESS=(PROTOCOL=TCP)(HOST=a)(PORT=1521))(ADDRESS=(PROTOCOL=TCP)(HOST=b)("
                    "PORT=7))(CONNECT_DATA=(SERVICE_NAME=svc)))");
    assert_contains(connect_string("oracle://u:p@a?sid=X&wallet=/"),
                    "TCPS)(HOST=a)(PORT=2484))(CONNECT_DATA=(SID=X))(SECURITY=(SSL_SERVER_DN_MATCH="
                    "TRUE)(MY_WALLET_DIRECTORY=/)))");
    assert_contains(connect_string("oracle://u:p@a/x)(HOST=b"), "(SERVICE_NAME=\"x)(HOST=b\")");
    assert_contains(connect_string("oracle://u:p@a/x%22"), "!Oracle's SERVICE_NAME must not");
    assert_string_equal(connect_string("oracle://u:p@PROD"), "PROD");
    assert_contains(connect_string("oracle://u:p@PROD?ssl=true"),
                    "!`ssl` and `wallet` cannot be added");
    assert_contains(connect_string("oracle://u:p@a:1521"), "!the Oracle URL must name a service");
}
