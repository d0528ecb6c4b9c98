// Constants and small encodings that the client protocol and the binlog share.
#pragma once

#include "base/cursor.h"

typedef enum {
    WIRE_TINY = 1,
    WIRE_SHORT = 2,
    WIRE_LONG = 3,
    WIRE_FLOAT = 4,
    WIRE_DOUBLE = 5,
    WIRE_TIMESTAMP = 7,
    WIRE_LONGLONG = 8,
    WIRE_INT24 = 9,
    WIRE_DATE = 10,
    WIRE_TIME = 11,
    WIRE_DATETIME = 12,
    WIRE_YEAR = 13,
    WIRE_VARCHAR = 15,
    WIRE_BIT = 16,
    WIRE_TIMESTAMP2 = 17,
    WIRE_DATETIME2 = 18,
    WIRE_TIME2 = 19,
    WIRE_BLOB_COMPRESSED = 140,
    WIRE_VARCHAR_COMPRESSED = 141,
    WIRE_VECTOR = 242,
    WIRE_JSON = 245,
    WIRE_DECIMAL = 246,
    WIRE_ENUM = 247,
    WIRE_SET = 248,
    WIRE_BLOB = 252,
    WIRE_STRING = 254,
    WIRE_GEOMETRY = 255,
} WireType;

// The server's own limit on a packet, and so on a value or an event.
#define MY_LARGEST_PACKET (1025 * MIB)

// A length-encoded integer.
static inline uint64_t cursor_packed(Cursor *in) {
    uint8_t first = cursor_byte(in);
    if (G_LIKELY(first < 0xfc))
        return first;
    if (first == 0xfc)
        return cursor_le(in, 2);
    return first == 0xfd ? cursor_le(in, 3) : cursor_le(in, 8);
}

static inline Bytes cursor_packed_bytes(Cursor *in) {
    return cursor_take(in, cursor_packed(in));
}

static inline bool bit_is_set(const uint8_t *bits, size_t index) {
    return bits[index / 8] >> (index % 8) & 1;
}
