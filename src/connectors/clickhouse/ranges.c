// Cuts a table by the values of its primary key, or else by partition. Merges change neither, and
// rows that share a key stay in one range, as FINAL needs. A bound is, for each term, an x
// and the hex of its text.
#include "connectors/clickhouse/source.h"
#include "connectors/clickhouse/syntax.h"

#define PARTITION_TERM "_partition_id"
#define BLOCKS_PER_RANGE 16
// Each range reads a granule or two of every part in vain, so with many parts it must be longer.
#define FEW_PARTS 16
#define ROWS_PER_FURTHER_PART 32768

void ch_order_clear(ChOrder *order) {
    g_clear_pointer(&order->schema, schema_unref);
    g_clear_pointer(&order->terms, g_ptr_array_unref);
    g_clear_pointer(&order->types, g_ptr_array_unref);
}

// The type through which a term's values become text and back. NULL for one that has values which
// are neither above nor below a bound, as NULL and NaN are.
static char *bound_type(const char *text) {
    g_auto(ChType) type = ch_type_parse(text);
    if (type.nullable || type.base == CH_FLOAT || type.base == CH_OTHER ||
        ch_type_is_composite(&type))
        return NULL;
    if (type.base == CH_DATETIME64) // other zones show one reading twice a year
        return g_strdup_printf("DateTime64(%u, 'UTC')", type.scale);
    return g_strdup(type.base == CH_DATETIME ? "DateTime('UTC')" : type.name);
}

// Takes the key's terms up to the first that cannot bound a range.
static bool load_key(ChSession *session, const Schema *schema, ChOrder *order, Error **err) {
    g_auto(GStrv) terms = ch_split_list(json_get_text(schema->native, CH_NATIVE_PRIMARY_KEY), NULL);
    for (char **term = terms; *term; term++) {
        if (g_str_has_suffix(*term, " DESC"))
            (*term)[strlen(*term) - strlen(" DESC")] = 0;
    }
    g_autofree char *list = g_strjoinv(", ", terms);
    g_autofree char *sql =
        ch_sql(session, "DESCRIBE (SELECT %s FROM %t)", list, schema->table.name);
    g_auto(ChRows) rows = {0};
    if (*terms && !ch_query(session, sql, NULL, &rows, err))
        return false;
    char *type;
    for (size_t i = 0; terms[i] && (type = bound_type(ch_rows_get(&rows, i, 1))); i++) {
        g_ptr_array_add(order->terms, g_strdup_printf("(%s)", terms[i]));
        g_ptr_array_add(order->types, type);
    }
    return true;
}

static bool count_parts(ChSession *session, const Schema *schema, uint64_t *parts, Error **err) {
    g_autofree char *sql = ch_sql(session,
                                  "SELECT toString(ifNull(active_parts, 0)) FROM system.tables "
                                  "WHERE database = %q AND name = %q",
                                  session->database, schema->table.name);
    g_auto(ChRows) rows = {0};
    bool counted = ch_query(session, sql, NULL, &rows, err);
    *parts = g_ascii_strtoull(ch_rows_get(&rows, 0, 0), NULL, 10);
    return counted;
}

static bool load_order(ChSource *source, const Schema *schema, Error **err) {
    ChOrder *order = &source->order;
    if (order->schema == schema)
        return true;
    ch_order_clear(order);
    order->terms = g_ptr_array_new_with_free_func(g_free);
    order->types = g_ptr_array_new_with_free_func(g_free);
    if (!load_key(source->session, schema, order, err) ||
        !count_parts(source->session, schema, &order->parts, err))
        return false;
    // FINAL compares rows across partitions.
    if (order->terms->len == 0 && json_get_flag(schema->native, CH_NATIVE_PARTITIONED) &&
        !json_get_flag(schema->native, CH_NATIVE_FINAL)) {
        g_ptr_array_add(order->terms, g_strdup(PARTITION_TERM));
        g_ptr_array_add(order->types, g_strdup("String"));
    }
    order->schema = schema_ref(schema);
    return true;
}

static void put_comparison(Buffer *sql, const ChOrder *order, size_t term, const char *sign,
                           const char *hex) {
    buffer_printf(sql, "%s %s CAST(unhex(", (char *)order->terms->pdata[term], sign);
    ch_put_string(sql, hex);
    buffer_put_text(sql, "), ");
    ch_put_string(sql, order->types->pdata[term]);
    buffer_put_byte(sql, ')');
}

// Term by term, since the server's index does not serve a comparison of tuples.
static bool put_bound(Buffer *sql, const ChOrder *order, const char *bound, bool is_upper,
                      Error **err) {
    if (!bound)
        return true;
    g_auto(GStrv) values = g_strsplit(bound, "x", -1);
    size_t count = order->terms->len;
    if (count == 0 || g_strv_length(values) != count + 1)
        return FAIL(err, ERROR_SCHEMA, "its primary key has changed");
    buffer_put_text(sql, " AND ");
    for (size_t i = 0; i < count; i++) {
        const char *hex = values[i + 1];
        bool last = i + 1 == count;
        buffer_put_byte(sql, '(');
        put_comparison(sql, order, i, !is_upper ? ">" : last ? "<=" : "<", hex);
        if (!last) {
            buffer_put_text(sql, " OR ");
            put_comparison(sql, order, i, "=", hex);
            buffer_put_text(sql, " AND ");
        }
    }
    memset(buffer_extend(sql, count), ')', count);
    return true;
}

bool ch_put_range(Buffer *sql, ChSource *source, const Schema *schema, const Range *range,
                  Error **err) {
    return (!range->after && !range->until) ||
           (load_order(source, schema, err) &&
            put_bound(sql, &source->order, range->after, false, err) &&
            put_bound(sql, &source->order, range->until, true, err));
}

// The bound, then whether it reads back as the row's own values. One that does not could lie
// before the last, and the ranges would overlap.
static void put_bound_columns(Buffer *sql, const ChSession *session, const ChOrder *order) {
    g_auto(Buffer) exact = {0};
    buffer_put_text(sql, "SELECT concat(''");
    for (unsigned i = 0; i < order->terms->len; i++) {
        g_autofree char *type = ch_sql(session, "%q", order->types->pdata[i]);
        g_autofree char *text = g_strdup_printf("toString(CAST(_tailrace_%u, %s))", i, type);
        buffer_printf(sql, ", 'x', hex(%s)", text);
        buffer_printf(&exact, " AND CAST(%s, %s) = _tailrace_%u", text, type, i);
    }
    buffer_printf(sql, "), if(1%s, 'exact', '')", buffer_string(&exact));
}

static bool walk_key(ChSource *source, const Schema *schema, const char *after, uint64_t rows,
                     char **bound, Error **err) {
    const ChOrder *order = &source->order;
    g_auto(Buffer) sql = {0};
    put_bound_columns(&sql, source->session, order);
    for (unsigned i = 0; i < order->terms->len; i++)
        buffer_printf(&sql, "%s%s AS _tailrace_%u", i ? ", " : " FROM (SELECT ",
                      (char *)order->terms->pdata[i], i);
    ch_put_from(&sql, schema, false);
    if (!put_bound(&sql, order, after, false, err))
        return false;
    for (unsigned i = 0; i < order->terms->len; i++)
        buffer_printf(&sql, "%s_tailrace_%u", i ? ", " : " ORDER BY ", i);
    buffer_printf(&sql, " LIMIT 1 OFFSET %" G_GUINT64_FORMAT ")", rows - 1);
    g_auto(ChRows) found = {0};
    if (!ch_query(source->session, buffer_string(&sql), NULL, &found, err))
        return false;
    if (*ch_rows_get(&found, 0, 1))
        *bound = g_strdup(ch_rows_get(&found, 0, 0));
    return true;
}

static bool walk_partitions(ChSession *session, const Schema *schema, const char *after,
                            uint64_t rows, char **bound, Error **err) {
    g_autofree char *sql = ch_sql(
        session,
        "SELECT concat('x', hex(partition_id)) AS bound, toString(sum(rows)) FROM system.parts "
        "WHERE active AND database = %q AND table = %q AND bound > %q "
        "GROUP BY bound ORDER BY bound",
        session->database, schema->table.name, after ? after : "");
    g_auto(ChRows) found = {0};
    if (!ch_query(session, sql, NULL, &found, err)) {
        if ((*err)->kind != ERROR_CONFIG)
            return false;
        error_clear(err); // a login without system.parts reads the table in one range
    }
    uint64_t passed = 0;
    for (size_t row = 0; row + 1 < found.count && !*bound; row++) {
        passed += g_ascii_strtoull(ch_rows_get(&found, row, 1), NULL, 10);
        if (passed >= rows)
            *bound = g_strdup(ch_rows_get(&found, row, 0));
    }
    return true;
}

bool ch_cut(Source *base, const Schema *schema, const Cut *cut, char **bound, Error **err) {
    ChSource *source = (ChSource *)base;
    const ChOrder *order = &source->order;
    *bound = NULL;
    // The engine sizes a range in bytes, so this keeps the blocks of wide rows small too.
    ch_limit_blocks(source, cut->rows / BLOCKS_PER_RANGE);
    if (schema->query || (!cut->after && cut->table_rows <= cut->rows))
        return true;
    if (!load_order(source, schema, err))
        return false;
    if (order->terms->len == 0)
        return true;
    if (strcmp(order->terms->pdata[0], PARTITION_TERM) == 0)
        return walk_partitions(source->session, schema, cut->after, cut->rows, bound, err);
    uint64_t least = (MAX(order->parts, FEW_PARTS) - FEW_PARTS) * ROWS_PER_FURTHER_PART;
    return walk_key(source, schema, cut->after, MAX(cut->rows, least), bound, err);
}
