#include "connectors/mysql/rows.h"

#include "connectors/mysql/binary_json.h"
#include "connectors/mysql/packed.h"
#include "connectors/mysql/wire.h"

#define MOST_COLUMNS 4096

// How one column is stored, according to the table map.
typedef struct {
    WireType wire;
    MyKind kind;
    uint8_t size; // of the value, or of its length where sizes vary
    bool has_length;
    uint8_t precision, scale;
    const MyColumn *source; // NULL when the job leaves the column out
} Stored;

struct RowsDecoder {
    MyTable *table;
    Buffer layout; // what `stored` was made from
    Stored *stored;
    size_t count, json_count;
    Buffer inflated;
};

RowsDecoder *rows_decoder_new(MyTable *table) {
    RowsDecoder *decoder = g_new0(RowsDecoder, 1);
    decoder->table = table;
    return decoder;
}

void rows_decoder_free(RowsDecoder *decoder) {
    my_table_free(decoder->table);
    buffer_clear(&decoder->layout);
    buffer_clear(&decoder->inflated);
    g_free(decoder->stored);
    g_free(decoder);
}

// Two bytes of a second's fraction hold four digits, and so on.
static uint8_t fraction_size(unsigned scale) {
    return (uint8_t)((scale + 1) / 2);
}

// CHAR, ENUM and SET share a type. The real one hides in the metadata, with two bits of the size.
static Stored describe_string(Cursor *metadata) {
    uint8_t real = cursor_byte(metadata), size = cursor_byte(metadata);
    if (real == WIRE_ENUM || real == WIRE_SET)
        return (Stored){.wire = real, .kind = real == WIRE_ENUM ? MY_ENUM : MY_SET, .size = size};
    return (Stored){WIRE_STRING, MY_STRING, (real & 0x30) == 0x30 ? 1 : 2, .has_length = true};
}

static Stored describe(WireType wire, Cursor *metadata) {
    static const Stored plain[WIRE_TIME2 + 1] = {
        [WIRE_TINY] = {.kind = MY_INT, .size = 1},
        [WIRE_SHORT] = {.kind = MY_INT, .size = 2},
        [WIRE_INT24] = {.kind = MY_INT, .size = 3},
        [WIRE_LONG] = {.kind = MY_INT, .size = 4},
        [WIRE_LONGLONG] = {.kind = MY_INT, .size = 8},
        [WIRE_YEAR] = {.kind = MY_YEAR, .size = 1},
        [WIRE_DATE] = {.kind = MY_DATE, .size = 3},
        [WIRE_TIME] = {.kind = MY_TIME, .size = 3},
        [WIRE_TIME2] = {.kind = MY_TIME, .size = 3},
        [WIRE_TIMESTAMP] = {.kind = MY_TIMESTAMP, .size = 4},
        [WIRE_TIMESTAMP2] = {.kind = MY_TIMESTAMP, .size = 4},
        [WIRE_DATETIME] = {.kind = MY_DATETIME, .size = 8},
        [WIRE_DATETIME2] = {.kind = MY_DATETIME, .size = 5},
    };
    Stored stored = wire < G_N_ELEMENTS(plain) ? plain[wire] : (Stored){0};
    stored.wire = wire;
    switch (wire) {
    case WIRE_FLOAT:
    case WIRE_DOUBLE:
        return (Stored){.wire = wire, .kind = MY_FLOAT, .size = cursor_byte(metadata)};
    case WIRE_TIMESTAMP2:
    case WIRE_DATETIME2:
    case WIRE_TIME2:
        stored.scale = cursor_byte(metadata);
        stored.size += fraction_size(stored.scale);
        return stored;
    case WIRE_DECIMAL:
        stored.precision = cursor_byte(metadata);
        stored.scale = cursor_byte(metadata);
        if (stored.scale <= stored.precision) {
            stored.kind = MY_DECIMAL;
            stored.size = (uint8_t)packed_decimal_size(stored.precision, stored.scale);
        }
        return stored;
    case WIRE_BIT:
        stored.kind = MY_BIT;
        stored.size = cursor_byte(metadata) > 0; // the bits that do not fill a byte
        stored.size += cursor_byte(metadata);
        return stored;
    case WIRE_VARCHAR:
    case WIRE_VARCHAR_COMPRESSED:
        return (Stored){wire, MY_STRING, cursor_le(metadata, 2) > 255 ? 2 : 1, .has_length = true};
    case WIRE_BLOB:
    case WIRE_BLOB_COMPRESSED:
    case WIRE_GEOMETRY:
    case WIRE_VECTOR:
    case WIRE_JSON:
        return (Stored){wire, wire == WIRE_JSON ? MY_JSON : MY_STRING, cursor_byte(metadata),
                        .has_length = true};
    case WIRE_STRING:
        return describe_string(metadata);
    default:
        return stored;
    }
}

// MariaDB's own format for fractions, from before 10.1, is logged as the type without them. Only
// the catalog tells its size.
static void allow_for_old_fractions(Stored *stored, unsigned scale) {
    static const uint8_t datetime_sizes[] = {8, 6, 6, 7, 7, 7, 8},
                         time_sizes[] = {3, 4, 4, 5, 5, 5, 6};
    if (stored->wire == WIRE_DATETIME)
        stored->size = datetime_sizes[scale];
    else if (stored->wire == WIRE_TIME)
        stored->size = time_sizes[scale];
    else if (stored->wire == WIRE_TIMESTAMP)
        stored->size += fraction_size(scale);
    else
        return;
    stored->scale = (uint8_t)scale;
}

static bool stores(const Stored *stored, const MyColumn *column) {
    if (column->kind == MY_UUID || column->kind == MY_INET)
        return stored->wire == WIRE_STRING;
    bool sized = column->kind == MY_INT || column->kind == MY_FLOAT;
    return stored->kind == column->kind && (!sized || stored->size == column->size) &&
           stored->precision == column->type.precision && stored->scale == column->type.scale;
}

static bool adopt_layout(RowsDecoder *decoder, Bytes layout, Error **err) {
    const MyTable *table = decoder->table;
    Cursor in = cursor_over(layout);
    Bytes types = cursor_packed_bytes(&in);
    Cursor metadata = cursor_over(cursor_packed_bytes(&in));
    bool may_have_more = json_get_flag(table->schema->native, "has_hidden_columns");
    decoder->layout.size = 0;
    if (types.size != table->count &&
        !(may_have_more && types.size > table->count && types.size <= MOST_COLUMNS))
        return FAIL(err, ERROR_SCHEMA, "the log has %zu columns where the catalog showed %zu",
                    types.size, table->count);
    decoder->stored = g_renew(Stored, decoder->stored, types.size);
    decoder->count = types.size;
    decoder->json_count = 0;
    for (size_t i = 0; i < types.size; i++) {
        Stored *stored = &decoder->stored[i];
        *stored = describe(types.data[i], &metadata);
        decoder->json_count += stored->kind == MY_JSON;
        if (i < table->count && table->columns[i].kind == stored->kind)
            allow_for_old_fractions(stored, table->columns[i].type.scale);
        if (i < table->count && table->columns[i].field >= 0)
            stored->source = &table->columns[i];
        if (stored->kind == MY_UNKNOWN || metadata.overrun ||
            (stored->source && !stores(stored, stored->source)))
            return FAIL(err, ERROR_SCHEMA,
                        "the log has another type for column %s than the catalog",
                        i < table->count ? table->columns[i].name : "(hidden)");
    }
    buffer_append(&decoder->layout, layout.data, layout.size);
    return true;
}

static inline uint32_t fraction_ticks(uint64_t stored, unsigned scale) {
    return (uint32_t)(scale % 2 ? stored / 10 : stored);
}

static inline uint32_t read_fraction(Cursor *in, unsigned scale) {
    return scale ? fraction_ticks(cursor_be(in, fraction_size(scale)), scale) : 0;
}

// Clock and fraction together are one number, offset so that it sorts as bytes.
static int64_t read_time(const Stored *stored, Cursor *in) {
    int64_t value, ticks;
    if (stored->wire == WIRE_TIME && stored->scale) // ticks from -839:00:00
        return (int64_t)cursor_be(in, stored->size) - 839 * 3600 * powers_of_ten[stored->scale];
    if (stored->wire == WIRE_TIME) { // from before 5.6: the decimal digits hhmmss
        value = sign_extend(cursor_le(in, 3), 3);
        ticks = ABS(value) / 10000 * 3600 + ABS(value) / 100 % 100 * 60 + ABS(value) % 100;
    } else {
        unsigned bits = 8 * fraction_size(stored->scale);
        value = (int64_t)cursor_be(in, stored->size) - (INT64_C(0x800000) << bits);
        uint64_t size = (uint64_t)ABS(value);
        ticks = packed_clock_seconds(size >> bits) * powers_of_ten[stored->scale] +
                fraction_ticks(size & ((UINT64_C(1) << bits) - 1), stored->scale);
    }
    return value < 0 ? -ticks : ticks;
}

// Ticks, as if a year had 13 months of 32 days.
static Moment old_fractional_moment(uint64_t ticks, unsigned scale) {
    uint64_t seconds = ticks / (uint64_t)powers_of_ten[scale];
    unsigned days = (unsigned)(seconds / SECONDS_PER_DAY), clock = seconds % SECONDS_PER_DAY;
    return (Moment){(int)(days / 32 / 13),
                    days / 32 % 13,
                    days % 32,
                    clock / 3600,
                    clock / 60 % 60,
                    clock % 60,
                    (uint32_t)(ticks % (uint64_t)powers_of_ten[scale])};
}

static inline Moment read_moment(const Stored *stored, Cursor *in) {
    if (stored->wire == WIRE_DATE) {
        uint64_t date = cursor_le(in, 3);
        return (Moment){.year = (int)(date >> 9), .month = date >> 5 & 15, .day = date & 31};
    }
    if (stored->wire == WIRE_DATETIME && stored->scale)
        return old_fractional_moment(cursor_be(in, stored->size), stored->scale);
    if (stored->wire == WIRE_DATETIME) { // from before 5.6: the decimal digits YYYYMMDDhhmmss
        uint64_t digits = cursor_le(in, 8);
        unsigned date = digits / 1000000 % 100000000, clock = digits % 1000000;
        return (Moment){(int)(date / 10000), date / 100 % 100, date % 100, clock / 10000,
                        clock / 100 % 100,   clock % 100,      0};
    }
    Moment moment = packed_moment(cursor_be(in, 5));
    moment.fraction = read_fraction(in, stored->scale);
    return moment;
}

static inline void set_timestamp(const Stored *stored, Cursor *in, Column *column, size_t row) {
    bool old = stored->wire == WIRE_TIMESTAMP;
    uint64_t ticks = old && !stored->scale ? cursor_le(in, 4) : cursor_be(in, 4);
    ticks *= (uint64_t)powers_of_ten[stored->scale];
    ticks += old ? cursor_be(in, fraction_size(stored->scale)) : read_fraction(in, stored->scale);
    if (G_LIKELY(ticks))
        column_set_number(column, row, ticks);
    else
        column_set_odd_date(column, row, stored->source->type, &(Moment){0});
}

// An ENUM is its label's number, from 1, and a SET has a bit for each label. A label that we do
// not know makes the cell absent, so the value is read from the source.
static void set_labels(const MyColumn *source, uint64_t value, Column *column, size_t row) {
    size_t start = column->bytes.size;
    while (value) {
        uint64_t index = source->kind == MY_ENUM ? value - 1 : (uint64_t)__builtin_ctzll(value);
        value = source->kind == MY_ENUM ? 0 : value & (value - 1);
        const GString *label = index < source->labels->len ? source->labels->pdata[index] : NULL;
        if (!label) {
            column->bytes.size = start;
            column_mark(column, row, CELL_ABSENT);
            break;
        }
        if (column->bytes.size > start)
            buffer_put_byte(&column->bytes, ',');
        buffer_append(&column->bytes, label->str, label->len);
    }
    column_end_value(column, row);
}

static bool set_compressed(RowsDecoder *decoder, const MyColumn *source, Bytes value,
                           Column *column, size_t row) {
    buffer_reset(&decoder->inflated, MIB);
    buffer_reserve(&decoder->inflated, 0);
    if (value.size && value.data[0] == 0) // too short to be worth compressing
        buffer_append(&decoder->inflated, value.data + 1, value.size - 1);
    else if (value.size && !packed_inflate(value, &decoder->inflated))
        return false;
    my_set_string(source, column, row, buffer_bytes(&decoder->inflated));
    return true;
}

static inline void read_sized(RowsDecoder *decoder, const Stored *stored, Cursor *in,
                              Column *column, size_t row) {
    const MyColumn *source = stored->source;
    Bytes value = cursor_take(in, cursor_le(in, stored->size));
    bool valid = true;
    if (stored->wire == WIRE_JSON) {
        valid = binary_json_put_text(&column->bytes, value);
        column_end_value(column, row);
    } else if (stored->wire == WIRE_VARCHAR_COMPRESSED || stored->wire == WIRE_BLOB_COMPRESSED) {
        valid = set_compressed(decoder, source, value, column, row);
    } else if (!source->charset && !source->size && cursor_left(in) >= BUFFER_SLACK) {
        copy_with_slack(buffer_extend(&column->bytes, value.size), value.data, value.size);
        column_end_value(column, row);
    } else {
        my_set_string(source, column, row, value);
    }
    if (!valid)
        cursor_fail(in);
}

static uint64_t year_of(uint64_t stored, const MyColumn *source) {
    uint64_t year = stored ? 1900 + stored : 0;
    return source->size == 2 ? year % 100 : year;
}

static inline void read_cell(RowsDecoder *decoder, const Stored *stored, Cursor *in, Column *column,
                             size_t row) {
    const MyColumn *source = stored->source;
    switch (stored->kind) {
    case MY_INT:
    case MY_FLOAT: {
        uint64_t value = cursor_le(in, stored->size);
        bool widened = stored->size == 3 && source->type.kind == TYPE_INT;
        column_set_number(column, row, widened ? (uint64_t)sign_extend(value, 3) : value);
        break;
    }
    case MY_DECIMAL: {
        Wide value = packed_decimal_read(in, stored->precision, stored->scale);
        if (column->width <= sizeof(uint64_t))
            column_set_number(column, row, value.limbs[0]);
        else
            memcpy(column_slot(column, row), &value, column->width);
        break;
    }
    case MY_DATE:
    case MY_DATETIME: {
        Moment moment = read_moment(stored, in);
        column_set_moment(column, row, source->type, &moment);
        break;
    }
    case MY_TIMESTAMP:
        set_timestamp(stored, in, column, row);
        break;
    case MY_TIME:
        column_set_number(column, row, (uint64_t)read_time(stored, in));
        break;
    case MY_YEAR:
        column_set_number(column, row, year_of(cursor_byte(in), source));
        break;
    case MY_BIT:
        column_set_number(column, row, cursor_be(in, stored->size));
        break;
    case MY_ENUM:
    case MY_SET:
        set_labels(source, cursor_le(in, stored->size), column, row);
        break;
    default:
        read_sized(decoder, stored, in, column, row);
    }
}

static void skip_cell(const Stored *stored, Cursor *in) {
    cursor_take(in, stored->has_length ? cursor_le(in, stored->size) : stored->size);
}

// Which columns an event's rows carry.
typedef struct {
    const uint8_t *present;
    size_t count;
} Image;

static Image read_image(const RowsDecoder *decoder, Cursor *in) {
    Image image = {.present = cursor_take(in, (decoder->count + 7) / 8).data};
    for (size_t i = 0; i < decoder->count && !in->overrun; i++)
        image.count += bit_is_set(image.present, i);
    return image;
}

// `diffs` has a bit for each JSON column of the table, set where the cell holds only what changed.
static void read_row(RowsDecoder *decoder, Cursor *from, Image image, const uint8_t *diffs, Op op,
                     Batch *batch) {
    Cursor in = *from;
    const uint8_t *nulls = cursor_take(&in, (image.count + 7) / 8).data;
    size_t row = batch_add_row(batch, op), count = in.overrun ? 0 : decoder->count;
    for (size_t i = 0, carried = 0, json = 0; i < count; i++) {
        const Stored *stored = &decoder->stored[i];
        Column *column = stored->source ? &batch->columns[stored->source->field] : NULL;
        bool is_diff = diffs && stored->kind == MY_JSON && bit_is_set(diffs, json++);
        Cell cell = CELL_ABSENT;
        if (!bit_is_set(image.present, i)) {
            if (column && op == OP_UPDATE) {
                column_repeat_cell(column, row);
                continue;
            }
        } else if (bit_is_set(nulls, carried++)) {
            cell = CELL_NULL;
        } else if (G_LIKELY(column && !is_diff)) {
            read_cell(decoder, stored, &in, column, row);
            continue;
        } else {
            skip_cell(stored, &in);
        }
        if (column)
            column_set_empty(column, row, cell);
    }
    *from = in;
}

static const uint8_t *read_diff_flags(const RowsDecoder *decoder, Cursor *in) {
    enum { PARTIAL_JSON = 1 };
    return cursor_packed(in) & PARTIAL_JSON ? cursor_take(in, (decoder->json_count + 7) / 8).data
                                            : NULL;
}

static bool fail_row(Error **err) {
    return FAIL(err, ERROR_SCHEMA, "a row in the log does not fit the table's columns");
}

bool rows_decode(RowsDecoder *decoder, Bytes record, Batch *batch, Error **err) {
    Cursor in = cursor_over(record);
    RowsKind kind = cursor_byte(&in);
    Bytes layout = cursor_take(&in, cursor_varint(&in));
    if ((layout.size == 0 || !bytes_equal(layout, buffer_bytes(&decoder->layout))) &&
        !adopt_layout(decoder, layout, err))
        return false;
    if (cursor_packed(&in) != decoder->count || decoder->count == 0)
        return fail_row(err);
    bool update = kind == ROWS_UPDATE || kind == ROWS_PARTIAL_UPDATE;
    Image first = read_image(decoder, &in), after = update ? read_image(decoder, &in) : first;
    Op op = update ? OP_BEFORE : kind == ROWS_INSERT ? OP_INSERT : OP_DELETE;
    // Rows of nothing but defaults have no bytes, and cannot be counted.
    if (in.overrun || first.count == 0)
        return fail_row(err);
    while (cursor_left(&in)) {
        read_row(decoder, &in, first, NULL, op, batch);
        const uint8_t *diffs = kind == ROWS_PARTIAL_UPDATE ? read_diff_flags(decoder, &in) : NULL;
        if (update && !in.overrun)
            read_row(decoder, &in, after, diffs, OP_UPDATE, batch);
    }
    return !in.overrun || fail_row(err);
}
