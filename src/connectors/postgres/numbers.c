// Numbers in PostgreSQL's binary forms.
#include "connectors/postgres/convert.h"
#include "model/calendar.h"
#include "model/parse.h"
#include "model/wide.h"

// A numeric is its count of groups, the first one's weight, a sign and a scale; then groups of four
// digits each, aligned at the point.
#define GROUP_DIGITS 4
#define GROUP 10000
#define NEGATIVE 0x4000

static bool is_short(Type type) {
    return (type.kind == TYPE_UINT ? type.width < sizeof(int64_t)
                                   : type.width <= sizeof(int64_t)) &&
           type.kind != TYPE_FLOAT && type.kind != TYPE_NUMERIC;
}

Fit pg_to_integer(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t most = INT64_MAX >> (64 - 8 * converter->width), value;
    Fit fit = FIT_EXACT;
    if (G_LIKELY(is_short(converter->from) && converter->from.scale == 0)) {
        value = column_number(column, row, converter->from);
    } else {
        Wide wide;
        WideParse parsed = wide_parse(pg_text_of(converter, column, row), 0, &wide);
        if (parsed == WIDE_NOT_A_NUMBER)
            return FIT_NONE;
        Wide narrow = wide_load((Bytes){(const uint8_t *)&wide, sizeof value}, true);
        bool whole = wide_compare(&wide, &narrow) == 0;
        value = whole ? (int64_t)wide.limbs[0] : wide_is_negative(&wide) ? INT64_MIN : INT64_MAX;
        fit = whole && parsed == WIDE_EXACT ? FIT_EXACT : FIT_NEAREST;
    }
    int64_t nearest = CLAMP(value, -most - 1, most);
    pg_put_be(out, (uint64_t)nearest, converter->width);
    return nearest == value ? fit : FIT_NEAREST;
}

static void put_head(Buffer *out, long groups, long weight, bool negative, long scale) {
    pg_put_be(out,
              (uint64_t)groups << 48 | (uint64_t)(uint16_t)weight << 32 |
                  (uint64_t)(negative ? NEGATIVE : 0) << 16 | (uint64_t)scale,
              sizeof(uint64_t));
}

// The server drops spare zero groups.
static void put_short(Buffer *out, int64_t value, unsigned scale) {
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    uint16_t groups[8];
    long count = 0, partial = scale % GROUP_DIGITS;
    if (partial) {
        groups[count++] =
            (uint16_t)(rest % powers_of_ten[partial] * powers_of_ten[GROUP_DIGITS - partial]);
        rest /= (uint64_t)powers_of_ten[partial];
    }
    for (; rest; rest /= GROUP)
        groups[count++] = (uint16_t)(rest % GROUP);
    put_head(out, count, count - 1 - (long)(scale + GROUP_DIGITS - 1) / GROUP_DIGITS, value < 0,
             scale);
    while (count-- > 0)
        pg_put_be(out, groups[count], sizeof(uint16_t));
}

static void put_digits(Buffer *out, const Digits *digits) {
    long count = (long)digits_count(digits), weight = floor_divide(digits->point - 1, GROUP_DIGITS);
    long first = digits->point - (weight + 1) * GROUP_DIGITS; // where the first group starts
    long groups = count ? (count - first + GROUP_DIGITS - 1) / GROUP_DIGITS : 0;
    put_head(out, groups, weight, digits->negative, MAX(count - digits->point, 0));
    for (long at = first; groups-- > 0;) {
        unsigned group = 0;
        for (long end = at + GROUP_DIGITS; at < end; at++)
            group = group * 10 + (at >= 0 && at < count ? digits_at(digits, (size_t)at) : 0);
        pg_put_be(out, group, sizeof(uint16_t));
    }
}

static bool holds(const PgConverter *converter, long whole_digits, long scale) {
    return converter->precision < 0 ||
           (scale <= converter->scale && whole_digits <= converter->precision - converter->scale);
}

static Fit put_nearest(PgConverter *converter, const Digits *digits, Buffer *out) {
    if (converter->precision > WIDE_DIGITS)
        return FIT_NONE;
    Wide value, most = {0};
    wide_from_digits(digits, (unsigned)converter->scale, &value);
    for (int i = 0; i < converter->precision; i++)
        wide_multiply_add(&most, 10, 9);
    if (digits->negative)
        wide_negate(&most);
    bool beyond = wide_compare(&value, &most) == (digits->negative ? -1 : 1);
    g_auto(Buffer) text = {0};
    wide_format(&text, beyond ? most : value, (unsigned)converter->scale);
    Digits nearest;
    digits_parse(buffer_bytes(&text), &nearest);
    put_digits(out, &nearest);
    return FIT_NEAREST;
}

Fit pg_to_numeric(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    Type from = converter->from;
    if (G_LIKELY(from.kind == TYPE_DECIMAL && is_short(from) &&
                 holds(converter, from.precision - from.scale, from.scale))) {
        put_short(out, column_number(column, row, from), from.scale);
        return FIT_EXACT;
    }
    Digits digits;
    if (!digits_parse(pg_text_of(converter, column, row), &digits))
        return FIT_NONE;
    if (!holds(converter, digits.point, (long)digits_count(&digits) - digits.point))
        return put_nearest(converter, &digits, out);
    put_digits(out, &digits);
    return FIT_EXACT;
}

Fit pg_to_float(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    uint64_t bits = 0;
    bool exact = true;
    if (converter->from.kind == TYPE_FLOAT && column->width == converter->width)
        memcpy(&bits, column_slot(column, row), column->width);
    else
        exact = column_parse(&(Column){.slots = (uint8_t *)&bits, .width = converter->width}, 0,
                             (Type){TYPE_FLOAT, (uint8_t)converter->width},
                             pg_text_of(converter, column, row));
    pg_put_be(out, bits, converter->width);
    return exact ? FIT_EXACT : FIT_NEAREST;
}
