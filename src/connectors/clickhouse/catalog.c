// A source's tables and queries, and what their columns become in the model.
#include "connectors/clickhouse/layout.h"
#include "connectors/clickhouse/source.h"
#include "connectors/clickhouse/syntax.h"

#define NAMES_PER_QUERY 200 // more would pass the server's limit on a query's size

// Any other engine counts as a view, and so is read only when named. It may repeat another table's
// rows, never end, or lose its rows by being read, as Kafka does.
#define STORES_ROWS                                                                                \
    "(endsWith(engine, 'MergeTree') OR engine IN ('Log', 'TinyLog', 'StripeLog', 'Memory', "       \
    "'Distributed', 'Join', 'EmbeddedRocksDB', 'KeeperMap'))"

enum {
    TABLE,
    IS_TABLE,
    ENGINE,
    DEFINITION,
    PRIMARY_KEY,
    SORTING_KEY,
    PARTITION_KEY,
    COMMENT,
    ROWS,
    BYTES
};
enum { COLUMN_TABLE, COLUMN_NAME, COLUMN_TYPE, COLUMN_COMMENT };

bool ch_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err) {
    ChSession *session = ((ChSource *)source)->session;
    g_autofree char *sql = ch_sql(session,
                                  "SELECT name, toString(" STORES_ROWS ") FROM system.tables WHERE "
                                  "database = %q AND NOT startsWith(name, '.inner') ORDER BY name",
                                  session->database);
    g_auto(ChRows) rows = {0};
    if (!ch_query(session, sql, NULL, &rows, err))
        return false;
    for (size_t row = 0; row < rows.count; row++)
        g_ptr_array_add(*ch_rows_get(&rows, row, IS_TABLE) == '1' ? tables : views,
                        table_name_new(session->database, ch_rows_get(&rows, row, TABLE)));
    return true;
}

// How a type that we do not decode is read: see put_column in reader.c.
static void describe_as_text(Field *field, const ChType *type) {
    field->dialect = NULL;
    field->nullable |=
        g_str_has_prefix(type->name, "Variant") || g_str_has_prefix(type->name, "Dynamic");
    if (g_str_has_prefix(type->name, "JSON"))
        field->type.kind = TYPE_JSON;
    else if (g_str_has_prefix(type->name, "AggregateFunction"))
        field->type = (Type){TYPE_BYTES};
}

static void add_column(TableInfo *info, const char *name, const char *type_text,
                       const char *comment) {
    g_autofree char *valid_name = g_utf8_make_valid(name, -1);
    g_autofree char *valid_type = g_utf8_make_valid(type_text, -1);
    g_auto(ChType) type = ch_type_parse(type_text);
    Field field = {
        .id = (unsigned)info->schema->field_count,
        .name = valid_name,
        .type = ch_type_in_model(&type),
        .nullable = type.nullable,
        .source_type = valid_type,
        .dialect = g_intern_static_string(CH_DIALECT),
        .comment = (char *)comment,
    };
    if (field.type.kind == TYPE_ARRAY)
        field.element = ch_type_in_model(type.parts);
    if (type.base == CH_OTHER || strcmp(valid_type, type_text) != 0) {
        field.type = (Type){TYPE_TEXT, .unchecked = true};
        describe_as_text(&field, &type);
        table_info_remark(info, &(Remark){(int)field.id, REMARK_ON_TYPE, FINDING_NOTE,
                                          "the values arrive as their text"});
    }
    if (strcmp(valid_name, name) != 0)
        field.type = (Type){TYPE_UNKNOWN};
    schema_add_field(info->schema, &field);
}

// FINAL has already applied these two columns, and a target adds its own.
static bool has_our_bookkeeping(const ChRows *tables, size_t row) {
    return g_regex_match_simple("^\\w*ReplacingMergeTree\\(('[^']*', )*" CH_VERSION_COLUMN
                                ", " CH_SIGN_COLUMN "\\)",
                                ch_rows_get(tables, row, DEFINITION), 0, 0);
}

// A sorting key is no unique key, except in a table that a job made from a source with that key.
static void take_over_key(TableInfo *info, const char *sorting_key) {
    g_auto(GStrv) terms = ch_split_list(sorting_key, NULL);
    g_auto(GStrv) names = g_new0(char *, g_strv_length(terms) + 1);
    for (size_t i = 0; terms[i]; i++) {
        if (!(names[i] = ch_unquote(terms[i])) || schema_find(info->schema, names[i]) < 0)
            return;
    }
    for (char **name = names; *name; name++)
        schema_add_key(info->schema, (size_t)schema_find(info->schema, *name));
    info->schema->key_enforced = *names != NULL;
    if (*names)
        g_ptr_array_add(info->unique_keys, g_steal_pointer(&names));
}

static json_t *native_of(const ChRows *tables, size_t row) {
    const char *engine = ch_rows_get(tables, row, ENGINE);
    bool final = g_str_has_suffix(engine, "ReplacingMergeTree") ||
                 g_str_has_suffix(engine, "CollapsingMergeTree");
    const char *key = ch_rows_get(tables, row, PRIMARY_KEY);
    bool merge_tree = g_str_has_suffix(engine, "MergeTree");
    return json_pack("{sb ss sb}", CH_NATIVE_FINAL, final, CH_NATIVE_PRIMARY_KEY,
                     merge_tree && g_utf8_validate(key, -1, NULL) ? key : "", CH_NATIVE_PARTITIONED,
                     merge_tree && *ch_rows_get(tables, row, PARTITION_KEY));
}

// It lets the engine see that the columns changed between two ranges.
static void set_digest(Schema *schema) {
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    for (const Field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        g_checksum_update(digest, (const guchar *)field->name, (gssize)strlen(field->name) + 1);
        g_checksum_update(digest, (const guchar *)field->source_type,
                          (gssize)strlen(field->source_type) + 1);
    }
    json_object_set_new(schema->native, CH_NATIVE_DIGEST,
                        json_string(g_checksum_get_string(digest)));
}

static TableInfo *info_of(const TableName *name, const ChRows *tables, size_t row,
                          const ChRows *columns) {
    TableInfo *info = table_info_new(name, native_of(tables, row));
    info->is_view = *ch_rows_get(tables, row, IS_TABLE) != '1';
    info->rows = g_ascii_strtoull(ch_rows_get(tables, row, ROWS), NULL, 10);
    info->bytes = g_ascii_strtoull(ch_rows_get(tables, row, BYTES), NULL, 10);
    bool bookkeeping = has_our_bookkeeping(tables, row);
    for (size_t i = 0; i < columns->count; i++) {
        const char *column = ch_rows_get(columns, i, COLUMN_NAME);
        if (strcmp(ch_rows_get(columns, i, COLUMN_TABLE), name->name) == 0 &&
            !(bookkeeping &&
              (strcmp(column, CH_SIGN_COLUMN) == 0 || strcmp(column, CH_VERSION_COLUMN) == 0)))
            add_column(info, column, ch_rows_get(columns, i, COLUMN_TYPE),
                       ch_rows_get(columns, i, COLUMN_COMMENT));
    }
    const char *comment = ch_rows_get(tables, row, COMMENT);
    if (!g_str_has_prefix(comment, CH_MAKER_PREFIX))
        info->schema->comment = comment_new(comment);
    else if (bookkeeping)
        take_over_key(info, ch_rows_get(tables, row, SORTING_KEY));
    set_digest(info->schema);
    return info;
}

static bool describe_some(ChSession *session, TableName *const *names, size_t count,
                          GPtrArray *infos, Error **err) {
    g_auto(Buffer) list = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_put_text(&list, i ? ", " : "");
        ch_put_string(&list, names[i]->name);
    }
    g_autofree char *tables_sql =
        ch_sql(session,
               "SELECT name, toString(" STORES_ROWS "), engine, engine_full, primary_key, "
               "sorting_key, partition_key, comment, toString(ifNull(total_rows, 0)), "
               "toString(coalesce(total_bytes_uncompressed, total_bytes, 0)) "
               "FROM system.tables WHERE database = %q AND name IN (%s)",
               session->database, buffer_string(&list));
    g_autofree char *columns_sql =
        ch_sql(session,
               "SELECT table, name, type, comment FROM system.columns WHERE database = %q AND "
               "table IN (%s) "
               "AND default_kind != 'EPHEMERAL' ORDER BY table, position",
               session->database, buffer_string(&list));
    g_auto(ChRows) tables = {0};
    g_auto(ChRows) columns = {0};
    if (!ch_query(session, tables_sql, NULL, &tables, err) ||
        !ch_query(session, columns_sql, NULL, &columns, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t row = 0;
        while (row < tables.count && strcmp(ch_rows_get(&tables, row, TABLE), names[i]->name) != 0)
            row++;
        g_ptr_array_add(infos,
                        row < tables.count ? info_of(names[i], &tables, row, &columns) : NULL);
    }
    return true;
}

bool ch_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err) {
    for (size_t done = 0; done < tables->len; done += NAMES_PER_QUERY) {
        if (!describe_some(((ChSource *)source)->session, (TableName *const *)tables->pdata + done,
                           MIN(tables->len - done, NAMES_PER_QUERY), infos, err))
            return false;
    }
    return true;
}

TableInfo *ch_describe_query(Source *source, const TableName *name, const char *query,
                             Error **err) {
    ChSession *session = ((ChSource *)source)->session;
    g_autoptr(TableInfo) info = table_info_new(name, json_object());
    info->schema->query = g_strdup(query);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "DESCRIBE (SELECT *");
    ch_put_from(&sql, info->schema, false);
    buffer_put_byte(&sql, ')');
    g_auto(ChRows) rows = {0};
    if (!ch_use_database(session, err) || !ch_query(session, buffer_string(&sql), NULL, &rows, err))
        return NULL;
    for (size_t row = 0; row < rows.count; row++)
        add_column(info, ch_rows_get(&rows, row, 0), ch_rows_get(&rows, row, 1), NULL);
    set_digest(info->schema);
    return g_steal_pointer(&info);
}
