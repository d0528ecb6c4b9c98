// The packed forms of numbers, times and compressed bytes, as rows and binary JSON hold them.
#pragma once

#include "base/cursor.h"
#include "model/calendar.h"
#include "model/wide.h"

// A decimal is big-endian groups of nine digits, with a shorter group at each end for the rest. Its
// first bit is set for a positive number, and a negative one has all its bits inverted.
#define DECIMAL_MOST_DIGITS 81
#define DECIMAL_GROUP_DIGITS 9
extern const uint8_t decimal_group_sizes[DECIMAL_GROUP_DIGITS + 1]; // by digits

size_t packed_decimal_size(unsigned precision, unsigned scale);
// The value scaled by 10^scale.
Wide packed_decimal_read(Cursor *in, unsigned precision, unsigned scale);

// The low 64 bits of the same. Most columns have at most eight bytes, and one group of digits
// after the point; those are read as one number.
ALWAYS_INLINE uint64_t packed_short_decimal(Cursor *in, size_t size, unsigned precision,
                                            unsigned scale) {
    if (G_UNLIKELY(size - 1 >= sizeof(uint64_t) || scale > DECIMAL_GROUP_DIGITS)) {
        Cursor copy = *in;
        uint64_t value = packed_decimal_read(&copy, precision, scale).limbs[0];
        *in = copy;
        return value;
    }
    uint64_t top = UINT64_C(1) << (8 * size - 1), bits = cursor_be(in, size) ^ top;
    uint64_t sign = bits & top ? UINT64_MAX : 0;
    bits = (bits ^ sign) & (top - 1);
    unsigned fraction_bits = 8 * decimal_group_sizes[scale];
    uint64_t whole = bits >> fraction_bits;
    whole = (whole >> 32) * 1000000000 + (uint32_t)whole;
    uint64_t value =
        whole * (uint64_t)powers_of_ten[scale] + (bits & ((UINT64_C(1) << fraction_bits) - 1));
    return (value ^ sign) - sign;
}

// 17 bits of year * 13 + month, then 5 of the day, 5 of the hour, and 6 each for the rest.
static inline Moment packed_moment(uint64_t packed) {
    unsigned months = packed >> 22 & 0x1ffff;
    return (Moment){(int)(months / 13),
                    months % 13,
                    packed >> 17 & 31,
                    packed >> 12 & 31,
                    packed >> 6 & 63,
                    packed & 63,
                    0};
}

// 10 bits of hours, then 6 each of minutes and seconds.
static inline int64_t packed_clock_seconds(uint64_t packed) {
    return (int64_t)((packed >> 12 & 1023) * 3600 + (packed >> 6 & 63) * 60 + (packed & 63));
}

// MariaDB's compressed events and columns: a header byte, the plain size, and deflate's output.
bool packed_inflate(Bytes packed, Buffer *plain);
