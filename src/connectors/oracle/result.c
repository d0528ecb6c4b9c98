// A user's query as a table, and the conditions of an incremental copy.
#include "connectors/oracle/source.h"

#define FLOATING_SCALE (-127)

static char *type_name(const dpiDataTypeInfo *type) {
    static const char *const names[] = {
#define AT(type) [DPI_ORACLE_TYPE_##type - DPI_ORACLE_TYPE_NONE]
        AT(VARCHAR) = "VARCHAR2",
        AT(NVARCHAR) = "NVARCHAR2",
        AT(CHAR) = "CHAR",
        AT(NCHAR) = "NCHAR",
        AT(ROWID) = "ROWID",
        AT(RAW) = "RAW",
        AT(NATIVE_FLOAT) = "BINARY_FLOAT",
        AT(NATIVE_DOUBLE) = "BINARY_DOUBLE",
        AT(NATIVE_INT) = "NUMBER",
        AT(NUMBER) = "NUMBER",
        AT(DATE) = "DATE",
        AT(TIMESTAMP) = "",
        AT(TIMESTAMP_TZ) = " WITH TIME ZONE",
        AT(TIMESTAMP_LTZ) = " WITH LOCAL TIME ZONE",
        AT(INTERVAL_DS) = "INTERVAL DAY TO SECOND",
        AT(INTERVAL_YM) = "INTERVAL YEAR TO MONTH",
        AT(CLOB) = "CLOB",
        AT(NCLOB) = "NCLOB",
        AT(BLOB) = "BLOB",
        AT(LONG_VARCHAR) = "LONG",
        AT(LONG_RAW) = "LONG RAW",
        AT(BOOLEAN) = "BOOLEAN",
        AT(JSON) = "JSON",
#undef AT
    };
    size_t index = type->oracleTypeNum - DPI_ORACLE_TYPE_NONE;
    const char *name = index < G_N_ELEMENTS(names) && names[index] ? names[index] : "OBJECT";
    return g_ascii_isalpha(*name)
               ? g_strdup(name)
               : g_strdup_printf("TIMESTAMP(%u)%s", MIN(type->fsPrecision, 9), name);
}

// A NUMBER that the query computes has neither precision nor scale.
static void add_column(Schema *schema, const dpiQueryInfo *info) {
    const dpiDataTypeInfo *described = &info->typeInfo;
    g_autofree char *name = g_strndup(info->name, info->nameLength), *kind = type_name(described);
    bool floating = described->precision == 0 || described->scale == FLOATING_SCALE;
    OraType type = {kind, floating ? ORA_UNSTATED : described->precision,
                    floating ? ORA_UNSTATED : described->scale,
                    (int)MAX(described->sizeInChars, described->dbSizeInBytes)};
    g_autofree char *text = ora_type_text(&type);
    json_t *columns = json_object_get(schema->native, "columns");
    schema_add_field(schema, &(Field){.id = (unsigned)json_array_size(columns),
                                      .name = name,
                                      .type = ora_model_type(&type),
                                      .nullable = info->nullOk,
                                      .source_type = text});
    json_array_append_new(columns,
                          json_pack("{so so}", "name", json_text(name), "type", json_text(kind)));
}

TableInfo *ora_describe_query(Source *source, const TableName *name, const char *query,
                              Error **err) {
    g_autoptr(TableInfo) info =
        table_info_new(name, json_pack("{s[] sb}", "columns", "view", true));
    info->schema->query = g_strdup(query);
    g_auto(Sql) sql = sql_new("SELECT *");
    ora_put_from(&sql, info->schema);
    sql_add(&sql, " WHERE ROWNUM < 1");
    g_autoptr(Query) result = query_open((OraConnection *)source, buffer_string(&sql.text), err);
    for (uint32_t i = 0; result && i < result->column_count; i++) {
        dpiQueryInfo column;
        if (!query_describe(result, i, &column, err))
            return NULL;
        if (memchr(column.name, '"', column.nameLength)) {
            error_set(err, ERROR_CONFIG, "its column %.*s needs a name: give it one with AS",
                      (int)column.nameLength, column.name);
            return NULL;
        }
        add_column(info->schema, &column);
    }
    ora_lower_names(info->schema);
    return result ? g_steal_pointer(&info) : NULL;
}

char *ora_condition(const Schema *schema, size_t field, Comparison comparison, const char *value) {
    g_autoptr(OraTable) table = ora_table_new(schema);
    const OraColumn *column = ora_field_column(table, field);
    g_auto(Buffer) sql = {0};
    ora_put_name(&sql, (const char *)column->name.data);
    buffer_printf(&sql, " %s", comparison_signs[comparison]);
    if (value && column->kind == ORA_DATE)
        buffer_printf(&sql, " TO_DATE('%s', '" DATE_MASK "')", value);
    else if (value && type_has_date(column->type))
        buffer_printf(&sql,
                      column->kind == ORA_TIMESTAMP ? " TO_TIMESTAMP('%s%s', '" TIMESTAMP_MASK "')"
                                                    : " TO_TIMESTAMP_TZ('%s%s +00:00', '" ZONED_MASK
                                                      "')",
                      value, column->type.scale ? "" : ".0");
    else if (value)
        buffer_printf(&sql, " %s", value);
    return g_strdup(buffer_string(&sql));
}

bool ora_find_end(Source *source, uint64_t place, Batch *batch, Error **err) {
    g_autoptr(OraTable) table = ora_table_new(batch->schema);
    g_auto(Sql) sql = ora_select(table, 0);
    ora_put_range(&sql, table, &(Range){0});
    sql_add(&sql, " ORDER BY ");
    ora_put_name(&sql.text, (const char *)ora_field_column(table, 0)->name.data);
    buffer_printf(&sql.text, "%s OFFSET %" PRIu64 " ROWS FETCH NEXT 1 ROWS ONLY",
                  place ? "" : " DESC", place - (place > 0));
    return ora_read_rows((OraConnection *)source, table, &sql, batch, NULL, NULL, err);
}
