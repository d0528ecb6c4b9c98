// Moves a loaded table's rows into the live one, for the strategies that do not swap.
#include "connectors/clickhouse/layout.h"
#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/target.h"

#define POURING_MARK "Being appended by Tailrace"

// Zero dates may have made a column of the loaded table Nullable.
static bool widen_alike(ChSession *session, const char *name, ChLayout *live, const char *from,
                        Error **err) {
    g_auto(ChLayout) loaded = {0};
    if (!ch_layout_load(session, from, NULL, &loaded, err))
        return false;
    if (loaded.count != live->count)
        return FAIL(err, ERROR_SCHEMA, "the target table's columns changed during the copy");
    for (size_t i = 0; i < live->count; i++) {
        ChColumn *column = &live->columns[i];
        if (loaded.columns[i].type.nullable && !column->type.nullable &&
            !ch_make_nullable(session, name, column, err))
            return false;
    }
    return true;
}

// Whether a new row takes the place of the old one with its key.
static bool replaces_by_key(const ChLayout *layout, const Schema *schema) {
    bool replaces =
        layout->replacing && (!layout->version || layout->version->role == ROLE_VERSION);
    for (size_t i = 0; i < layout->count; i++) {
        const ChColumn *column = &layout->columns[i];
        replaces &= !column->places_row ||
                    (column->role == ROLE_FIELD && schema_in_key(schema, column->field));
    }
    return replaces;
}

static void put_same_keys(Buffer *sql, const ChSession *session, const ChLayout *layout,
                          const Schema *schema, const char *from) {
    g_auto(Buffer) key = {0};
    for (size_t i = 0; i < schema->key_count; i++) {
        buffer_put_text(&key, i ? ", " : "");
        ch_put_name(&key, ch_layout_field(layout, schema->key[i])->name);
    }
    g_autofree char *condition = ch_sql(session, "(%s) IN (SELECT %s FROM %t)", buffer_string(&key),
                                        buffer_string(&key), from);
    buffer_put_text(sql, condition);
}

// A bare literal would be a float, or be read in the wrong zone.
static void put_bound(Buffer *sql, const ChSession *session, const ChColumn *column, Type type,
                      const char *sign, const char *value) {
    if (!value)
        return;
    buffer_put_text(sql, " AND ");
    ch_put_name(sql, column->name);
    const char *point = strchr(value, '.');
    buffer_printf(sql, " %s %s(", sign, type_has_date(type) ? "toDateTime64" : "toDecimal256");
    ch_put_string(sql, value);
    buffer_printf(sql, ", %zu", point ? strlen(point + 1) : 0);
    if (type_has_date(type)) {
        buffer_put_text(sql, ", ");
        ch_put_string(sql, type.kind == TYPE_TIMESTAMP ? "UTC"
                           : column->type.zone         ? column->type.zone
                                                       : session->server.zone);
    }
    buffer_put_byte(sql, ')');
}

static void put_span(Buffer *sql, const ChSession *session, const ChLayout *layout,
                     const Pouring *pouring) {
    const Span *span = pouring->span;
    const ChColumn *column = ch_layout_field(layout, span->field);
    Type type = pouring->schema->fields[span->field].type;
    ch_put_name(sql, column->name);
    buffer_put_text(sql, span->only_nulls ? " IS NULL OR 0" : " IS NULL OR 1");
    put_bound(sql, session, column, type, ">", span->above);
    put_bound(sql, session, column, type, ">=", span->from);
}

static bool has_rows_where(ChSession *session, const char *name, const char *condition, bool *found,
                           Error **err) {
    g_auto(ChRows) rows = {0};
    bool asked = ch_run_take(
        session,
        ch_sql(session, "SELECT '' FROM %t WHERE %s LIMIT 1 " CH_UNHURRIED, name, condition), name,
        &rows, err);
    *found = rows.count > 0;
    return asked;
}

// Where rows give way by their key, the span does not count.
bool ch_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                 Error **err) {
    ChSession *session = (ChSession *)target;
    g_auto(ChLayout) layout = {0};
    g_auto(Buffer) condition = {0};
    if (!ch_layout_load(session, name, pouring->schema, &layout, err) ||
        !ch_layout_check_fields(&layout, pouring->schema, err))
        return false;
    put_span(&condition, session, &layout, pouring);
    return layout.replacing || has_rows_where(session, name, buffer_string(&condition), found, err);
}

// Looking first spares a mutation, which touches every part, when no row is in the way.
static bool delete_where(ChSession *session, const char *name, const char *condition, Error **err) {
    bool found;
    return has_rows_where(session, name, condition, &found, err) &&
           (!found ||
            ch_run_take(session,
                        ch_sql(session,
                               "DELETE FROM %t WHERE %s " CH_UNHURRIED ", mutations_sync = 2", name,
                               condition),
                        name, NULL, err));
}

// Rows that an interrupted attempt has added go too, so it can all be done again.
static bool make_way(ChSession *session, const char *name, const char *from, const ChLayout *layout,
                     const Pouring *pouring, Error **err) {
    if (pouring->kind == POUR_OVER_ALL)
        return ch_truncate(&session->base, name, err);
    if (pouring->kind == POUR_BESIDE || replaces_by_key(layout, pouring->schema))
        return true;
    g_auto(Buffer) condition = {0};
    if (pouring->kind == POUR_BY_KEY || layout->replacing)
        put_same_keys(&condition, session, layout, pouring->schema, from);
    else
        put_span(&condition, session, layout, pouring);
    return delete_where(session, name, buffer_string(&condition), err);
}

static bool insert_all(ChSession *session, const char *name, const char *from,
                       const ChLayout *layout, Error **err) {
    if (layout->replacing)
        return ch_merge(&session->base, name, from, err);
    return ch_run_take(session,
                       ch_sql(session, "INSERT INTO %t SELECT * FROM %t " CH_UNHURRIED, name, from),
                       name, NULL, err);
}

// A partition is in one table or the other at any instant, so no row is added twice.
static bool move_all(ChSession *session, const char *name, const char *from, Error **err) {
    g_auto(ChRows) partitions = {0};
    bool moved = ch_run_take(
        session,
        ch_sql(session, "SELECT DISTINCT CAST(_partition_id AS String) FROM %t " CH_UNHURRIED,
               from),
        name, &partitions, err);
    for (size_t i = 0; moved && i < partitions.count; i++)
        moved = ch_run_take(session,
                            ch_sql(session, "ALTER TABLE %t MOVE PARTITION ID %q TO TABLE %t", from,
                                   ch_rows_get(&partitions, i, 0), name),
                            name, NULL, err);
    return moved;
}

// Materialized views see only an INSERT, and nothing tells how far an interrupted one got.
static bool append(ChSession *session, const char *name, const char *from, const ChLayout *layout,
                   Error **err) {
    g_auto(ChRows) facts = {0};
    if (!ch_run_take(session,
                     ch_sql(session,
                            "SELECT toString(countIf(name = %q AND notEmpty(dependencies_table))), "
                            "toString(countIf(name = %q AND comment = '" POURING_MARK
                            "')) FROM system.tables WHERE database = %q",
                            name, from, session->database),
                     name, &facts, err))
        return false;
    if (strcmp(ch_rows_get(&facts, 0, 1), "0") != 0) {
        error_set(
            err, ERROR_FAILED,
            "an append was interrupted, and may have added all, some or none of the rows in %s",
            from);
        return HINT(
            err,
            "Check the table and its materialized views before the next run, which appends again");
    }
    if (strcmp(ch_rows_get(&facts, 0, 0), "0") == 0)
        return move_all(session, name, from, err);
    return ch_run_take(session,
                       ch_sql(session, "ALTER TABLE %t MODIFY COMMENT '" POURING_MARK "'", from),
                       name, NULL, err) &&
           insert_all(session, name, from, layout, err);
}

bool ch_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
             Error **err) {
    ChSession *session = (ChSession *)target;
    g_auto(ChLayout) layout = {0};
    if (!ch_layout_load(session, name, pouring->schema, &layout, err) ||
        !ch_layout_check_fields(&layout, pouring->schema, err) ||
        !widen_alike(session, name, &layout, from, err) ||
        !make_way(session, name, from, &layout, pouring, err))
        return false;
    if (pouring->kind == POUR_BESIDE && !layout.replacing)
        return append(session, name, from, &layout, err);
    return insert_all(session, name, from, &layout, err) ||
           HINT(err,
                "The table lacks the rows that were being replaced until a run succeeds. They are "
                "in %s",
                from);
}
