#include "connectors/mysql/result.h"

#include "connectors/mysql/wire.h"
#include "model/calendar.h"
#include "model/wide.h"

typedef enum {
    READ_1,
    READ_2,
    READ_4,
    READ_8,
    READ_SHORT_DECIMAL,
    READ_MOMENT,
    READ_VERBATIM,
    READ_MOSTLY_ASCII,
    READ_RARE, // each kind of the rest is too uncommon for the row loop
} Read;

typedef struct {
    Read read;
    Type type;
    const MyColumn *source;
} Step;

struct ResultDecoder {
    size_t count;
    Step steps[];
};

static Read read_for(const MyColumn *column) {
    switch (column->kind) {
    case MY_INT:
    case MY_FLOAT:
    case MY_YEAR:
        return READ_1 + g_bit_nth_lsf(column->type.width, -1);
    case MY_DECIMAL:
        return column->type.width <= sizeof(int64_t) ? READ_SHORT_DECIMAL : READ_RARE;
    case MY_DATE:
    case MY_DATETIME:
    case MY_TIMESTAMP:
        return READ_MOMENT;
    case MY_ENUM:
    case MY_SET:
    case MY_STRING:
    case MY_JSON:
        return column->charset ? READ_MOSTLY_ASCII : READ_VERBATIM;
    default:
        return READ_RARE;
    }
}

ResultDecoder *result_decoder_new(const MyTable *table) {
    const Schema *schema = table->schema;
    ResultDecoder *decoder = g_malloc(sizeof *decoder + schema->field_count * sizeof(Step));
    decoder->count = schema->field_count;
    for (size_t i = 0; i < decoder->count; i++) {
        const MyColumn *source = &table->columns[schema->fields[i].id];
        decoder->steps[i] = (Step){read_for(source), source->type, source};
    }
    return decoder;
}

void result_decoder_free(ResultDecoder *decoder) {
    g_free(decoder);
}

// The definition ends in: type, 2 bytes of flags, decimals, 2 bytes of filler.
bool result_column_matches(const ResultDecoder *decoder, size_t field, Bytes definition) {
    enum { TAIL = 6, FLAG_UNSIGNED = 32 };
    static const struct {
        MyKind kind;
        uint8_t width;
    } sent_as[256] = {
        [WIRE_TINY] = {MY_INT, 1},
        [WIRE_SHORT] = {MY_INT, 2},
        [WIRE_INT24] = {MY_INT, 4},
        [WIRE_LONG] = {MY_INT, 4},
        [WIRE_LONGLONG] = {MY_INT, 8},
        [WIRE_FLOAT] = {MY_FLOAT, 4},
        [WIRE_DOUBLE] = {MY_FLOAT, 8},
        [WIRE_YEAR] = {MY_YEAR, 2},
        [WIRE_DATE] = {MY_DATE, 4},
        [WIRE_DATETIME] = {MY_DATETIME, 8},
        [WIRE_TIMESTAMP] = {MY_TIMESTAMP, 8},
        [WIRE_TIME] = {MY_TIME, 8},
        [WIRE_BIT] = {MY_BIT, 8},
    };
    if (field >= decoder->count || definition.size < TAIL)
        return false;
    const uint8_t *tail = definition.data + definition.size - TAIL;
    const MyColumn *source = decoder->steps[field].source;
    if (tail[0] == WIRE_DECIMAL || source->kind == MY_DECIMAL)
        return tail[0] == WIRE_DECIMAL && source->kind == MY_DECIMAL;
    if (sent_as[tail[0]].kind == MY_UNKNOWN)
        return source->kind >= MY_ENUM;
    return sent_as[tail[0]].kind == source->kind && sent_as[tail[0]].width == source->type.width &&
           (source->kind != MY_INT ||
            !(tail[1] & FLAG_UNSIGNED) == (source->type.kind == TYPE_INT));
}

// The server always writes exactly `scale` digits after the point.
static inline uint64_t read_short_decimal(Cursor *in, Type type) {
    Bytes text = cursor_packed_bytes(in);
    const uint8_t *at = text.data, *end = at + text.size;
    bool negative = at < end && *at == '-';
    const uint8_t *point = type.scale && text.size > type.scale ? end - type.scale - 1 : end;
    uint64_t value = 0;
    for (at += negative; at < point; at++)
        value = value * 10 + (uint8_t)(*at - '0');
    for (at++; at < end; at++)
        value = value * 10 + (uint8_t)(*at - '0');
    if (G_UNLIKELY(value >= (uint64_t)powers_of_ten[type.precision] ||
                   (type.scale && (point == end || *point != '.'))))
        cursor_fail(in);
    return negative ? -value : value;
}

static inline uint32_t ticks_of(uint32_t microseconds, unsigned scale) {
    return scale == 6 ? microseconds : microseconds / (uint32_t)powers_of_ten[6 - scale];
}

// Trailing parts that are zero are left out: it has 0, 4, 7 or 11 bytes.
static inline void read_moment(Cursor *in, Column *column, size_t row, Type type) {
    Cursor parts = cursor_over(cursor_take(in, cursor_byte(in)));
    uint32_t date = (uint32_t)cursor_le(&parts, 4);
    Moment moment = {.year = (int)(date & 0xffff), .month = date >> 16 & 0xff, .day = date >> 24};
    if (cursor_left(&parts) >= 3) {
        moment.hour = cursor_byte(&parts);
        moment.minute = cursor_byte(&parts);
        moment.second = cursor_byte(&parts);
        if (cursor_left(&parts))
            moment.fraction = ticks_of((uint32_t)cursor_le(&parts, 4), type.scale);
    }
    column_set_moment(column, row, type, &moment);
}

static int64_t time_ticks(Bytes value, unsigned scale) {
    Cursor parts = cursor_over(value);
    bool negative = cursor_byte(&parts);
    int64_t seconds = (int64_t)cursor_le(&parts, 4) % 1000 * SECONDS_PER_DAY;
    for (int64_t unit = 3600; unit; unit /= 60)
        seconds += cursor_byte(&parts) * unit;
    int64_t ticks =
        seconds * powers_of_ten[scale] + ticks_of((uint32_t)cursor_le(&parts, 4), scale);
    return negative ? -ticks : ticks;
}

static bool set_rare(const Step *step, Column *column, size_t row, Bytes value) {
    Cursor in = cursor_over(value);
    Wide wide;
    switch (step->source->kind) {
    case MY_DECIMAL:
        if (wide_parse(value, step->type.scale, &wide) != WIDE_EXACT)
            return false;
        memcpy(column_slot(column, row), &wide, column->width);
        return true;
    case MY_TIME:
        column_set_number(column, row, (uint64_t)time_ticks(value, step->type.scale));
        return true;
    case MY_BIT:
        column_set_number(column, row, cursor_be(&in, value.size));
        return !in.overrun;
    default:
        my_set_string(step->source, column, row, value);
        return true;
    }
}

ALWAYS_INLINE void read_cell(Read read, const Step *step, Cursor *in, Column *column, size_t row) {
    Bytes value;
    switch (read) {
    case READ_1:
        column->slots[row] = cursor_byte(in);
        break;
    case READ_2:
        ((uint16_t *)column->slots)[row] = (uint16_t)cursor_le(in, 2);
        break;
    case READ_4:
        ((uint32_t *)column->slots)[row] = (uint32_t)cursor_le(in, 4);
        break;
    case READ_8:
        ((uint64_t *)column->slots)[row] = cursor_le(in, 8);
        break;
    case READ_SHORT_DECIMAL:
        column_set_number(column, row, read_short_decimal(in, step->type));
        break;
    case READ_MOMENT:
        read_moment(in, column, row, step->type);
        break;
    case READ_VERBATIM:
        column_set_with_slack(column, row, cursor_packed_bytes(in));
        break;
    case READ_MOSTLY_ASCII:
        value = cursor_packed_bytes(in);
        if (charset_leaves_alone(step->source->charset, value))
            column_set_with_slack(column, row, value);
        else
            my_set_string(step->source, column, row, value);
        break;
    case READ_RARE:
        if (!set_rare(step, column, row, cursor_packed_bytes(in)))
            cursor_fail(in);
        break;
    }
}

// Rows that are being read side by side.
typedef struct {
    Cursor cursors[RESULT_MOST_ROWS];
    const uint8_t *nulls[RESULT_MOST_ROWS];
    size_t count, first;
} Rows;

// On copies of the step and the column, which the stores of bytes cannot then be taken to change.
ALWAYS_INLINE void read_column_as(Read read, Step step, Rows *rows, size_t field, Column *target) {
    Column column = *target;
    size_t null_bit = field + 2;
    for (size_t i = 0, count = rows->count, first = rows->first; i < count; i++) {
        if (G_UNLIKELY(bit_is_set(rows->nulls[i], null_bit))) {
            column_set_empty(&column, first + i, CELL_NULL);
            continue;
        }
        Cursor in = rows->cursors[i];
        read_cell(read, &step, &in, &column, first + i);
        rows->cursors[i].at = in.at;
        if (G_UNLIKELY(in.overrun))
            rows->cursors[i].overrun = true;
    }
    *target = column;
}

static void read_column(const Step *step, Rows *rows, size_t field, Column *column) {
    switch (step->read) {
#define LOOP_FOR(read)                                                                             \
    case read:                                                                                     \
        read_column_as(read, *step, rows, field, column);                                          \
        break
        LOOP_FOR(READ_1);
        LOOP_FOR(READ_2);
        LOOP_FOR(READ_4);
        LOOP_FOR(READ_8);
        LOOP_FOR(READ_SHORT_DECIMAL);
        LOOP_FOR(READ_MOMENT);
        LOOP_FOR(READ_VERBATIM);
        LOOP_FOR(READ_MOSTLY_ASCII);
        LOOP_FOR(READ_RARE);
    }
}

// A row is a zero byte, a bitmap of NULLs that starts at its third bit, and the other values.
// Going column by column gives each a loop of its own, in which no row waits for the one before.
bool result_decode_rows(const ResultDecoder *decoder, const Bytes *packets, size_t count,
                        Batch *batch) {
    Rows rows;
    rows.count = count;
    rows.first = batch->rows;
    for (size_t i = 0; i < count; i++) {
        Cursor *in = &rows.cursors[i];
        *in = cursor_over(packets[i]);
        rows.nulls[i] = cursor_take(in, 1 + (decoder->count + 9) / 8).data + 1;
        if (in->overrun)
            return false;
        batch_add_row(batch, OP_READ);
    }
    for (size_t field = 0; field < decoder->count; field++)
        read_column(&decoder->steps[field], &rows, field, &batch->columns[field]);
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        whole &= !rows.cursors[i].overrun && cursor_left(&rows.cursors[i]) == 0;
    return whole;
}
