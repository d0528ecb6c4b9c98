// Creating, inspecting and swapping tables.
#include "connectors/clickhouse/layout.h"
#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/target.h"

// A partition's inserts slow down at 1,000 parts. Resting from far below that keeps reads quick.
#define CALM_PARTS 100
#define REST_MS_PER_PART 20
#define LONGEST_REST_MS 10000

#define BY_PARTITION ", do_not_merge_across_partitions_select_final = "

bool ch_run_take(ChSession *session, char *sql, const char *subject, ChRows *rows, Error **err) {
    g_autofree char *statement = sql;
    g_autofree char *id = subject ? ch_fixed_id(session, CH_ID_TABLE, subject) : NULL;
    return ch_query(session, statement, id, rows, err);
}

static char *name_list(const char *const *names, size_t count) {
    g_auto(Buffer) list = {0};
    ch_put_string_list(&list, names, count);
    return bytes_to_string(buffer_bytes(&list));
}

static bool read_facts(ChSession *session, const char *const *names, size_t count,
                       const char *subject, TableFacts *facts, Error **err) {
    g_autofree char *list = name_list(names, count);
    // A long list would pass the server's limit on a query's size.
    g_autofree char *filter = count <= 100 ? ch_sql(session, " AND name IN (%s)", list) : NULL;
    g_auto(ChRows) rows = {0};
    if (!ch_run_take(session,
                     ch_sql(session,
                            "SELECT name, toString(uuid), comment, toString(ifNull(total_rows, 1)) "
                            "FROM system.tables WHERE database = %q%s",
                            session->database, filter ? filter : ""),
                     subject, &rows, err))
        return false;
    g_autoptr(GHashTable) row_of = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = 0; row < rows.count; row++)
        g_hash_table_insert(row_of, (char *)ch_rows_get(&rows, row, 0), GSIZE_TO_POINTER(row));
    for (size_t i = 0; i < count; i++) {
        void *found;
        table_facts_clear(&facts[i]);
        facts[i].has_rows = false;
        if (!g_hash_table_lookup_extended(row_of, names[i], NULL, &found))
            continue;
        size_t row = GPOINTER_TO_SIZE(found);
        const char *comment = ch_rows_get(&rows, row, 2);
        facts[i].id = g_strdup(ch_rows_get(&rows, row, 1));
        if (g_str_has_prefix(comment, CH_MAKER_PREFIX))
            facts[i].maker = g_strdup(comment + strlen(CH_MAKER_PREFIX));
        facts[i].has_rows = strcmp(ch_rows_get(&rows, row, 3), "0") != 0;
    }
    return true;
}

bool ch_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
               Error **err) {
    return count == 0 || read_facts((ChSession *)target, names, count, NULL, facts, err);
}

bool ch_inspect(Target *target, const char *name, TableFacts *facts, Error **err) {
    return read_facts((ChSession *)target, &name, 1, name, facts, err);
}

static void put_comment(Buffer *sql, const char *maker) {
    g_autofree char *comment = g_strconcat(CH_MAKER_PREFIX, maker, NULL);
    buffer_put_text(sql, "\nCOMMENT ");
    ch_put_string(sql, comment);
}

char *ch_ddl(Target *target, const Destination *destination, const char *maker) {
    if (destination->definition) {
        g_autofree char *name = ch_sql((ChSession *)target, "%t", destination->name);
        return destination_definition(destination, name);
    }
    const Schema *schema = destination->schema;
    g_autofree char *head = ch_sql((ChSession *)target, "CREATE TABLE %t (", destination->name);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, head);
    bool nested = false; // the server would split such a column into one for each member
    for (size_t i = 0; i < schema->field_count; i++) {
        g_auto(ChType) type = ch_type_for_field(&schema->fields[i]);
        g_autofree char *type_text = ch_type_text(&type, false);
        buffer_put_text(&sql, i ? ",\n    " : "\n    ");
        ch_put_name(&sql, schema->fields[i].name);
        buffer_printf(&sql, " %s", type_text);
        nested |= type.base == CH_ARRAY && type.parts->base == CH_TUPLE;
    }
    if (schema->key_count == 0)
        buffer_put_text(&sql, "\n) ENGINE = MergeTree ORDER BY tuple(");
    else
        buffer_put_text(&sql, ",\n    _sign UInt8 DEFAULT 0,\n    _version UInt64 DEFAULT 0,\n"
                              "    INDEX _version_minmax_idx _version TYPE minmax GRANULARITY 1\n"
                              ") ENGINE = ReplacingMergeTree(_version, _sign) ORDER BY ");
    for (size_t i = 0; i < schema->key_count; i++) {
        buffer_put_text(&sql, i ? ", " : schema->key_count > 1 ? "(" : "");
        ch_put_name(&sql, schema->fields[schema->key[i]].name);
    }
    buffer_put_text(&sql, schema->key_count == 1 ? "" : ")");
    buffer_put_text(&sql, nested ? " SETTINGS flatten_nested = 0" : "");
    if (maker)
        put_comment(&sql, maker);
    return bytes_to_string(buffer_bytes(&sql));
}

// Whether ch_ddl would make the same, but for what has been added since: Nullable for zero dates,
// and the user's indexes, TTL and computed columns.
static bool still_suits(const ChLayout *layout, const Schema *schema) {
    size_t next_field = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const ChColumn *column = &layout->columns[i];
        if (column->role == ROLE_NONE && !column->computed)
            return false;
        if (column->role != ROLE_FIELD)
            continue;
        const Field *field = &schema->fields[column->field];
        g_auto(ChType) wanted = ch_type_for_field(field);
        bool nullability_suits = column->type.nullable == wanted.nullable ||
                                 (column->type.nullable && type_has_date(field->type));
        if (column->field != next_field++ || strcmp(column->name, field->name) != 0 ||
            !ch_type_same(&column->type, &wanted) || !nullability_suits ||
            column->sorted_bare != schema_in_key(schema, column->field))
            return false;
    }
    return next_field == schema->field_count;
}

bool ch_create(Target *target, const Destination *destination, const char *model, const char *maker,
               Error **err) {
    ChSession *session = (ChSession *)target;
    g_auto(ChLayout) layout = {0};
    if (destination->definition && (!model || destination->made))
        return ch_use_database(session, err) &&
               ch_run_take(session, ch_ddl(target, destination, maker), destination->name, NULL,
                           err);
    if (model && destination->made &&
        !ch_layout_load(session, model, destination->schema, &layout, err))
        return false;
    if (!model || (destination->made && !still_suits(&layout, destination->schema)))
        return ch_run_take(session, ch_ddl(target, destination, maker), destination->name, NULL,
                           err);
    return ch_run_take(session, ch_sql(session, "CREATE TABLE %t AS %t", destination->name, model),
                       destination->name, NULL, err);
}

bool ch_columns(Target *target, const char *name, GPtrArray *names, Error **err) {
    g_auto(ChLayout) layout = {0};
    if (!ch_layout_load((ChSession *)target, name, NULL, &layout, err))
        return false;
    for (size_t i = 0; i < layout.count; i++) {
        if (!layout.columns[i].computed && layout.columns[i].role == ROLE_NONE)
            g_ptr_array_add(names, g_strdup(layout.columns[i].name));
    }
    return true;
}

bool ch_execute(Target *target, const char *sql, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_use_database(session, err) && ch_query(session, sql, NULL, NULL, err);
}

bool ch_max_version(Target *target, const char *name, uint64_t *version, Error **err) {
    ChSession *session = (ChSession *)target;
    g_auto(ChLayout) layout = {0};
    g_auto(ChRows) rows = {0};
    if (!ch_layout_load(session, name, NULL, &layout, err))
        return false;
    *version = 0;
    if (!layout.version || layout.version->role != ROLE_VERSION)
        return true;
    g_autofree char *sql = ch_sql(session, "SELECT toString(max(%n)) FROM %t " CH_UNHURRIED,
                                  layout.version->name, name);
    g_autofree char *id = ch_fixed_id(session, CH_ID_CHANGES, name); // after any late insert
    if (!ch_query(session, sql, id, &rows, err))
        return false;
    *version = g_ascii_strtoull(ch_rows_get(&rows, 0, 0), NULL, 10);
    return true;
}

bool ch_backlog(Target *target, const char *const *names, size_t count, int *rest, Error **err) {
    ChSession *session = (ChSession *)target;
    // With more tables than this, the budget for inserts already spaces each one's widely.
    g_autofree char *list = name_list(names, MIN(count, 100));
    g_auto(ChRows) rows = {0};
    if (!ch_run_take(session,
                     ch_sql(session,
                            "SELECT toString(max(parts)) FROM (SELECT count() AS parts FROM "
                            "system.parts WHERE active AND database = %q AND table IN (%s) "
                            "GROUP BY table, partition_id)",
                            session->database, list),
                     NULL, &rows, err)) {
        if ((*err)->kind != ERROR_CONFIG)
            return false;
        error_clear(err); // a login without system.parts still hears of too many from its inserts
    }
    gint64 excess = g_ascii_strtoll(ch_rows_get(&rows, 0, 0), NULL, 10) - CALM_PARTS;
    *rest = (int)CLAMP(excess * REST_MS_PER_PART, 0, LONGEST_REST_MS);
    return true;
}

bool ch_drop(Target *target, const char *name, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_run_take(
        session,
        ch_sql(session, "DROP TABLE IF EXISTS %t SETTINGS max_table_size_to_drop = 0", name), name,
        NULL, err);
}

bool ch_rename(Target *target, const char *from, const char *to, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_run_take(session, ch_sql(session, "RENAME TABLE %t TO %t", from, to), to, NULL, err);
}

bool ch_exchange(Target *target, const char *name, const char *other, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_run_take(session, ch_sql(session, "EXCHANGE TABLES %t AND %t", name, other), name,
                       NULL, err);
}

bool ch_truncate(Target *target, const char *name, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_run_take(
        session, ch_sql(session, "TRUNCATE TABLE %t SETTINGS max_table_size_to_drop = 0", name),
        name, NULL, err);
}

bool ch_merge(Target *target, const char *name, const char *from, Error **err) {
    ChSession *session = (ChSession *)target;
    return ch_run_take(
        session,
        ch_sql(session, "INSERT INTO %t SELECT * FROM %t FINAL " CH_UNHURRIED BY_PARTITION "0",
               name, from),
        name, NULL, err);
}

// Each partition by itself: a row that has moved to another needs a tombstone where it was.
bool ch_sweep(Target *target, const char *name, uint64_t version, Error **err) {
    ChSession *session = (ChSession *)target;
    g_auto(ChLayout) layout = {0};
    if (!ch_layout_load(session, name, NULL, &layout, err))
        return false;
    if (!ch_layout_takes_changes(&layout))
        return FAIL(err, ERROR_SCHEMA, "the target table %s can no longer take deletes", name);
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, version);
    const char *const values[] = {
        [ROLE_VERSION] = number, [ROLE_SIGN] = "1", [ROLE_OP] = "'delete'"};
    g_auto(Buffer) replaced = {0};
    for (size_t i = 0; i < layout.count; i++) {
        if (!values[layout.columns[i].role])
            continue;
        buffer_printf(&replaced, "%s%s AS ", replaced.size ? ", " : "",
                      values[layout.columns[i].role]);
        ch_put_name(&replaced, layout.columns[i].name);
    }
    return ch_run_take(session,
                       ch_sql(session,
                              "INSERT INTO %t SELECT * REPLACE (%s) FROM "
                              "(SELECT * FROM %t FINAL WHERE %n < %s) " CH_UNHURRIED BY_PARTITION
                              "1",
                              name, buffer_string(&replaced), name, layout.version->name, number),
                       name, NULL, err);
}
