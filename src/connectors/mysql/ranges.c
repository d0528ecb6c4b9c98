// The conditions that pick a table's rows: ranges of its key, and lists of keys.
//
// A bound is a row's values for the index's leading columns, each in hex, between commas. Only the
// server ever compares them, so its collations decide.
#include "base/text.h"
#include "connectors/mysql/source.h"
#include "model/value.h"
#include "model/wide.h"

// An integer key with at most this many numbers for each row is cut by arithmetic.
#define DENSE_SPREAD 4

static const json_t *order_of(const MyTable *table) {
    return json_object_get(table->schema->native, "order");
}

static const MyColumn *order_column(const MyTable *table, size_t part) {
    return &table->columns[json_get_number(json_array_get(order_of(table), part), "id")];
}

static bool is_descending(const MyTable *table, size_t part) {
    return json_get_flag(json_array_get(order_of(table), part), "descending");
}

static bool is_numeric(const MyColumn *column) {
    return column->type.kind <= TYPE_DECIMAL;
}

// Plain where that is safe and means the same, so that the server's logs stay readable.
static void put_literal(Buffer *sql, const MyColumn *column, const char *charset, Bytes value) {
    g_autofree char *text = bytes_to_string(value);
    bool plain = value.size && strspn(text, "0123456789abcdef+-.: ") == value.size;
    if (column->kind == MY_STRING || column->kind == MY_ENUM || column->kind == MY_SET || !plain)
        sql_put_literal(sql, charset, value);
    else
        buffer_printf(sql, is_numeric(column) && !strpbrk(text, "abcdf: ") ? "%s" : "'%s'", text);
}

static GByteArray *from_hex(const char *hex) {
    GByteArray *bytes = g_byte_array_sized_new(1);
    for (; g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]); hex += 2) {
        uint8_t byte = text_hex_byte(hex);
        g_byte_array_append(bytes, &byte, 1);
    }
    return bytes;
}

// An ENUM sorts by its numbers, and only a list of them lets the server use the index.
static void put_enum_comparison(Buffer *sql, const MyColumn *column, const char *comparison,
                                Bytes value) {
    g_autofree char *text = bytes_to_string(value);
    guint64 bound = g_ascii_strtoull(text, NULL, 10);
    buffer_put_text(sql, " IN (-1");
    for (guint64 number = 0; number <= column->labels->len; number++) {
        if (strchr(comparison, number < bound ? '<' : number > bound ? '>' : '='))
            buffer_printf(sql, ", %" G_GUINT64_FORMAT, number);
    }
    buffer_put_byte(sql, ')');
}

static void put_comparison(Buffer *sql, const MyColumn *column, const char *comparison,
                           const char *hex) {
    g_autoptr(GByteArray) bytes = from_hex(hex);
    Bytes value = {bytes->data, bytes->len};
    sql_put_name(sql, column->name);
    if (column->kind == MY_ENUM) {
        put_enum_comparison(sql, column, comparison, value);
        return;
    }
    buffer_printf(sql, " %s ", comparison);
    put_literal(sql, column, column->charset_name, value);
}

// "(a > 1 OR (a = 1 AND (b > 2)))": a comparison of whole rows would not use the index.
static void put_bound(Buffer *sql, const MyTable *table, const char *bound, bool above) {
    g_auto(GStrv) values = g_strsplit(bound + 1, ",", -1);
    size_t parts = json_array_size(order_of(table)), given = g_strv_length(values);
    for (size_t i = 0; i < parts; i++) {
        const char *value = i < given ? values[i] : "";
        bool last = i + 1 == parts, greater = above != is_descending(table, i);
        const char *comparison = last && !above ? (greater ? ">=" : "<=") : (greater ? ">" : "<");
        buffer_put_byte(sql, '(');
        put_comparison(sql, order_column(table, i), comparison, value);
        if (last)
            break;
        buffer_put_text(sql, " OR (");
        put_comparison(sql, order_column(table, i), "=", value);
        buffer_put_text(sql, " AND ");
    }
    for (size_t i = 1; i < 2 * parts; i++)
        buffer_put_byte(sql, ')');
}

static bool has_integer_order(const MyTable *table) {
    return json_array_size(order_of(table)) == 1 && order_column(table, 0)->kind == MY_INT &&
           !is_descending(table, 0);
}

// Any BIGINT, signed or not.
static __int128 parse_integer(const char *text) {
    return *text == '-' ? (__int128)g_ascii_strtoll(text, NULL, 10)
                        : (__int128)g_ascii_strtoull(text, NULL, 10);
}

static void put_integer(Buffer *out, __int128 number) {
    wide_format(out, wide_load((Bytes){(const uint8_t *)&number, sizeof number}, true), 0);
}

static __int128 integer_bound(const char *bound) {
    g_autoptr(GByteArray) bytes = from_hex(bound + 1);
    g_autofree char *text = bytes_to_string((Bytes){bytes->data, bytes->len});
    return parse_integer(text);
}

// The server tests the condition on each row, and this costs it less than two comparisons.
static void put_between(Buffer *sql, const MyTable *table, const Range *range) {
    sql_put_name(sql, order_column(table, 0)->name);
    buffer_put_text(sql, " BETWEEN ");
    put_integer(sql, integer_bound(range->after) + 1);
    buffer_put_text(sql, " AND ");
    put_integer(sql, integer_bound(range->until));
}

// A query may end in a comment.
void my_put_from(Buffer *sql, const Schema *schema) {
    if (schema->query) {
        buffer_printf(sql, " FROM (%s\n) AS result", schema->query);
        return;
    }
    buffer_put_text(sql, " FROM ");
    sql_put_name(sql, schema->table.space);
    buffer_put_byte(sql, '.');
    sql_put_name(sql, schema->table.name);
}

void my_put_range(Buffer *sql, const MyTable *table, const Range *range) {
    my_put_from(sql, table->schema);
    const char *filter = table->schema->filter;
    bool bounded = range->after || range->until;
    if (bounded && !filter && json_get_flag(table->schema->native, "order_is_primary"))
        buffer_put_text(sql, " FORCE INDEX (PRIMARY)");
    buffer_put_text(sql, bounded || filter ? " WHERE " : "");
    if (filter)
        buffer_printf(sql, bounded ? "(%s) AND " : "%s", filter);
    if (range->after && range->until && has_integer_order(table)) {
        put_between(sql, table, range);
        return;
    }
    if (range->after)
        put_bound(sql, table, range->after, true);
    buffer_put_text(sql, range->after && range->until ? " AND " : "");
    if (range->until)
        put_bound(sql, table, range->until, false);
}

static void put_key_value(Buffer *sql, const MyColumn *source, const Column *column, size_t row) {
    g_auto(Buffer) text = {0};
    if (source->kind == MY_FLOAT && column->width == sizeof(float)) {
        float value; // the server widens the column to compare it
        memcpy(&value, column_slot(column, row), sizeof value);
        buffer_printf(&text, "%.17e", value);
    } else {
        value_put_text(&text, column, row, source->type);
    }
    bool binary = strcmp(source->charset_name, "binary") == 0 && source->kind != MY_INET;
    put_literal(sql, source, binary ? "binary" : "utf8mb4", buffer_bytes(&text));
}

void my_put_keys(Buffer *sql, const MyTable *table, const Batch *keys, size_t first, size_t end) {
    const Schema *schema = table->schema;
    my_put_from(sql, table->schema);
    for (size_t row = first; row < end; row++) {
        buffer_put_text(sql, row == first ? " WHERE " : " OR ");
        for (size_t i = 0; i < schema->key_count; i++) {
            const MyColumn *source = &table->columns[schema->fields[schema->key[i]].id];
            buffer_put_text(sql, i ? " AND " : "");
            sql_put_name(sql, source->name);
            buffer_put_text(sql, " = ");
            put_key_value(sql, source, &keys->columns[schema->key[i]], row);
        }
    }
}

static void add_to_bound(Buffer *bound, Bytes value) {
    buffer_put_byte(bound, ',');
    text_put_hex(bound, value);
}

// Most keys count up from 1 with few gaps. Then the bound takes three dives into the index.
static bool cut_dense(MyConnection *connection, const MyTable *table, const Range *rest,
                      uint64_t rows, uint64_t table_rows, bool *dense, Buffer *bound, Error **err) {
    const MyColumn *column = order_column(table, 0);
    g_auto(Buffer) name = {0};
    sql_put_name(&name, column->name);
    const char *key = buffer_string(&name);
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "SELECT MIN(%s), MAX(%s), (SELECT MIN(%s)", key, key, key);
    my_put_range(&sql, table, rest);
    buffer_put_byte(&sql, ')');
    my_put_from(&sql, table->schema);
    g_auto(GStrv) row = my_query_row(connection, buffer_string(&sql), err);
    if (!row)
        return false;
    __int128 ends[3];
    for (size_t i = 0; i < 3; i++)
        ends[i] = parse_integer(row[i]);
    __int128 numbers = ends[1] - ends[0] + 1;
    *dense = !*row[2] || numbers <= (__int128)MAX(table_rows, rows) * DENSE_SPREAD;
    __int128 until = ends[2] + MAX(rows * numbers / MAX(table_rows, 1), rows) - 1;
    until = MIN(until, ends[2] + (__int128)rows * DENSE_SPREAD);
    if (*dense && *row[2] && until < ends[1]) {
        g_auto(Buffer) text = {0};
        put_integer(&text, until);
        add_to_bound(bound, buffer_bytes(&text));
    }
    return true;
}

// Any other key: the server walks the index from the last bound, which costs it a fraction of
// sending those rows.
static bool cut_by_walking(MyConnection *connection, const MyTable *table, const Range *rest,
                           uint64_t rows, Buffer *bound, Error **err) {
    size_t parts = json_array_size(order_of(table));
    g_auto(Buffer) sql = {0};
    for (size_t i = 0; i < parts; i++) {
        const MyColumn *column = order_column(table, i);
        buffer_put_text(&sql, i ? ", " : "SELECT ");
        sql_put_name(&sql, column->name);
        bool as_number =
            column->kind == MY_ENUM || column->kind == MY_BIT || column->kind == MY_FLOAT;
        buffer_put_text(&sql, as_number ? " + 0" : "");
    }
    my_put_range(&sql, table, rest);
    for (size_t i = 0; i < parts; i++) {
        buffer_put_text(&sql, i ? ", " : " ORDER BY ");
        sql_put_name(&sql, order_column(table, i)->name);
        buffer_put_text(&sql, is_descending(table, i) ? " DESC" : "");
    }
    buffer_printf(&sql, " LIMIT %" G_GUINT64_FORMAT ", 1", rows - 1);
    g_autoptr(MYSQL_RES) result = my_query(connection, buffer_string(&sql), err);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    for (size_t i = 0; row && i < parts; i++)
        add_to_bound(bound, (Bytes){(const uint8_t *)row[i], mysql_fetch_lengths(result)[i]});
    return result != NULL;
}

bool my_cut(Source *source, const Schema *schema, const Cut *cut, char **bound, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_autoptr(MyTable) table = my_table_new(schema);
    size_t parts = json_array_size(order_of(table));
    Range rest = {(char *)cut->after, NULL};
    g_auto(Buffer) text = {0};
    bool done = parts == 0;
    // Arithmetic knows nothing of a filter, and would cut many empty ranges.
    if (has_integer_order(table) && !schema->filter &&
        !cut_dense(connection, table, &rest, cut->rows, cut->table_rows, &done, &text, err))
        return false;
    if (!done && !cut_by_walking(connection, table, &rest, cut->rows, &text, err))
        return false;
    // A float printed with too few digits can repeat the last bound.
    *bound = text.size && g_strcmp0(buffer_string(&text), cut->after) != 0
                 ? g_strdup(buffer_string(&text))
                 : NULL;
    return true;
}
