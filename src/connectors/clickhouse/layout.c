#include "connectors/clickhouse/layout.h"

#include "connectors/clickhouse/syntax.h"

static ChColumn *column_named(const ChLayout *layout, const char *quoted) {
    g_autofree char *name = *quoted == '\'' ? NULL : ch_unquote(quoted);
    for (size_t i = 0; name && i < layout->count; i++) {
        if (strcmp(layout->columns[i].name, name) == 0)
            return &layout->columns[i];
    }
    return NULL;
}

// From "ReplicatedReplacingMergeTree('path', 'replica', version, deleted) ORDER BY ...".
static void read_engine(ChLayout *layout, const char *definition, const char *sorting_key) {
    size_t length = strcspn(definition, "( ");
    layout->engine = g_strndup(definition, length);
    layout->replacing = g_str_has_suffix(layout->engine, "ReplacingMergeTree");
    if (layout->replacing && definition[length] == '(') {
        g_auto(GStrv) arguments = ch_split_list(definition + length + 1, NULL);
        for (char **argument = arguments; *argument; argument++)
            *(layout->version ? &layout->sign : &layout->version) = column_named(layout, *argument);
    }
    g_auto(GStrv) terms = ch_split_list(sorting_key, NULL);
    for (char **term = terms; *term; term++) {
        if (g_str_has_suffix(*term, " DESC"))
            (*term)[strlen(*term) - strlen(" DESC")] = 0;
        ChColumn *column = column_named(layout, *term);
        if (column)
            column->sorted_bare = true;
    }
}

static ChRole role_of(const ChLayout *layout, const ChColumn *column) {
    const ChType *type = &column->type;
    if (column->computed || type->nullable)
        return ROLE_NONE;
    if (type->base == CH_UINT && type->width == sizeof(uint64_t) &&
        (column == layout->version || strcmp(column->name, CH_VERSION_COLUMN) == 0 ||
         strcmp(column->name, "_scn") == 0))
        return ROLE_VERSION;
    if ((type->base == CH_UINT || type->base == CH_BOOL) && type->width == 1 &&
        (column == layout->sign || strcmp(column->name, CH_SIGN_COLUMN) == 0))
        return ROLE_SIGN;
    return type->base == CH_STRING && strcmp(column->name, "_op") == 0 ? ROLE_OP : ROLE_NONE;
}

static void assign_roles(ChLayout *layout, const Schema *schema) {
    for (size_t i = 0; i < layout->count; i++) {
        ChColumn *column = &layout->columns[i];
        int field = schema && !column->computed ? schema_find(schema, column->name) : -1;
        column->role = field >= 0 ? ROLE_FIELD : role_of(layout, column);
        column->field = (size_t)field;
    }
}

static bool wanders(const char *expression) {
    return strchr(expression, '(') &&
           g_regex_match_simple(
               "\\b(now|today|yesterday|current|utc_?timestamp|rand|generate)\\w*\\(", expression,
               G_REGEX_CASELESS, 0);
}

bool ch_layout_load(ChSession *session, const char *table, const Schema *schema, ChLayout *layout,
                    Error **err) {
    g_autofree char *sql =
        ch_sql(session,
               "WITH (SELECT (engine_full, sorting_key) FROM system.tables WHERE database = %q AND "
               "name = %q) AS definition SELECT name, type, default_kind, "
               "toString(is_in_sorting_key OR is_in_partition_key), ifNull(definition.1, ''), "
               "ifNull(definition.2, ''), toString(is_in_sorting_key), default_expression "
               "FROM system.columns WHERE database = %q AND table = %q "
               "ORDER BY position",
               session->database, table, session->database, table);
    g_auto(ChRows) rows = {0};
    if (!ch_query(session, sql, NULL, &rows, err))
        return false;
    if (rows.count == 0)
        return FAIL(err, ERROR_SCHEMA, "the target table %s is gone", table);
    *layout = (ChLayout){.columns = g_new(ChColumn, rows.count), .count = rows.count};
    for (size_t i = 0; i < rows.count; i++) {
        const char *kind = ch_rows_get(&rows, i, 2);
        layout->columns[i] = (ChColumn){
            .name = g_strdup(ch_rows_get(&rows, i, 0)),
            .type = ch_type_parse(ch_rows_get(&rows, i, 1)),
            .computed = strcmp(kind, "MATERIALIZED") == 0 || strcmp(kind, "ALIAS") == 0,
            .places_row = strcmp(ch_rows_get(&rows, i, 3), "1") == 0,
            .sorts = strcmp(ch_rows_get(&rows, i, 6), "1") == 0,
            .wanders = *kind && wanders(ch_rows_get(&rows, i, 7)),
        };
    }
    read_engine(layout, ch_rows_get(&rows, 0, 4), ch_rows_get(&rows, 0, 5));
    assign_roles(layout, schema);
    return true;
}

void ch_layout_clear(ChLayout *layout) {
    for (size_t i = 0; i < layout->count; i++) {
        g_free(layout->columns[i].name);
        ch_type_clear(&layout->columns[i].type);
    }
    g_free(layout->columns);
    g_free(layout->engine);
    *layout = (ChLayout){0};
}

const ChColumn *ch_layout_field(const ChLayout *layout, size_t field) {
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->columns[i].role == ROLE_FIELD && layout->columns[i].field == field)
            return &layout->columns[i];
    }
    return NULL;
}

bool ch_layout_check_fields(const ChLayout *layout, const Schema *schema, Error **err) {
    for (size_t i = 0; schema && i < schema->field_count; i++) {
        if (!ch_layout_field(layout, i))
            return FAIL(err, ERROR_SCHEMA, "the target table has lost its column %s",
                        schema->fields[i].name);
    }
    return true;
}

bool ch_make_nullable(ChSession *session, const char *table, ChColumn *column, Error **err) {
    column->type.nullable = true;
    g_autofree char *type = ch_type_text(&column->type, false);
    g_autofree char *sql =
        ch_sql(session, "ALTER TABLE %t MODIFY COLUMN %n %s SETTINGS alter_sync = 0", table,
               column->name, type);
    return ch_query(session, sql, NULL, NULL, err);
}

bool ch_layout_takes_changes(const ChLayout *layout) {
    bool tells_deletes = false;
    for (size_t i = 0; i < layout->count; i++)
        tells_deletes |= layout->columns[i].role == ROLE_SIGN || layout->columns[i].role == ROLE_OP;
    return layout->version && layout->version->role == ROLE_VERSION && tells_deletes;
}
