#include "connectors/postgres/layout.h"

#include "base/sql_format.h"

// `d` follows each column's domains down to its base type `b`.
#define COLUMNS_QUERY                                                                              \
    "SELECT a.attname, format_type(a.atttypid, a.atttypmod), b.oid, d.modifier, "                  \
    "b.typcategory = 'A', NOT d.required, a.attgenerated <> '', "                                  \
    "a.attnotnull AND NOT a.atthasdef AND a.attidentity = '', "                                    \
    "b.typname = 'citext' OR EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT " \
    "collisdeterministic), "                                                                       \
    "EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND conrelid = a.attrelid), "           \
    "EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = a.attrelid), "          \
    "(SELECT string_agg(indexrelid || '/' || indnkeyatts, ' ') FROM pg_index WHERE indrelid = "    \
    "a.attrelid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND a.attnum " \
    "= ANY ((indkey::int2[])[0:indnkeyatts - 1])), "                                               \
    "format_type(b.oid, -1), (SELECT relkind = 'p' FROM pg_class WHERE oid = a.attrelid) "         \
    "FROM pg_attribute a, LATERAL (WITH RECURSIVE d (type, modifier, required) AS ("               \
    "SELECT a.atttypid, a.atttypmod, a.attnotnull UNION ALL "                                      \
    "SELECT typbasetype, typtypmod, required OR typnotnull FROM d JOIN pg_type ON oid = type "     \
    "AND typtype = 'd') TABLE d) d JOIN pg_type b ON b.oid = d.type AND b.typtype <> 'd' "         \
    "WHERE a.attrelid = %q::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"

enum {
    NAME,
    SPELLING,
    OID,
    MODIFIER,
    IS_ARRAY,
    NULLABLE,
    GENERATED,
    REQUIRED,
    FOLDS,
    REFERS,
    REFERENCED,
    UNIQUE_INDEXES,
    BARE_TYPE,
    PARTITIONED
};

static long number_at(const PGresult *result, int row, int column) {
    return (long)g_ascii_strtoll(PQgetvalue(result, row, column), NULL, 10);
}

// Each column lists its unique indexes as "OID/COLUMNS".
static bool has_key_index(const PgLayout *layout, const PGresult *result) {
    g_autoptr(GHashTable) parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count = layout->schema->key_count;
    for (size_t i = 0; i < count && layout->of_field[layout->schema->key[i]]; i++) {
        int row = (int)(layout->of_field[layout->schema->key[i]] - layout->columns);
        g_auto(GStrv) indexes = g_strsplit(PQgetvalue(result, row, UNIQUE_INDEXES), " ", -1);
        for (char **index = indexes; *index; index++) {
            size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(parts, *index)) + 1;
            if (found == count && g_ascii_strtoull(strchr(*index, '/') + 1, NULL, 10) == count)
                return true;
            g_hash_table_insert(parts, g_strdup(*index), GSIZE_TO_POINTER(found));
        }
    }
    return false;
}

// A column in the field's own letter case comes first.
static void assign_field(PgLayout *layout, PgColumn *column) {
    int field = column->generated ? -1 : schema_find(layout->schema, column->name);
    PgColumn *rival = field < 0 ? NULL : layout->of_field[field];
    if (field < 0 || (rival && strcmp(column->name, layout->schema->fields[field].name) != 0))
        return;
    if (rival)
        rival->field = -1;
    layout->of_field[column->field = field] = column;
}

bool pg_layout_load(PgConnection *connection, const char *table, const Schema *schema,
                    PgLayout *layout, Error **err) {
    g_autofree char *name = pg_sql(connection, "%t", table);
    g_autoptr(PGresult) result = pg_query(connection, err, COLUMNS_QUERY, name);
    if (!result)
        return false;
    size_t count = (size_t)PQntuples(result);
    *layout = (PgLayout){g_strdup(table), schema, g_new(PgColumn, count), count,
                         g_new0(PgColumn *, schema ? schema->field_count : 0)};
    for (int i = 0; i < PQntuples(result); i++) {
        layout->columns[i] =
            (PgColumn){g_strdup(PQgetvalue(result, i, NAME)),
                       g_strdup(PQgetvalue(result, i, SPELLING)),
                       g_strdup(PQgetvalue(result, i, BARE_TYPE)),
                       {(unsigned)number_at(result, i, OID), (int)number_at(result, i, MODIFIER),
                        pg_flag(result, i, IS_ARRAY)},
                       pg_flag(result, i, NULLABLE),
                       pg_flag(result, i, GENERATED),
                       pg_flag(result, i, REQUIRED),
                       pg_flag(result, i, FOLDS),
                       -1};
        layout->is_referenced = pg_flag(result, i, REFERENCED);
        layout->has_foreign_keys = layout->is_referenced || pg_flag(result, i, REFERS);
        if (schema)
            assign_field(layout, &layout->columns[i]);
    }
    layout->only = count && pg_flag(result, 0, PARTITIONED) ? "" : "ONLY ";
    layout->has_key_index = schema && has_key_index(layout, result);
    return true;
}

bool pg_layout_load_whole(PgConnection *connection, const char *table, const Schema *schema,
                          PgLayout *layout, Error **err) {
    if (!pg_layout_load(connection, table, schema, layout, err))
        return false;
    for (size_t i = 0; schema && i < schema->field_count; i++) {
        if (!layout->of_field[i])
            return FAIL(err, ERROR_SCHEMA, "the target table has lost its column %s",
                        schema->fields[i].name);
    }
    return true;
}

bool pg_layout_take_nullability(PgConnection *connection, PgLayout *layout, const char *other,
                                Error **err) {
    g_auto(PgLayout) model = {0};
    if (!pg_layout_load_whole(connection, other, layout->schema, &model, err))
        return false;
    for (size_t i = 0; i < layout->schema->field_count; i++)
        layout->of_field[i]->nullable = model.of_field[i]->nullable;
    return true;
}

void pg_layout_clear(PgLayout *layout) {
    for (size_t i = 0; i < layout->count; i++) {
        g_free(layout->columns[i].name);
        g_free(layout->columns[i].type_text);
        g_free(layout->columns[i].bare_type);
    }
    g_free(layout->table);
    g_free(layout->columns);
    g_free(layout->of_field);
    *layout = (PgLayout){0};
}

// Without a schema, every stored column counts as a field.
char *pg_for_fields(const PgLayout *layout, FieldChoice choice, const char *pattern,
                    const char *separator) {
    const Schema *schema = layout->schema;
    g_auto(Buffer) out = {0};
    bool by_column = !schema || choice == NOT_FIELDS;
    for (size_t i = 0; by_column && i < layout->count; i++) {
        if (!layout->columns[i].generated && layout->columns[i].field < 0)
            sql_put_pattern(&out, pg_put_name, pattern, separator, layout->columns[i].name);
    }
    for (size_t i = 0;
         !by_column && i < (choice == KEY_FIELDS ? schema->key_count : schema->field_count); i++) {
        if (choice != OTHER_FIELDS || !schema_in_key(schema, i))
            sql_put_pattern(&out, pg_put_name, pattern, separator,
                            layout->of_field[choice == KEY_FIELDS ? schema->key[i] : i]->name);
    }
    return g_strdup(buffer_string(&out));
}

char *pg_insert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows) {
    g_autofree char *names = pg_for_fields(layout, ALL_FIELDS, "?", ", ");
    return pg_sql(connection,
                  "INSERT INTO %t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s AS given",
                  layout->table, names, names, rows);
}

char *pg_upsert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows) {
    g_autofree char *insert = pg_insert_sql(connection, layout, rows);
    g_autofree char *key = pg_for_fields(layout, KEY_FIELDS, "?", ", ");
    g_autofree char *changes = pg_for_fields(layout, OTHER_FIELDS, "? = excluded.?", ", ");
    return pg_sql(connection, "%s ON CONFLICT (%s) DO %s%s", insert, key,
                  *changes ? "UPDATE SET " : "NOTHING", changes);
}

char *pg_delete_sql(const PgConnection *connection, const PgLayout *layout, const char *rows) {
    g_autofree char *same = pg_for_fields(layout, KEY_FIELDS, "held.? = given.?", " AND ");
    return pg_sql(connection, "DELETE FROM %s%t AS held USING %s AS given WHERE %s", layout->only,
                  layout->table, rows, same);
}

// The sort has every delete done before the first insert.
char *pg_reinsert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows) {
    g_autofree char *delete = pg_delete_sql(connection, layout, rows);
    g_autofree char *fields = pg_for_fields(layout, ALL_FIELDS, "?", ", ");
    g_autofree char *others = pg_for_fields(layout, NOT_FIELDS, ", ?", "");
    g_autofree char *held = pg_for_fields(layout, NOT_FIELDS, ", held.?", "");
    g_autofree char *key = pg_for_fields(layout, KEY_FIELDS, "?", ", ");
    return pg_sql(connection,
                  "WITH gone AS (%s RETURNING given.*%s) INSERT INTO %t (%s%s) OVERRIDING SYSTEM "
                  "VALUE SELECT %s%s FROM gone ORDER BY %s",
                  delete, held, layout->table, fields, others, fields, others, key);
}

bool pg_suspend_foreign_keys(PgConnection *connection, const PgLayout *layout, Error **err) {
    return !layout->has_foreign_keys || !connection->may_skip_triggers ||
           pg_run(connection, err, "SET LOCAL session_replication_role = replica");
}
