#include "model/unfit.h"

#include "model/value.h"

static bool is_zero_date(const Batch *batch, size_t row, size_t field) {
    const Column *column = &batch->columns[field];
    if (column->cells[row] != CELL_ODD_DATE)
        return false;
    Moment moment = column_moment(column, row, batch->schema->fields[field].type);
    return moment.month == 0 || moment.day == 0;
}

static bool is_empty(const Batch *batch, size_t row, size_t field) {
    return batch->columns[field].cells[row] & (CELL_NULL | CELL_ABSENT);
}

static bool wants_null(const Encoding *encoding, size_t row, size_t field) {
    return is_empty(encoding->batch, row, field) || is_zero_date(encoding->batch, row, field) ||
           encoding->policy == UNFIT_NULL;
}

Substitute unfit_substitute(Encoding *encoding, size_t row, size_t field, Fit fit, bool nullable) {
    const Batch *batch = encoding->batch;
    bool tombstone = batch->ops[row] == OP_DELETE; // only its key matters
    bool null = wants_null(encoding, row, field);
    bool clamped = !null && encoding->policy == UNFIT_CLAMP && fit == FIT_NEAREST;
    if (schema_in_key(batch->schema, field) || !(null || clamped || tombstone))
        return TAKE_NOTHING;
    if (!tombstone && !is_empty(batch, row, field))
        ++*(is_zero_date(batch, row, field) ? &encoding->zero_dates : &encoding->unfit);
    if (clamped)
        return TAKE_NEAREST;
    if (nullable || tombstone)
        return TAKE_NULL;
    return encoding->may_widen ? TAKE_NULL_ONCE_WIDENED : TAKE_NOTHING;
}

static void set_remedy(const Encoding *encoding, size_t row, size_t field, const char *roomy_type,
                       Error **err) {
    bool in_key = schema_in_key(encoding->batch->schema, field);
    if (in_key && encoding->batch->columns[field].cells[row] == CELL_NULL)
        error_set_hint(err, "A key cannot be NULL: correct the row, or name another `key`");
    else if (!encoding->may_widen && !in_key && wants_null(encoding, row, field))
        error_set_hint(err, "Let the target column take NULL, or correct the value");
    else if (!encoding->may_widen)
        error_set_hint(err, "Give the target column a wider type, or correct the value; outside "
                            "the key, `unfit: \"null\"` or `unfit: clamp` replaces such values");
    else if (in_key)
        error_set_hint(err,
                       "A key is never changed to fit: correct the value, or choose a wider type "
                       "with `types`, such as %s",
                       roomy_type);
    else
        error_set_hint(err,
                       "Correct the value, choose a wider type with `types`, such as %s, or "
                       "replace such values with `unfit: \"null\"` or `unfit: clamp`",
                       roomy_type);
}

void unfit_fail(const Encoding *encoding, size_t row, size_t field, const char *type,
                const char *roomy_type, Error **err) {
    const Batch *batch = encoding->batch;
    g_autofree char *value = value_describe(batch, row, field);
    g_autofree char *key = value_describe_key(batch, row);
    error_set(err, ERROR_FAILED, "the value %s of column %s%s%s does not fit the type %s", value,
              batch->schema->fields[field].name, *key ? ", in the row where " : "", key, type);
    set_remedy(encoding, row, field, roomy_type, err);
}
