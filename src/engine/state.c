#include "engine/state.h"

#include "base/text.h"

// These names, and the keys below, are the saved format.
const char *const phase_names[PHASES] = {"stale",  "loading",   "draining", "live",
                                         "copied", "set_aside", "dropped"};
static const char *const intent_names[INTENTS] = {"none",     "swap",    "merge",
                                                  "truncate", "discard", "pour"};

typedef enum { SAVED_TEXT, SAVED_FLAG, SAVED_32, SAVED_64 } SavedKind;

typedef struct {
    const char *key;
    SavedKind kind;
    size_t offset;
} Saved;

#define AT(member) offsetof(State, member)
static const Saved job_fields[] = {
    {"id", SAVED_TEXT, AT(id)},
    {"run", SAVED_32, AT(run)},
    {"source", SAVED_TEXT, AT(source_identity)},
    {"restart", SAVED_TEXT, AT(checkpoint.restart)},
    {"delivered", SAVED_TEXT, AT(checkpoint.delivered)},
    {"ordinal", SAVED_64, AT(checkpoint.ordinal)},
    {"unfinished_copy", SAVED_32, AT(unfinished_copy)},
    {"ended", SAVED_FLAG, AT(ended)},
    {"saved_at", SAVED_64, AT(saved_at)},
    {"current_at", SAVED_64, AT(current_at)},
    {"waiting", SAVED_TEXT, AT(waiting)},
    {0},
};
#undef AT

#define AT(member) offsetof(TableState, member)
static const Saved table_fields[] = {
    {"target", SAVED_TEXT, AT(target)},
    {"options", SAVED_TEXT, AT(options)},
    {"reason", SAVED_TEXT, AT(reason)},
    {"target_id", SAVED_TEXT, AT(target_id)},
    {"kept_id", SAVED_TEXT, AT(kept_id)},
    {"dated", SAVED_TEXT, AT(dated)},
    {"cursor", SAVED_TEXT, AT(cursor)},
    {"made", SAVED_FLAG, AT(made)},
    {"borrowed", SAVED_FLAG, AT(borrowed)},
    {"generation", SAVED_32, AT(generation)},
    {"counter", SAVED_64, AT(counter)},
    {"start", SAVED_TEXT, AT(start)},
    {"end", SAVED_TEXT, AT(end)},
    {"resumable", SAVED_FLAG, AT(resumable)},
    {"shadow_id", SAVED_TEXT, AT(shadow_id)},
    {"keep_as", SAVED_TEXT, AT(keep_as)},
    {"keep", SAVED_32, AT(keep)},
    {"clone_id", SAVED_TEXT, AT(clone_id)},
    {"parks", SAVED_FLAG, AT(parks)},
    {"unsealed", SAVED_FLAG, AT(unsealed)},
    {"pours", SAVED_FLAG, AT(pours)},
    {"pour_kind", SAVED_32, AT(pour_kind)},
    {"span_field", SAVED_32, AT(increment.span.field)},
    {"span_above", SAVED_TEXT, AT(increment.span.above)},
    {"span_from", SAVED_TEXT, AT(increment.span.from)},
    {"span_only_nulls", SAVED_FLAG, AT(increment.span.only_nulls)},
    {"manner", SAVED_TEXT, AT(manner)},
    {"next_cursor", SAVED_TEXT, AT(increment.end)},
    {"copied_in", SAVED_32, AT(copied_in)},
    {"rows_expected", SAVED_64, AT(rows_expected)},
    {"rows_copied", SAVED_64, AT(tally.rows_copied)},
    {"changes", SAVED_64, AT(tally.changes)},
    {"unfit", SAVED_64, AT(tally.unfit)},
    {"zero_dates", SAVED_64, AT(tally.zero_dates)},
    {0},
};

static void put_fields(json_t *json, const Saved *field, const void *record) {
    for (; field->key; field++) {
        const void *slot = (const char *)record + field->offset;
        json_t *value = field->kind == SAVED_TEXT   ? json_text(*(char *const *)slot)
                        : field->kind == SAVED_FLAG ? json_boolean(*(const bool *)slot)
                        : field->kind == SAVED_32   ? json_integer(*(const uint32_t *)slot)
                                                    : json_integer(*(const int64_t *)slot);
        json_object_set_new(json, field->key, value);
    }
}

static void take_fields(const json_t *json, const Saved *field, void *record) {
    for (; field->key; field++) {
        void *slot = (char *)record + field->offset;
        if (field->kind == SAVED_TEXT)
            text_replace(slot, json_get_text(json, field->key));
        else if (field->kind == SAVED_FLAG)
            *(bool *)slot = json_get_flag(json, field->key);
        else if (field->kind == SAVED_32)
            *(uint32_t *)slot = (uint32_t)json_get_number(json, field->key);
        else
            *(int64_t *)slot = json_get_number(json, field->key);
    }
}

static void free_fields(const Saved *field, void *record) {
    for (; field->key; field++) {
        if (field->kind == SAVED_TEXT)
            g_free(G_STRUCT_MEMBER(char *, record, field->offset));
    }
}

void increment_clear(Increment *increment) {
    g_free(increment->span.above);
    g_free(increment->span.from);
    g_free(increment->end);
    *increment = (Increment){0};
}

void checkpoint_clear(Checkpoint *checkpoint) {
    g_free(checkpoint->restart);
    g_free(checkpoint->delivered);
    *checkpoint = (Checkpoint){0};
}

static void piece_free(void *data) {
    Piece *piece = data;
    g_free(piece->range.after);
    g_free(piece->range.until);
    g_free(piece);
}

Piece *table_state_add_piece(TableState *table, const char *after, const char *until) {
    Piece *piece = g_memdup2(&(Piece){{g_strdup(after), g_strdup(until)}, false}, sizeof *piece);
    g_ptr_array_add(table->pieces, piece);
    return piece;
}

static void table_state_free(void *data) {
    TableState *table = data;
    free_fields(table_fields, table);
    g_clear_pointer(&table->schema, schema_unref);
    g_ptr_array_unref(table->pieces);
    g_free(table->source.space);
    g_free(table->source.name);
    g_free(table);
}

TableState *state_table(State *state, const TableName *name) {
    TableState *table = g_hash_table_lookup(state->tables, name);
    if (!table) {
        table = g_new0(TableState, 1);
        table->source = (TableName){g_strdup(name->space), g_strdup(name->name)};
        table->pieces = g_ptr_array_new_with_free_func(piece_free);
        g_hash_table_insert(state->tables, &table->source, table);
    }
    return table;
}

static int by_name(const void *a, const void *b) {
    const TableName *left = &(*(TableState *const *)a)->source;
    const TableName *right = &(*(TableState *const *)b)->source;
    int order = strcmp(left->space, right->space);
    return order ? order : strcmp(left->name, right->name);
}

GPtrArray *state_tables(const State *state) {
    GPtrArray *tables = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, state->tables);
    for (void *table; g_hash_table_iter_next(&iterator, NULL, &table);)
        g_ptr_array_add(tables, table);
    g_ptr_array_sort(tables, by_name);
    return tables;
}

bool table_state_follows(const TableState *table) {
    return table->phase == PHASE_LIVE || table->start;
}

void table_state_leave(TableState *table, Phase phase, const char *reason) {
    table->phase = phase;
    text_replace(&table->reason, reason);
    g_clear_pointer(&table->start, g_free);
    g_clear_pointer(&table->end, g_free);
    g_ptr_array_set_size(table->pieces, 0);
    table->dirty = true;
}

char *state_maker_mark(const State *state, const char *target) {
    return g_strconcat(state->id, " as ", target, NULL);
}

char *state_shadow_name(const State *state, const char *target) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    bool short_enough = strlen(target) <= 40;
    return g_strdup_printf("_tailrace_%.8s_%.40s", state->id, short_enough ? target : digest);
}

static char *name_beside_shadow(const State *state, const char *target, const char *prefix) {
    g_autofree char *shadow = state_shadow_name(state, target);
    return g_strconcat(prefix, shadow + strlen("_tailrace"), NULL);
}

char *state_clone_name(const State *state, const char *target) {
    return name_beside_shadow(state, target, "_tailrace_old");
}

char *state_parking_name(const State *state, const char *target) {
    return name_beside_shadow(state, target, "_tailrace_new");
}

void table_state_forget_cursor(TableState *table) {
    g_clear_pointer(&table->cursor, g_free);
    g_clear_pointer(&table->increment.end, g_free);
}

void state_free(State *state) {
    free_fields(job_fields, state);
    g_hash_table_unref(state->tables);
    g_free(state);
}

static void add_item_take(GHashTable *items, const char *kind, const TableName *table,
                          json_t *json) {
    g_autofree char *space = table ? g_uri_escape_string(table->space, NULL, true) : NULL;
    g_autoptr(GString) name = g_string_new(space);
    g_string_replace(name, ".", "%2E", 0);
    g_hash_table_insert(
        items, table ? g_strdup_printf("%s:%s.%s", kind, name->str, table->name) : g_strdup(kind),
        json_dumps(json, JSON_COMPACT));
    json_decref(json);
}

static void add_table_items(void *name, void *table_state, void *items) {
    TableState *table = table_state;
    if (table->schema_dirty && table->schema)
        add_item_take(items, "schema", name, schema_to_json(table->schema));
    if (table->dirty) {
        json_t *pieces = json_array();
        for (size_t i = 0; i < table->pieces->len; i++) {
            const Range *range = &((Piece *)table->pieces->pdata[i])->range;
            json_array_append_new(pieces, json_pack("[s?s?]", range->after, range->until));
        }
        json_t *json = json_pack("{ss ss ss ss so}", "space", table->source.space, "name",
                                 table->source.name, "phase", phase_names[table->phase], "intent",
                                 intent_names[table->intent], "ranges", pieces);
        put_fields(json, table_fields, table);
        add_item_take(items, "table", name, json);
    }
    table->dirty = table->schema_dirty = false;
}

GHashTable *state_take_items(State *state) {
    GHashTable *items = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free);
    json_t *json = json_pack("{si}", "format", STATE_FORMAT);
    put_fields(json, job_fields, state);
    add_item_take(items, "job", NULL, json);
    g_hash_table_foreach(state->tables, add_table_items, items);
    return items;
}

void state_mark_all_dirty(State *state) {
    g_autoptr(GPtrArray) tables = state_tables(state);
    for (size_t i = 0; i < tables->len; i++) {
        TableState *table = tables->pdata[i];
        table->dirty = table->schema_dirty = true;
    }
}

static int index_in(const char *const *names, int count, const char *name) {
    int index = 0;
    while (index < count && g_strcmp0(names[index], name) != 0)
        index++;
    return index;
}

static bool take_table(State *state, const json_t *json, const char *schema_text) {
    TableName name = {(char *)json_get_text(json, "space"), (char *)json_get_text(json, "name")};
    if (!name.space || !name.name)
        return false;
    TableState *table = state_table(state, &name);
    take_fields(json, table_fields, table);
    table->phase = index_in(phase_names, PHASES, json_get_text(json, "phase"));
    table->intent = index_in(intent_names, INTENTS, json_get_text(json, "intent"));
    const json_t *ranges = json_object_get(json, "ranges");
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        table_state_add_piece(table, json_string_value(json_array_get(range, 0)),
                              json_string_value(json_array_get(range, 1)));
    }
    g_autoptr(json_t) schema = schema_text ? json_loads(schema_text, 0, NULL) : NULL;
    table->schema = schema ? schema_from_json(schema) : NULL;
    if (table->phase == PHASE_DROPPED && !table->target_id) // a scratch table that came and went
        return g_hash_table_remove(state->tables, &name);
    bool needs_schema = table->phase >= PHASE_LOADING && table->phase <= PHASE_LIVE;
    return table->target && table->phase < PHASES && table->intent < INTENTS &&
           (table->schema || !needs_schema);
}

static bool fail_damaged(const char *item, Error **err) {
    error_set(err, ERROR_CONFIG, "the item '%s' of the job's state is damaged", item);
    return HINT(err, "Delete the job's rows from _tailrace_state, or use another job name");
}

static bool take_items(State *state, GHashTable *items, Error **err) {
    const char *text = g_hash_table_lookup(items, "job");
    g_autoptr(json_t) job = json_loads(text ? text : "", 0, NULL);
    if (json_get_number(job, "format") > STATE_FORMAT) {
        error_set(err, ERROR_CONFIG,
                  "the job's state has format %d, and this version reads up to %d",
                  (int)json_get_number(job, "format"), STATE_FORMAT);
        return HINT(err, "Run it with the newer Tailrace that wrote it");
    }
    take_fields(job, job_fields, state);
    if (!state->id)
        return fail_damaged("job", err);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *item, *value; g_hash_table_iter_next(&iterator, &item, &value);) {
        if (!g_str_has_prefix(item, "table:"))
            continue;
        g_autofree char *schema_item = g_strconcat("schema", strchr(item, ':'), NULL);
        g_autoptr(json_t) json = json_loads(value, 0, NULL);
        if (!take_table(state, json, g_hash_table_lookup(items, schema_item)))
            return fail_damaged(item, err);
    }
    return true;
}

State *state_from_items(GHashTable *items, Error **err) {
    g_autoptr(State) state = g_new0(State, 1);
    state->tables =
        g_hash_table_new_full(table_name_hash, table_name_equal, NULL, table_state_free);
    state->exists = g_hash_table_size(items) > 0;
    if (!state->exists)
        state->id = g_uuid_string_random();
    return !state->exists || take_items(state, items, err) ? g_steal_pointer(&state) : NULL;
}

State *state_load(Target *target, const char *job, Error **err) {
    g_autoptr(GHashTable) items = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return target->ops->state_load(target, job, items, err) ? state_from_items(items, err) : NULL;
}
