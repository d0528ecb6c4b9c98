// Moves rows between the target's tables, each time in one transaction.
#include "connectors/postgres/target.h"

static bool run_take(PgConnection *connection, char *sql, Error **err) {
    g_autofree char *statement = sql;
    return pg_run(connection, err, "%s", statement);
}

static bool add_key(PgConnection *connection, const PgLayout *layout, const char *key,
                    Error **err) {
    g_autofree char *stem = pg_index_stem(connection, layout->table, err);
    return stem && pg_run(connection, err,
                          PG_TABLE_LOCK "; ALTER TABLE %t ADD CONSTRAINT %spkey PRIMARY KEY (%s)",
                          layout->table, layout->table, stem, key);
}

// A range that was read again after a crash has left its rows twice. The later copy stays.
static bool build_key(PgConnection *connection, const Destination *destination, Error **err) {
    g_auto(PgLayout) layout = {0};
    if (!destination->schema->key_count)
        return true;
    if (!pg_run(connection, err, PG_TABLE_LOCK, destination->name) ||
        !pg_layout_load_whole(connection, destination->name, destination->schema, &layout, err))
        return false;
    g_autofree char *key = pg_for_fields(&layout, KEY_FIELDS, "?", ", ");
    if (layout.has_key_index || add_key(connection, &layout, key, err) ||
        (*err)->code != PG_UNIQUE_VIOLATION)
        return !*err;
    error_clear(err);
    return pg_run(
               connection, err,
               "DELETE FROM %t WHERE ctid IN (SELECT ctid FROM (SELECT ctid, row_number() OVER "
               "(PARTITION BY %s ORDER BY ctid DESC) AS place FROM %t) AS copies WHERE place > 1)",
               layout.table, key, layout.table) &&
           add_key(connection, &layout, key, err);
}

bool pg_seal(Target *target, const Destination *destination, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    return build_key(connection, destination, err) && pg_add_indexes(connection, destination, err);
}

// A zero date may have let NULL into a column of the table that the rows come from.
static bool widen_alike(PgConnection *connection, const PgLayout *layout, const char *from,
                        const char *which, Error **err) {
    g_auto(PgLayout) other = {0};
    if (!layout->schema || !pg_layout_load_whole(connection, from, layout->schema, &other, err))
        return !*err;
    for (size_t i = 0; i < layout->schema->field_count; i++) {
        const PgColumn *column = layout->of_field[i];
        if (column->nullable || !other.of_field[i]->nullable || schema_in_key(layout->schema, i))
            continue;
        g_autoptr(PGresult) found =
            pg_query(connection, err, "SELECT FROM %t WHERE %s AND %n IS NULL LIMIT 1", from, which,
                     column->name);
        if (!found ||
            (PQntuples(found) && !pg_run(connection, err, "ALTER TABLE %t ALTER %n DROP NOT NULL",
                                         layout->table, column->name)))
            return false;
    }
    return true;
}

bool pg_unpark(Target *target, const Destination *destination, const char *parked, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(PgLayout) layout = {0};
    if (!pg_begin_on(connection, destination->name, err) ||
        !pg_layout_load_whole(connection, destination->name, destination->schema, &layout, err) ||
        !widen_alike(connection, &layout, parked, "NOT " PG_DELETED_COLUMN, err))
        return false;
    g_autofree char *key = pg_for_fields(&layout, KEY_FIELDS, "?", ", "),
                    *all = pg_sql(connection, "%t", parked);
    g_autofree char *last =
        pg_sql(connection,
               "(SELECT * FROM (SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s, " PG_VERSION_COLUMN
               " DESC) AS latest WHERE NOT " PG_DELETED_COLUMN ")",
               key, all, key);
    return pg_run(connection, err, "ANALYZE %s", all) &&
           run_take(connection, pg_delete_sql(connection, &layout, all), err) &&
           run_take(connection, pg_insert_sql(connection, &layout, last), err) &&
           pg_end(target, err);
}

// A delete could otherwise cascade into tables that are not the job's.
static bool prepare_deletes(PgConnection *connection, const PgLayout *layout, Error **err) {
    if (!layout->is_referenced || connection->may_skip_triggers)
        return true;
    g_autofree char *grant = pg_sql(connection, PG_GRANT_SKIPPING, PQuser(connection->handle));
    error_set(err, ERROR_CONFIG,
              "foreign keys refer to the target table %s, so its rows cannot be replaced",
              layout->table);
    return HINT(err, "%s", grant);
}

// TRUNCATE would be quicker, but blocks readers and shows older snapshots an empty table.
bool pg_truncate(Target *target, const char *name, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(PgLayout) layout = {0};
    return pg_begin_on(connection, name, err) &&
           pg_layout_load(connection, name, NULL, &layout, err) &&
           prepare_deletes(connection, &layout, err) &&
           pg_suspend_foreign_keys(connection, &layout, err) &&
           pg_run(connection, err, "DELETE FROM %s%t", layout.only, name) && pg_end(target, err);
}

static char *span_condition(const PgLayout *layout, const Span *span) {
    const char *name = layout->of_field[span->field]->name;
    const char *cast =
        type_has_date(layout->schema->fields[span->field].type) ? "timestamp" : "numeric";
    g_autofree char *above =
        span->above ? pg_sql(NULL, " AND %n > %q::%s", name, span->above, cast) : g_strdup("");
    g_autofree char *from =
        span->from ? pg_sql(NULL, " AND %n >= %q::%s", name, span->from, cast) : g_strdup("");
    return pg_sql(NULL, "%n IS NULL OR %s%s%s", name, span->only_nulls ? "false" : "true", above,
                  from);
}

// Where rows give way by their key, the span does not count.
bool pg_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                 Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(PgLayout) layout = {0};
    if (!pg_layout_load_whole(connection, name, pouring->schema, &layout, err) ||
        layout.has_key_index)
        return !*err;
    g_autofree char *condition = span_condition(&layout, pouring->span);
    g_autoptr(PGresult) rows = pg_query(connection, err, "SELECT FROM %s%t WHERE %s LIMIT 1",
                                        layout.only, name, condition);
    *found = rows && PQntuples(rows);
    return rows != NULL;
}

static bool make_way(PgConnection *connection, const PgLayout *layout, const char *rows,
                     const Pouring *pouring, Error **err) {
    if (!prepare_deletes(connection, layout, err))
        return false;
    if (pouring->kind == POUR_BY_KEY)
        return run_take(connection, pg_delete_sql(connection, layout, rows), err);
    g_autofree char *condition =
        pouring->kind == POUR_OVER_SPAN ? span_condition(layout, pouring->span) : g_strdup("true");
    return pg_run(connection, err, "DELETE FROM %s%t WHERE %s", layout->only, layout->table,
                  condition);
}

// An append empties the other table as it commits, so doing it again adds nothing.
static bool add_rows(PgConnection *connection, const PgLayout *layout, const char *from,
                     const Pouring *pouring, Error **err) {
    g_autofree char *rows = pg_sql(connection, "%t", from);
    if (pouring->kind == POUR_BESIDE)
        return run_take(connection, pg_insert_sql(connection, layout, rows), err) &&
               pg_run(connection, err, "TRUNCATE %s", rows);
    if (pouring->kind != POUR_OVER_ALL && layout->has_key_index)
        return run_take(connection, pg_upsert_sql(connection, layout, rows), err);
    return make_way(connection, layout, rows, pouring, err) &&
           run_take(connection, pg_insert_sql(connection, layout, rows), err);
}

bool pg_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
             Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(PgLayout) layout = {0};
    return pg_begin_on(connection, name, err) &&
           pg_layout_load_whole(connection, name, pouring->schema, &layout, err) &&
           widen_alike(connection, &layout, from, "true", err) &&
           pg_suspend_foreign_keys(connection, &layout, err) &&
           add_rows(connection, &layout, from, pouring, err) && pg_end(target, err);
}
