#include "connectors/oracle/table.h"

OraTable *ora_table_new(const Schema *schema) {
    const json_t *columns = json_object_get(schema->native, "columns");
    OraTable *table = g_new(OraTable, 1);
    *table = (OraTable){schema_ref(schema),
                        g_new(OraColumn, json_array_size(columns)),
                        json_array_size(columns),
                        json_get_flag(schema->native, "utf8"),
                        json_get_flag(schema->native, "utf16"),
                        json_get_flag(schema->native, "utc")};
    for (size_t i = 0; i < table->column_count; i++) {
        const json_t *column = json_array_get(columns, i);
        table->columns[i] = (OraColumn){
            .name = bytes_of(json_get_text(column, "name")),
            .kind = ora_kind_of(json_get_text(column, "type")),
            .stored = (unsigned)json_get_number(column, "stored"),
            .extended = json_get_flag(column, "extended"),
            .backfilled = json_get_flag(column, "backfilled"),
            .field = -1,
        };
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        g_assert(schema->fields[i].id < table->column_count);
        OraColumn *column = &table->columns[schema->fields[i].id];
        column->field = (int)i;
        column->type = schema->fields[i].type;
        column->in_key = schema_in_key(schema, i);
    }
    return table;
}

void ora_table_free(OraTable *table) {
    schema_unref(table->schema);
    g_free(table->columns);
    g_free(table);
}

bool ora_has_object(const Schema *schema, uint32_t object) {
    const json_t *objects = json_object_get(schema->native, "objects");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        if (json_integer_value(json_array_get(objects, i)) == object)
            return true;
    }
    return false;
}

bool ora_is_internal_table(const char *name) {
    static const char *const prefixes[] = {
        "BIN$",         "OBJ# ",       "MLOG$_",      "RUPD$_",      "DR$",   "MDRT_", "SYS_IOT_",
        "SYS_JOURNAL_", "SYS_RMTAB$$", "SYS_EXPORT_", "SYS_IMPORT_", "CMP3$", "CMP4$"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}
