// Tables, columns and keys, from information_schema.
#include "connectors/mysql/source.h"

#define SYSTEM_DATABASES "'mysql', 'sys', 'information_schema', 'performance_schema'"
#define NAMES_PER_QUERY 500

static bool is_table_type(const char *type) {
    return strcmp(type, "BASE TABLE") == 0 || strcmp(type, "SYSTEM VERSIONED") == 0;
}

bool my_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_autofree char *sql = g_strdup_printf(
        "SELECT table_schema, table_name, table_type FROM information_schema.tables "
        "WHERE table_schema %s ORDER BY 1, 2",
        connection->database ? "= DATABASE()" : "NOT IN (" SYSTEM_DATABASES ")");
    g_autoptr(MYSQL_RES) result = my_query(connection, sql, err);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));)
        g_ptr_array_add(is_table_type(row[2]) ? tables : views, table_name_new(row[0], row[1]));
    return result != NULL;
}

// The tables of one database that are being described.
typedef struct {
    MyConnection *connection;
    const char *space;
    Buffer filter;
    GHashTable *infos;   // by name
    GHashTable *indexes; // by TableInfo: its unique indexes, as JSON arrays of parts by name
} Survey;

typedef bool RowHandler(Survey *survey, TableInfo *info, MYSQL_ROW row, Error **err);

// Each query's first column is the table's name. The handler gets the others.
static bool for_each_row(Survey *survey, const char *select, const char *ending,
                         RowHandler *handler, Error **err) {
    g_autofree char *sql = g_strconcat(select, buffer_string(&survey->filter), ending, NULL);
    g_autoptr(MYSQL_RES) result = my_query(survey->connection, sql, err);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        TableInfo *info = g_hash_table_lookup(survey->infos, row[0]);
        if (info && !handler(survey, info, row + 1, err))
            return false;
    }
    return result != NULL;
}

static void obstruct(TableInfo *info, const char *reason, const char *remedy) {
    if (info->log_obstacle)
        return;
    error_set(&info->log_obstacle, ERROR_CONFIG, "%s", reason);
    error_set_hint(&info->log_obstacle, "%s",
                   remedy ? remedy
                          : "Leave it out with `exclude`, and load it with `tailrace copy`");
}

static uint64_t number_or_zero(const char *text) {
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static bool on_table(Survey *survey, TableInfo *info, MYSQL_ROW row, Error **err) {
    (void)survey, (void)err;
    static const char *const elsewhere[] = {"FEDERATED", "MRG_MYISAM", "MRG_MyISAM", "BLACKHOLE",
                                            "CONNECT",   "SPIDER",     NULL};
    info->is_view = !is_table_type(row[0]);
    info->rows = number_or_zero(row[2]);
    info->bytes = number_or_zero(row[3]);
    info->schema->comment = info->is_view ? NULL : comment_new(row[4]);
    if (info->is_view)
        obstruct(info, "it is a view, and the binlog has no changes for it", NULL);
    else if (strcmp(row[0], "SYSTEM VERSIONED") == 0)
        obstruct(info, "it is system-versioned, and the binlog mixes its history with its rows",
                 NULL);
    else if (row[1] && g_strv_contains(elsewhere, row[1]))
        obstruct(info, "its engine keeps the rows elsewhere, so the binlog misses changes", NULL);
    return true;
}

Field *my_add_column(Schema *schema, const char *name, const char *type, const char *charset,
                     bool nullable) {
    json_t *columns = json_object_get(schema->native, "columns");
    json_t *json = json_pack("{so so ss*}", "name", json_text(name), "type", json_text(type),
                             "charset", charset);
    json_array_append_new(columns, json);
    g_auto(MyColumn) column = my_column_parse(json);
    return schema_add_field(schema, &(Field){
                                        .id = (unsigned)json_array_size(columns) - 1,
                                        .name = (char *)column.name,
                                        .type = column.kind ? column.type : (Type){TYPE_UNKNOWN},
                                        .nullable = nullable,
                                        .source_type = (char *)json_get_text(json, "type"),
                                    });
}

static bool on_column(Survey *survey, TableInfo *info, MYSQL_ROW row, Error **err) {
    (void)survey, (void)err;
    Field *field = my_add_column(info->schema, row[0], row[1], row[2], strcmp(row[3], "YES") == 0);
    field->length = (uint32_t)MIN(number_or_zero(row[4]), UINT32_MAX);
    field->comment = comment_new(row[5]);
    return true;
}

enum {
    INDEX_NAME,
    INDEX_NOT_UNIQUE,
    INDEX_COLUMN,
    INDEX_PREFIX,
    INDEX_DIRECTION,
    INDEX_TYPE,
    INDEX_PLACE
};

static bool on_index_part(Survey *survey, TableInfo *info, MYSQL_ROW row, Error **err) {
    (void)err;
    bool hashed = strcmp(row[INDEX_TYPE], "HASH") == 0;
    if (!row[INDEX_COLUMN] || (hashed && survey->connection->mariadb))
        json_object_set_new(info->schema->native, "has_hidden_columns", json_true());
    if (hashed || strcmp(row[INDEX_TYPE], "BTREE") == 0)
        schema_add_index_part(info->schema, number_or_zero(row[INDEX_PLACE]),
                              row[INDEX_COLUMN] ? schema_find(info->schema, row[INDEX_COLUMN])
                                                : -1);
    if (strcmp(row[INDEX_NOT_UNIQUE], "0") != 0)
        return true;
    json_t *indexes = g_hash_table_lookup(survey->indexes, info);
    if (!indexes)
        g_hash_table_insert(survey->indexes, info, indexes = json_object());
    if (!json_object_get(indexes, row[INDEX_NAME]))
        json_object_set_new(indexes, row[INDEX_NAME], json_array());
    json_array_append_new(
        json_object_get(indexes, row[INDEX_NAME]),
        json_pack("{si sb sb}", "id",
                  row[INDEX_COLUMN] ? schema_find(info->schema, row[INDEX_COLUMN]) : -1,
                  "descending", g_strcmp0(row[INDEX_DIRECTION], "D") == 0, "sorted",
                  !hashed && !row[INDEX_PREFIX]));
    return true;
}

// The columns' names, or NULL when a part is an expression. `*identifies` is false where NULLs
// let rows share the key.
static char **index_columns(const Schema *schema, const json_t *parts, bool *identifies) {
    g_auto(GStrv) names = g_new0(char *, json_array_size(parts) + 1);
    *identifies = true;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        int64_t id = json_get_number(json_array_get(parts, i), "id");
        if (id < 0)
            return NULL;
        names[i] = g_strdup(schema->fields[id].name);
        *identifies &= !schema->fields[id].nullable;
    }
    return g_steal_pointer(&names);
}

// Ranges are cut by as many of the key's leading parts as the index keeps in order.
static void adopt_key(Schema *schema, const json_t *parts, bool primary) {
    json_t *order = json_array();
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        size_t id = (size_t)json_get_number(part, "id");
        schema_add_key(schema, id);
        if (json_array_size(order) == i && json_get_flag(part, "sorted") &&
            !g_str_has_prefix(schema->fields[id].source_type, "set("))
            json_array_append_new(order, json_pack("{si sb}", "id", (int)id, "descending",
                                                   json_get_flag(part, "descending")));
    }
    schema->key_enforced = true;
    json_object_set_new(schema->native, "order", order);
    json_object_set_new(schema->native, "order_is_primary", json_boolean(primary));
}

static void choose_key(void *table_info, void *unique_indexes, void *unused) {
    (void)unused;
    TableInfo *info = table_info;
    const char *name;
    json_t *parts;
    json_object_foreach(unique_indexes, name, parts) {
        bool identifies;
        char **columns = index_columns(info->schema, parts, &identifies);
        if (!columns)
            continue;
        g_ptr_array_add(info->unique_keys, columns);
        if (identifies && info->schema->key_count == 0)
            adopt_key(info->schema, parts, strcmp(name, "PRIMARY") == 0);
    }
}

// MariaDB shows a foreign key's actions in information_schema only to those who may change it.
static bool on_foreign_key(Survey *survey, TableInfo *info, MYSQL_ROW row, Error **err) {
    (void)row;
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SHOW CREATE TABLE ");
    sql_put_name(&sql, survey->space);
    buffer_put_byte(&sql, '.');
    sql_put_name(&sql, info->schema->table.name);
    g_auto(GStrv) shown = my_query_row(survey->connection, buffer_string(&sql), err);
    if (!shown) {
        if ((*err)->kind == ERROR_RETRY)
            return false;
        obstruct(info, (*err)->message, "Grant SELECT on the whole table");
        error_clear(err);
        return true;
    }
    g_autofree char *cascade = statement_find_cascade(bytes_of(shown[1]));
    if (cascade) {
        g_autofree char *reason = g_strdup_printf(
            "its foreign key %s changes rows in a cascade, which this server does not log",
            cascade);
        obstruct(info, reason, NULL);
    }
    return true;
}

static bool run_survey(Survey *survey, Error **err) {
    if (!for_each_row(
            survey,
            "SELECT table_name, table_type, engine, table_rows, data_length, table_comment "
            "FROM information_schema.tables",
            "", on_table, err) ||
        !for_each_row(survey,
                      "SELECT table_name, column_name, column_type, character_set_name, "
                      "is_nullable, character_maximum_length, column_comment "
                      "FROM information_schema.columns",
                      " ORDER BY ordinal_position", on_column, err) ||
        !for_each_row(
            survey,
            "SELECT table_name, index_name, non_unique, column_name, sub_part, collation, "
            "index_type, seq_in_index FROM information_schema.statistics",
            " ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index", on_index_part, err))
        return false;
    g_hash_table_foreach(survey->indexes, choose_key, NULL);
    return survey->connection->logs_cascades ||
           for_each_row(survey,
                        "SELECT DISTINCT table_name FROM information_schema.key_column_usage",
                        " AND referenced_table_name IS NOT NULL", on_foreign_key, err);
}

TableInfo *my_empty_info(const TableName *name) {
    return table_info_new(name, json_pack("{s[]}", "columns"));
}

// Describes the tables from `infos->len` on that share a database.
static bool describe_some(MyConnection *connection, const GPtrArray *tables, GPtrArray *infos,
                          Error **err) {
    size_t first = infos->len;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) indexes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    Survey survey = {connection, ((TableName *)tables->pdata[first])->space, {0}, by_name, indexes};
    buffer_put_text(&survey.filter, " WHERE table_schema = ");
    sql_put_catalog_name(&survey.filter, survey.space);
    for (size_t i = first; i < MIN(tables->len, first + NAMES_PER_QUERY); i++) {
        TableName *name = tables->pdata[i];
        if (strcmp(name->space, survey.space) != 0)
            break;
        buffer_put_text(&survey.filter, i == first ? " AND table_name IN (" : ", ");
        sql_put_catalog_name(&survey.filter, name->name);
        g_ptr_array_add(infos, my_empty_info(name));
        g_hash_table_insert(by_name, name->name, infos->pdata[i]);
    }
    buffer_put_byte(&survey.filter, ')');
    bool surveyed = run_survey(&survey, err);
    buffer_clear(&survey.filter);
    for (size_t i = first; i < infos->len; i++) {
        if (((TableInfo *)infos->pdata[i])->schema->field_count == 0)
            table_info_free(g_steal_pointer(&infos->pdata[i]));
    }
    return surveyed;
}

bool my_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    // MySQL would otherwise give sizes that are up to a day old.
    if (!connection->mariadb && connection->release >= 80000 &&
        !my_execute(connection, "SET information_schema_stats_expiry = 0", err))
        return false;
    while (infos->len < tables->len) {
        if (!describe_some(connection, tables, infos, err))
            return false;
    }
    return true;
}
