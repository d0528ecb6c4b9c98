// The indexes and comments of a table that the job makes.
#include "connectors/postgres/target.h"

#define MAKER_PREFIX "Made by Tailrace job "
// A B-tree refuses a row whose entry passes 2,704 bytes, headers and padding included.
#define ENTRY_BYTES 2400
#define MOST_INDEX_COLUMNS 32
#define SMALL_VALUE_BYTES 64 // any number, time or address

char *pg_comments_sql(const PgConnection *connection, const Destination *destination,
                      const char *maker) {
    const Schema *schema = destination->schema;
    g_autofree char *text = g_strconcat(schema->comment ? schema->comment : "",
                                        schema->comment ? "\n" : "", MAKER_PREFIX, maker, NULL);
    g_autofree char *first =
        pg_sql(connection, ";\nCOMMENT ON TABLE %t IS %q", destination->name, text);
    GString *sql = g_string_new(maker ? first : "");
    for (size_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        if (!field->comment)
            continue;
        g_autofree char *next = pg_sql(connection, ";\nCOMMENT ON COLUMN %t.%n IS %q",
                                       destination->name, field->name, field->comment);
        g_string_append(sql, next);
    }
    return g_string_free(sql, false);
}

char *pg_maker_in_comment(const char *comment) {
    const char *mark = g_strrstr(comment, MAKER_PREFIX);
    return mark ? g_strdup(mark + strlen(MAKER_PREFIX)) : NULL;
}

static bool can_be_indexed(const Field *field) {
    return !field->target_type && field->type.kind != TYPE_JSON && field->type.kind != TYPE_ARRAY;
}

static uint64_t most_bytes(const Field *field) {
    TypeKind kind = field->type.kind;
    if (kind != TYPE_TEXT && kind != TYPE_LABEL && kind != TYPE_BYTES)
        return SMALL_VALUE_BYTES;
    uint64_t length = field->length ? field->length : UINT32_MAX;
    return length * (kind == TYPE_BYTES ? 1 : 4) + sizeof(uint64_t);
}

// As many leading columns as a B-tree is sure to hold; else a hash of the first. NULL where the
// primary key does as well.
static char *index_definition(const Schema *schema, const GArray *index) {
    const size_t *fields = (const size_t *)index->data;
    g_autoptr(GString) names = g_string_new(NULL);
    uint64_t bytes = 0;
    bool leads_key = true;
    for (size_t i = 0; i < MIN(index->len, MOST_INDEX_COLUMNS); i++) {
        const Field *field = &schema->fields[fields[i]];
        if (!can_be_indexed(field))
            break;
        bool in_key = i < schema->key_count && schema->key[i] == fields[i];
        bytes += most_bytes(field);
        if (bytes > ENTRY_BYTES && i == 0)
            return in_key ? NULL : pg_sql(NULL, "USING hash (%n)", field->name);
        if (bytes > ENTRY_BYTES)
            break;
        leads_key &= in_key;
        g_autofree char *name = pg_sql(NULL, "%s%n", i ? ", " : "", field->name);
        g_string_append(names, name);
    }
    return leads_key ? NULL : g_strdup_printf("(%s)", names->str);
}

// None is unique: a table that is being caught up, or that keeps deleted rows, may repeat a value.
char *pg_indexes_sql(const PgConnection *connection, const Destination *destination,
                     const char *stem) {
    const Schema *schema = destination->schema;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *sql = g_string_new(NULL);
    for (size_t i = 0; i < schema->indexes->len; i++) {
        char *definition = index_definition(schema, schema->indexes->pdata[i]);
        if (!definition || !g_hash_table_add(seen, definition))
            continue;
        g_autofree char *name =
            stem ? g_strdup_printf("IF NOT EXISTS %s%u ", stem, g_hash_table_size(seen))
                 : g_strdup("");
        g_autofree char *next =
            pg_sql(connection, ";\nCREATE INDEX %sON %t %s", name, destination->name, definition);
        g_string_append(sql, next);
    }
    return g_string_free(sql, false);
}

// Index names are shared by a whole schema, and the table will be renamed.
char *pg_index_stem(PgConnection *connection, const char *table, Error **err) {
    g_autofree char *quoted = pg_sql(connection, "%t", table);
    g_autoptr(PGresult) result =
        pg_query(connection, err, "SELECT 'tailrace_' || %q::regclass::oid || '_'", quoted);
    return result ? g_strdup(PQgetvalue(result, 0, 0)) : NULL;
}

bool pg_add_indexes(PgConnection *connection, const Destination *destination, Error **err) {
    if (!destination->made || !destination->schema->indexes->len)
        return true;
    g_autofree char *stem = pg_index_stem(connection, destination->name, err);
    g_autofree char *sql = stem ? pg_indexes_sql(connection, destination, stem) : NULL;
    return sql && pg_run(connection, err, PG_TABLE_LOCK "%s", destination->name, sql);
}
