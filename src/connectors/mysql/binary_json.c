#include "connectors/mysql/binary_json.h"

#include "base/json_string.h"
#include "base/text.h"
#include "connectors/mysql/packed.h"
#include "connectors/mysql/wire.h"
#include "model/value.h"

#define DEEPEST 101
// No honest document grows more than this. One whose offsets share their targets could.
#define MOST_GROWTH 16

enum {
    SMALL_OBJECT,
    LARGE_OBJECT,
    SMALL_ARRAY,
    LARGE_ARRAY,
    LITERAL,
    INT16,
    UINT16,
    INT32,
    UINT32,
    INT64,
    UINT64,
    DOUBLE,
    STRING,
    OPAQUE = 15,
};

typedef struct {
    Buffer *out;
    size_t size_limit;
    unsigned depth;
} Printer;

static void put_zeros(Buffer *out, long count) {
    for (; count > 0; count--)
        buffer_put_byte(out, '0');
}

// The shortest digits, with an exponent only beyond 15 places, and never looking like an integer.
static bool put_double(Buffer *out, double value) {
    char text[FLOAT_TEXT_SIZE], digits[FLOAT_TEXT_SIZE];
    text_from_double(text, value, true);
    const char *exponent = strchr(text, 'e');
    if (!exponent)
        return false;
    long count = 0, point = (long)g_ascii_strtoll(exponent + 1, NULL, 10) + 1;
    for (const char *at = text; at < exponent; at++) {
        if (g_ascii_isdigit(*at))
            digits[count++] = *at;
    }
    if (point < -14 || (point > 15 && count <= point)) {
        buffer_printf(out, "%.*se%ld", (int)(exponent - text), text, point - 1);
        return true;
    }
    size_t whole = (size_t)CLAMP(point, 0, count);
    buffer_put_text(out, *text == '-' ? "-" : "");
    buffer_append(out, digits, whole);
    put_zeros(out, whole ? point - count : 1);
    buffer_put_byte(out, '.');
    put_zeros(out, point >= count ? 1 : -point);
    buffer_append(out, digits + whole, (size_t)count - whole);
    return true;
}

static bool put_decimal(Buffer *out, Cursor *in) {
    unsigned precision = cursor_byte(in), scale = cursor_byte(in);
    if (precision == 0 || precision > DECIMAL_MOST_DIGITS || scale > precision)
        return false;
    wide_format(out, packed_decimal_read(in, precision, scale), scale);
    return true;
}

// Microseconds in the low 24 bits, and above them a packed moment or clock.
static void put_temporal(Buffer *out, uint8_t type, int64_t packed) {
    uint64_t size = packed < 0 ? -(uint64_t)packed : (uint64_t)packed;
    uint32_t microseconds = size & 0xffffff;
    buffer_put_byte(out, '"');
    if (type == WIRE_TIME) {
        int64_t ticks = packed_clock_seconds(size >> 24) * powers_of_ten[6] + microseconds;
        value_put_duration(out, packed < 0 ? -ticks : ticks, 6);
    } else {
        Moment moment = packed_moment(size >> 24);
        moment.fraction = microseconds;
        value_put_moment(out, &moment, type != WIRE_DATE, 6);
    }
    buffer_put_byte(out, '"');
}

static void put_base64(Buffer *out, uint8_t type, Bytes value) {
    enum { LINE = 76 };
    g_autofree char *encoded = g_base64_encode(value.data, value.size);
    buffer_printf(out, "\"base64:type%u:", type);
    for (size_t at = 0, size = strlen(encoded); at < size; at += LINE)
        buffer_printf(out, "%s%.*s", at ? "\\n" : "", LINE, encoded + at);
    buffer_put_byte(out, '"');
}

static bool put_opaque(Buffer *out, Cursor *in) {
    uint8_t type = cursor_byte(in);
    Cursor value = cursor_over(cursor_take(in, cursor_varint(in)));
    if (type == WIRE_DECIMAL)
        return put_decimal(out, &value) && !value.overrun;
    if (type == WIRE_DATE || type == WIRE_TIME || type == WIRE_DATETIME || type == WIRE_TIMESTAMP)
        put_temporal(out, type, (int64_t)cursor_le(&value, 8));
    else
        put_base64(out, type, cursor_rest(&value));
    return !value.overrun;
}

static bool put_scalar(Buffer *out, uint8_t type, Cursor *in) {
    if (type == LITERAL) {
        static const char *const literals[] = {"null", "true", "false"};
        uint8_t literal = cursor_byte(in);
        buffer_put_text(out, literals[literal % 3]);
        return literal < 3;
    }
    if (type >= INT16 && type <= UINT64) {
        Bytes number = cursor_take(in, (size_t)2 << (type - INT16) / 2);
        if (number.size)
            wide_format(out, wide_load(number, (type - INT16) % 2 == 0), 0);
        return true;
    }
    if (type == DOUBLE) {
        double value;
        memcpy(&value, &(uint64_t){cursor_le(in, 8)}, sizeof value);
        return put_double(out, value);
    }
    if (type == STRING) {
        json_string_put(out, cursor_take(in, cursor_varint(in)));
        return true;
    }
    return type == OPAQUE && put_opaque(out, in);
}

static Cursor cursor_at(Bytes container, uint64_t offset) {
    Cursor in = cursor_over(container);
    cursor_take(&in, offset);
    return in;
}

static bool put_value(Printer *printer, uint8_t type, Cursor in);

// A count and a size; for an object each key's offset and length; then each value's type and its
// offset, or the value itself where it fits there. Offsets count from the container's start.
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static bool put_container(Printer *printer, uint8_t type, Bytes container) {
    bool object = type <= LARGE_OBJECT;
    size_t word = type % 2 ? 4 : 2;
    Cursor keys = cursor_over(container);
    uint64_t count = cursor_le(&keys, word);
    cursor_take(&keys, word);
    Cursor values = keys;
    cursor_take(&values, object ? count * (word + 2) : 0);

    buffer_put_byte(printer->out, object ? '{' : '[');
    for (uint64_t i = 0; i < count; i++) {
        buffer_put_text(printer->out, i ? ", " : "");
        if (object) {
            Cursor key = cursor_at(container, cursor_le(&keys, word));
            json_string_put(printer->out, cursor_take(&key, cursor_le(&keys, 2)));
            buffer_put_text(printer->out, ": ");
            values.overrun |= key.overrun;
        }
        uint8_t value_type = cursor_byte(&values);
        Cursor entry = cursor_over(cursor_take(&values, word));
        bool in_place = value_type >= LITERAL && value_type <= (word == 4 ? UINT32 : UINT16);
        if (values.overrun ||
            !put_value(printer, value_type,
                       in_place ? entry : cursor_at(container, cursor_le(&entry, word))))
            return false;
    }
    buffer_put_byte(printer->out, object ? '}' : ']');
    return !values.overrun;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool put_value(Printer *printer, uint8_t type, Cursor in) {
    if (printer->depth == DEEPEST || printer->out->size > printer->size_limit)
        return false;
    if (type > LARGE_ARRAY)
        return put_scalar(printer->out, type, &in) && !in.overrun;
    printer->depth++;
    bool printed = put_container(printer, type, cursor_rest(&in));
    printer->depth--;
    return printed;
}

bool binary_json_put_text(Buffer *out, Bytes document) {
    if (document.size == 0) { // what a NOT NULL column gets when no value is given
        buffer_put_text(out, "null");
        return true;
    }
    Cursor in = cursor_over(document);
    uint8_t type = cursor_byte(&in);
    return put_value(&(Printer){out, out->size + document.size * MOST_GROWTH, 0}, type, in);
}
