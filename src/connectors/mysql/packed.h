// The packed forms of numbers, times and compressed bytes, as rows and binary JSON hold them.
#pragma once

#include "base/cursor.h"
#include "model/calendar.h"
#include "model/wide.h"

#define DECIMAL_MOST_DIGITS 81

size_t packed_decimal_size(unsigned precision, unsigned scale);
// The value scaled by 10^scale. Up to 18 digits, only the first limb is set.
Wide packed_decimal_read(Cursor *in, unsigned precision, unsigned scale);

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
