#include "engine/versions.h"

#include "engine/net.h"

// Lookups start small and grow while their rows do, since one row may be huge.
#define FEWEST_LOOKUPS 8
#define MOST_LOOKUPS 2048

static bool key_moves(const Batch *batch, size_t before) {
    const Schema *schema = batch->schema;
    for (size_t i = 0; i < schema->key_count; i++) {
        if (!column_cells_equal(&batch->columns[schema->key[i]], before, before + 1))
            return true;
    }
    return false;
}

static bool has_absent_cell(const Batch *batch, size_t row) {
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        if (batch->columns[i].cells[row] == CELL_ABSENT)
            return true;
    }
    return false;
}

static bool any_absent(const Batch *batch) {
    uint8_t seen = 0;
    for (size_t i = 0; i < batch->schema->field_count; i++)
        seen |= batch->columns[i].seen;
    return seen & CELL_ABSENT;
}

// Without the old key, or the old values that place a row, nothing can say which row changed.
static bool check_images(const Versioner *versioner, const Batch *batch, Error **err) {
    const Schema *schema = batch->schema;
    for (size_t i = 0; i < schema->field_count; i++) {
        const Column *column = &batch->columns[i];
        if (!(column->seen & CELL_ABSENT))
            continue;
        bool in_key = schema_in_key(schema, i);
        for (size_t row = 0; row < batch->rows; row++) {
            bool old = batch->ops[row] == OP_BEFORE || batch->ops[row] == OP_DELETE;
            if (column->cells[row] == CELL_ABSENT &&
                (in_key || (old && versioner->writer->wants_old_rows))) {
                error_set(err, ERROR_SCHEMA, "a change in the log lacks the value of column %s",
                          schema->fields[i].name);
                return HINT(err, "Have the source log whole rows");
            }
        }
    }
    return true;
}

// Lists the rows to write in `rows`, and returns their number.
static size_t number_changes(Versioner *versioner, Batch *batch) {
    uint64_t version = version_of(versioner->generation, versioner->counter), first = version;
    size_t kept = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        Op op = batch->ops[row];
        batch->versions[row] = version + (op == OP_BEFORE || op == OP_DELETE ? 1 : 2);
        if (op != OP_BEFORE)
            version += 2;
        else if (versioner->writer->wants_old_rows || key_moves(batch, row))
            batch->ops[row] = OP_DELETE;
        else
            continue;
        versioner->rows[kept++] = (uint32_t)row;
    }
    versioner->counter += version - first;
    return kept;
}

static GBytes *key_of(const Batch *batch, size_t row) {
    GByteArray *key = g_byte_array_new();
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        Bytes value = column_value(&batch->columns[batch->schema->key[i]], row);
        g_byte_array_append(key, (const uint8_t *)&value.size, sizeof value.size);
        g_byte_array_append(key, value.data, (unsigned)value.size);
    }
    return g_byte_array_free_to_bytes(key);
}

// Where two rows can hold a key for a moment, a tombstone may be for a key that another has taken.
static bool needs_lookup(const Batch *batch, size_t row) {
    if (batch->ops[row] != OP_DELETE)
        return has_absent_cell(batch, row);
    bool of_update = row + 1 < batch->rows && batch->versions[row + 1] == batch->versions[row] + 1;
    return !batch->schema->key_enforced ||
           (batch->schema->keys_cross && of_update && key_moves(batch, row));
}

static bool any_needs_lookup(const Batch *batch) {
    if (!any_absent(batch) && batch->schema->key_enforced && !batch->schema->keys_cross)
        return false;
    for (size_t row = 0; row < batch->rows; row++) {
        if (needs_lookup(batch, row))
            return true;
    }
    return false;
}

static bool write_rows(Versioner *versioner, const Batch *rows, Error **err) {
    Writer *writer = versioner->writer;
    if (!target_takes_rows(writer->ops))
        return writer->ops->write(writer, rows, err);
    if (!versioner->net)
        versioner->net = batch_new(rows->schema);
    net_changes(rows, versioner->net);
    return writer->ops->write(writer, versioner->net, err);
}

static void add_completed(Batch *out, const Batch *batch, size_t row, const Batch *found,
                          size_t found_row) {
    bool survivor = batch->ops[row] == OP_DELETE;
    size_t added = batch_add_row(out, survivor ? OP_UPDATE : batch->ops[row]);
    out->versions[added] = batch->versions[row] + survivor;
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        if (survivor || batch->columns[i].cells[row] == CELL_ABSENT)
            column_copy_cell(&out->columns[i], added, &found->columns[i], found_row);
        else
            column_copy_cell(&out->columns[i], added, &batch->columns[i], row);
    }
}

// A row that has vanished from the source is left out: a later change settles it.
static bool write_completed(Versioner *versioner, const Batch *batch, size_t first, size_t end,
                            const Batch *found, Error **err) {
    g_autoptr(GHashTable) found_rows =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t row = 0; row < found->rows; row++)
        g_hash_table_insert(found_rows, key_of(found, row), GSIZE_TO_POINTER(row));
    g_autoptr(Batch) out = batch_new(batch->schema);
    for (size_t row = first; row < end; row++) {
        bool looked_up = needs_lookup(batch, row);
        if (!looked_up || batch->ops[row] == OP_DELETE)
            batch_gather(out, batch, &(uint32_t){(uint32_t)row}, 1);
        g_autoptr(GBytes) key = looked_up ? key_of(batch, row) : NULL;
        void *found_row;
        if (key && g_hash_table_lookup_extended(found_rows, key, NULL, &found_row))
            add_completed(out, batch, row, found, GPOINTER_TO_SIZE(found_row));
        if (row + 1 < end && !batch_is_full(out))
            continue;
        if (!write_rows(versioner, out, err))
            return false;
        batch_reset(out);
    }
    return true;
}

static bool write_with_lookups(Versioner *versioner, const Batch *batch, Error **err) {
    g_autoptr(Batch) keys = batch_new(batch->schema);
    g_autoptr(Batch) found = batch_new(batch->schema);
    for (size_t first = 0, end; first < batch->rows; first = end) {
        size_t most = MAX(versioner->lookup_rows, FEWEST_LOOKUPS);
        batch_reset(keys);
        batch_reset(found);
        for (end = first; end < batch->rows && keys->rows < most; end++) {
            if (needs_lookup(batch, end))
                batch_gather(keys, batch, &(uint32_t){(uint32_t)end}, 1);
        }
        Source *source = keys->rows ? versioner->connect(versioner->context, err) : NULL;
        if ((keys->rows && (!source || !source->ops->fetch(source, keys, found, err))) ||
            !write_completed(versioner, batch, first, end, found, err))
            return false;
        versioner->lookup_rows = batch_is_full(found) ? most / 2 : MIN(2 * most, MOST_LOOKUPS);
    }
    return true;
}

bool versioner_write(Versioner *versioner, Batch *changes, Error **err) {
    if (!check_images(versioner, changes, err))
        return false;
    if ((versioner->counter + 2 * changes->rows) >> VERSION_COUNTER_BITS)
        return FAIL(err, ERROR_SCHEMA, "the generation's versions are used up");
    versioner->rows = g_renew(uint32_t, versioner->rows, changes->capacity);
    size_t count = number_changes(versioner, changes);
    const Batch *rows = changes;
    if (count < changes->rows) {
        if (!versioner->kept)
            versioner->kept = batch_new(changes->schema);
        batch_reset(versioner->kept);
        batch_gather(versioner->kept, changes, versioner->rows, count);
        rows = versioner->kept;
    }
    return any_needs_lookup(rows) ? write_with_lookups(versioner, rows, err)
                                  : write_rows(versioner, rows, err);
}

void versioner_clear(Versioner *versioner) {
    g_clear_pointer(&versioner->kept, batch_free);
    g_clear_pointer(&versioner->net, batch_free);
    g_clear_pointer(&versioner->rows, g_free);
}
