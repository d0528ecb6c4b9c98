// 256-bit two's complement integers: the widest decimal, and the common ground for range checks.
#pragma once

#include "model/digits.h"

#define WIDE_DIGITS 76

typedef struct {
    uint64_t limbs[4]; // least significant first, so the low bytes are any narrower integer
} Wide;

// Reads a little-endian integer of up to 32 bytes.
Wide wide_load(Bytes bytes, bool is_signed);
bool wide_is_negative(const Wide *value);
// Returns what overflowed.
uint64_t wide_multiply_add(Wide *value, uint64_t factor, uint64_t addend);
void wide_add(Wide *value, const Wide *addend);
void wide_negate(Wide *value);
int wide_compare(const Wide *a, const Wide *b);

typedef enum {
    WIDE_EXACT,
    WIDE_ROUNDED,  // digits past the scale were rounded away
    WIDE_OVERFLOW, // more than WIDE_DIGITS digits; the result is 10^WIDE_DIGITS with the sign
    WIDE_NOT_A_NUMBER,
} WideParse;

// Each gives an integer scaled by 10^scale.
WideParse wide_from_digits(const Digits *digits, unsigned scale, Wide *out);
WideParse wide_parse(Bytes text, unsigned scale, Wide *out);
void wide_format(Buffer *out, Wide value, unsigned scale);

// These two use all 256 bits, which is more than WIDE_DIGITS digits.
bool wide_parse_integer(Bytes text, bool is_signed, Wide *out);
void wide_format_unsigned(Buffer *out, Wide value, unsigned scale);
