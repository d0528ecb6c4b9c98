#include "connectors/clickhouse/encode.h"

#include "connectors/clickhouse/compose.h"
#include "model/value.h"

static bool dates_in_range(const Column *column, size_t rows, const ChConverter *converter) {
    int64_t low = 0, high = 0;
    if (column->width == sizeof(int32_t)) {
        const int32_t *days = (const int32_t *)column->slots;
        int32_t first = 0, last = 0;
        for (size_t row = 0; row < rows; row++) {
            first = MIN(first, days[row]);
            last = MAX(last, days[row]);
        }
        low = first;
        high = last;
    } else {
        const int64_t *ticks = (const int64_t *)column->slots;
        for (size_t row = 0; row < rows; row++) {
            low = MIN(low, ticks[row]);
            high = MAX(high, ticks[row]);
        }
    }
    return low >= converter->earliest && high <= converter->latest;
}

static bool goes_as_it_is(const Column *column, size_t rows, const ChConverter *converter) {
    uint8_t troublesome = CELL_ODD_DATE | (converter->to->nullable ? 0 : CELL_NULL);
    return converter->same_layout && !(column->seen & troublesome) &&
           (!type_has_date(converter->from) || dates_in_range(column, rows, converter));
}

static void put_strings(Buffer *out, const Column *column, size_t rows) {
    const uint64_t *offsets = column_offsets(column);
    const uint8_t *bytes = column->bytes.data;
    uint8_t *at = buffer_reserve(out, column->bytes.size + rows * 5);
    for (size_t row = 0; row < rows; row++) {
        size_t start = offsets[row], size = offsets[row + 1] - start;
        at = write_varint(at, size);
        copy_with_slack(at, bytes + start, size);
        at += size;
    }
    out->size = (size_t)(at - out->data);
}

static EncodeResult fail_unfit(const Encoding *encoding, size_t row, size_t field,
                               const ChType *type, Error **err) {
    g_autofree char *type_text = ch_type_text(type, false);
    unfit_fail(encoding, row, field, type_text, "String", err);
    return ENCODE_FAILED;
}

// Appends one cell, and says whether it is NULL.
static EncodeResult put_cell(Buffer *out, Encoding *encoding, size_t row, size_t field,
                             ChConverter *converter, bool *is_null, Error **err) {
    const Batch *batch = encoding->batch;
    const Column *column = &batch->columns[field];
    size_t start = out->size;
    bool empty = column->cells[row] & (CELL_NULL | CELL_ABSENT);
    Fit fit = empty ? FIT_NONE : ch_put_value(out, converter, column, row);
    *is_null = false;
    if (fit == FIT_EXACT)
        return ENCODE_DONE;

    Substitute choice = unfit_substitute(encoding, row, field, fit, converter->to->nullable);
    if (choice == TAKE_NOTHING)
        return fail_unfit(encoding, row, field, converter->to, err);
    if ((*is_null = choice != TAKE_NEAREST)) {
        out->size = start;
        ch_put_empty(out, converter->to);
    }
    return choice == TAKE_NULL_ONCE_WIDENED ? ENCODE_NEEDS_NULL : ENCODE_DONE;
}

// A composite cannot be widened to take NULL, so only clamping replaces its values.
static EncodeResult put_composites(Buffer *out, Encoding *encoding, size_t field,
                                   ChConverter *converter, Error **err) {
    const Batch *batch = encoding->batch;
    const Column *column = &batch->columns[field];
    bool may_clamp = encoding->policy == UNFIT_CLAMP && !schema_in_key(batch->schema, field);
    ch_composer_reset(converter->composer);
    for (size_t row = 0; row < batch->rows; row++) {
        Fit fit = FIT_NONE;
        if (column->cells[row] == CELL_VALUE) {
            fit = ch_composer_add(converter->composer, column_value(column, row));
        } else if (converter->to->nullable || batch->ops[row] == OP_DELETE) {
            ch_composer_add_empty(converter->composer);
            continue;
        }
        if (fit == FIT_NONE || (fit == FIT_NEAREST && !may_clamp)) {
            fail_unfit(encoding, row, field, converter->to, err);
            if (fit == FIT_NONE)
                error_set_hint(err, "Correct the value, or give the column a type such as String");
            return ENCODE_FAILED;
        }
        encoding->unfit += fit == FIT_NEAREST;
    }
    ch_composer_put(out, converter->composer);
    return ENCODE_DONE;
}

EncodeResult ch_encode_column(Buffer *out, Encoding *encoding, size_t field, ChConverter *converter,
                              Error **err) {
    if (converter->composer)
        return put_composites(out, encoding, field, converter, err);
    const Column *column = &encoding->batch->columns[field];
    size_t rows = encoding->batch->rows, null_map = out->size;
    if (converter->to->nullable) {
        uint8_t *restrict flags = buffer_extend(out, rows);
        const uint8_t *restrict cells = column->cells;
        for (size_t row = 0; row < rows; row++)
            flags[row] = cells[row] != CELL_VALUE;
    }
    if (goes_as_it_is(column, rows, converter)) {
        if (column->width)
            buffer_append(out, column->slots, rows * column->width);
        else
            put_strings(out, column, rows);
        return ENCODE_DONE;
    }
    for (size_t row = 0; row < rows; row++) {
        bool is_null;
        EncodeResult result = put_cell(out, encoding, row, field, converter, &is_null, err);
        if (result != ENCODE_DONE)
            return result;
        if (converter->to->nullable)
            out->data[null_map + row] = is_null;
    }
    return ENCODE_DONE;
}
