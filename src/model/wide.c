#include "model/wide.h"

#include "model/calendar.h"

#define LIMBS G_N_ELEMENTS(((Wide *)0)->limbs)

bool wide_is_negative(const Wide *value) {
    return (int64_t)value->limbs[LIMBS - 1] < 0;
}

Wide wide_load(Bytes bytes, bool is_signed) {
    Wide value;
    memset(&value, is_signed && bytes.data[bytes.size - 1] >= 0x80 ? 0xff : 0, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

uint64_t wide_multiply_add(Wide *value, uint64_t factor, uint64_t addend) {
    for (size_t i = 0; i < LIMBS; i++) {
        unsigned __int128 product = (unsigned __int128)value->limbs[i] * factor + addend;
        value->limbs[i] = (uint64_t)product;
        addend = (uint64_t)(product >> 64);
    }
    return addend;
}

void wide_add(Wide *value, const Wide *addend) {
    unsigned __int128 carry = 0;
    for (size_t i = 0; i < LIMBS; i++, carry >>= 64) {
        carry += (unsigned __int128)value->limbs[i] + addend->limbs[i];
        value->limbs[i] = (uint64_t)carry;
    }
}

void wide_negate(Wide *value) {
    for (size_t i = 0; i < LIMBS; i++)
        value->limbs[i] = ~value->limbs[i];
    wide_multiply_add(value, 1, 1);
}

int wide_compare(const Wide *a, const Wide *b) {
    if (wide_is_negative(a) != wide_is_negative(b))
        return wide_is_negative(a) ? -1 : 1;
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
    if (wide_is_negative(&value)) {
        buffer_put_byte(out, '-');
        wide_negate(&value);
    }
    wide_format_unsigned(out, value, scale);
}

void wide_format_unsigned(Buffer *out, Wide value, unsigned scale) {
    uint8_t digits[UINT8_MAX + 1];
    size_t count = 0;
    while (value.limbs[1] | value.limbs[2] | value.limbs[3])
        digits[count++] = (uint8_t)('0' + divide_by_ten(&value));
    for (uint64_t rest = value.limbs[0]; rest || count <= scale; rest /= 10)
        digits[count++] = (uint8_t)('0' + rest % 10);
    while (count-- > 0) {
        buffer_put_byte(out, digits[count]);
        if (count == scale && scale)
            buffer_put_byte(out, '.');
    }
}

// The first `count` digits, then zeros, a limb's worth at a time.
static void gather_digits(const Digits *digits, size_t count, size_t zeros, Wide *out) {
    const size_t step = G_N_ELEMENTS(powers_of_ten) - 1;
    for (size_t done = 0, total = count + zeros; done < total; done += step) {
        size_t size = MIN(step, total - done), taken = done < count ? MIN(size, count - done) : 0;
        uint64_t part = 0;
        for (size_t i = 0; i < taken; i++)
            part = part * 10 + digits_at(digits, done + i);
        part *= (uint64_t)powers_of_ten[size - taken];
        if (done)
            wide_multiply_add(out, (uint64_t)powers_of_ten[size], part);
        else
            out->limbs[0] = part;
    }
}

WideParse wide_from_digits(const Digits *digits, unsigned scale, Wide *out) {
    *out = (Wide){0};
    long count = (long)digits_count(digits), kept = count ? digits->point + (long)scale : 0;
    WideParse result = kept > WIDE_DIGITS ? WIDE_OVERFLOW
                       : kept < count     ? WIDE_ROUNDED
                                          : WIDE_EXACT;
    if (result == WIDE_OVERFLOW)
        gather_digits(&(Digits){.high = bytes_of("1")}, 1, WIDE_DIGITS, out);
    else if (kept > 0)
        gather_digits(digits, (size_t)MIN(kept, count), (size_t)MAX(kept - count, 0), out);
    if (result == WIDE_ROUNDED && kept >= 0)
        wide_multiply_add(out, 1, digits_at(digits, (size_t)kept) >= 5);
    if (digits->negative)
        wide_negate(out);
    return result;
}

WideParse wide_parse(Bytes text, unsigned scale, Wide *out) {
    Digits digits;
    *out = (Wide){0};
    return digits_parse(text, &digits) ? wide_from_digits(&digits, scale, out) : WIDE_NOT_A_NUMBER;
}

bool wide_parse_integer(Bytes text, bool is_signed, Wide *out) {
    Digits digits;
    *out = (Wide){0};
    if (!digits_parse(text, &digits) || digits.point < (long)digits_count(&digits))
        return false;
    for (size_t i = 0; i < (size_t)digits.point; i++) {
        if (wide_multiply_add(out, 10, i < digits_count(&digits) ? digits_at(&digits, i) : 0))
            return false;
    }
    if (digits.negative)
        wide_negate(out);
    return is_signed ? wide_is_negative(out) == digits.negative : !digits.negative;
}
