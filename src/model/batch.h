// Rows of one table as flat, typed columns: the one shape for copied rows and for changes.
// A batch has one owner and is reused, so that nothing is allocated per row.
#pragma once

#include "base/buffer.h"
#include "model/schema.h"

// Bits, so that a column can tell at once which of them it holds.
typedef enum {
    CELL_VALUE = 0,
    CELL_NULL = 1,
    CELL_ABSENT = 2,   // the log did not carry the value
    CELL_ODD_DATE = 4, // in no calendar, as 2019-07-00; the slot holds a packed Moment
} Cell;

// An update is two rows: OP_BEFORE, then OP_UPDATE.
typedef enum { OP_READ, OP_INSERT, OP_BEFORE, OP_UPDATE, OP_DELETE } Op;

// Sets of them, as a row target's writer picks rows.
#define OP_BIT(op) (1U << (op))
#define NEW_ROW_OPS (OP_BIT(OP_READ) | OP_BIT(OP_INSERT) | OP_BIT(OP_UPDATE))
#define EVERY_OP (NEW_ROW_OPS | OP_BIT(OP_DELETE))

typedef struct {
    uint8_t *cells; // a Cell for each row
    // A value for each row, zero where there is none. For values of varying size: a uint64 offset
    // into `bytes` for each row's start, and one for the end.
    uint8_t *slots;
    Buffer bytes;
    size_t width; // the type's; 0 when sizes vary
    uint8_t seen; // the Cell bits that may occur
} Column;

typedef struct {
    Schema *schema;
    Column *columns;
    size_t rows, capacity;
    size_t full_bytes; // its owner may raise it
    uint8_t *ops;      // an Op for each row
    uint64_t *versions;
} Batch;

Batch *batch_new(const Schema *schema);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
// With one column, for work on single values.
Batch *batch_of_type(Type type);
void batch_reset(Batch *batch);
void batch_grow(Batch *batch, size_t rows);
// True when the batch is large enough to pass on.
bool batch_is_full(const Batch *batch);
// Appends the listed rows of a batch with the same schema.
void batch_gather(Batch *to, const Batch *from, const uint32_t *rows, size_t count);

// Starts a row. The caller then sets each column's cell for it exactly once.
static inline size_t batch_add_row(Batch *batch, Op op) {
    if (G_UNLIKELY(batch->rows == batch->capacity))
        batch_grow(batch, batch->rows + 1);
    batch->ops[batch->rows] = op;
    return batch->rows++;
}

static inline uint8_t *column_slot(const Column *column, size_t row) {
    return column->slots + row * column->width;
}

static inline uint64_t *column_offsets(const Column *column) {
    return (uint64_t *)column->slots;
}

// For widths of up to eight bytes. Rows are set in order, so the excess lands on unused slots.
static inline void column_set_number(Column *column, size_t row, uint64_t value) {
    memcpy(column_slot(column, row), &value, sizeof value);
}

// Makes what was appended to `bytes` since the row before into this row's value.
static inline void column_end_value(Column *column, size_t row) {
    column_offsets(column)[row + 1] = column->bytes.size;
}

// For a value that has BUFFER_SLACK bytes behind it.
static inline void column_set_with_slack(Column *column, size_t row, Bytes value) {
    copy_with_slack(buffer_extend(&column->bytes, value.size), value.data, value.size);
    column_end_value(column, row);
}

static inline void column_mark(Column *column, size_t row, Cell cell) {
    column->cells[row] = cell;
    column->seen |= cell;
}

// Sets a cell that has no value.
static inline void column_set_empty(Column *column, size_t row, Cell cell) {
    column_mark(column, row, cell);
    if (column->width)
        memset(column_slot(column, row), 0, column->width);
    else
        column_end_value(column, row);
}

static inline Bytes column_value(const Column *column, size_t row) {
    if (column->width)
        return (Bytes){column_slot(column, row), column->width};
    const uint64_t *offsets = column_offsets(column);
    return (Bytes){column->bytes.data + offsets[row], offsets[row + 1] - offsets[row]};
}

// A value of up to eight bytes, sign-extended. Cast it for an unsigned type.
int64_t column_number(const Column *column, size_t row, Type type);
// Sets a cell to that of the row before.
void column_repeat_cell(Column *column, size_t row);
// Between two different columns.
void column_copy_cell(Column *to, size_t to_row, const Column *from, size_t from_row);
bool column_cells_equal(const Column *column, size_t a, size_t b);
