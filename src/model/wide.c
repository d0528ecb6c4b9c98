#include "model/wide.h"

#include "base/cursor.h"

#define LIMBS G_N_ELEMENTS(((Wide *)0)->limbs)

static bool is_negative(const Wide *value) {
    return (int64_t)value->limbs[LIMBS - 1] < 0;
}

Wide wide_load(Bytes bytes, bool is_signed) {
    Wide value;
    memset(&value, is_signed && bytes.data[bytes.size - 1] >= 0x80 ? 0xff : 0, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

void wide_multiply_add(Wide *value, uint64_t factor, uint64_t addend) {
    for (size_t i = 0; i < LIMBS; i++) {
        unsigned __int128 product = (unsigned __int128)value->limbs[i] * factor + addend;
        value->limbs[i] = (uint64_t)product;
        addend = (uint64_t)(product >> 64);
    }
}

void wide_negate(Wide *value) {
    for (size_t i = 0; i < LIMBS; i++)
        value->limbs[i] = ~value->limbs[i];
    wide_multiply_add(value, 1, 1);
}

int wide_compare(const Wide *a, const Wide *b) {
    if (is_negative(a) != is_negative(b))
        return is_negative(a) ? -1 : 1;
    for (size_t i = LIMBS; i-- > 0;) {
        if (a->limbs[i] != b->limbs[i])
            return a->limbs[i] < b->limbs[i] ? -1 : 1;
    }
    return 0;
}

static unsigned divide_by_ten(Wide *value) {
    uint64_t remainder = 0;
    for (size_t i = LIMBS; i-- > 0;) {
        if (remainder == 0 && value->limbs[i] == 0)
            continue;
        unsigned __int128 part = (unsigned __int128)remainder << 64 | value->limbs[i];
        value->limbs[i] = (uint64_t)(part / 10);
        remainder = (uint64_t)(part % 10);
    }
    return (unsigned)remainder;
}

void wide_format(Buffer *out, Wide value, unsigned scale) {
    if (is_negative(&value)) {
        buffer_put_byte(out, '-');
        wide_negate(&value);
    }
    uint8_t digits[UINT8_MAX + 1];
    size_t count = 0;
    while (count <= scale || wide_compare(&value, &(Wide){0}) != 0)
        digits[count++] = (uint8_t)('0' + divide_by_ten(&value));
    while (count-- > 0) {
        buffer_put_byte(out, digits[count]);
        if (count == scale && scale)
            buffer_put_byte(out, '.');
    }
}

static bool skip(Cursor *text, char expected) {
    return cursor_left(text) && g_ascii_tolower((char)*text->at) == expected && cursor_byte(text);
}

static bool take_minus(Cursor *text) {
    return !skip(text, '+') && skip(text, '-');
}

static Bytes take_digits(Cursor *text) {
    size_t count = 0;
    while (count < cursor_left(text) && g_ascii_isdigit(text->at[count]))
        count++;
    return cursor_take(text, count);
}

// The number's digits run on from `whole` into `fraction`, then zeros for ever.
static unsigned digit_at(Bytes whole, Bytes fraction, size_t index) {
    if (index < whole.size)
        return whole.data[index] - '0';
    return index - whole.size < fraction.size ? fraction.data[index - whole.size] - '0' : 0;
}

static WideParse gather_digits(Bytes whole, Bytes fraction, long kept, Wide *out) {
    size_t significant = 0;
    for (long i = 0; i < kept; i++) {
        unsigned digit = digit_at(whole, fraction, (size_t)i);
        significant += significant || digit;
        if (significant > WIDE_DIGITS) {
            *out = (Wide){{1}};
            for (int zeros = 0; zeros < WIDE_DIGITS; zeros++)
                wide_multiply_add(out, 10, 0);
            return WIDE_OVERFLOW;
        }
        wide_multiply_add(out, 10, digit);
    }
    for (size_t i = (size_t)MAX(kept, 0); i < whole.size + fraction.size; i++) {
        if (digit_at(whole, fraction, i) == 0)
            continue;
        wide_multiply_add(out, 1, kept >= 0 && digit_at(whole, fraction, (size_t)kept) >= 5);
        return WIDE_ROUNDED;
    }
    return WIDE_EXACT;
}

WideParse wide_parse(Bytes text, unsigned scale, Wide *out) {
    *out = (Wide){0};
    Cursor cursor = cursor_over(text);
    bool negative = take_minus(&cursor);
    Bytes whole = take_digits(&cursor);
    Bytes fraction = skip(&cursor, '.') ? take_digits(&cursor) : (Bytes){0};
    long exponent = 0;
    if (skip(&cursor, 'e')) {
        long sign = take_minus(&cursor) ? -1 : 1;
        Bytes digits = take_digits(&cursor);
        if (digits.size == 0 || digits.size > 4)
            return WIDE_NOT_A_NUMBER;
        for (size_t i = 0; i < digits.size; i++)
            exponent = exponent * 10 + sign * (digits.data[i] - '0');
    }
    if (cursor_left(&cursor) || whole.size + fraction.size == 0)
        return WIDE_NOT_A_NUMBER;
    WideParse result = gather_digits(whole, fraction, (long)(whole.size + scale) + exponent, out);
    if (negative)
        wide_negate(out);
    return result;
}
