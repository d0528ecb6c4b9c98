// A user's query as a table, and the conditions of an incremental copy.
#include "connectors/mysql/source.h"

#define BINARY_CHARSET 63
#define MOST_DECIMAL_DIGITS 65

// As information_schema would spell it.
static char *type_of(const MYSQL_FIELD *field) {
    static const char *const plain[256] = {
        [MYSQL_TYPE_TINY] = "tinyint",    [MYSQL_TYPE_SHORT] = "smallint",
        [MYSQL_TYPE_INT24] = "mediumint", [MYSQL_TYPE_LONG] = "int",
        [MYSQL_TYPE_LONGLONG] = "bigint", [MYSQL_TYPE_FLOAT] = "float",
        [MYSQL_TYPE_DOUBLE] = "double",   [MYSQL_TYPE_DATE] = "date",
        [MYSQL_TYPE_YEAR] = "year",       [MYSQL_TYPE_BIT] = "bit",
        [MYSQL_TYPE_JSON] = "json",       [MYSQL_TYPE_NULL] = "longtext"};
    static const char *const timed[256] = {[MYSQL_TYPE_DATETIME] = "datetime",
                                           [MYSQL_TYPE_TIMESTAMP] = "timestamp",
                                           [MYSQL_TYPE_TIME] = "time"};
    uint8_t wire = (uint8_t)field->type;
    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    if (plain[wire])
        return g_strconcat(plain[wire],
                           is_unsigned && g_str_has_suffix(plain[wire], "int") ? " unsigned" : "",
                           NULL);
    if (timed[wire])
        return g_strdup_printf("%s(%u)", timed[wire], MIN(field->decimals, 6));
    if (wire != MYSQL_TYPE_NEWDECIMAL)
        return g_strdup(field->charsetnr == BINARY_CHARSET ? "longblob" : "longtext");
    unsigned long digits = field->length - !is_unsigned - (field->decimals > 0);
    return g_strdup_printf("decimal(%lu,%u)",
                           CLAMP(digits, MAX(field->decimals, 1), MOST_DECIMAL_DIGITS),
                           field->decimals);
}

// The server converts the text, since a result does not name its character sets.
static void add_column(Schema *schema, const MYSQL_FIELD *field) {
    g_autofree char *type = type_of(field);
    my_add_column(schema, field->name, type, strcmp(type, "longtext") == 0 ? "utf8mb4" : NULL,
                  !(field->flags & NOT_NULL_FLAG));
}

TableInfo *my_describe_query(Source *source, const TableName *name, const char *query,
                             Error **err) {
    g_autoptr(TableInfo) info = my_empty_info(name);
    info->schema->query = g_strdup(query);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SELECT *");
    my_put_from(&sql, info->schema);
    buffer_put_text(&sql, " LIMIT 0");
    g_autoptr(MYSQL_RES) result = my_query((MyConnection *)source, buffer_string(&sql), err);
    for (unsigned i = 0; result && i < mysql_num_fields(result); i++)
        add_column(info->schema, mysql_fetch_field_direct(result, i));
    return result ? g_steal_pointer(&info) : NULL;
}

// A date with a zero month or day arrives as NULL, so here it counts as one. No index serves that.
char *my_condition(const Schema *schema, size_t field, Comparison comparison, const char *value) {
    g_autoptr(MyTable) table = my_table_new(schema);
    g_auto(Buffer) column = {0};
    sql_put_name(&column, table->columns[schema->fields[field].id].name);
    const char *name = buffer_string(&column), *sign = comparison_signs[comparison];
    bool dated = type_has_date(schema->fields[field].type);
    if (value)
        return g_strdup_printf(dated ? "%s %s '%s'" : "%s %s %s", name, sign, value);
    if (dated && comparison != COMPARE_NULL)
        return g_strdup_printf("NULLIF(MONTH(%s) * DAYOFMONTH(%s), 0) %s", name, name, sign);
    return g_strdup_printf("%s %s", name, sign);
}
