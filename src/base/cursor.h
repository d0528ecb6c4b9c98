// The one bounds-checked reader behind every wire decoder. A read past the end gives zeros and
// sets `overrun`, so a decoder checks once, after a whole row or message.
#pragma once

#include "base/buffer.h"

typedef struct {
    const uint8_t *at, *end;
    bool overrun;
} Cursor;

static inline Cursor cursor_over(Bytes bytes) {
    static const uint8_t nothing[1];
    const uint8_t *start = bytes.data ? bytes.data : nothing;
    return (Cursor){start, start + bytes.size, false};
}

static inline size_t cursor_left(const Cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor) {
    cursor->overrun = true;
    cursor->at = cursor->end;
}

// Empty when fewer than `size` bytes are left.
static inline Bytes cursor_take(Cursor *cursor, uint64_t size) {
    if (G_UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return (Bytes){cursor->end, 0};
    }
    cursor->at += size;
    return (Bytes){cursor->at - size, size};
}

static inline Bytes cursor_rest(Cursor *cursor) {
    return cursor_take(cursor, cursor_left(cursor));
}

// An unsigned little-endian integer of up to eight bytes.
ALWAYS_INLINE uint64_t cursor_le(Cursor *cursor, size_t width) {
    uint64_t value = 0;
    bool one_load = __builtin_constant_p(width) && (width & (width - 1)) == 0;
    if (!one_load && G_LIKELY(cursor_left(cursor) >= sizeof value && width - 1 < sizeof value)) {
        memcpy(&value, cursor->at, sizeof value);
        value &= UINT64_MAX >> (64 - 8 * width);
    } else if (G_UNLIKELY(width > cursor_left(cursor) || width > sizeof value)) {
        cursor_fail(cursor);
        return 0;
    } else if (one_load) {
        memcpy(&value, cursor->at, width);
    } else {
        for (size_t i = 0; i < width; i++)
            value |= (uint64_t)cursor->at[i] << (8 * i);
    }
    cursor->at += width;
    return value;
}

ALWAYS_INLINE uint64_t cursor_be(Cursor *cursor, size_t width) {
    return __builtin_bswap64(cursor_le(cursor, width)) >> ((64 - 8 * width) % 64);
}

static inline uint8_t cursor_byte(Cursor *cursor) {
    return (uint8_t)cursor_le(cursor, 1);
}

// Moves past this byte if it comes next.
static inline bool cursor_accept(Cursor *cursor, char expected) {
    bool found = cursor->at < cursor->end && *cursor->at == (uint8_t)expected;
    cursor->at += found;
    return found;
}

// The decimal digits that come next, if any.
static inline Bytes cursor_digits(Cursor *cursor) {
    const uint8_t *start = cursor->at, *at = start;
    while (at < cursor->end && (unsigned)(*at - '0') < 10)
        at++;
    cursor->at = at;
    return (Bytes){start, (size_t)(at - start)};
}

// The bytes before the next of `stops`, or all that are left.
ALWAYS_INLINE Bytes cursor_until(Cursor *cursor, const char *stops) {
    const uint8_t *start = cursor->at;
    for (; cursor->at < cursor->end; cursor->at++) {
        for (const char *stop = stops; *stop; stop++) {
            if (*cursor->at == (uint8_t)*stop)
                return (Bytes){start, (size_t)(cursor->at - start)};
        }
    }
    return (Bytes){start, (size_t)(cursor->at - start)};
}

// LEB128.
static inline uint64_t cursor_varint(Cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

// Reads a value's low `width` bytes, 1 to 8, as a two's complement number.
static inline int64_t sign_extend(uint64_t value, size_t width) {
    unsigned shift = (unsigned)(64 - 8 * width) % 64;
    return (int64_t)(value << shift) >> shift;
}
