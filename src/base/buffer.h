// Bytes that are borrowed, and a growing buffer whose appends inline into row loops.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if G_BYTE_ORDER != G_LITTLE_ENDIAN
#error "Batches and the wire formats share the little-endian layout"
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(Bytes a, Bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline char *bytes_to_string(Bytes bytes) {
    return bytes.size ? g_strndup((const char *)bytes.data, bytes.size) : g_strdup("");
}

// Zero is a valid, empty buffer.
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Buffer;

// This many bytes past the reserved room may be read and overwritten, so that a short value can
// be copied as one fixed-size move.
#define BUFFER_SLACK 64

void buffer_grow(Buffer *buffer, size_t extra);
void buffer_clear(Buffer *buffer);
// Empties the buffer, and gives its memory back if one large value has blown it up.
void buffer_reset(Buffer *buffer, size_t keep);
// Removes bytes from the front.
void buffer_drop(Buffer *buffer, size_t size);
void buffer_printf(Buffer *buffer, const char *format, ...) G_GNUC_PRINTF(2, 3);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_clear)

// Makes room at the end and returns it. The caller adds what it wrote to `size`.
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t extra) {
    if (G_UNLIKELY(!buffer->data || buffer->capacity - buffer->size < extra))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline uint8_t *buffer_extend(Buffer *buffer, size_t size) {
    uint8_t *room = buffer_reserve(buffer, size);
    buffer->size += size;
    return room;
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size) {
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_put_text(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_put_byte(Buffer *buffer, uint8_t byte) {
    *buffer_extend(buffer, 1) = byte;
}

// The low `width` bytes of the value, little-endian.
// With leading zeros up to `width`, which is 1 to 20. For where printf would take most of the time.
static inline void buffer_put_number(Buffer *buffer, uint64_t value, unsigned base, size_t width) {
    char digits[20];
    size_t count = 0;
    for (; value || count < width; value /= base)
        digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
    buffer_append(buffer, digits + sizeof digits - count, count);
}

static inline void buffer_put_le(Buffer *buffer, uint64_t value, size_t width) {
    buffer_append(buffer, &value, width);
}

// LEB128, at most ten bytes. Returns the end of what it wrote.
static inline uint8_t *write_varint(uint8_t *out, uint64_t value) {
    for (; G_UNLIKELY(value >= 0x80); value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline void buffer_put_varint(Buffer *buffer, uint64_t value) {
    uint8_t *end = write_varint(buffer_reserve(buffer, 10), value);
    buffer->size = (size_t)(end - buffer->data);
}

static inline Bytes buffer_bytes(const Buffer *buffer) {
    return (Bytes){buffer->data, buffer->size};
}

// The contents as a C string, valid until the next change.
static inline const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = 0;
    return (const char *)buffer->data;
}

// Both sides must have BUFFER_SLACK bytes to spare. Values of mixed lengths make memcpy's own
// branches mispredict; one fixed move does not.
static inline void copy_with_slack(uint8_t *to, const uint8_t *from, size_t size) {
    memcpy(to, from, BUFFER_SLACK);
    if (G_UNLIKELY(size > BUFFER_SLACK))
        memcpy(to + BUFFER_SLACK, from + BUFFER_SLACK, size - BUFFER_SLACK);
}
