#include "connectors/oracle/decoder.h"

#include "base/cursor.h"
#include "connectors/oracle/record.h"
#include "connectors/oracle/redo.h"
#include "connectors/oracle/stored.h"

#define LONGEST_SHOWN 24

struct RedoDecoder {
    OraTable *table;
    Redo change, next;
    Buffer scratch;
    uint32_t only_object; // or 0 where partitions or an index have ids of their own
};

static Redo redo_for(const OraTable *table) {
    size_t count = table->column_count;
    return (Redo){.set = g_new(Literal, count),
                  .where = g_new(Literal, count),
                  .listed = g_new(size_t, count)};
}

static void redo_clear(Redo *redo) {
    g_free(redo->set);
    g_free(redo->where);
    g_free(redo->listed);
}

RedoDecoder *redo_decoder_new(const Schema *schema) {
    OraTable *table = ora_table_new(schema);
    const json_t *objects = json_object_get(schema->native, "objects");
    bool has_one = json_array_size(objects) == 1 && json_get_flag(schema->native, "settled");
    uint32_t object = has_one ? (uint32_t)json_integer_value(json_array_get(objects, 0)) : 0;
    return g_memdup2(&(RedoDecoder){table, redo_for(table), redo_for(table), {0}, object},
                     sizeof(RedoDecoder));
}

void redo_decoder_free(RedoDecoder *decoder) {
    ora_table_free(decoder->table);
    redo_clear(&decoder->change);
    redo_clear(&decoder->next);
    buffer_clear(&decoder->scratch);
    g_free(decoder);
}

static bool set_encoded(RedoDecoder *decoder, const OraColumn *source, const Literal *literal,
                        Column *column, size_t row) {
    bool is_string = source->type.kind == TYPE_TEXT || source->type.kind == TYPE_BYTES;
    bool is_stored = literal->kind == LITERAL_STORED ||
                     (literal->kind == LITERAL_HEX && source->type.kind != TYPE_BYTES);
    if (is_string && !is_stored) {
        bool sound = redo_put_value(&column->bytes, literal);
        column_end_value(column, row);
        return sound;
    }
    decoder->scratch.size = 0;
    return is_stored && redo_put_value(&decoder->scratch, literal) &&
           ora_set_stored(column, row, decoder->table, source, buffer_bytes(&decoder->scratch));
}

static bool set_cell(RedoDecoder *decoder, const OraColumn *source, const Literal *literal,
                     Column *column, size_t row) {
    if (literal->kind <= LITERAL_NULL) {
        column_set_empty(column, row, literal->kind == LITERAL_NULL ? CELL_NULL : CELL_ABSENT);
        return true;
    }
    if (literal->kind != LITERAL_PLAIN)
        return set_encoded(decoder, source, literal, column, row);
    if (source->type.kind != TYPE_TEXT)
        return source->type.kind != TYPE_BYTES &&
               ora_set_printed(column, row, source, literal->text);
    buffer_append(&column->bytes, literal->text.data, literal->text.size);
    column_end_value(column, row);
    return true;
}

// What the statement says of a column, as far as that can be believed.
static const Literal *value_of(const Redo *change, const OraColumn *column, size_t index,
                               bool after) {
    static const Literal unknown = {LITERAL_UNKNOWN};
    // The redo has at most a marker for these.
    bool unlogged = !column->stored || column->kind == ORA_XML || column->extended;
    if (!column->in_key && (unlogged || change->doubtful || change->kind == REDO_LOCATOR))
        return &unknown;
    if (after && change->set[index].kind != LITERAL_MISSING)
        return &change->set[index];
    const Literal *old = &change->where[index];
    bool unstored = column->backfilled || ora_is_lob(column->kind);
    return unstored && old->kind == LITERAL_NULL ? &unknown : old;
}

static bool add_row(RedoDecoder *decoder, Op op, Batch *batch, Error **err) {
    const OraTable *table = decoder->table;
    size_t row = batch_add_row(batch, op);
    for (size_t field = 0; field < table->schema->field_count; field++) {
        size_t index = table->schema->fields[field].id;
        const OraColumn *column = &table->columns[index];
        const Literal *literal =
            value_of(&decoder->change, column, index, op == OP_INSERT || op == OP_UPDATE);
        if (G_UNLIKELY(!set_cell(decoder, column, literal, &batch->columns[field], row)))
            return ora_fail_value(table, column, literal->text, err);
    }
    return true;
}

static bool sets_key(const Schema *schema, const Redo *change) {
    for (size_t i = 0; i < schema->key_count; i++) {
        if (change->set[schema->fields[schema->key[i]].id].kind != LITERAL_MISSING)
            return true;
    }
    return false;
}

static bool sets_any_field(const Schema *schema, const Redo *change) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (change->set[schema->fields[i].id].kind != LITERAL_MISSING)
            return true;
    }
    return false;
}

static bool add_change(RedoDecoder *decoder, bool all_old_rows, Batch *batch, Error **err) {
    const Schema *schema = decoder->table->schema;
    switch (decoder->change.kind) {
    case REDO_INSERT:
        return add_row(decoder, OP_INSERT, batch, err);
    case REDO_DELETE:
        return add_row(decoder, OP_DELETE, batch, err);
    case REDO_LOCATOR:
        return !sets_any_field(schema, &decoder->change) || add_row(decoder, OP_UPDATE, batch, err);
    default:
        return (!(all_old_rows || sets_key(schema, &decoder->change)) ||
                add_row(decoder, OP_BEFORE, batch, err)) &&
               add_row(decoder, OP_UPDATE, batch, err);
    }
}

// Whether the next statement goes on with the row as the change leaves it.
static bool continues(const RedoDecoder *decoder) {
    const Redo *change = &decoder->change, *next = &decoder->next;
    const Schema *schema = decoder->table->schema;
    if (change->kind == REDO_DELETE || next->kind == REDO_INSERT || next->kind == REDO_DELETE ||
        sets_key(schema, next))
        return false;
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t index = schema->fields[schema->key[i]].id;
        const Literal *key = value_of(change, &decoder->table->columns[index], index, true);
        if (key->kind <= LITERAL_NULL || key->kind != next->where[index].kind ||
            !bytes_equal(key->text, next->where[index].text))
            return false;
    }
    return change->kind != REDO_LOCATOR || next->kind == REDO_LOCATOR;
}

static void merge_next(RedoDecoder *decoder) {
    decoder->change.doubtful |= decoder->next.doubtful;
    for (size_t i = 0; i < decoder->table->column_count; i++) {
        if (decoder->next.set[i].kind != LITERAL_MISSING)
            decoder->change.set[i] = decoder->next.set[i];
    }
}

static bool take_part(const RedoDecoder *decoder, Cursor *in, Redo *redo, Error **err) {
    PartHead head;
    head.kind = (uint32_t)cursor_le(in, sizeof head.kind);
    Bytes text = cursor_take(in, cursor_le(in, sizeof head.size));
    if (head.kind == PART_UNSUPPORTED) {
        error_set(err, ERROR_FAILED, "LogMiner cannot decode a change to it (UNSUPPORTED%s%.*s)",
                  text.size ? ": " : "", (int)text.size, text.data);
        return HINT(err, "Look for a column type or a storage option that LogMiner does not "
                         "support. `tailrace copy` can still load the table");
    }
    size_t stop;
    if (redo_parse(decoder->table, text, head.kind == PART_NUMBERED, redo, &stop))
        return true;
    g_autofree char *start =
        bytes_to_string((Bytes){text.data + stop, MIN(text.size - stop, LONGEST_SHOWN)});
    g_autofree char *shown = g_strescape(start, "\"");
    return FAIL(err, ERROR_SCHEMA,
                "a change in the redo does not fit its columns, from byte %zu on: %s", stop, shown);
}

bool redo_decode(RedoDecoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err) {
    Cursor in = cursor_over(record);
    cursor_take(&in, ROW_ID_SIZE);
    bool by_object = cursor_le(&in, sizeof(uint16_t));
    uint32_t object = (uint32_t)cursor_le(&in, sizeof object);
    if (by_object && !ora_has_object(decoder->table->schema, object))
        return true; // of a table that once had this one's name
    if (object && decoder->only_object && object != decoder->only_object)
        return FAIL(err, ERROR_SCHEMA, "another table has taken its name");
    if (!take_part(decoder, &in, &decoder->change, err))
        return false;
    while (cursor_left(&in)) {
        if (!take_part(decoder, &in, &decoder->next, err))
            return false;
        if (continues(decoder)) {
            merge_next(decoder);
            continue;
        }
        if (!add_change(decoder, all_old_rows, batch, err))
            return false;
        Redo spare = decoder->change;
        decoder->change = decoder->next;
        decoder->next = spare;
    }
    return add_change(decoder, all_old_rows, batch, err);
}
