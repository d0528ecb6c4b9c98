#include "model/parse.h"

#include "base/cursor.h"
#include "base/text.h"
#include "model/value.h"
#include "model/wide.h"

#include <math.h>

#define LONGEST_WORD 128

static bool as_word(Bytes text, char word[LONGEST_WORD]) {
    if (text.size == 0 || text.size >= LONGEST_WORD || memchr(text.data, 0, text.size))
        return false;
    memcpy(word, text.data, text.size);
    word[text.size] = 0;
    return true;
}

static bool parse_integer(uint8_t *slot, Type type, Bytes text) {
    Wide value;
    bool is_signed = type.kind == TYPE_INT;
    if (!wide_parse_integer(text, is_signed, &value))
        return false;
    memcpy(slot, &value, type.width);
    Wide kept = wide_load((Bytes){slot, type.width}, is_signed);
    return wide_compare(&kept, &value) == 0;
}

static bool parse_decimal(uint8_t *slot, Type type, Bytes text) {
    Digits digits;
    Wide value;
    if (!digits_parse(text, &digits) ||
        (digits_count(&digits) && digits.point + type.scale > type.precision) ||
        wide_from_digits(&digits, type.scale, &value) != WIDE_EXACT)
        return false;
    memcpy(slot, &value, type.width);
    return true;
}

// A float counts as exact when its shortest digits are the same number.
static bool parse_float(uint8_t *slot, Type type, Bytes text) {
    char word[LONGEST_WORD], shortest[FLOAT_TEXT_SIZE], *end;
    if (!as_word(text, word))
        return false;
    double full = g_ascii_strtod(word, &end);
    if (type.width == sizeof(float)) {
        float single = float_from_text(word);
        memcpy(slot, &single, sizeof single);
        text_from_float(shortest, single);
    } else {
        memcpy(slot, &full, sizeof full);
        text_from_double(shortest, full, false);
    }
    Digits wanted, got;
    if (!digits_parse(text, &wanted))
        return !*end && !isfinite(full);
    return digits_parse(bytes_of(shortest), &got) && digits_equal(&wanted, &got);
}

static bool parse_bool(uint8_t *slot, Bytes text) {
    *slot = bytes_equal(text, bytes_of("true")) || bytes_equal(text, bytes_of("1"));
    return *slot || bytes_equal(text, bytes_of("false")) || bytes_equal(text, bytes_of("0"));
}

static unsigned take_number(Cursor *in, size_t size) {
    Bytes digits = cursor_digits(in);
    if (digits.size != size)
        cursor_fail(in);
    unsigned number = 0;
    for (size_t i = 0; i < digits.size; i++)
        number = number * 10 + (digits.data[i] - '0');
    return number;
}

static unsigned take_after(Cursor *in, char separator) {
    if (!cursor_accept(in, separator))
        cursor_fail(in);
    return take_number(in, 2);
}

static bool take_clock(Cursor *in, unsigned scale, Moment *moment) {
    moment->hour = take_number(in, 2);
    moment->minute = take_after(in, ':');
    moment->second = take_after(in, ':');
    Bytes digits = cursor_accept(in, '.') ? cursor_digits(in) : (Bytes){0};
    for (size_t i = 0; i < MAX(scale, digits.size); i++) {
        unsigned digit = i < digits.size ? digits.data[i] - '0' : 0;
        if (i < scale)
            moment->fraction = moment->fraction * 10 + digit;
        else if (digit)
            return false;
    }
    cursor_accept(in, 'Z');
    return moment->hour < 24 && moment->minute < 60 && moment->second < 60;
}

static bool parse_moment(Column *column, size_t row, Type type, Bytes text) {
    Cursor in = cursor_over(text);
    int sign = cursor_accept(&in, '-') ? -1 : 1;
    Moment moment = {.year = sign * (int)(take_number(&in, 4) % 10000)};
    moment.month = take_after(&in, '-');
    moment.day = take_after(&in, '-');
    if (type.kind != TYPE_DATE && (cursor_accept(&in, ' ') || cursor_accept(&in, 'T')) &&
        !take_clock(&in, type.scale, &moment))
        return false;
    if (in.overrun || cursor_left(&in) || !calendar_has(moment.year, moment.month, moment.day))
        return false;
    column_set_moment(column, row, type, &moment);
    return true;
}

bool column_parse(Column *column, size_t row, Type type, Bytes text) {
    if (type.width == 0) {
        buffer_append(&column->bytes, text.data, text.size);
        column_end_value(column, row);
        return true;
    }
    if (type_has_date(type))
        return parse_moment(column, row, type, text);
    uint8_t *slot = column_slot(column, row);
    char word[LONGEST_WORD];
    switch (type.kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return parse_integer(slot, type, text);
    case TYPE_DECIMAL:
        return parse_decimal(slot, type, text);
    case TYPE_FLOAT:
        return parse_float(slot, type, text);
    case TYPE_BOOL:
        return parse_bool(slot, text);
    case TYPE_UUID:
        return as_word(text, word) && value_parse_uuid(word, slot);
    default:
        return false;
    }
}
