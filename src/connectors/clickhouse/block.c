#include "connectors/clickhouse/block.h"

#include "connectors/clickhouse/types.h"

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

static bool read_column(Cursor *in, uint64_t count, GArray *values, Error **err) {
    ch_wire_string(in);
    g_autofree char *type_text = bytes_to_string(ch_wire_string(in));
    if (count == 0 || in->overrun)
        return true;
    g_auto(ChType) type = ch_type_parse(type_text);
    if (type.base == CH_OTHER || type.low_cardinality)
        return FAIL(err, ERROR_RETRY, "the reply is not the Native block that was asked for");
    cursor_take(in, type.nullable ? count : 0);
    for (uint64_t row = 0; row < count && !in->overrun; row++) {
        Bytes value = type.base == CH_STRING ? ch_wire_string(in) : cursor_take(in, type.width);
        g_array_append_val(values, value);
    }
    return true;
}

bool ch_block_read(Cursor *in, ChRows *rows, Error **err) {
    uint64_t columns = cursor_varint(in), count = cursor_varint(in);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(Bytes));
    for (uint64_t column = 0; column < columns && !in->overrun; column++) {
        if (!read_column(in, count, values, err))
            return false;
    }
    if (in->overrun || !rows || columns == 0 || count == 0)
        return true;
    if (!rows->cells)
        *rows = (ChRows){.columns = columns, .cells = g_ptr_array_new_with_free_func(g_free)};
    if (columns != rows->columns)
        return FAIL(err, ERROR_RETRY, "the reply's blocks differ in their columns");
    for (size_t i = 0; i < values->len; i++) {
        Bytes value = g_array_index(values, Bytes, i % columns * count + i / columns);
        g_ptr_array_add(rows->cells, bytes_to_string(value));
    }
    rows->count += count;
    return true;
}
