#include "support.h"

#include "connectors/clickhouse/decode.h"
#include "connectors/clickhouse/encode.h"
#include "model/parse.h"
#include "model/value.h"

static const ChServer server = {"UTC"};

#define MOST_UNSIGNED                                                                              \
    "115792089237316195423570985008687907853269984665640564039457584007913129639935"
#define LEAST_SIGNED                                                                               \
    "-57896044618658097711785492504343953926634992332820282019728792003956564819968"

// One column's data, and its values as batch_text gives them.
typedef struct {
    const char *type;
    size_t rows;
    const char *data, *text;
} Sample;

static const Sample samples[] = {
    {"Nullable(Int16)", 2, "0001 feff 0000", "=-2; =NULL"},
    {"UInt256", 1, "ffffffffffffffffffffffffffffffff ffffffffffffffffffffffffffffffff",
     "=" MOST_UNSIGNED},
    {"Bool", 2, "01 00", "=true; =false"},
    {"Date", 1, "ffff", "=2149-06-06"},
    {"DateTime('Asia/Tokyo')", 1, "ffffffff", "=2106-02-07 06:28:15"},
    {"DateTime64(9)", 1, "ffffffffffffffff", "=1969-12-31 23:59:59.999999999"},
    {"UUID", 1, "7766554433221100 ffeeddccbbaa9988", "=00112233-4455-6677-8899-aabbccddeeff"},
    {"IPv4", 1, "0100000a", "=10.0.0.1"},
    {"IPv6", 1, "00000000000000000000ffff0a000001", "=::ffff:10.0.0.1"},
    {"Enum8('a' = -1, 'b' = 2)", 2, "02 ff", "=b; =a"},
    {"Array(Nullable(String))", 2, "0300000000000000 0300000000000000 000100 0322005c 00 01ff",
     "=[\"\\\"\\u0000\\\\\",null,\"\xff\"]; =[]"},
    {"Array(Float32)", 1, "0300000000000000 cdcccc3d 00000080 0000807f", "=[0.1,-0,\"inf\"]"},
    {"Map(UInt8, Array(Decimal(9, 2)))", 1,
     "0200000000000000 0707 0100000000000000 0100000000000000 ffffffff",
     "={\"7\":[-0.01],\"7\":[]}"},
    {"Map(Tuple(Bool, String), Date)", 1, "0100000000000000 01 0161 0100",
     "={\"[true,\\\"a\\\"]\":\"1970-01-02\"}"},
    {"Nullable(Tuple(`a b` Int8, c Enum8('x' = 1)))", 2, "0100 0005 0101",
     "=NULL; ={\"a b\":5,\"c\":\"x\"}"},
};

static Bytes block_of(const char *type, size_t rows, const char *data) {
    Buffer out = {0};
    ch_block_begin(&out, 1, rows);
    ch_block_begin_column(&out, "v", type);
    buffer_append(&out, unhex(data).data, unhex(data).size);
    return (Bytes){keep(out.data), out.size};
}

static Batch *batch_for(const ChType *type) {
    g_autoptr(Schema) schema = schema_new(&(TableName){"shop", "t"});
    schema_add_field(schema,
                     &(Field){.name = "v",
                              .type = ch_type_in_model(type),
                              .element = type->parts ? ch_type_in_model(type->parts) : (Type){0},
                              .dialect = CH_DIALECT});
    return batch_new(schema);
}

// A row at a time, so that each part must keep its place. NULL unless the block is whole and valid.
static Batch *decode(Bytes bytes, Error **err) {
    Cursor in = cursor_over(bytes);
    g_auto(ChBlock) block = {0};
    if (!ch_block_scan(&in, &block, err) || in.overrun || block.rows == 0)
        return NULL;
    g_autoptr(Batch) batch = batch_for(&ch_block_column(&block, 0)->type);
    g_autoptr(ChDecoder) decoder = ch_decoder_new(&block, batch->schema, err);
    for (size_t row = 0; row < block.rows; row++) {
        if (!decoder || !ch_decode(decoder, 1, batch, err))
            return NULL;
    }
    return g_steal_pointer(&batch);
}

// The column's data in hex, or NULL when a value does not fit.
static const char *encode(const Batch *batch, const char *to, UnfitPolicy policy) {
    g_auto(ChType) type = ch_type_parse(to);
    g_auto(ChConverter) converter;
    assert_true(ch_converter_init(&converter, batch->schema->fields->type, &type, &server));
    g_auto(Buffer) out = {0};
    g_autoptr(Error) err = NULL;
    EncodeResult result = ch_encode_column(&out, &(Encoding){batch, policy}, 0, &converter, &err);
    return result == ENCODE_DONE ? hex(buffer_bytes(&out)) : NULL;
}

TEST(each_type_decodes_and_encodes_to_the_same_bytes) {
    EACH(sample, samples) {
        Error *err = NULL;
        g_autoptr(Batch) batch = decode(block_of(sample->type, sample->rows, sample->data), &err);
        assert_non_null(batch);
        assert_string_equal(batch_text(batch), sample->text);
        assert_string_equal(encode(batch, sample->type, UNFIT_STOP), hex(unhex(sample->data)));
    }
}

static bool block_decodes(G_GNUC_UNUSED const void *context, Bytes bytes) {
    g_autoptr(Error) err = NULL;
    g_autoptr(Batch) batch = decode(bytes, &err);
    return batch != NULL;
}

TEST(damaged_columns_fail_cleanly) {
    EACH(sample, samples) {
        Bytes block = block_of(sample->type, sample->rows, sample->data);
        assert_int_equal(assert_survives_damage(block, block_decodes, NULL), 0);
    }
}

TEST(impossible_offsets_and_values_are_refused) {
    static const struct {
        Sample sample;
        ErrorKind kind;
    } cases[] = {
        {{"Array(Int8)", 2, "0200000000000000 0100000000000000 0102", "Native"}, ERROR_RETRY},
        {{"Array(Int8)", 1, "0000000001000000", "Native"}, ERROR_RETRY},
        {{"Array(LowCardinality(String))", 1, "0000000000000000", "Native"}, ERROR_RETRY},
        {{"Int256", (size_t)1 << 59, "", "Native"}, ERROR_RETRY},
        {{"Enum8('a' = 1)", 1, "02", "does not have"}, ERROR_FAILED},
        {{"DateTime64(0)", 1, "ffffffffffffff7f", "does not have"}, ERROR_FAILED},
    };
    EACH(c, cases) {
        Error *err = NULL;
        assert_null(decode(block_of(c->sample.type, c->sample.rows, c->sample.data), &err));
        assert_error(&err, c->kind, c->sample.text);
    }
}

TEST(a_column_of_another_type_means_the_schema_changed) {
    g_auto(ChType) expected = ch_type_parse("Array(Int8)");
    g_autoptr(Batch) batch = batch_for(&expected);
    Cursor in = cursor_over(block_of("Array(Int16)", 1, "0000000000000000"));
    g_auto(ChBlock) block = {0};
    Error *err = NULL;
    assert_true(ch_block_scan(&in, &block, &err));
    assert_null(ch_decoder_new(&block, batch->schema, &err));
    assert_error(&err, ERROR_SCHEMA, "column v");
}

TEST(nesting_has_a_limit) {
    const char *text = "Int8";
    for (int depth = 0; depth <= CH_DEEPEST + 1; depth++, text = format("Array(%s)", text)) {
        g_auto(ChType) type = ch_type_parse(text);
        assert_int_equal(type.base == CH_OTHER, depth > CH_DEEPEST);
    }
}

static const char *compose(Bytes json, const char *to, UnfitPolicy policy) {
    g_autoptr(Batch) batch = batch_of_type((Type){TYPE_JSON});
    column_parse(batch->columns, batch_add_row(batch, OP_READ), (Type){TYPE_JSON}, json);
    return encode(batch, to, policy);
}

TEST(json_from_any_source_fills_a_composite) {
    assert_string_equal(compose(bytes_of(" { \"b\": \"\\u00e9\\ud83d\\ude00\\/\", \"a\": 1.0e1 } "),
                                "Tuple(a Int8, b String)", UNFIT_STOP),
                        hex(unhex("0a 07c3a9f09f98802f")));
    assert_string_equal(compose(bytes_of("[\"1969-12-31\"]"), "Array(Date)", UNFIT_CLAMP),
                        hex(unhex("0100000000000000 0000")));
}

TEST(json_of_another_shape_does_not_fit) {
    static const char *const cases[][2] = {
        {"[128]", "Array(Int8)"},
        {"[null]", "Array(Int8)"},
        {"null", "Array(Int8)"},
        {"[1,]", "Array(Int8)"},
        {"[1 2]", "Array(Int8)"},
        {"[1]]", "Array(Int8)"},
        {"[[1]]", "Array(String)"},
        {"[\"\\ud83d\"]", "Array(String)"},
        {"[\"1969-12-31\"]", "Array(Date)"},
        {"[]", "Map(String, Int8)"},
        {"[1]", "Tuple(Int8, Int8)"},
        {"[1,2,3]", "Tuple(Int8, Int8)"},
        {"{\"a\":1,\"a\":2}", "Tuple(a Int8, b Int8)"},
    };
    EACH(c, cases) {
        if (compose(bytes_of((*c)[0]), (*c)[1], UNFIT_STOP))
            fail_msg("%s went into %s", (*c)[0], (*c)[1]);
    }
}

static bool json_composes(const void *type, Bytes json) {
    return compose(json, type, UNFIT_STOP) != NULL;
}

TEST(damaged_json_fails_cleanly) {
    Bytes json = bytes_of("{\"k\\u00e9\":[{\"a\":-1.5,\"b\":\"2024-02-29 10:00:00.5\"}],\"\":[]}");
    const char *type = "Map(String, Nested(a Nullable(Float32), b DateTime64(1)))";
    assert_int_equal(assert_survives_damage(json, json_composes, type), 0);
}

TEST(the_top_half_of_a_uint256_fits_no_other_integer) {
    g_autoptr(Batch) batch = batch_of_type((Type){TYPE_UINT, 32});
    assert_true(column_parse(batch->columns, batch_add_row(batch, OP_READ), (Type){TYPE_UINT, 32},
                             bytes_of(MOST_UNSIGNED)));
    assert_null(encode(batch, "Int256", UNFIT_STOP));
    assert_string_equal(encode(batch, "Int8", UNFIT_CLAMP), "7f");
}

TEST(text_parses_exactly_or_not_at_all) {
    static const struct {
        Type type;
        const char *exact, *refused;
    } cases[] = {
        {{TYPE_INT, 32}, LEAST_SIGNED, MOST_UNSIGNED},
        {{TYPE_UINT, 32}, MOST_UNSIGNED, MOST_UNSIGNED "0"},
        {{TYPE_UINT, 1}, "255", "-1"},
        {{TYPE_INT, 2}, "-32768", "0.5"},
        {{TYPE_DECIMAL, 4, 3, 1}, "-99.9", "100"},
        {{TYPE_FLOAT, 4}, "7.038531e-26", "16777217"},
        {{TYPE_FLOAT, 8}, "-inf", "1e999"},
        {{TYPE_BOOL, 1}, "true", "2"},
        {{TYPE_DATE, 4}, "-0001-12-31", "2023-02-29"},
        {{TYPE_TIMESTAMP, 8, 0, 2}, "2024-05-01 23:59:59.25", "2024-05-01 23:59:59.251"},
    };
    EACH(c, cases) {
        g_autoptr(Batch) batch = batch_of_type(c->type);
        size_t row = batch_add_row(batch, OP_READ);
        assert_false(column_parse(batch->columns, row, c->type, bytes_of(c->refused)));
        assert_true(column_parse(batch->columns, row, c->type, bytes_of(c->exact)));
        assert_string_equal(batch_text(batch) + 1, c->exact);
    }
}

TEST(an_exception_after_the_last_block_is_told_from_one_that_a_row_quotes) {
    static const char *const endings[] = {"Code: 241. DB::Exception: too much",
                                          "\r\n__exception__\r\ntag\r\nCode: 241. DB::Exception: "
                                          "too much\n34 tag\r\n__exception__\r\n"};
    Error *err = NULL;
    EACH(ending, endings) {
        assert_false(ch_check_remainder(bytes_of(*ending), &err));
        assert_error(&err, ERROR_RETRY, "too much (code 241)");
    }
    assert_true(ch_check_remainder(bytes_of("\1\1\1v\6String\77Code: 1. DB::Exception: x"), &err));
}

TEST(a_saved_schema_keeps_elements_and_dialect) {
    g_auto(ChType) type = ch_type_parse("Array(String)");
    g_autoptr(Batch) batch = batch_for(&type);
    batch->schema->fields->source_type = g_strdup("Array(String)");
    g_autoptr(json_t) json = schema_to_json(batch->schema);
    g_autoptr(Schema) loaded = schema_from_json(json);
    assert_true(type_equal(loaded->fields->type, (Type){TYPE_ARRAY, .unchecked = true}));
    assert_true(type_equal(loaded->fields->element, (Type){TYPE_TEXT, .unchecked = true}));
    assert_string_equal(loaded->fields->dialect, CH_DIALECT);
}
