#include "connectors/oracle/stored.h"

#include "base/cursor.h"

#define MOST_NUMBER_DIGITS 20 // in base 100
#define NEGATIVE_END 102
#define DATE_SIZE 7

// An exponent, then digits in base 100. A negative number has both inverted.
static bool set_number(Column *column, size_t row, Type type, Bytes bytes) {
    bool negative = bytes.data[0] < 0x80;
    size_t count = bytes.size - 1 - (negative && bytes.data[bytes.size - 1] == NEGATIVE_END);
    if (count > MOST_NUMBER_DIGITS || (count == 0 && bytes.data[0] != 0x80))
        return false;
    char text[2 * MOST_NUMBER_DIGITS + sizeof "-0.e-999"],
        *at = g_stpcpy(text, negative ? "-0." : "0.");
    for (size_t i = 1; i <= count; i++) {
        unsigned digit = negative ? 101U - bytes.data[i] : bytes.data[i] - 1U;
        if (digit > 99)
            return false;
        *at++ = (char)('0' + digit / 10);
        *at++ = (char)('0' + digit % 10);
    }
    int exponent = negative ? 62 - bytes.data[0] : bytes.data[0] - 193;
    g_snprintf(at, sizeof "e-999", "e%d", 2 * (exponent + 1));
    return ora_set_number(column, row, type, bytes_of(text));
}

// Big-endian, and changed so that the bytes sort as the numbers do.
static bool set_float(Column *column, size_t row, Cursor in) {
    uint64_t bits = cursor_be(&in, column->width),
             top = (uint64_t)1 << (column->width == sizeof(float) ? 31 : 63);
    column_set_number(column, row, bits & top ? bits ^ top : ~bits);
    return !in.overrun && !cursor_left(&in);
}

// Nanoseconds are left off when they are zero. A zoned timestamp is in UTC, with its zone behind.
static bool set_moment(Column *column, size_t row, Type type, Bytes bytes) {
    if (bytes.size < DATE_SIZE)
        return false;
    const uint8_t *at = bytes.data;
    Cursor rest = cursor_over((Bytes){at + DATE_SIZE, bytes.size - DATE_SIZE});
    Moment moment = {(at[0] - 100) * 100 + at[1] - 100,
                     at[2],
                     at[3],
                     (uint8_t)(at[4] - 1),
                     (uint8_t)(at[5] - 1),
                     (uint8_t)(at[6] - 1),
                     cursor_left(&rest) >= 4 ? (uint32_t)cursor_be(&rest, 4) : 0};
    return cursor_left(&rest) <= 2 && ora_set_moment(column, row, type, moment, 0);
}

static int32_t take_wide_field(Cursor *in) {
    return (int32_t)(cursor_be(in, 4) ^ 0x80000000);
}

static int32_t take_narrow_field(Cursor *in) {
    return cursor_byte(in) - 60;
}

static bool set_interval(Column *column, size_t row, OraKind kind, Cursor in) {
    int32_t first = take_wide_field(&in), second = take_narrow_field(&in);
    if (kind == ORA_YEARS) {
        ora_set_years(column, row, first, second);
    } else {
        int32_t minutes = take_narrow_field(&in), seconds = take_narrow_field(&in);
        ora_set_days(column, row,
                     &(DaySpan){first, second, minutes, seconds, take_wide_field(&in)});
    }
    return !in.overrun && !cursor_left(&in);
}

static bool set_utf16(Column *column, size_t row, Bytes bytes) {
    ora_put_utf16(&column->bytes, bytes);
    column_end_value(column, row);
    return bytes.size % 2 == 0;
}

// Every character set of a database on these platforms extends ASCII.
static bool is_ascii(Bytes bytes) {
    uint8_t all = 0;
    for (size_t i = 0; i < bytes.size; i++)
        all |= bytes.data[i];
    return all < 0x80;
}

static bool is_readable(const OraTable *table, OraKind kind, Bytes bytes) {
    switch (kind) {
    case ORA_TEXT:
        return table->utf8 || is_ascii(bytes);
    case ORA_NTEXT:
        return table->utf16;
    case ORA_LOCAL:
        return table->utc;
    default:
        return kind <= ORA_RAW;
    }
}

bool ora_set_stored(Column *column, size_t row, const OraTable *table, const OraColumn *source,
                    Bytes bytes) {
    if (!bytes.size || !is_readable(table, source->kind, bytes)) {
        column_set_empty(column, row, CELL_ABSENT);
        return true;
    }
    switch (source->kind) {
    case ORA_NUMBER:
        return set_number(column, row, source->type, bytes);
    case ORA_BINARY_FLOAT:
    case ORA_BINARY_DOUBLE:
        return set_float(column, row, cursor_over(bytes));
    case ORA_YEARS:
    case ORA_DAYS:
        return set_interval(column, row, source->kind, cursor_over(bytes));
    case ORA_NTEXT:
        return set_utf16(column, row, bytes);
    case ORA_TEXT:
    case ORA_RAW:
        buffer_append(&column->bytes, bytes.data, bytes.size);
        column_end_value(column, row);
        return true;
    default:
        return set_moment(column, row, source->type, bytes);
    }
}
