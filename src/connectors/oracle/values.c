#include "connectors/oracle/values.h"

#include "base/cursor.h"
#include "model/wide.h"

#include <stdlib.h>

#define LONGEST_FLOAT 64
#define LONGEST_SHOWN 80

static bool set_integer(Column *column, size_t row, const Digits *digits) {
    long count = (long)digits_count(digits);
    if (digits->point < count || digits->point >= (long)G_N_ELEMENTS(powers_of_ten))
        return false;
    int64_t value = 0;
    for (long i = 0; i < count; i++)
        value = value * 10 + digits_at(digits, (size_t)i);
    value *= powers_of_ten[digits->point - count] * (digits->negative ? -1 : 1);
    column_set_number(column, row, (uint64_t)value);
    return sign_extend((uint64_t)value, column->width) == value;
}

bool ora_set_number(Column *column, size_t row, Type type, Bytes text) {
    Digits digits;
    if (!digits_parse(text, &digits))
        return false;
    if (type_is_integer(type) || type.kind == TYPE_BOOL)
        return set_integer(column, row, &digits);
    if (type.kind == TYPE_NUMERIC) {
        digits_put(&column->bytes, &digits);
        column_end_value(column, row);
        return true;
    }
    Wide value;
    if ((digits_count(&digits) && digits.point + type.scale > type.precision) ||
        wide_from_digits(&digits, type.scale, &value) != WIDE_EXACT)
        return false;
    memcpy(column_slot(column, row), &value, column->width);
    return true;
}

bool ora_set_moment(Column *column, size_t row, Type type, Moment moment, int offset) {
    uint32_t tick = (uint32_t)powers_of_ten[NANOSECOND_DIGITS - type.scale];
    uint32_t fraction = moment.fraction / tick;
    if (fraction * tick != moment.fraction)
        return false;
    moment.year += moment.year < 0;
    if (offset && calendar_has(moment.year, moment.month, moment.day))
        moment = moment_of_seconds(moment_seconds(&moment) - offset);
    moment.fraction = fraction;
    column_set_moment(column, row, type, &moment);
    return true;
}

void ora_set_years(Column *column, size_t row, int32_t years, int32_t months) {
    buffer_printf(&column->bytes, "P%dY%dM", years, months);
    column_end_value(column, row);
}

void ora_set_days(Column *column, size_t row, const DaySpan *span) {
    Buffer *out = &column->bytes;
    buffer_printf(out, "P%dDT%dH%dM%s%ld.%09ld", span->days, span->hours, span->minutes,
                  span->seconds < 0 || span->nanoseconds < 0 ? "-" : "", labs(span->seconds),
                  labs(span->nanoseconds));
    while (out->data[out->size - 1] == '0')
        out->size--;
    out->size -= out->data[out->size - 1] == '.';
    buffer_put_byte(out, 'S');
    column_end_value(column, row);
}

// Up to nine digits, after the separator if there is one.
static int32_t take_field(Cursor *in, char separator) {
    bool separated = !separator || cursor_accept(in, separator);
    Bytes digits = cursor_digits(in);
    if (!separated || digits.size - 1 >= NANOSECOND_DIGITS) {
        cursor_fail(in);
        return 0;
    }
    int32_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

static int32_t take_sign(Cursor *in) {
    cursor_accept(in, ' ');
    return !cursor_accept(in, '+') && cursor_accept(in, '-') ? -1 : 1;
}

// The point may stand without digits.
static int32_t take_nanoseconds(Cursor *in) {
    if (!cursor_accept(in, '.') || !cursor_left(in) || !g_ascii_isdigit(*in->at))
        return 0;
    const uint8_t *start = in->at;
    int32_t value = take_field(in, 0);
    return in->overrun ? 0 : value * (int32_t)powers_of_ten[NANOSECOND_DIGITS - (in->at - start)];
}

static bool ended(const Cursor *in) {
    return !in->overrun && !cursor_left(in);
}

// Without an offset, a timestamp is in the session's zone, which is UTC.
static bool set_printed_moment(Column *column, size_t row, Type type, Cursor in) {
    Moment moment;
    moment.year = take_sign(&in);
    moment.year *= take_field(&in, 0);
    moment.month = (unsigned)take_field(&in, '-');
    moment.day = (unsigned)take_field(&in, '-');
    moment.hour = (unsigned)take_field(&in, ' ');
    moment.minute = (unsigned)take_field(&in, ':');
    moment.second = (unsigned)take_field(&in, ':');
    moment.fraction = (uint32_t)take_nanoseconds(&in);
    int32_t sign = 0, hours = 0, minutes = 0;
    if (cursor_left(&in) && type.kind == TYPE_TIMESTAMP) {
        sign = take_sign(&in);
        hours = take_field(&in, 0);
        minutes = take_field(&in, ':');
    }
    return ended(&in) && abs(moment.year) < 30000 &&
           (moment.hour | moment.minute | moment.second | hours | minutes) < 256 &&
           ora_set_moment(column, row, type, moment, sign * (hours * 3600 + minutes * 60));
}

static bool set_printed_years(Column *column, size_t row, Cursor in) {
    int32_t sign = take_sign(&in), years = take_field(&in, 0), months = take_field(&in, '-');
    ora_set_years(column, row, sign * years, sign * months);
    return ended(&in);
}

static bool set_printed_days(Column *column, size_t row, Cursor in) {
    int32_t sign = take_sign(&in);
    DaySpan span;
    span.days = sign * take_field(&in, 0);
    span.hours = sign * take_field(&in, ' ');
    span.minutes = sign * take_field(&in, ':');
    span.seconds = sign * take_field(&in, ':');
    span.nanoseconds = sign * take_nanoseconds(&in);
    ora_set_days(column, row, &span);
    return ended(&in);
}

// A float is read as one: by way of a double it would be rounded twice.
static bool set_printed_float(Column *column, size_t row, Bytes text) {
    char copy[LONGEST_FLOAT] = "", *end;
    if (text.size - 1 >= sizeof copy - 1)
        return false;
    memcpy(copy, text.data, text.size);
    if (column->width == sizeof(float))
        memcpy(column_slot(column, row), &(float){strtof(copy, &end)}, sizeof(float));
    else
        memcpy(column_slot(column, row), &(double){strtod(copy, &end)}, sizeof(double));
    return end == copy + text.size;
}

bool ora_set_printed(Column *column, size_t row, const OraColumn *source, Bytes text) {
    switch (source->type.kind) {
    case TYPE_FLOAT:
        return set_printed_float(column, row, text);
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return set_printed_moment(column, row, source->type, cursor_over(text));
    case TYPE_INTERVAL:
        return source->kind == ORA_YEARS ? set_printed_years(column, row, cursor_over(text))
                                         : set_printed_days(column, row, cursor_over(text));
    default:
        return ora_set_number(column, row, source->type, text);
    }
}

void ora_put_utf16(Buffer *out, Bytes units) {
    for (Cursor in = cursor_over(units); cursor_left(&in) >= 2;) {
        gunichar code = (gunichar)cursor_be(&in, 2);
        if (code >> 10 == 0xD800 >> 10 && cursor_left(&in) >= 2 && *in.at >> 2 == 0xDC >> 2)
            code = 0x10000 + ((code & 0x3FF) << 10 | (cursor_be(&in, 2) & 0x3FF));
        char *room = (char *)buffer_reserve(out, 6);
        out->size += (size_t)g_unichar_to_utf8(g_unichar_validate(code) ? code : 0xFFFD, room);
    }
}

bool ora_fail_value(const OraTable *table, const OraColumn *column, Bytes text, Error **err) {
    const Field *field = &table->schema->fields[column->field];
    g_autofree char *start = bytes_to_string((Bytes){text.data, MIN(text.size, LONGEST_SHOWN)});
    g_autofree char *shown = g_strescape(start, "\"");
    error_set(err, ERROR_SCHEMA, "column %s has the value '%s', which is no %s", field->name, shown,
              field->source_type);
    return HINT(err, "Correct the value in the source, or leave the column out");
}
