#include "connectors/oracle/record.h"
#include "connectors/oracle/redo.h"
#include "connectors/oracle/syntax.h"
#include "redo_stage.h"
#include "support.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ID "ID NUMBER 9 0"
#define INSERT "insert into \"S\".\"T\"(\"ID\",\"VAL\") values "
#define UPDATE "update \"S\".\"T\" set "

static bool decode_parts(const Schema *schema, PartKind kind, const Bytes *parts, size_t count,
                         Batch *batch, Error **err) {
    g_auto(Buffer) record = {0};
    buffer_append(&record, &(RecordHead){0}, sizeof(RecordHead));
    for (size_t i = 0; i < count; i++) {
        buffer_append(&record, &(PartHead){kind, (uint32_t)parts[i].size}, sizeof(PartHead));
        buffer_append(&record, parts[i].data, parts[i].size);
    }
    g_autofree uint8_t *exact = g_memdup2(record.data, record.size);
    g_autoptr(RedoDecoder) decoder = redo_decoder_new(schema);
    return redo_decode(decoder, (Bytes){exact, record.size}, false, batch, err);
}

// The changes, or the error's message after a "!".
static const char *decode_as(PartKind kind, const char *const *columns,
                             const char *const *statements) {
    g_autoptr(Schema) schema = stage_schema(columns);
    g_autoptr(Batch) batch = batch_new(schema);
    g_autoptr(Error) error = NULL;
    Bytes parts[8];
    size_t count = 0;
    for (; statements[count]; count++)
        parts[count] = bytes_of(statements[count]);
    return decode_parts(schema, kind, parts, count, batch, &error) ? batch_text(batch)
                                                                   : format("!%s", error->message);
}

static const char *decode(const char *type, const char *const *statements) {
    return decode_as(PART_NAMED, LIST(ID, format("VAL %s", type)), statements);
}

static const char *value(const char *type, const char *literal) {
    const char *text = decode(type, LIST(format(INSERT "('1',%s)", literal)));
    return *text == '!' ? "!" : text + strlen("+1|");
}

static const char *stored(const char *type, const char *digits) {
    const char *text =
        decode_as(PART_NUMBERED, LIST(ID, "V NUMBER+virtual", format("VAL %s", type)),
                  LIST(format("insert into \"UNKNOWN\".\"OBJ# 7\"(\"COL 1\",\"COL 2\") values "
                              "(HEXTORAW('c102'),HEXTORAW('%s'))",
                              digits)));
    return *text == '!' ? "!" : text + strlen("+1|?|");
}

static const struct {
    const char *type, *value;
} captured_columns[] = {
    {"CHAR", "abc       "},
    {"NCHAR", "nchár     "},
    {"VARCHAR2", "plain 'quoted' text"},
    {"NVARCHAR2", "ünïcode ☃ text"},
    {"NUMBER", "1234567890.123456789"},
    {"NUMBER 10 2", "-42.50"},
    {"FLOAT 126", "3.14159"},
    {"BINARY_FLOAT", "1.5e+10"},
    {"BINARY_DOUBLE", "0"},
    {"DATE", "2026-02-28 13:45:59"},
    {"TIMESTAMP(6)", "2026-03-29 01:30:00.123456"},
    {"TIMESTAMP(9)", "2026-03-29 01:30:00.123456789"},
    {"TIMESTAMP(6)~WITH~TIME~ZONE", "2026-03-28 20:00:00.500000"},
    {"TIMESTAMP(6)~WITH~LOCAL~TIME~ZONE", "2026-10-25 02:30:00.250000"},
    {"INTERVAL~YEAR(4)~TO~MONTH", "P12Y3M"},
    {"INTERVAL~DAY(5)~TO~SECOND(6)", "P5DT4H3M2.123456S"},
    {"RAW", "deadbeef00ff"},
    {"CLOB", "short clob"},
    {"NCLOB", "short nclob"},
    {"BLOB", "cafebabe"},
};
enum { SCALARS = 17 };

TEST(real_redo_of_each_type_decodes) {
    char **line = shared_lines("oracle/sqlredo/types-and-lobs.txt");
    for (size_t i = 0; i < G_N_ELEMENTS(captured_columns); i++) {
        for (int id = 1; id <= 2; id++, line += i < SCALARS ? 1 : 2)
            assert_string_equal(
                decode(captured_columns[i].type, LIST(line[0], i < SCALARS ? NULL : line[1])),
                format("+%d|%s", id, id == 1 ? captured_columns[i].value : "NULL"));
    }
    assert_string_equal(decode("XMLTYPE", LIST(line[0], strstr(line[1], "select"))), "+1|?");
}

static const char *captured_row(bool changed, bool with_rest) {
    Buffer row = {0};
    for (size_t i = 0; i < SCALARS; i++)
        buffer_printf(&row, "|%s",
                      changed && i == 2   ? "changed"
                      : changed && i == 4 ? "1"
                      : with_rest         ? captured_columns[i].value
                                          : "?");
    return drain(&row);
}

TEST(real_redo_at_each_level_of_logging_decodes) {
    const char *columns[SCALARS + 2] = {ID};
    for (size_t i = 0; i < SCALARS; i++)
        columns[i + 1] = format("C%zu %s", i, captured_columns[i].type);
    char **line = shared_lines("oracle/sqlredo/types-and-lobs.txt");
    while (!strstr(*line, "CLASSIC_ALL"))
        line++;
    const char *sparse = "3|NULL|NULL|NULL|NULL|0|NULL|NULL|NULL|NULL|1900-01-01 "
                         "00:00:00|NULL|NULL|NULL|NULL|NULL|NULL|NULL";
    for (int all = 1; all >= 0; all--, line += 4) {
        assert_string_equal(decode_as(PART_NAMED, columns, LIST(line[0])),
                            format("+1%s", captured_row(false, true)));
        assert_string_equal(decode_as(PART_NAMED, columns, LIST(line[1])), format("+%s", sparse));
        assert_string_equal(decode_as(PART_NAMED, columns, LIST(line[2])),
                            format(">1%s", captured_row(true, all)));
        assert_string_equal(decode_as(PART_NAMED, columns, LIST(line[3])), format("-%s", sparse));
    }
    const char *row =
        decode_as(PART_NAMED, LIST(ID, "A VARCHAR2", "B VARCHAR2", "C VARCHAR2"), LIST(*line));
    assert_int_equal(strlen(row), strlen(strstr(*line, "('1'")) - strlen("('''''''')") + 1);
}

TEST(numbers_are_exact_in_every_form) {
    assert_string_equal(value("NUMBER", "'.15'"), "0.15");
    assert_string_equal(value("NUMBER", "-1.5E+3"), "-1500");
    assert_string_equal(value("NUMBER", "'99999999999999999999999999999999999999.01'"),
                        "99999999999999999999999999999999999999.01");
    assert_string_equal(value("NUMBER 18 0", "'-999999999999999999'"), "-999999999999999999");
    assert_string_equal(value("NUMBER 19 0", "'9999999999999999999'"), "9999999999999999999");
    assert_string_equal(value("NUMBER 5 -2", "'9999900'"), "9999900");
    assert_string_equal(value("NUMBER 2 5", "'.00099'"), "0.00099");
    assert_string_equal(value("NUMBER - 2", "'1'"), "1.00");
    assert_string_equal(value("BINARY_DOUBLE", "'-Inf'"), "-inf");
    assert_string_equal(value("BINARY_FLOAT", "'Nan'"), "nan");
    // Read as a double first, this would round to 1.
    assert_string_equal(value("BINARY_FLOAT", "'1.00000005960464477539062501'"), "1.0000001");
    static const char *const unfit[][2] = {{"NUMBER 2 0", "'128'"}, {"NUMBER 9 0", "'1.5'"},
                                           {"NUMBER 4 2", "'100'"}, {"NUMBER 4 2", "'.001'"},
                                           {"NUMBER", "'~'"},       {"NUMBER", "'1,5'"},
                                           {"BINARY_FLOAT", "'1x'"}};
    EACH(pair, unfit) {
        assert_string_equal(value((*pair)[0], (*pair)[1]), "!");
    }
}

TEST(times_keep_their_era_zone_and_sign) {
    assert_string_equal(value("DATE", "TO_DATE(' 9999-12-31 23:59:59', 'SYYYY-MM-DD HH24:MI:SS')"),
                        "9999-12-31 23:59:59");
    assert_string_equal(value("DATE", "TO_DATE('-4712-01-01 00:00:00', 'x')"),
                        "-4711-01-01 00:00:00");
    assert_string_equal(value("DATE", "TO_DATE('0000-01-02 00:00:00', 'x')"),
                        "0000-01-02 00:00:00");
    assert_string_equal(value("DATE", "TO_DATE('1500-02-29 01:00:00', 'x')"),
                        "1500-02-29 01:00:00");
    assert_string_equal(value("DATE", "TO_DATE('15-JUN-25', 'DD-MON-RR')"), "!");
    assert_string_equal(value("TIMESTAMP(0)", "TO_TIMESTAMP('2024-01-01 09:24:09.')"),
                        "2024-01-01 09:24:09");
    assert_string_equal(value("TIMESTAMP(3)", "TO_TIMESTAMP('2024-01-01 09:24:09.1234')"), "!");
    assert_string_equal(value("TIMESTAMP(9)", "TO_TIMESTAMP('9999-12-31 23:59:59.999999999')"),
                        "9999-12-31 23:59:59.999999999");
    assert_string_equal(
        value("TIMESTAMP(1)~WITH~TIME~ZONE", "TO_TIMESTAMP_TZ('2023-12-31 23:45:00.5 -00:30')"),
        "2024-01-01 00:15:00.5");
    assert_string_equal(value("INTERVAL~YEAR", "TO_YMINTERVAL('-03-06')"), "P-3Y-6M");
    assert_string_equal(value("INTERVAL~DAY", "TO_DSINTERVAL('-00 00:00:00.50')"), "P0DT0H0M-0.5S");
    assert_string_equal(value("INTERVAL~DAY", "TO_DSINTERVAL('+10 00:00:10')"), "P10DT0H0M10S");
}

TEST(text_stays_whatever_it_looks_like) {
    assert_string_equal(value("VARCHAR2", "'a||b, ''x'' and \"c\" = \\'"),
                        "a||b, 'x' and \"c\" = \\");
    assert_string_equal(value("VARCHAR2", "'line\r\n/* not a comment */'"),
                        "line\r\n/* not a comment */");
    assert_string_equal(value("VARCHAR2", "'NULL'"), "NULL");
    assert_string_equal(value("NVARCHAR2", "UNISTR('caf\\00E9\\D83D') || UNISTR('\\DE00 \\\\''')"),
                        "café😀 \\'");
    assert_string_equal(value("NVARCHAR2", "UNISTR('\\D83Dx')"), "\uFFFDx");
    assert_string_equal(value("NVARCHAR2", "UNISTR('\\12')"), "!");
    assert_string_equal(value("RAW", "HEXTORAW('0')"), "!");
    assert_string_equal(value("UROWID", "Unsupported Type"), "?");
    assert_string_equal(value("BLOB", "/* JSON */ EMPTY_BLOB()"), "?");
}

TEST(stored_values_equal_printed_ones) {
    static const char *const cases[][3] = {
        {"NUMBER", "80", "0"},
        {"NUMBER", "c229", "4000"},
        {"NUMBER", "c3020b", "11000"},
        {"NUMBER", "c033", "0.5"},
        {"NUMBER 9 0", "3e6466", "-1"},
        {"NUMBER 9 4", "3f534966", "-0.1828"},
        {"NUMBER", "c1024a153351", "1.7320508"},
        {"NUMBER", "00", "!"},
        {"NUMBER", "ff65", "!"},
        {"DATE", "787e021c0e2e3c", "2026-02-28 13:45:59"},
        {"DATE", "35580101010101", "-4711-01-01 00:00:00"},
        {"TIMESTAMP(3)", "787e021c0e2e3c", "2026-02-28 13:45:59.000"},
        {"TIMESTAMP(3)", "787e021c0e2e3c1dcd6500", "2026-02-28 13:45:59.500"},
        {"TIMESTAMP(1)~WITH~TIME~ZONE", "787e021c0e2e3c1dcd6500195a", "2026-02-28 13:45:59.5"},
        {"INTERVAL~YEAR", "8000000343", "P3Y7M"},
        {"INTERVAL~YEAR", "7ffffffd36", "P-3Y-6M"},
        {"INTERVAL~DAY", "80000005403f3e875bca00", "P5DT4H3M2.123456S"},
        {"BINARY_FLOAT", "bfc00000", "1.5"},
        {"BINARY_FLOAT", "3fefffff", "-2.25"},
        {"BINARY_DOUBLE", "bff8000000000000", "1.5"},
        {"VARCHAR2", "61c3a9", "aé"},
        {"NVARCHAR2", "00e9d83dde00", "é😀"},
        {"RAW", "00ff", "00ff"},
        {"BLOB", "00540001", "?"}, // a locator
    };
    EACH(item, cases) {
        assert_string_equal(stored((*item)[0], (*item)[1]), (*item)[2]);
    }
}

TEST(updates_overlay_their_conditions) {
    assert_string_equal(
        decode(
            "VARCHAR2",
            LIST(UPDATE "\"ID\" = '2' where \"ID\" = '1' and \"VAL\" IS NULL and ROWID = 'AAA';")),
        "<1|NULL; >2|NULL");
    assert_string_equal(
        decode("VARCHAR2",
               LIST("update \"S\".\"T\" a set a.\"VAL\" = 'Bob''s' where a.\"ID\" = '1'")),
        ">1|Bob's");
    assert_string_equal(decode("VARCHAR2", LIST("update \"S\".\"T\" a set a.\"VAL\" = '1';")),
                        ">?|1");
    assert_string_equal(decode("VARCHAR2+backfilled",
                               LIST(UPDATE "\"ID\" = '2' where \"ID\" = '1' and \"VAL\" IS NULL")),
                        "<1|?; >2|?");
    assert_contains(decode("VARCHAR2", LIST(UPDATE "\"NEW\" = '1' where \"ID\" = '1'")),
                    "from byte 20 on: NEW");
}

TEST(only_whole_lob_values_are_believed) {
    const char *insert = INSERT "('1',EMPTY_CLOB())";
    const char *locator =
        "select \"VAL\" into loc_c from \"S\".\"T\" where \"ID\" = '1' for update; buf_c := 'x";
    assert_string_equal(decode("CLOB", LIST(insert, locator)), "+1|?");
    assert_string_equal(decode("CLOB", LIST(locator, locator)), ">1|?");
    assert_string_equal(
        decode("CLOB", LIST(insert, UPDATE "\"VAL\" = 'a' where \"ID\" = '1'", locator)), "+1|?");
    assert_string_equal(decode("CLOB", LIST(insert, UPDATE "\"VAL\" = 'a' where \"ID\" = '2'")),
                        "+1|?; >2|a");
}

static const char *locate(const char *text, bool begins) {
    Buffer out = {0};
    return redo_put_locator(&out, bytes_of(text), begins) ? decode("CLOB", LIST(drain(&out)))
                                                          : "none";
}

TEST(a_lobs_row_is_found_in_each_kind_of_block) {
    assert_string_equal(locate("DECLARE loc_c CLOB; BEGIN select \"VAL\" into loc_c from "
                               "\"S\".\"T\" where \"ID\" = '1' for update; buf_c := 'x';",
                               false),
                        ">1|?");
    assert_string_equal(locate("DECLARE Stmt CLOB; BEGIN Stmt := 'update \"S\".\"T\" a set "
                               "a.\"VAL\" = :VAL where a.\"ID\" = ''2'';';",
                               true),
                        ">2|?");
    assert_string_equal(
        locate("update \"S\".\"T\" a set a.\"VAL\" = XMLType(:1) where a.\"ID\" = '3';", true),
        ">3|?");
    assert_string_equal(
        locate("buf_c := 'select \"VAL\" from \"S\".\"T\" where \"ID\" = 4';", false), "none");
    assert_string_equal(
        locate("buf_c := 'update \"S\".\"T\" set \"VAL\" = 1 where \"ID\" = 4';", false), "none");
}

TEST(undoubled_quotes_never_give_a_wrong_value) {
    const char *const *columns = LIST(ID, "VAL VARCHAR2+extended", "N NUMBER");
    const char *const *texts = LIST("x', y", "j'ai", "x', \"N\" = '666", "'", "plain");
    for (const char *const *text = texts; *text; text++)
        assert_string_equal(
            decode_as(
                PART_NAMED, columns,
                LIST(format(UPDATE "\"VAL\" = '%s' where \"ID\" = '1' and \"N\" = '5'", *text))),
            ">1|?|?");
}

TEST(key_values_are_bound_as_oracle_reads_them) {
    static const char *const cases[][3] = {
        {"DATE", "TO_DATE('-0001-01-02 03:04:05')", "-0001-01-02 03:04:05"},
        {"TIMESTAMP(3)~WITH~TIME~ZONE", "TO_TIMESTAMP_TZ('2024-01-01 01:00:00.5 +01:00')",
         "2024-01-01 00:00:00.500000000 +00:00"},
        {"INTERVAL~YEAR", "TO_YMINTERVAL('-3-6')", "-P3Y6M"},
        {"NVARCHAR2", "UNISTR('a\\0000\\\\\\D83D\\DE00')", "a\\0000\\005C\\D83D\\DE00"},
        {"VARCHAR2", "'é\\'", "é\\005C"},
        {"RAW", "HEXTORAW('00ff')", "00ff"},
    };
    EACH(item, cases) {
        g_autoptr(Schema) schema = stage_schema(LIST(ID, format("VAL %s", (*item)[0])));
        g_autoptr(OraTable) table = ora_table_new(schema);
        g_autoptr(Batch) batch = batch_new(schema);
        Bytes text = bytes_of(format(INSERT "('1',%s)", (*item)[1]));
        assert_true(decode_parts(schema, PART_NAMED, &text, 1, batch, &(Error *){NULL}));
        assert_string_equal(keep(ora_bind_text(&table->columns[1], &batch->columns[1], 0)),
                            (*item)[2]);
    }
}

static bool decodes(const void *schema, Bytes text) {
    g_autoptr(Batch) batch = batch_new(schema);
    g_autoptr(Error) error = NULL;
    return decode_parts(schema, PART_NUMBERED, &text, 1, batch, &error);
}

TEST(damaged_redo_is_refused_safely) {
    g_autoptr(Schema) schema =
        stage_schema(LIST(ID, "A NVARCHAR2+extended", "B TIMESTAMP(9)~WITH~TIME~ZONE",
                          "C INTERVAL~DAY", "D NUMBER 30 5", "E BINARY_FLOAT"));
    const char *const *statements =
        LIST("insert into \"S\".\"T\"(\"ID\",\"A\",\"B\",\"C\",\"D\",\"E\") values "
             "('1',UNISTR('\\D83D''') || UNISTR('\\DE00'),TO_TIMESTAMP_TZ('2024-01-01 00:00:00.5 "
             "+01:00'),TO_DSINTERVAL('+1 02:03:04.5'),-1.5e3,'1E+001')",
             "insert into \"S\".\"T\"(\"COL 1\",\"COL 2\",\"COL 3\",\"COL 4\",\"COL 5\",\"COL 6\") "
             "values "
             "(HEXTORAW('c102'),HEXTORAW('00e9'),HEXTORAW('787e021c0e2e3c1dcd6500195a'),HEXTORAW('"
             "80000005403f3e875bca00'),HEXTORAW('3f534966'),HEXTORAW('bfc00000'))");
    for (const char *const *text = statements; *text; text++)
        assert_int_equal(assert_survives_damage(bytes_of(*text), decodes, schema), 0);
    assert_survives_damage(
        bytes_of(UPDATE "\"A\" = 'x', y' /* c */ where \"ID\" = '1' and \"D\" IS NULL"), decodes,
        schema);
}
