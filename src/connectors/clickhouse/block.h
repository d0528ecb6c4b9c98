// The Native format's framing: a block is its counts, then each column's name, type and data.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

// A buffer that one huge row has grown past this is given back.
#define CH_USUAL_BLOCK (6 * MIB)

// A query's result. Our queries cast every column to String; any other type gives its raw bytes.
typedef struct {
    size_t columns, count;
    GPtrArray *cells; // row by row
} ChRows;

void ch_rows_clear(ChRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChRows, ch_rows_clear)

static inline const char *ch_rows_get(const ChRows *rows, size_t row, size_t column) {
    return row < rows->count && column < rows->columns
               ? rows->cells->pdata[row * rows->columns + column]
               : "";
}

static inline void ch_wire_put_string(Buffer *out, const char *text) {
    buffer_put_varint(out, strlen(text));
    buffer_put_text(out, text);
}

static inline Bytes ch_wire_string(Cursor *in) {
    return cursor_take(in, cursor_varint(in));
}

void ch_block_begin(Buffer *out, size_t columns, size_t rows);
void ch_block_begin_column(Buffer *out, const char *name, const char *type);
// Adds the block's rows to `rows`, or skips them when that is NULL. A block that is cut short
// only overruns the cursor.
bool ch_block_read(Cursor *in, ChRows *rows, Error **err);
