// Lists and describes tables, from the ALL_ views.
#include "base/text.h"
#include "connectors/oracle/source.h"
#include "connectors/oracle/survey.h"

#define NAMES_PER_QUERY 256
#define LONGEST_ORDINARY_STRING 4000

// Neither these nor the overflow of an index-organized table hold rows of their own.
#define HOLDS_ROWS                                                                                 \
    "TEMPORARY = 'N' AND NESTED = 'NO' AND SECONDARY = 'N' AND DROPPED = 'NO' AND (IOT_TYPE IS "   \
    "NULL OR IOT_TYPE = 'IOT')"
#define OF_USERS "OWNER IN (SELECT USERNAME FROM ALL_USERS WHERE ORACLE_MAINTAINED = 'N')"

static bool list(OraConnection *connection, const char *sql, GPtrArray *names, Error **err) {
    g_autoptr(GPtrArray) rows = ora_query(connection, sql, NULL, err);
    for (size_t i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        if (!ora_is_internal_table(row[1]))
            g_ptr_array_add(names, table_name_new(row[0], row[1]));
    }
    return rows != NULL;
}

bool ora_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err) {
    OraConnection *connection = (OraConnection *)source;
    return list(connection,
                "SELECT OWNER, TABLE_NAME FROM ALL_TABLES WHERE " OF_USERS " AND " HOLDS_ROWS
                " ORDER BY 1, 2",
                tables, err) &&
           list(connection,
                "SELECT OWNER, VIEW_NAME FROM ALL_VIEWS WHERE " OF_USERS " ORDER BY 1, 2", views,
                err);
}

static bool is(const char *cell, const char *text) {
    return strcmp(cell, text) == 0;
}

static json_t *native_list(const Survey *survey, const char *name) {
    return json_object_get(survey->info->schema->native, name);
}

static void on_object(Survey *survey, char **row) {
    survey->info->is_view |= is(row[1], "VIEW");
    json_array_append_new(native_list(survey, "objects"),
                          json_integer((json_int_t)ora_number(row[2])));
}

static void on_table(Survey *survey, char **row) {
    enum { ROWS = 1, ROW_BYTES, ORGANIZATION, MOVEMENT, LOGGING, EXTERNAL };
    survey->exists = true;
    survey->info->rows = ora_number(row[ROWS]);
    survey->info->bytes = survey->info->rows * ora_number(row[ROW_BYTES]);
    survey->is_index_organized = *row[ORGANIZATION];
    survey->is_external = is(row[EXTERNAL], "YES");
    survey->skips_redo |= is(row[LOGGING], "NO");
    json_object_set_new(survey->info->schema->native, "settled",
                        json_boolean(!survey->is_index_organized && !is(row[MOVEMENT], "ENABLED")));
}

static int stated(const char *cell) {
    return *cell ? (int)g_ascii_strtoll(cell, NULL, 10) : ORA_UNSTATED;
}

// A column that was added with a default is not stored in older rows. If it may be NULL, a hidden
// column marks the rows that do store it.
static void on_column(Survey *survey, char **row) {
    enum {
        NAME = 1,
        TYPE,
        BYTES,
        CHARACTERS,
        PRECISION,
        SCALE,
        NULLABLE,
        STORED,
        BY_USER,
        IDENTITY,
        DEFAULT
    };
    json_t *columns = native_list(survey, "columns");
    OraKind kind = ora_kind_of(row[TYPE]);
    OraType type = {row[TYPE], stated(row[PRECISION]), stated(row[SCALE]),
                    stated(row[kind == ORA_RAW ? BYTES : CHARACTERS])};
    bool nullable = !is(row[NULLABLE], "N"), by_user = !is(row[BY_USER], "NO");
    bool extended = (kind == ORA_TEXT || kind == ORA_NTEXT || kind == ORA_RAW) &&
                    stated(row[BYTES]) > LONGEST_ORDINARY_STRING;
    g_autofree char *type_text = ora_type_text(&type);
    if (by_user)
        schema_add_field(survey->info->schema,
                         &(Field){(unsigned)json_array_size(columns), row[NAME],
                                  ora_model_type(&type), nullable, type_text,
                                  .length = (uint32_t)MAX(type.length, 0)});
    survey->has_identity |= is(row[IDENTITY], "YES");
    survey->has_default_guard |= !by_user && kind == ORA_RAW && *row[STORED];
    json_t *column = json_pack("{so so sI}", "name", json_text(row[NAME]), "type",
                               json_text(row[TYPE]), "stored", (json_int_t)ora_number(row[STORED]));
    if (extended)
        json_object_set_new(column, "extended", json_true());
    if (*row[DEFAULT] && *row[STORED])
        json_object_set_new(column, "backfilled", json_boolean(!nullable));
    json_array_append_new(columns, column);
}

static void on_key_part(Survey *survey, char **row) {
    enum { KEY = 1, COLUMN, DEFERRABLE };
    if (!json_object_get(survey->unique_keys, row[KEY]))
        json_object_set_new(survey->unique_keys, row[KEY], json_array());
    json_array_append_new(json_object_get(survey->unique_keys, row[KEY]), json_text(row[COLUMN]));
    survey->defers_key |= is(row[DEFERRABLE], "DEFERRABLE");
}

static int find_exactly(const Schema *schema, const char *name) {
    int index = schema_find(schema, name);
    return index >= 0 && is(schema->fields[index].name, name) ? index : -1;
}

// An index ends before its first part that is an expression or descends: a hidden column.
static void on_index_part(Survey *survey, char **row) {
    enum { COLUMN = 2, UNIQUENESS, PLACE };
    Schema *schema = survey->info->schema;
    uint64_t place = ora_number(row[PLACE]);
    schema_add_index_part(schema, place, find_exactly(schema, row[COLUMN]));
    if (is(row[UNIQUENESS], "UNIQUE"))
        on_key_part(survey, row);
}

static void on_table_comment(Survey *survey, char **row) {
    g_free(survey->info->schema->comment);
    survey->info->schema->comment = comment_new(row[1]);
}

static void on_column_comment(Survey *survey, char **row) {
    Schema *schema = survey->info->schema;
    int field = find_exactly(schema, row[1]);
    if (field >= 0 && !schema->fields[field].comment)
        schema->fields[field].comment = comment_new(row[2]);
}

static void on_log_group(Survey *survey, char **row) {
    survey->logs_all_columns |= is(row[1], "ALL COLUMN LOGGING");
    survey->logs_key |= is(row[1], "PRIMARY KEY LOGGING") || is(row[1], "USER LOG GROUP");
}

static void on_unlogged_partition(Survey *survey, G_GNUC_UNUSED char **row) {
    survey->skips_redo = true;
}

static void on_nested_table(Survey *survey, G_GNUC_UNUSED char **row) {
    survey->has_nested_table = true;
}

// Each row starts with the table's name. A list of names goes between a query's two parts.
static const struct {
    const char *select, *owner, *name, *rest;
    void (*handle)(Survey *survey, char **row);
} questions[] = {
    {"SELECT OBJECT_NAME, OBJECT_TYPE, OBJECT_ID FROM ALL_OBJECTS", "OWNER", "OBJECT_NAME",
     "AND OBJECT_TYPE IN ('TABLE', 'TABLE PARTITION', 'TABLE SUBPARTITION', 'VIEW') ORDER BY "
     "OBJECT_ID",
     on_object},
    {"SELECT TABLE_NAME, NUM_ROWS, AVG_ROW_LEN, IOT_TYPE, ROW_MOVEMENT, LOGGING, EXTERNAL FROM "
     "ALL_TABLES",
     "OWNER", "TABLE_NAME", "AND " OF_USERS " AND " HOLDS_ROWS, on_table},
    {"SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, DATA_LENGTH, CHAR_LENGTH, DATA_PRECISION, "
     "DATA_SCALE, NULLABLE, SEGMENT_COLUMN_ID, USER_GENERATED, IDENTITY_COLUMN, DEFAULT_LENGTH "
     "FROM ALL_TAB_COLS",
     "OWNER", "TABLE_NAME", "ORDER BY COLUMN_ID, INTERNAL_COLUMN_ID", on_column},
    {"SELECT c.TABLE_NAME, 'C' || c.CONSTRAINT_NAME, k.COLUMN_NAME, c.DEFERRABLE FROM "
     "ALL_CONSTRAINTS c JOIN ALL_CONS_COLUMNS k ON k.OWNER = c.OWNER AND k.CONSTRAINT_NAME = "
     "c.CONSTRAINT_NAME",
     "c.OWNER", "c.TABLE_NAME",
     "AND c.CONSTRAINT_TYPE IN ('P', 'U') AND c.STATUS = 'ENABLED' AND c.VALIDATED = 'VALIDATED' "
     "ORDER BY c.CONSTRAINT_TYPE, c.CONSTRAINT_NAME, k.POSITION",
     on_key_part},
    {"SELECT i.TABLE_NAME, 'I' || i.OWNER || '.' || i.INDEX_NAME, k.COLUMN_NAME, i.UNIQUENESS, "
     "k.COLUMN_POSITION FROM "
     "ALL_INDEXES i JOIN ALL_IND_COLUMNS k ON k.INDEX_OWNER = i.OWNER AND k.INDEX_NAME = "
     "i.INDEX_NAME",
     "i.TABLE_OWNER", "i.TABLE_NAME",
     "AND i.INDEX_TYPE NOT LIKE '%DOMAIN' AND i.STATUS <> 'UNUSABLE' ORDER BY i.INDEX_NAME, "
     "i.OWNER, "
     "k.COLUMN_POSITION",
     on_index_part},
    {"SELECT TABLE_NAME, COMMENTS FROM ALL_TAB_COMMENTS", "OWNER", "TABLE_NAME",
     "AND COMMENTS IS NOT NULL", on_table_comment},
    {"SELECT TABLE_NAME, COLUMN_NAME, COMMENTS FROM ALL_COL_COMMENTS", "OWNER", "TABLE_NAME",
     "AND COMMENTS IS NOT NULL", on_column_comment},
    {"SELECT TABLE_NAME, LOG_GROUP_TYPE FROM ALL_LOG_GROUPS", "OWNER", "TABLE_NAME", "",
     on_log_group},
    {"SELECT DISTINCT TABLE_NAME FROM ALL_TAB_PARTITIONS", "TABLE_OWNER", "TABLE_NAME",
     "AND LOGGING = 'NO'", on_unlogged_partition},
    {"SELECT PARENT_TABLE_NAME FROM ALL_NESTED_TABLES", "OWNER", "PARENT_TABLE_NAME", "",
     on_nested_table},
};

static bool ask(OraConnection *connection, const char *owner, Survey *surveys, size_t count,
                Error **err) {
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(by_name, surveys[i].info->schema->table.name, &surveys[i]);
    for (size_t q = 0; q < G_N_ELEMENTS(questions); q++) {
        g_auto(Sql) sql = sql_new(questions[q].select);
        buffer_printf(&sql.text, " WHERE %s = ", questions[q].owner);
        sql_bind(&sql, owner);
        buffer_printf(&sql.text, " AND %s IN (", questions[q].name);
        for (size_t i = 0; i < count; i++) {
            sql_add(&sql, i ? ", " : "");
            sql_bind(&sql, surveys[i].info->schema->table.name);
        }
        buffer_printf(&sql.text, ") %s", questions[q].rest);
        g_autoptr(GPtrArray) rows =
            ora_query(connection, buffer_string(&sql.text), sql_binds(&sql), err);
        if (!rows)
            return false;
        for (size_t i = 0; i < rows->len; i++) {
            Survey *survey = g_hash_table_lookup(by_name, *(char **)rows->pdata[i]);
            if (survey)
                questions[q].handle(survey, rows->pdata[i]);
        }
    }
    return true;
}

void ora_lower_names(Schema *schema) {
    for (size_t i = 0; i < schema->field_count; i++) {
        g_autofree char *lower = name_from_capitals(schema->fields[i].name);
        if (find_exactly(schema, lower) < 0)
            text_replace(&schema->fields[i].name, lower);
    }
}

// The fields of a unique key; NULL for an index on expressions, which has hidden columns.
static GArray *fields_of(const Schema *schema, const json_t *names) {
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(int));
    for (size_t i = 0; i < json_array_size(names); i++) {
        int field = find_exactly(schema, json_string_value(json_array_get(names, i)));
        if (field < 0)
            return NULL;
        g_array_append_val(fields, field);
    }
    return g_steal_pointer(&fields);
}

static void add_unique_key(const Survey *survey, const GArray *fields) {
    Schema *schema = survey->info->schema;
    char **names = g_new0(char *, fields->len + 1);
    bool adopted = schema->key_count == 0;
    for (size_t i = 0; i < fields->len; i++) {
        const Field *field = &schema->fields[g_array_index(fields, int, i)];
        names[i] = g_strdup(field->name);
        adopted &= !field->nullable;
    }
    g_ptr_array_add(survey->info->unique_keys, names);
    for (size_t i = 0; adopted && i < fields->len; i++) {
        size_t field = (size_t)g_array_index(fields, int, i);
        schema_add_key(schema, field);
        json_array_append_new(native_list(survey, "order"), json_integer(schema->fields[field].id));
    }
}

static void settle_keys(const Survey *survey) {
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const char *name;
    json_t *columns;
    json_object_foreach(survey->unique_keys, name, columns) {
        GArray *fields = fields_of(survey->info->schema, columns);
        if (fields)
            g_ptr_array_add(keys, fields);
    }
    ora_lower_names(survey->info->schema);
    for (size_t i = 0; i < keys->len; i++)
        add_unique_key(survey, keys->pdata[i]);
}

// A row that moves is a delete and an insert, in either order. And where quotes may be undoubled,
// even a key that was parsed is in doubt.
static void settle_columns(const Survey *survey) {
    Schema *schema = survey->info->schema;
    json_t *columns = native_list(survey, "columns");
    schema->keys_cross = true;
    schema->key_enforced = json_get_flag(schema->native, "settled") && !survey->defers_key;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        json_t *column = json_array_get(columns, i);
        schema->key_enforced &= !json_get_flag(column, "extended");
        if (survey->has_default_guard && json_object_get(column, "backfilled"))
            json_object_set_new(column, "backfilled", json_true());
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].type.kind == TYPE_NUMERIC)
            table_info_remark(
                survey->info,
                &(Remark){
                    (int)i, REMARK_ON_TYPE, FINDING_NOTE,
                    "a NUMBER without a precision gets 32 digits before the point and 44 after",
                    "A narrower type is smaller and faster. For whole numbers, give Int64 in "
                    "`types`"});
    }
}

static TableInfo *conclude(Survey *survey, json_t *facts) {
    g_autoptr(TableInfo) info = survey->info;
    json_t *native = info->schema->native;
    if (!(survey->exists || info->is_view) || !info->schema->field_count ||
        ora_is_internal_table(info->schema->table.name))
        return NULL;
    json_object_set_new(native, "view", json_boolean(info->is_view));
    json_object_update(native, json_object_get(facts, "storage"));
    settle_keys(survey);
    settle_columns(survey);
    ora_judge_mining(survey, facts);
    return g_steal_pointer(&info);
}

static bool describe_some(OraConnection *connection, const GPtrArray *tables, GPtrArray *infos,
                          Error **err) {
    Survey surveys[NAMES_PER_QUERY];
    TableName **names = (TableName **)tables->pdata + infos->len;
    size_t count = 0;
    for (; count < MIN(tables->len - infos->len, NAMES_PER_QUERY) &&
           is(names[count]->space, names[0]->space);
         count++) {
        TableInfo *info =
            table_info_new(names[count], json_pack("{s[] s[] s[]}", "columns", "order", "objects"));
        surveys[count] = (Survey){.info = info, .unique_keys = json_object()};
    }
    bool answered = ask(connection, names[0]->space, surveys, count, err);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(infos, conclude(&surveys[i], connection->facts));
        json_decref(surveys[i].unique_keys);
    }
    return answered;
}

// A PDB has supplemental logging of its own, beside the root's.
static bool read_logging(OraConnection *connection, json_t *facts, Error **err) {
    g_auto(GStrv) whole = ora_query_row(
        connection,
        "SELECT SUPPLEMENTAL_LOG_DATA_ALL, SUPPLEMENTAL_LOG_DATA_PK, FORCE_LOGGING FROM V$DATABASE",
        NULL, err);
    if (!whole && !ora_forgive_denial(err))
        return false;
    g_auto(GStrv) own = ora_query_row(
        connection, "SELECT ALL_COLUMN, PRIMARY_KEY FROM DBA_SUPPLEMENTAL_LOGGING", NULL, err);
    if (!own && !ora_forgive_denial(err))
        return false;
    json_object_set_new(facts, "logs_all_columns",
                        json_boolean((whole && is(whole[0], "YES")) || (own && is(own[0], "YES"))));
    json_object_set_new(facts, "logs_keys",
                        json_boolean((whole && is(whole[1], "YES")) || (own && is(own[1], "YES"))));
    json_object_set_new(facts, "forces_logging", json_boolean(whole && is(whole[2], "YES")));
    return true;
}

static json_t *read_facts(OraConnection *connection, Error **err) {
    g_auto(GStrv) row =
        ora_query_row(connection,
                      "SELECT a.VALUE, b.VALUE, DBTIMEZONE FROM NLS_DATABASE_PARAMETERS a, "
                      "NLS_DATABASE_PARAMETERS b WHERE a.PARAMETER = 'NLS_CHARACTERSET' AND "
                      "b.PARAMETER = 'NLS_NCHAR_CHARACTERSET'",
                      NULL, err);
    if (!row)
        return NULL;
    g_autoptr(json_t) facts =
        json_pack("{s{sb sb sb}}", "storage", "utf8", is(row[0], "AL32UTF8"), "utf16",
                  is(row[1], "AL16UTF16"), "utc", is(row[2], "+00:00") || is(row[2], "UTC"));
    return read_logging(connection, facts, err) ? g_steal_pointer(&facts) : NULL;
}

bool ora_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err) {
    OraConnection *connection = (OraConnection *)source;
    if (!connection->facts && !(connection->facts = read_facts(connection, err)))
        return false;
    while (infos->len < tables->len) {
        if (!describe_some(connection, tables, infos, err))
            return false;
    }
    return true;
}
