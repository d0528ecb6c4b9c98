// A decimal number of any size, read from its text without arithmetic.
#pragma once

#include "base/buffer.h"

// The significant digits run on from `high` into `low`; the text's point lay between them. Zero
// has none. The value is 0.DIGITS times 10^point.
typedef struct {
    bool negative;
    Bytes high, low;
    long point;
} Digits;

// Reads "-12.50", ".5" or "1.5e+20". The result borrows the text.
bool digits_parse(Bytes text, Digits *out);
bool digits_equal(const Digits *a, const Digits *b);
// The one spelling of a TYPE_NUMERIC.
void digits_put(Buffer *out, const Digits *digits);

static inline size_t digits_count(const Digits *digits) {
    return digits->high.size + digits->low.size;
}

static inline unsigned digits_at(const Digits *digits, size_t index) {
    return (index < digits->high.size ? digits->high.data[index]
                                      : digits->low.data[index - digits->high.size]) -
           '0';
}
