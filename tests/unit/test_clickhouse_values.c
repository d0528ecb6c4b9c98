#include "support.h"

#include "connectors/clickhouse/encode.h"

static const Type int64 = {TYPE_INT, 8}, uint64 = {TYPE_UINT, 8}, float64 = {TYPE_FLOAT, 8},
                  money = {TYPE_DECIMAL, 8, 18, 2}, date = {TYPE_DATE, 4},
                  wall = {TYPE_DATETIME, 8, 0, 3}, instant = {TYPE_TIMESTAMP, 8},
                  text = {TYPE_TEXT};
static const ChServer narrow = {"UTC"}, wide = {"UTC", true, true};

TEST(types_parse_with_their_widths) {
    static const struct {
        const char *text;
        ChBase base;
        size_t width;
        unsigned scale;
    } cases[] = {{"UInt256", CH_UINT, 32},
                 {"Decimal(9, 2)", CH_DECIMAL, 4, 2},
                 {"Decimal(10, 0)", CH_DECIMAL, 8},
                 {"Decimal(39, 39)", CH_DECIMAL, 32, 39},
                 {"Decimal128(4)", CH_DECIMAL, 16, 4},
                 {"Nullable(DateTime64(6, 'Asia/Tokyo'))", CH_DATETIME64, 8, 6},
                 {"LowCardinality(Nullable(FixedString(3)))", CH_FIXED_STRING, 3},
                 {"Enum16('a\\', =' = -300, ')' = 2)", CH_ENUM, 2}};
    EACH(c, cases) {
        g_auto(ChType) type = ch_type_parse(c->text);
        assert_string_equal(keep(ch_type_text(&type, false)), c->text);
        assert_true(type.base == c->base && type.width == c->width && type.scale == c->scale);
    }
}

TEST(malformed_types_cannot_be_written) {
    static const char *const cases[] = {"",
                                        "Array(Int8, Int8)",
                                        "Array(Point)",
                                        "Map(String)",
                                        "Tuple()",
                                        "Tuple(a Int8, Int8)",
                                        "Enum8('a' = 1, 'a' = 2)",
                                        "Enum8('a\\0' = 1)",
                                        "Int8(1)",
                                        "Decimal(77, 0)",
                                        "Decimal(5, 6)",
                                        "Decimal(0, 0)",
                                        "DateTime64(10)",
                                        "FixedString(0)",
                                        "Enum8()",
                                        "Enum8('a' = 128)",
                                        "Nullable(Int8",
                                        "String) x",
                                        "DateTime('UTC"};
    Buffer accepted = {0};
    EACH(c, cases) {
        g_auto(ChType) type = ch_type_parse(*c);
        if (type.base != CH_OTHER)
            buffer_printf(&accepted, "%s; ", *c);
    }
    assert_string_equal(drain(&accepted), "");
}

static bool type_parses(G_GNUC_UNUSED const void *context, Bytes bytes) {
    g_auto(ChType) type = ch_type_parse(keep(bytes_to_string(bytes)));
    return type.base != CH_OTHER;
}

TEST(damaged_types_fail_cleanly) {
    assert_survives_damage(bytes_of("Nullable(Enum8('a\\'' = 1, 'b' = -2))"), type_parses, NULL);
    assert_survives_damage(
        bytes_of("Map(String, Nested(`a\\` b` Int8, c SimpleAggregateFunction(max, Date)))"),
        type_parses, NULL);
    assert_survives_damage(bytes_of("DateTime64(3, 'UTC')"), type_parses, NULL);
}

// "=" for an exact fit or "~" for the nearest, then the slot: a signed number, or hex if it is wide
// or a string. "none" when nothing is near.
static const char *convert(Type from, const char *value, const char *to, const ChServer *server) {
    g_autoptr(Schema) schema = keyed_schema(from);
    g_autoptr(Batch) batch = batch_new(schema);
    batch_add_text(batch, format("=1|%s", value));
    g_auto(ChType) type = ch_type_parse(to);
    g_auto(ChConverter) converter;
    if (!ch_converter_init(&converter, from, &type, server))
        return "never";
    uint8_t *slot = keep(g_malloc0(type.width));
    Fit fit = converter.convert(&converter, &batch->columns[1], 0, slot);
    if (fit == FIT_NONE)
        return "none";
    char mark = fit == FIT_EXACT ? '=' : '~';
    Cursor in = cursor_over((Bytes){slot, type.width});
    if (type.width > 8 || type.base == CH_FIXED_STRING || type.base == CH_FLOAT ||
        type.base == CH_IP)
        return format("%c%s", mark, hex(cursor_rest(&in)));
    uint64_t number = cursor_le(&in, type.width);
    if (type.base == CH_UINT || type.base == CH_DATE || type.base == CH_DATETIME)
        return format("%c%" G_GUINT64_FORMAT, mark, number);
    return format("%c%" G_GINT64_FORMAT, mark, sign_extend(number, type.width));
}

#define assert_converts(from, value, to, expected)                                                 \
    assert_string_equal(convert(from, value, to, &narrow), expected)

TEST(numbers_fit_up_to_each_edge) {
    assert_converts(int64, "127", "Int8", "=127");
    assert_converts(int64, "128", "Int8", "~127");
    assert_converts(int64, "-128", "Int8", "=-128");
    assert_converts(int64, "-129", "Int8", "~-128");
    assert_converts(int64, "-1", "UInt64", "~0");
    assert_converts(int64, "4294967295", "UInt32", "=4294967295");
    assert_converts(int64, "4294967296", "UInt32", "~4294967295");
    assert_converts(int64, "2", "Bool", "~1");
    assert_converts(uint64, "9223372036854775808", "Int64", "~9223372036854775807");
    assert_converts(uint64, "18446744073709551615", "Int128", "=ffffffffffffffff0000000000000000");
    assert_converts(money, "-999.99", "Decimal(5, 2)", "=-99999");
    assert_converts(money, "-1000.00", "Decimal(5, 2)", "~-99999");
    assert_converts(money, "1.26", "Decimal(5, 1)", "~13");
    assert_converts(money, "12.00", "Int8", "=12");
    assert_converts(text, "12", "Int8", "never");
}

TEST(floats_fit_only_when_nothing_is_lost) {
    assert_converts(float64, "0.5", "Float32", "=0000003f");
    assert_converts(float64, "0.1", "Float32", "~cdcccc3d");
    assert_converts(float64, "1e300", "Float32", "~ffff7f7f");
    assert_converts(float64, "0.1", "Decimal(5, 2)", "=10");
    assert_converts(float64, "-1e300", "Int8", "~-128");
    assert_converts(float64, "nan", "Int8", "none");
    assert_converts(int64, "9007199254740992", "Float64", "=0000000000004043");
    assert_converts(int64, "9007199254740993", "Float64", "~0000000000004043");
}

TEST(dates_fit_up_to_each_edge) {
    assert_converts(date, "1969-12-31", "Date", "~0");
    assert_converts(date, "2149-06-06", "Date", "=65535");
    assert_converts(date, "2149-06-07", "Date", "~65535");
    assert_converts(date, "1900-01-01", "Date32", "=-25567");
    assert_converts(date, "1899-12-31", "Date32", "~-25567");
    assert_converts(date, "2299-12-31", "Date32", "=120529");
    assert_converts(date, "2300-01-01", "Date32", "~120529");
    assert_converts(date, "1970-02-31", "Date32", "~58");
    assert_converts(instant, "2106-02-07 06:28:15", "DateTime", "=4294967295");
    assert_converts(instant, "2106-02-07 06:28:16", "DateTime", "~4294967295");
    assert_converts(wall, "1969-12-31 23:59:59.500", "DateTime64(0)", "~-1");
    assert_converts(wall, "1970-01-02 00:00:00.001", "Date", "~1");
    assert_converts(wall, "2263-01-01", "DateTime64(9)", "~9223372036854775807");
    assert_string_equal(convert(date, "9999-12-31", "Date32", &wide), "=2932896");
    assert_string_equal(convert(wall, "1000-01-01", "DateTime64(3)", &wide), "=-30610224000000");
}

TEST(wall_clocks_keep_their_reading_in_a_zone_and_instants_their_moment) {
    assert_converts(wall, "2024-01-01", "DateTime('Europe/Berlin')", "=1704063600");
    assert_converts(wall, "2024-07-01", "DateTime('Europe/Berlin')", "=1719784800");
    assert_converts(wall, "2024-03-31 02:30:00", "DateTime('Europe/Berlin')", "~1711846800");
    assert_converts(instant, "2024-01-01", "DateTime('Europe/Berlin')", "=1704067200");
    assert_converts(wall, "2024-01-01", "DateTime('No/Where')", "never");
}

TEST(text_goes_into_narrower_types) {
    assert_converts(text, "a", "FixedString(2)", "=6100");
    assert_converts(text, "aé", "FixedString(2)", "~6100");
    assert_converts(text, "b", "Enum8('a' = 1, 'b' = -2)", "=-2");
    assert_converts(text, "c", "Enum8('a' = 1)", "none");
    assert_converts(text, "123e4567-e89b-12d3-a456-426614174000", "UUID",
                    "=d3129be867453e1200401714664256a4");
    assert_converts(text, "123e4567", "UUID", "none");
    assert_converts(text, "1.2.3.4", "IPv4", "=04030201");
    assert_converts(text, "1.2.3.256", "IPv4", "none");
    assert_converts(text, "::1", "IPv6", "=00000000000000000000000000000001");
}

// The column's bytes and the two counts, or why there are none.
static const char *encode(Type from, const char *rows, size_t field, const char *to,
                          UnfitPolicy policy, bool may_widen) {
    g_autoptr(Schema) schema = keyed_schema(from);
    g_autoptr(Batch) batch = batch_new(schema);
    batch_add_text(batch, rows);
    g_auto(ChType) type = ch_type_parse(to);
    g_auto(ChConverter) converter;
    assert_true(ch_converter_init(&converter, schema->fields[field].type, &type, &narrow));
    Encoding encoding = {batch, policy, may_widen};
    g_auto(Buffer) out = {0};
    g_autoptr(Error) err = NULL;
    EncodeResult result = ch_encode_column(&out, &encoding, field, &converter, &err);
    if (result != ENCODE_DONE)
        return result == ENCODE_FAILED ? keep(error_text(err)) : "needs null";
    return format("%s unfit=%d zero=%d", hex(buffer_bytes(&out)), (int)encoding.unfit,
                  (int)encoding.zero_dates);
}

TEST(columns_that_fit_are_native_data) {
    assert_string_equal(
        encode(text, "=1|ab; =2|NULL; =3|", 1, "Nullable(String)", UNFIT_STOP, false),
        "0001000261620000 unfit=0 zero=0");
    assert_string_equal(encode(date, "=1|1969-12-31", 1, "Date32", UNFIT_STOP, false),
                        "ffffffff unfit=0 zero=0");
    assert_string_equal(encode(money, "=1|-1.5", 1, "String", UNFIT_STOP, false),
                        "052d312e3530 unfit=0 zero=0");
}

TEST(each_policy_treats_an_unfit_value_its_own_way) {
    const char *rows = "=1|5; =2|300";
    assert_contains(encode(int64, rows, 1, "Int8", UNFIT_STOP, true),
                    "300 of column v, in the row where id = 2");
    assert_string_equal(encode(int64, rows, 1, "Int8", UNFIT_CLAMP, true), "057f unfit=1 zero=0");
    assert_string_equal(encode(int64, rows, 1, "Nullable(Int8)", UNFIT_NULL, true),
                        "00010500 unfit=1 zero=0");
    assert_string_equal(encode(int64, rows, 1, "Int8", UNFIT_NULL, true), "needs null");
    assert_contains(encode(int64, rows, 1, "Int8", UNFIT_NULL, false), "take NULL");
    assert_contains(encode(text, "=1|x", 1, "UUID", UNFIT_CLAMP, true), "does not fit");
    assert_contains(encode(date, "=1|2300-01-01", 1, "Date32", UNFIT_STOP, true), "does not fit");
}

TEST(keys_are_never_changed_and_tombstones_need_nothing_else) {
    for (UnfitPolicy policy = UNFIT_STOP; policy <= UNFIT_CLAMP; policy++) {
        assert_contains(encode(int64, "-300|1", 0, "Int8", policy, true), "A key is never changed");
        assert_string_equal(encode(int64, "-1|?; -2|NULL", 1, "Int8", policy, false),
                            "0000 unfit=0 zero=0");
        assert_contains(encode(int64, "-1|300", 1, "Int8", policy, false), "unfit=0");
        assert_string_equal(encode(text, "-1|?", 1, "Enum8('a' = 5)", policy, false),
                            "05 unfit=0 zero=0");
    }
}

TEST(zero_dates_become_null_under_any_policy) {
    for (UnfitPolicy policy = UNFIT_STOP; policy <= UNFIT_CLAMP; policy++)
        assert_string_equal(
            encode(date, "=1|0000-00-00; =2|2019-07-00", 1, "Nullable(Date)", policy, true),
            "010100000000 unfit=0 zero=2");
}
