#include "connectors/mysql/rows.h"

#include "connectors/mysql/binary_json.h"
#include "connectors/mysql/packed.h"
#include "connectors/mysql/row_layout.h"

struct RowsDecoder {
    MyTable *table;
    RowLayout layout;
    size_t key_end; // the key's columns all come before this one
    Buffer inflated;
};

RowsDecoder *rows_decoder_new(MyTable *table) {
    RowsDecoder *decoder = g_new0(RowsDecoder, 1);
    decoder->table = table;
    for (size_t i = 0; i < table->schema->key_count; i++)
        decoder->key_end =
            MAX(decoder->key_end, table->schema->fields[table->schema->key[i]].id + 1);
    return decoder;
}

void rows_decoder_free(RowsDecoder *decoder) {
    my_table_free(decoder->table);
    row_layout_clear(&decoder->layout);
    buffer_clear(&decoder->inflated);
    g_free(decoder);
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

static Moment read_old_moment(const Stored *stored, Cursor *in) {
    if (stored->scale)
        return old_fractional_moment(cursor_be(in, stored->size), stored->scale);
    uint64_t digits = cursor_le(in, 8); // from before 5.6: the decimal digits YYYYMMDDhhmmss
    unsigned date = digits / 1000000 % 100000000, clock = digits % 1000000;
    return (Moment){(int)(date / 10000), date / 100 % 100, date % 100, clock / 10000,
                    clock / 100 % 100,   clock % 100,      0};
}

static inline void set_timestamp(const Stored *stored, Cursor *in, Column *column, size_t row) {
    bool old = stored->wire == WIRE_TIMESTAMP;
    uint64_t ticks = old && !stored->scale ? cursor_le(in, 4) : cursor_be(in, 4);
    ticks *= (uint64_t)powers_of_ten[stored->scale];
    ticks += old ? cursor_be(in, fraction_size(stored->scale)) : read_fraction(in, stored->scale);
    if (G_LIKELY(ticks))
        column_set_number(column, row, ticks);
    else
        column_set_unusual_moment(column, row, stored->source->type, &(Moment){0});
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

static __attribute__((noinline)) void read_any_cell(RowsDecoder *decoder, const Stored *stored,
                                                    Cursor *in, Column *column, size_t row) {
    const MyColumn *source = stored->source;
    switch (stored->kind) {
    case MY_INT: { // of three bytes
        uint64_t value = cursor_le(in, 3);
        column_set_number(column, row,
                          source->type.kind == TYPE_INT ? (uint64_t)sign_extend(value, 3) : value);
        break;
    }
    case MY_DECIMAL: {
        Wide value = packed_decimal_read(in, stored->precision, stored->scale);
        memcpy(column_slot(column, row), &value, column->width);
        break;
    }
    case MY_DATETIME: {
        Moment moment = read_old_moment(stored, in);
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

ALWAYS_INLINE void set_text(const MyColumn *source, Bytes value, const Cursor *rest, Column *column,
                            size_t row) {
    if (G_LIKELY(cursor_left(rest) >= BUFFER_SLACK &&
                 (!source->charset || charset_leaves_alone(source->charset, value))))
        column_set_with_slack(column, row, value);
    else
        my_set_string(source, column, row, value);
}

ALWAYS_INLINE void read_cell(RowsDecoder *decoder, const Stored *stored, Cursor *in, Column *column,
                             size_t row) {
    Moment moment;
    switch (stored->quick) {
    case QUICK_NUMBER:
        column_set_number(column, row, cursor_le(in, stored->size));
        break;
    case QUICK_DECIMAL:
        column_set_number(column, row,
                          packed_short_decimal(in, stored->size, stored->precision, stored->scale));
        break;
    case QUICK_DATE: {
        uint64_t date = cursor_le(in, 3);
        moment = (Moment){.year = (int)(date >> 9), .month = date >> 5 & 15, .day = date & 31};
        column_set_moment(column, row, (Type){.kind = TYPE_DATE}, &moment);
        break;
    }
    case QUICK_DATETIME:
        moment = packed_moment(cursor_be(in, 5));
        moment.fraction = read_fraction(in, stored->scale);
        column_set_moment(column, row, (Type){.kind = TYPE_DATETIME, .scale = stored->scale},
                          &moment);
        break;
    case QUICK_SHORT_TEXT:
        set_text(stored->source, cursor_take(in, cursor_byte(in)), in, column, row);
        break;
    case QUICK_LONG_TEXT:
        set_text(stored->source, cursor_take(in, cursor_le(in, 2)), in, column, row);
        break;
    default: {
        Cursor copy = *in; // so that the caller's stays in registers
        read_any_cell(decoder, stored, &copy, column, row);
        *in = copy;
    }
    }
}

ALWAYS_INLINE void skip_cell(const Stored *stored, Cursor *in) {
    cursor_take(in, stored->has_length ? cursor_le(in, stored->size) : stored->size);
}

// Which columns an event's rows carry.
typedef struct {
    const uint8_t *present;
    size_t count;
} Image;

static Image read_image(const RowsDecoder *decoder, Cursor *in) {
    Image image = {.present = cursor_take(in, (decoder->layout.count + 7) / 8).data};
    for (size_t i = 0; i < decoder->layout.count && !in->overrun; i++)
        image.count += bit_is_set(image.present, i);
    return image;
}

// `diffs` has a bit for each JSON column of the table, set where the cell holds only what changed.
ALWAYS_INLINE void read_row_as(bool whole, RowsDecoder *decoder, Cursor *from, Image image,
                               const uint8_t *diffs, Op op, Batch *batch) {
    Cursor in = *from;
    const uint8_t *nulls = cursor_take(&in, (image.count + 7) / 8).data;
    size_t row = batch_add_row(batch, op), count = in.overrun ? 0 : decoder->layout.count;
    Column *columns = batch->columns;
    const Stored *stored = decoder->layout.stored;
    for (size_t i = 0, carried = 0, json = 0; i < count; i++, stored++) {
        Column *column = stored->field >= 0 ? &columns[stored->field] : NULL;
        bool is_diff = !whole && diffs && stored->kind == MY_JSON && bit_is_set(diffs, json++);
        Cell cell = CELL_ABSENT;
        if (!whole && !bit_is_set(image.present, i)) {
            if (column && op == OP_UPDATE) {
                column_repeat_cell(column, row);
                continue;
            }
        } else if (bit_is_set(nulls, whole ? i : carried++)) {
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

static void read_row(RowsDecoder *decoder, Cursor *in, Image image, const uint8_t *diffs, Op op,
                     Batch *batch) {
    if (G_LIKELY(image.count == decoder->layout.count && !diffs))
        read_row_as(true, decoder, in, image, NULL, op, batch);
    else
        read_row_as(false, decoder, in, image, diffs, op, batch);
}

// Moves past an update's old row if the new one starts with the same bytes, through the whole key.
// Both must carry every column.
static bool skip_if_key_stays(const RowsDecoder *decoder, Cursor *from) {
    size_t bitmap_size = (decoder->layout.count + 7) / 8;
    Cursor in = *from;
    const uint8_t *nulls = cursor_take(&in, bitmap_size).data;
    Bytes start = {in.at, 0};
    for (size_t i = 0, count = in.overrun ? 0 : decoder->layout.count; i < count; i++) {
        if (!bit_is_set(nulls, i))
            skip_cell(&decoder->layout.stored[i], &in);
        if (i < decoder->key_end)
            start.size = (size_t)(in.at - start.data);
    }
    Cursor after = in;
    const uint8_t *new_nulls = cursor_take(&after, bitmap_size).data;
    bool same = bytes_equal(start, cursor_take(&after, start.size)) && !after.overrun;
    for (size_t i = 0; same && i < decoder->key_end; i++)
        same = bit_is_set(nulls, i) == bit_is_set(new_nulls, i);
    if (same)
        *from = in;
    return same;
}

static const uint8_t *read_diff_flags(const RowsDecoder *decoder, Cursor *in) {
    enum { PARTIAL_JSON = 1 };
    return cursor_packed(in) & PARTIAL_JSON
               ? cursor_take(in, (decoder->layout.json_count + 7) / 8).data
               : NULL;
}

static bool fail_row(Error **err) {
    return FAIL(err, ERROR_SCHEMA, "a row in the log does not fit the table's columns");
}

bool rows_decode(RowsDecoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err) {
    Cursor in = cursor_over(record);
    RowsKind kind = cursor_byte(&in);
    Bytes layout = cursor_take(&in, cursor_varint(&in));
    if ((layout.size == 0 || !bytes_equal(layout, buffer_bytes(&decoder->layout.map))) &&
        !row_layout_adopt(&decoder->layout, decoder->table, layout, err))
        return false;
    if (cursor_packed(&in) != decoder->layout.count || decoder->layout.count == 0)
        return fail_row(err);
    bool update = kind == ROWS_UPDATE || kind == ROWS_PARTIAL_UPDATE;
    Image first = read_image(decoder, &in), after = update ? read_image(decoder, &in) : first;
    Op op = update ? OP_BEFORE : kind == ROWS_INSERT ? OP_INSERT : OP_DELETE;
    // Rows of nothing but defaults have no bytes, and cannot be counted.
    if (in.overrun || first.count == 0)
        return fail_row(err);
    bool may_skip = !all_old_rows && kind == ROWS_UPDATE && first.count == decoder->layout.count &&
                    after.count == decoder->layout.count;
    while (cursor_left(&in)) {
        if (!may_skip || !skip_if_key_stays(decoder, &in))
            read_row(decoder, &in, first, NULL, op, batch);
        const uint8_t *diffs = kind == ROWS_PARTIAL_UPDATE ? read_diff_flags(decoder, &in) : NULL;
        if (update && !in.overrun)
            read_row(decoder, &in, after, diffs, OP_UPDATE, batch);
    }
    return !in.overrun || fail_row(err);
}
