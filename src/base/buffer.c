#include "base/buffer.h"

#include <stdio.h>

void buffer_grow(Buffer *buffer, size_t extra) {
    buffer->capacity = MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2);
    buffer->data = g_realloc(buffer->data, buffer->capacity + BUFFER_SLACK);
}

void buffer_clear(Buffer *buffer) {
    g_free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_reset(Buffer *buffer, size_t keep) {
    if (buffer->capacity > keep)
        buffer_clear(buffer);
    buffer->size = 0;
}

void buffer_drop(Buffer *buffer, size_t size) {
    buffer->size -= size;
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    for (size_t room = 64;;) {
        va_list args;
        va_start(args, format);
        size_t size = (size_t)g_vsnprintf((char *)buffer_reserve(buffer, room), room, format, args);
        va_end(args);
        if (size < room) {
            buffer->size += size;
            return;
        }
        room = size + 1;
    }
}
