#include "connectors/clickhouse/block.h"

#define MOST_COLUMNS 65536
#define MOST_VALUES UINT32_MAX // of one column or part
#define LONGEST_TYPE (4 * MIB)
#define LARGEST_BLOCK (4095 * MIB)

void ch_rows_clear(ChRows *rows) {
    g_clear_pointer(&rows->cells, g_ptr_array_unref);
    *rows = (ChRows){0};
}

void ch_block_begin(Buffer *out, size_t columns, size_t rows) {
    buffer_put_varint(out, columns);
    buffer_put_varint(out, rows);
}

void ch_block_begin_column(Buffer *out, const char *name, const char *type) {
    ch_wire_put_string(out, name);
    ch_wire_put_string(out, type);
}

// NOLINTNEXTLINE(misc-no-recursion): CH_DEEPEST bounds it
static void extent_clear(ChExtent *extent, const ChType *type) {
    for (size_t i = 0; extent->parts && i < type->part_count; i++)
        extent_clear(&extent->parts[i], &type->parts[i]);
    g_free(extent->parts);
}

static void column_clear(void *data) {
    ChBlockColumn *column = data;
    extent_clear(&column->extent, &column->type);
    ch_type_clear(&column->type);
}

void ch_block_clear(ChBlock *block) {
    g_clear_pointer(&block->columns, g_array_unref);
    *block = (ChBlock){0};
}

// Turns a count of lists into that of their elements.
static bool scan_offsets(Cursor *in, uint64_t *count) {
    Cursor offsets = cursor_over(cursor_take(in, *count * sizeof(uint64_t)));
    for (*count = 0; cursor_left(&offsets);) {
        uint64_t end = cursor_le(&offsets, sizeof(uint64_t));
        if (end < *count || end > MOST_VALUES)
            return false;
        *count = end;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool scan_values(Cursor *in, const uint8_t *start, const ChType *type, uint64_t count,
                        ChExtent *extent) {
    if (type->base == CH_OTHER || type->low_cardinality)
        return false;
    extent->nulls = (size_t)(in->at - start);
    cursor_take(in, type->nullable ? count : 0);
    extent->values = (size_t)(in->at - start);
    if (type->base == CH_STRING) {
        for (uint64_t i = 0; i < count && !in->overrun; i++)
            ch_wire_string(in);
    } else if (type->base != CH_ARRAY && type->base != CH_MAP) {
        cursor_take(in, count * type->width);
    } else if (!scan_offsets(in, &count)) {
        return false;
    }
    extent->end = (size_t)(in->at - start);
    extent->parts = g_new0(ChExtent, type->part_count);
    for (size_t i = 0; i < type->part_count; i++) {
        if (!scan_values(in, start, &type->parts[i], count, &extent->parts[i]))
            return false;
    }
    return true;
}

static bool scan_column(Cursor *in, const uint8_t *start, ChBlock *block) {
    ch_wire_string(in);
    Bytes type = ch_wire_string(in);
    if (in->overrun || type.size > LONGEST_TYPE)
        return in->overrun;
    g_autofree char *type_text = bytes_to_string(type);
    ChBlockColumn column = {.type = ch_type_parse(type_text)};
    bool valid =
        block->rows == 0 || scan_values(in, start, &column.type, block->rows, &column.extent);
    if (valid && !in->overrun) {
        g_array_append_val(block->columns, column);
        block->scanned = (size_t)(in->at - start);
    } else {
        column_clear(&column);
    }
    return valid;
}

bool ch_block_scan(Cursor *in, ChBlock *block, Error **err) {
    if (block->start)
        ch_block_clear(block);
    if (!block->columns) {
        block->columns = g_array_new(false, false, sizeof(ChBlockColumn));
        g_array_set_clear_func(block->columns, column_clear);
    }
    const uint8_t *start = in->at;
    uint64_t columns = cursor_varint(in);
    block->rows = cursor_varint(in);
    if (block->scanned)
        cursor_take(in, block->scanned - (size_t)(in->at - start));
    bool valid = columns <= MOST_COLUMNS && block->rows <= MOST_VALUES;
    while (valid && !in->overrun && block->columns->len < columns)
        valid = scan_column(in, start, block);
    if (!valid)
        return FAIL(err, ERROR_RETRY, "the reply is not the Native block that was asked for");
    if ((size_t)(in->at - start) > LARGEST_BLOCK)
        return FAIL(err, ERROR_FAILED, "a block of the reply is larger than 4 GB");
    block->rows = columns ? block->rows : 0;
    block->start = in->overrun ? NULL : start;
    return true;
}

bool ch_rows_add(ChRows *rows, const ChBlock *block, Error **err) {
    size_t columns = block->columns->len;
    if (block->rows == 0)
        return true;
    if (!rows->cells) {
        rows->cells = g_ptr_array_new_with_free_func(g_free);
        rows->columns = columns;
    }
    if (columns != rows->columns)
        return FAIL(err, ERROR_RETRY, "the reply's blocks differ in their columns");
    g_ptr_array_set_size(rows->cells, (int)((rows->count + block->rows) * columns));
    for (size_t i = 0; i < columns; i++) {
        const ChBlockColumn *column = ch_block_column(block, i);
        Cursor in = ch_block_span(block, column->extent.values, column->extent.end);
        for (size_t row = rows->count; row < rows->count + block->rows; row++)
            rows->cells->pdata[row * columns + i] = bytes_to_string(
                column->type.base == CH_STRING ? ch_wire_string(&in)
                                               : cursor_take(&in, column->type.width));
    }
    rows->count += block->rows;
    return true;
}
