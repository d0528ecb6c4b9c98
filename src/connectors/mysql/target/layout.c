#include "connectors/mysql/target/layout.h"

#include "base/sql_format.h"
#include "connectors/mysql/syntax.h"

#define OF_TABLE "WHERE table_schema = DATABASE() AND table_name = %q"

void myt_column_read_type(MyTargetColumn *column, const char *type) {
    g_autoptr(json_t) json =
        json_pack("{ss ss so}", "name", "", "charset", "utf8mb3", "type", json_text(type));
    g_auto(MyColumn) parsed = my_column_parse(json);
    column->kind = parsed.kind;
    column->type = parsed.type;
    column->size = parsed.size;
    column->labels = g_steal_pointer(&parsed.labels);
}

// Even utf8mb4_bin takes 'a' for 'a '.
bool myt_collation_folds(const char *collation) {
    return !g_str_has_suffix(collation, "nopad_bin") && !g_str_has_suffix(collation, "0900_bin");
}

static MyTargetColumn column_of(MYSQL_ROW row) {
    enum { NAME, TYPE, COLLATION, LENGTH, NULLABLE, GENERATED, REQUIRED };
    const char *collation = row[COLLATION];
    MyTargetColumn column = {
        .name = g_strdup(row[NAME]),
        .type_text = g_strdup(row[TYPE]),
        .definition = g_strconcat(row[TYPE], collation ? " COLLATE " : NULL, collation, NULL),
        .length = row[LENGTH] ? g_ascii_strtoull(row[LENGTH], NULL, 10) : 0,
        .nullable = *row[NULLABLE] == '1',
        .generated = *row[GENERATED] == '1',
        .required = *row[REQUIRED] == '1' && *row[GENERATED] != '1',
        .folds = collation && myt_collation_folds(collation),
        .field = -1,
    };
    myt_column_read_type(&column, row[TYPE]);
    return column;
}

static bool read_unique_indexes(MyTarget *session, MyLayout *layout, Error **err) {
    g_autoptr(MYSQL_RES) result = myt_query(
        session, err,
        "SELECT index_name, column_name, sub_part FROM information_schema.statistics " OF_TABLE
        " AND non_unique = 0 ORDER BY index_name",
        layout->table);
    const Schema *schema = layout->schema;
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    while (row) {
        g_autofree char *index = g_strdup(row[0]);
        size_t parts = 0, in_key = 0;
        for (; row && strcmp(row[0], index) == 0; row = mysql_fetch_row(result), parts++) {
            int field = row[1] && !row[2] ? schema_find(schema, row[1]) : -1;
            in_key += field >= 0 && schema_in_key(schema, (size_t)field);
        }
        *(parts == in_key && parts == schema->key_count ? &layout->has_key_index
                                                        : &layout->has_other_unique) = true;
    }
    return result != NULL;
}

bool myt_layout_load(MyTarget *session, const char *table, const Schema *schema, MyLayout *layout,
                     Error **err) {
    g_autoptr(MYSQL_RES) result = myt_query(
        session, err,
        "SELECT column_name, column_type, collation_name, character_maximum_length, is_nullable = "
        "'YES', COALESCE(generation_expression, '') <> '', is_nullable = 'NO' AND column_default "
        "IS NULL AND INSTR(extra, 'auto_increment') = 0 FROM information_schema.columns " OF_TABLE
        " ORDER BY ordinal_position",
        table);
    if (!result)
        return false;
    size_t count = mysql_num_rows(result);
    *layout = (MyLayout){g_strdup(table), schema, g_new(MyTargetColumn, count), count,
                         g_new0(MyTargetColumn *, schema ? schema->field_count : 0)};
    for (size_t i = 0; i < count; i++) {
        MyTargetColumn *column = &layout->columns[i];
        *column = column_of(mysql_fetch_row(result));
        column->field = schema && !column->generated ? schema_find(schema, column->name) : -1;
        if (column->field >= 0)
            layout->of_field[column->field] = column;
    }
    return (count || FAIL(err, ERROR_SCHEMA, "the target table %s is gone", table)) &&
           (!schema || !schema->key_count || read_unique_indexes(session, layout, err));
}

bool myt_layout_load_whole(MyTarget *session, const char *table, const Schema *schema,
                           MyLayout *layout, Error **err) {
    if (!myt_layout_load(session, table, schema, layout, err))
        return false;
    for (size_t i = 0; schema && i < schema->field_count; i++) {
        if (!layout->of_field[i])
            return FAIL(err, ERROR_SCHEMA, "the target table has lost its column %s",
                        schema->fields[i].name);
    }
    return true;
}

void myt_layout_clear(MyLayout *layout) {
    for (size_t i = 0; i < layout->count; i++) {
        g_free(layout->columns[i].name);
        g_free(layout->columns[i].type_text);
        g_free(layout->columns[i].definition);
        g_clear_pointer(&layout->columns[i].labels, g_ptr_array_unref);
    }
    g_free(layout->table);
    g_free(layout->columns);
    g_free(layout->of_field);
    *layout = (MyLayout){0};
}

char *myt_for_fields(const MyLayout *layout, const char *pattern, const char *separator) {
    g_auto(Buffer) out = {0};
    for (size_t i = 0; i < (layout->schema ? layout->schema->field_count : layout->count); i++) {
        const MyTargetColumn *column = layout->schema ? layout->of_field[i] : &layout->columns[i];
        if (!column->generated)
            sql_put_pattern(&out, sql_put_name, pattern, separator, column->name);
    }
    return g_strdup(buffer_string(&out));
}

char *myt_for_key(const MyLayout *layout, const char *pattern, const char *separator) {
    g_auto(Buffer) out = {0};
    for (size_t i = 0; i < layout->schema->key_count; i++)
        sql_put_pattern(&out, sql_put_name, pattern, separator,
                        layout->of_field[layout->schema->key[i]]->name);
    return g_strdup(buffer_string(&out));
}
