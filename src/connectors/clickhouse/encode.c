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

static bool is_zero_date(const Column *column, size_t row, Type type) {
    if (column->cells[row] != CELL_ODD_DATE)
        return false;
    Moment moment = column_moment(column, row, type);
    return moment.month == 0 || moment.day == 0;
}

static const char *remedy(const ChEncoding *encoding, bool in_key, bool wants_null, bool is_null) {
    if (in_key && is_null)
        return "A key cannot be NULL: correct the row, or name another `key`";
    if (!encoding->may_widen)
        return wants_null && !in_key
                   ? "Make the target column Nullable, or correct the value"
                   : "Give the target column a wider type, or correct the value; outside the key, "
                     "`unfit: \"null\"` or `unfit: clamp` replaces such values";
    if (in_key)
        return "A key is never changed to fit: correct the value, or choose a wider type with "
               "`types`, such as String";
    return "Correct the value, choose a wider type with `types`, such as String, or replace such "
           "values with `unfit: \"null\"` or `unfit: clamp`";
}

static EncodeResult fail_unfit(const ChEncoding *encoding, size_t row, size_t field,
                               const ChType *type, bool wants_null, Error **err) {
    const Batch *batch = encoding->batch;
    g_autofree char *value = value_describe(batch, row, field);
    g_autofree char *key = value_describe_key(batch, row);
    g_autofree char *type_text = ch_type_text(type, false);
    error_set(err, ERROR_FAILED, "the value %s of column %s%s%s does not fit the type %s", value,
              batch->schema->fields[field].name, *key ? ", in the row where " : "", key, type_text);
    error_set_hint(err, "%s",
                   remedy(encoding, schema_in_key(batch->schema, field), wants_null,
                          batch->columns[field].cells[row] == CELL_NULL));
    return ENCODE_FAILED;
}

// Appends one cell, and says whether it is NULL.
static EncodeResult put_cell(Buffer *out, ChEncoding *encoding, size_t row, size_t field,
                             ChConverter *converter, bool *is_null, Error **err) {
    const Batch *batch = encoding->batch;
    const Column *column = &batch->columns[field];
    size_t start = out->size;
    bool empty = column->cells[row] & (CELL_NULL | CELL_ABSENT);
    Fit fit = empty ? FIT_NONE : ch_put_value(out, converter, column, row);
    *is_null = false;
    if (fit == FIT_EXACT)
        return ENCODE_DONE;

    bool tombstone = batch->ops[row] == OP_DELETE; // only its key matters
    bool zero_date = is_zero_date(column, row, converter->from);
    bool wants_null = empty || zero_date || encoding->policy == UNFIT_NULL;
    bool clamped = !wants_null && encoding->policy == UNFIT_CLAMP && fit == FIT_NEAREST;
    if (schema_in_key(batch->schema, field) || !(wants_null || clamped || tombstone))
        return fail_unfit(encoding, row, field, converter->to, wants_null, err);
    if (!tombstone && !empty)
        ++*(zero_date ? &encoding->zero_dates : &encoding->unfit);
    if (clamped)
        return ENCODE_DONE;

    out->size = start;
    ch_put_empty(out, converter->to);
    *is_null = true;
    if (converter->to->nullable || tombstone)
        return ENCODE_DONE;
    return encoding->may_widen ? ENCODE_NEEDS_NULL
                               : fail_unfit(encoding, row, field, converter->to, true, err);
}

// A composite cannot be widened to take NULL, so only clamping replaces its values.
static EncodeResult put_composites(Buffer *out, ChEncoding *encoding, size_t field,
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
            fail_unfit(encoding, row, field, converter->to, false, err);
            if (fit == FIT_NONE)
                error_set_hint(err, "Correct the value, or give the column a type such as String");
            return ENCODE_FAILED;
        }
        encoding->unfit += fit == FIT_NEAREST;
    }
    ch_composer_put(out, converter->composer);
    return ENCODE_DONE;
}

EncodeResult ch_encode_column(Buffer *out, ChEncoding *encoding, size_t field,
                              ChConverter *converter, Error **err) {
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
