// The Native format's framing: a block is its counts, then each column's name, type and data.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "connectors/clickhouse/types.h"

// A buffer that one huge row has grown past this is given back.
#define CH_USUAL_BLOCK (6 * MIB)

// Where a column's values lie, or those of one part of a composite, counted from the block's start.
typedef struct ChExtent ChExtent;
struct ChExtent {
    size_t nulls;       // a byte for each value, if the type is Nullable
    size_t values, end; // for an Array or a Map: each value's end, as a count of elements
    ChExtent *parts;    // as the type's
};

typedef struct {
    ChType type;
    ChExtent extent;
} ChBlockColumn;

// Zero is a block of which nothing has been scanned.
typedef struct {
    const uint8_t *start; // NULL until the block is whole
    size_t rows;
    GArray *columns; // the ChBlockColumn of each that is whole so far
    size_t scanned;  // where the last of those ends
} ChBlock;

// Finds the columns of the block that comes next, and checks all sizes and offsets. A block that is
// cut short only overruns the cursor, and a later call with more of it goes on from there. The
// block borrows the bytes.
bool ch_block_scan(Cursor *in, ChBlock *block, Error **err);
void ch_block_clear(ChBlock *block);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChBlock, ch_block_clear)

static inline const ChBlockColumn *ch_block_column(const ChBlock *block, size_t index) {
    return &g_array_index(block->columns, ChBlockColumn, index);
}

static inline Cursor ch_block_span(const ChBlock *block, size_t from, size_t to) {
    return cursor_over((Bytes){block->start + from, to - from});
}

// A small result. Our queries cast every column to String; any other type gives its raw bytes.
typedef struct {
    size_t columns, count;
    GPtrArray *cells; // row by row
} ChRows;

bool ch_rows_add(ChRows *rows, const ChBlock *block, Error **err);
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
