#include "model/batch.h"

#include "base/cursor.h"

#define FULL_BYTES (512 * KIB) // stays in the CPU's cache

Batch *batch_new(const Schema *schema) {
    Batch *batch = g_new0(Batch, 1);
    batch->schema = schema_ref(schema);
    batch->full_bytes = FULL_BYTES;
    batch->columns = g_new0(Column, schema->field_count);
    for (size_t i = 0; i < schema->field_count; i++)
        batch->columns[i].width = schema->fields[i].type.width;
    batch_grow(batch, 16);
    batch_reset(batch);
    return batch;
}

Batch *batch_of_type(Type type) {
    g_autoptr(Schema) schema = schema_new(&(TableName){"", ""});
    schema_add_field(schema, &(Field){.name = "", .type = type});
    return batch_new(schema);
}

void batch_free(Batch *batch) {
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        g_free(batch->columns[i].cells);
        g_free(batch->columns[i].slots);
        buffer_clear(&batch->columns[i].bytes);
    }
    schema_unref(batch->schema);
    g_free(batch->columns);
    g_free(batch->ops);
    g_free(batch->versions);
    g_free(batch);
}

void batch_reset(Batch *batch) {
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        Column *column = &batch->columns[i];
        if (column->seen)
            memset(column->cells, CELL_VALUE, batch->rows);
        column->seen = 0;
        if (column->width == 0) {
            buffer_reset(&column->bytes, 2 * batch->full_bytes);
            buffer_reserve(&column->bytes, 0);
            column_offsets(column)[0] = 0;
        }
    }
    batch->rows = 0;
}

void batch_grow(Batch *batch, size_t rows) {
    if (rows <= batch->capacity)
        return;
    size_t capacity = MAX(rows, batch->capacity * 2);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        Column *column = &batch->columns[i];
        size_t slot = column->width ? column->width : sizeof(uint64_t);
        column->slots = g_realloc(column->slots, capacity * slot + sizeof(uint64_t));
        column->cells = g_realloc(column->cells, capacity);
        memset(column->cells + batch->capacity, CELL_VALUE, capacity - batch->capacity);
    }
    batch->ops = g_realloc(batch->ops, capacity);
    batch->versions = g_renew(uint64_t, batch->versions, capacity);
    batch->capacity = capacity;
}

bool batch_is_full(const Batch *batch) {
    size_t bytes = batch->rows * sizeof *batch->versions;
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        const Column *column = &batch->columns[i];
        bytes += column->bytes.size + batch->rows * (column->width ? column->width : 8);
    }
    return bytes >= batch->full_bytes;
}

static void gather_column(Column *to, size_t first, const Column *from, const uint32_t *rows,
                          size_t count) {
    if (from->seen) {
        for (size_t i = 0; i < count; i++)
            column_mark(to, first + i, from->cells[rows[i]]);
    }
    size_t width = from->width;
    uint8_t *slot = column_slot(to, first);
    if (width > sizeof(uint64_t)) {
        for (size_t i = 0; i < count; i++)
            memcpy(slot + i * width, column_slot(from, rows[i]), width);
    } else if (width) {
        const uint8_t *slots = from->slots;
        for (size_t i = 0; i < count; i++)
            memcpy(slot + i * width, slots + rows[i] * width, sizeof(uint64_t));
    } else {
        for (size_t i = 0; i < count; i++)
            column_set_with_slack(to, first + i, column_value(from, rows[i]));
    }
}

void batch_gather(Batch *to, const Batch *from, const uint32_t *rows, size_t count) {
    batch_grow(to, to->rows + count);
    for (size_t i = 0; i < from->schema->field_count; i++)
        gather_column(&to->columns[i], to->rows, &from->columns[i], rows, count);
    for (size_t i = 0; i < count; i++) {
        to->ops[to->rows + i] = from->ops[rows[i]];
        to->versions[to->rows + i] = from->versions[rows[i]];
    }
    to->rows += count;
}

int64_t column_number(const Column *column, size_t row, Type type) {
    Cursor slot = cursor_over(column_value(column, row));
    uint64_t value = cursor_le(&slot, column->width);
    return type.kind == TYPE_UINT ? (int64_t)value : sign_extend(value, column->width);
}

void column_repeat_cell(Column *column, size_t row) {
    size_t size = column_value(column, row - 1).size;
    uint8_t *room = column->width ? column_slot(column, row) : buffer_extend(&column->bytes, size);
    memcpy(room, room - size, size);
    if (column->width == 0)
        column_end_value(column, row);
    column_mark(column, row, column->cells[row - 1]);
}

void column_copy_cell(Column *to, size_t to_row, const Column *from, size_t from_row) {
    gather_column(to, to_row, from, &(uint32_t){(uint32_t)from_row}, 1);
}

bool column_cells_equal(const Column *column, size_t a, size_t b) {
    return column->cells[a] == column->cells[b] &&
           bytes_equal(column_value(column, a), column_value(column, b));
}
