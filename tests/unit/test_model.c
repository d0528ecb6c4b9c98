#include "support.h"

#include "model/option.h"
#include "model/value.h"
#include "model/wide.h"

TEST(calendar_agrees_with_glib) {
    Type type = {TYPE_DATETIME, 8, 0, 3};
    g_autoptr(Schema) schema = keyed_schema(type);
    g_autoptr(Batch) batch = batch_new(schema);
    batch_add_text(batch, "=1|2000-01-01");
    Column *column = &batch->columns[1];
    for (int year = 1; year <= 9999; year += year > 1890 && year < 2110 ? 1 : 33) {
        for (int n = 0; n < 12 * 31; n++) {
            Moment moment = {year, n / 31 + 1, n % 31 + 1, 23, 59, 58, 999};
            g_autoptr(GDateTime) known =
                g_date_time_new_utc(year, n / 31 + 1, n % 31 + 1, 23, 59, 58);
            assert_int_equal(calendar_has(year, moment.month, moment.day), known != NULL);
            column->cells[0] = CELL_VALUE;
            column_set_moment(column, 0, type, &moment);
            assert_int_equal(column->cells[0], known ? CELL_VALUE : CELL_ODD_DATE);
            if (known)
                assert_int_equal(column_number(column, 0, type),
                                 g_date_time_to_unix(known) * 1000 + 999);
            Moment back = column_moment(column, 0, type);
            assert_memory_equal(&back, &moment, sizeof moment);
        }
    }
}

TEST(wide_numbers_parse_round_and_print) {
    const char *nines = keep(g_strnfill(WIDE_DIGITS, '9')),
               *zeros = keep(g_strnfill(WIDE_DIGITS, '0'));
    const struct {
        const char *text;
        unsigned scale;
        WideParse result;
        const char *printed;
    } cases[] = {{"0", 2, WIDE_EXACT, "0.00"},
                 {"-0.00", 0, WIDE_EXACT, "0"},
                 {"-12.5", 2, WIDE_EXACT, "-12.50"},
                 {"-0.001", 3, WIDE_EXACT, "-0.001"},
                 {"1.5e+20", 0, WIDE_EXACT, "150000000000000000000"},
                 {"125e-2", 2, WIDE_EXACT, "1.25"},
                 {"1.2500", 2, WIDE_EXACT, "1.25"},
                 {"1.254", 2, WIDE_ROUNDED, "1.25"},
                 {"-9.996", 2, WIDE_ROUNDED, "-10.00"},
                 {"1e-300", 2, WIDE_ROUNDED, "0.00"},
                 {nines, 0, WIDE_EXACT, nines},
                 {nines, 1, WIDE_OVERFLOW, format("1%s.0", zeros + 1)},
                 {"-1e300", 0, WIDE_OVERFLOW, format("-1%s", zeros)},
                 {"", 0, WIDE_NOT_A_NUMBER},
                 {"-", 0, WIDE_NOT_A_NUMBER},
                 {"nan", 0, WIDE_NOT_A_NUMBER},
                 {"-inf", 0, WIDE_NOT_A_NUMBER},
                 {"1.2.3", 0, WIDE_NOT_A_NUMBER},
                 {"12x", 0, WIDE_NOT_A_NUMBER}};
    EACH(c, cases) {
        Wide value;
        WideParse result = wide_parse(bytes_of(c->text), c->scale, &value);
        assert_string_equal(format("%s: %d", c->text, result),
                            format("%s: %d", c->text, c->result));
        if (c->printed) {
            Buffer out = {0};
            wide_format(&out, value, c->scale);
            assert_string_equal(drain(&out), c->printed);
        }
    }
}

TEST(wide_numbers_load_with_their_sign) {
    Bytes bytes = unhex("00000000000000000000000000000080");
    Wide negative = wide_load(bytes, true), positive = wide_load(bytes, false);
    assert_true(wide_compare(&negative, &positive) < 0);
    Buffer out = {0};
    wide_format(&out, negative, 0);
    assert_string_equal(drain(&out), "-170141183460469231731687303715884105728");
    wide_negate(&negative);
    assert_int_equal(wide_compare(&negative, &positive), 0);
}

TEST(gather_appends_rows_with_their_cells_and_versions) {
    g_autoptr(Schema) schema = keyed_schema((Type){TYPE_TEXT});
    g_autoptr(Batch) from = batch_new(schema);
    g_autoptr(Batch) to = batch_new(schema);
    const char *lengthy = keep(g_strnfill((size_t)3 * BUFFER_SLACK, 'x'));
    batch_add_text(from, format("+1|%s; -2|NULL; >3|?; +4|; +5|e", lengthy));
    from->versions[4] = 77;
    batch_add_text(to, "=0|first");
    batch_gather(to, from, (uint32_t[]){4, 1, 0, 2, 3}, 5);
    assert_string_equal(batch_text(to),
                        format("=0|first; +5|e; -2|NULL; +1|%s; >3|?; +4|", lengthy));
    assert_int_equal(to->versions[1], 77);
    assert_int_equal(to->columns[1].seen, CELL_NULL | CELL_ABSENT);
    assert_false(column_cells_equal(&from->columns[1], 1, 3));
    batch_reset(to);
    for (int i = 0; i < 5000; i++)
        batch_gather(to, from, (uint32_t[]){4}, 1);
    assert_string_equal(keep(value_describe(to, 4999, 1)), "'e'");
    assert_null(strstr(batch_text(to), "NULL"));
}

TEST(values_have_one_spelling) {
    static const struct {
        Type type;
        const char *slot, *text;
    } cases[] = {{{TYPE_INT, 1}, "80", "-128"},
                 {{TYPE_UINT, 8}, "ffffffffffffffff", "18446744073709551615"},
                 {{TYPE_DECIMAL, 4, 9, 3}, "fbffffff", "-0.005"},
                 {{TYPE_FLOAT, 4}, "cdcccc3d", "0.1"},
                 {{TYPE_DATE, 4}, "ffffffff", "1969-12-31"},
                 {{TYPE_TIMESTAMP, 8, 0, 6}, "ffffffffffffffff", "1969-12-31 23:59:59.999999"},
                 {{TYPE_DURATION, 8, 0, 2}, "ffffffffffffffff", "-00:00:00.01"},
                 {{TYPE_UUID, 16},
                  "00112233445566778899aabbccddeeff",
                  "00112233-4455-6677-8899-aabbccddeeff"}};
    EACH(c, cases) {
        Column column = {(uint8_t[]){CELL_VALUE}, (uint8_t *)unhex(c->slot).data,
                         .width = c->type.width};
        Buffer out = {0};
        value_put_text(&out, &column, 0, c->type);
        assert_string_equal(drain(&out), c->text);
    }
}

typedef struct {
    int64_t number, wait, size;
    bool flag;
    int choice;
} Settings;

static const Option options[] = {
    {"row_count", OPTION_NUMBER, offsetof(Settings, number), .min = 1, .max = 10000},
    {"wait", OPTION_DURATION, offsetof(Settings, wait), .max = 3600000},
    {"size", OPTION_SIZE, offsetof(Settings, size), .max = INT64_C(1) << 32},
    {"flag", OPTION_FLAG, offsetof(Settings, flag)},
    {"mode", OPTION_CHOICE, offsetof(Settings, choice),
     .choices = (const char *const[]){"stop", "clamp", NULL}},
    {0},
};

TEST(options_take_units_and_any_letter_case) {
    static const char *const given[][2] = {{"Row-Count", "10_000"},
                                           {"wait", "1.5m"},
                                           {"size", "4 GB"},
                                           {"flag", "Yes"},
                                           {"mode", "CLAMP"}};
    Settings settings = {0};
    Error *err = NULL;
    EACH(pair, given) {
        assert_true(option_set(option_find(options, (*pair)[0]), &settings, (*pair)[1], &err));
    }
    assert_int_equal(settings.number, 10000);
    assert_int_equal(settings.wait, 90000);
    assert_int_equal(settings.size, 4294967296);
    assert_true(settings.flag);
    assert_int_equal(settings.choice, 1);
}

TEST(bad_option_values_say_what_is_allowed) {
    static const char *const cases[][3] = {{"row_count", "0", "from 1 to 10000"},
                                           {"row_count", "10001", "from 1 to 10000"},
                                           {"row_count", "1.5", "whole number"},
                                           {"row_count", "1e999", "whole number"},
                                           {"wait", "5", "with its unit"},
                                           {"wait", "-1s", "with its unit"},
                                           {"size", "", "with its unit"},
                                           {"flag", "perhaps", "true"},
                                           {"mode", "clmap", "Did you mean 'clamp'?"}};
    EACH(c, cases) {
        Error *err = NULL;
        assert_false(option_set(option_find(options, (*c)[0]), &(Settings){0}, (*c)[1], &err));
        assert_error(&err, ERROR_CONFIG, (*c)[2]);
    }
}

TEST(schema_survives_json_with_every_kind_of_type) {
    for (TypeKind kind = 0; kind < TYPE_KINDS; kind++) {
        g_autoptr(Schema) schema = keyed_schema((Type){kind, 8, 12, 3});
        schema->fields[1].target_type = g_strdup("String");
        schema->native = json_pack("{si}", "x", 1);
        g_autoptr(json_t) json = schema_to_json(schema);
        g_autoptr(Schema) back = schema_from_json(json);
        const Field *field = &back->fields[1];
        assert_true(field->type.kind == kind && field->type.width == 8 &&
                    field->type.precision == 12 && field->type.scale == 3);
        assert_true(field->id == 1 && field->nullable && back->key_enforced &&
                    schema_in_key(back, 0));
        assert_string_equal(field->target_type, "String");
        assert_int_equal(json_get_number(back->native, "x"), 1);
        assert_true(schema_equal(schema, back));
        back->fields[1].nullable = false;
        assert_false(schema_equal(schema, back));
        json_array_append_new(json_object_get(json, "key"), json_integer(2));
        assert_null(schema_from_json(json));
    }
}
