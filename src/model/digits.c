#include "model/digits.h"

#include "base/cursor.h"

#define LONGEST_EXPONENT 4

static bool take_minus(Cursor *text) {
    return !cursor_accept(text, '+') && cursor_accept(text, '-');
}

static bool take_exponent(Cursor *text, long *exponent) {
    *exponent = 0;
    if (!cursor_accept(text, 'e') && !cursor_accept(text, 'E'))
        return true;
    long sign = take_minus(text) ? -1 : 1;
    Bytes digits = cursor_digits(text);
    if (digits.size == 0 || digits.size > LONGEST_EXPONENT)
        return false;
    for (size_t i = 0; i < digits.size; i++)
        *exponent = *exponent * 10 + sign * (digits.data[i] - '0');
    return true;
}

static size_t drop_leading_zeros(Bytes *digits) {
    size_t zeros = 0;
    while (zeros < digits->size && digits->data[zeros] == '0')
        zeros++;
    *digits = (Bytes){digits->data + zeros, digits->size - zeros};
    return zeros;
}

static void drop_trailing_zeros(Bytes *digits) {
    while (digits->size && digits->data[digits->size - 1] == '0')
        digits->size--;
}

bool digits_parse(Bytes text, Digits *out) {
    Cursor cursor = cursor_over(text);
    out->negative = take_minus(&cursor);
    out->high = cursor_digits(&cursor);
    out->low = cursor_accept(&cursor, '.') ? cursor_digits(&cursor) : cursor_take(&cursor, 0);
    if (digits_count(out) == 0 || !take_exponent(&cursor, &out->point) || cursor_left(&cursor))
        return false;
    drop_leading_zeros(&out->high);
    out->point += out->high.size ? (long)out->high.size : -(long)drop_leading_zeros(&out->low);
    drop_trailing_zeros(&out->low);
    if (out->low.size == 0)
        drop_trailing_zeros(&out->high);
    if (digits_count(out) == 0)
        *out = (Digits){false, out->high, out->low, 0};
    return true;
}

bool digits_equal(const Digits *a, const Digits *b) {
    bool equal =
        a->negative == b->negative && a->point == b->point && digits_count(a) == digits_count(b);
    for (size_t i = 0; equal && i < digits_count(a); i++)
        equal = digits_at(a, i) == digits_at(b, i);
    return equal;
}

void digits_put(Buffer *out, const Digits *digits) {
    long count = (long)digits_count(digits), end = MAX(count, digits->point);
    long first = MIN(digits->point - 1, 0);
    uint8_t *at = buffer_reserve(out, (size_t)(end - first) + strlen("-."));
    if (digits->negative)
        *at++ = '-';
    for (long i = first; i < end; i++) {
        if (i == digits->point)
            *at++ = '.';
        *at++ = (uint8_t)('0' + (i >= 0 && i < count ? digits_at(digits, (size_t)i) : 0));
    }
    out->size = (size_t)(at - out->data);
}
