// Small helpers for text that people read or type.
#pragma once

#include "base/buffer.h"

// The candidate that `word` is most likely a slip for, or NULL. The list ends with NULL.
const char *text_closest(const char *word, const char *const *candidates);
// Equal but for letter case, in any script.
bool text_same_word(const char *a, const char *b);
// Unlike GLib's check, it allows NUL.
bool text_is_utf8(Bytes text);
// The bytes that this many characters take, at most all.
size_t text_prefix_size(Bytes utf8, size_t characters);
// "1,234,567"
char *text_count(uint64_t count);
// "3 min 20 s"
char *text_duration(double seconds);
void text_put_hex(Buffer *out, Bytes bytes);
// From two hex digits.
static inline uint8_t text_hex_byte(const char *digits) {
    return (uint8_t)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
}
// Frees the old string and keeps a copy of the new one, which may be NULL.
void text_replace(char **slot, const char *text);

// The shortest digits that read back as the same number, as "1.5e+20" when `scientific`.
// `out` holds FLOAT_TEXT_SIZE bytes and gets a NUL.
#define FLOAT_TEXT_SIZE 32
void text_from_double(char *out, double value, bool scientific);
void text_from_float(char *out, float value);
// Rounds once, where going through a double would round twice. NaN when the text is no float.
float float_from_text(const char *text);
