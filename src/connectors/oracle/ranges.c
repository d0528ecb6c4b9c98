// Cuts a table into ranges: by ROWID where its rows stay in place, else by its key.
//
// A bound is JSON: {"block": n} or {"key": [text, ...]}. It has an "scn" too where the ranges must
// be read in one snapshot. The first and the last range are open, so a stale map of the extents
// can cost balance but never rows.
#include "connectors/oracle/source.h"

#define LARGEST_RANGE (64 * MIB)
#define GUESSED_ROW_BYTES 200 // for a table without statistics
// Flashback goes by a coarse clock, and refuses a table for some seconds after DDL.
#define FLASHBACK_ATTEMPTS 24
#define FLASHBACK_PAUSE_MS 250

#define BLOCK_BITS 22
#define FILE_BITS 10

typedef struct {
    uint64_t block; // the data object, the file and the block, which sorts as ROWIDs do
    uint64_t bytes;
} Extent;

static json_t *bound_of(const char *text) {
    return text ? json_loads(text, 0, NULL) : NULL;
}

uint64_t ora_range_scn(const Range *range) {
    g_autoptr(json_t) bound = bound_of(range->after ? range->after : range->until);
    return (uint64_t)json_get_number(bound, "scn");
}

static void put_base64(Buffer *out, uint64_t value, unsigned digits) {
    while (digits-- > 0)
        buffer_put_byte(out,
                        (G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/")[value >> 6 * digits & 63]);
}

static void put_row_id(Sql *sql, const char *comparison, uint64_t block) {
    g_auto(Buffer) row_id = {0};
    put_base64(&row_id, block >> (FILE_BITS + BLOCK_BITS), 6);
    put_base64(&row_id, block >> BLOCK_BITS & ((1U << FILE_BITS) - 1), 3);
    put_base64(&row_id, block & ((1U << BLOCK_BITS) - 1), 6);
    put_base64(&row_id, 0, 3);
    buffer_printf(&sql->text, "ROWID %s CHARTOROWID(", comparison);
    sql_bind(sql, buffer_string(&row_id));
    sql_add(sql, ")");
}

static const OraColumn *order_column(const OraTable *table, size_t part) {
    return &table->columns[json_integer_value(
        json_array_get(json_object_get(table->schema->native, "order"), part))];
}

static void put_comparison(Sql *sql, const OraTable *table, const json_t *key, size_t part,
                           const char *comparison) {
    const OraColumn *column = order_column(table, part);
    ora_put_name(&sql->text, (const char *)column->name.data);
    buffer_printf(&sql->text, " %s ", comparison);
    sql_bind_as(sql, column->kind, json_string_value(json_array_get(key, part)));
}

// Oracle cannot compare tuples. In this form the first column bounds the index's scan:
// a >= :a AND (a > :a OR (b > :b))
static void put_key_bound(Sql *sql, const OraTable *table, const json_t *key, bool is_lower) {
    size_t last = json_array_size(key) - 1;
    for (size_t i = 0; i < last; i++) {
        put_comparison(sql, table, key, i, is_lower ? ">=" : "<=");
        sql_add(sql, " AND (");
        put_comparison(sql, table, key, i, is_lower ? ">" : "<");
        sql_add(sql, " OR (");
    }
    put_comparison(sql, table, key, last, is_lower ? ">" : "<=");
    for (size_t i = 0; i < last; i++)
        sql_add(sql, "))");
}

static void put_bound(Sql *sql, const OraTable *table, const char *text, bool is_lower) {
    g_autoptr(json_t) bound = bound_of(text);
    const json_t *key = json_object_get(bound, "key");
    if (key)
        put_key_bound(sql, table, key, is_lower);
    else
        put_row_id(sql, is_lower ? ">=" : "<", (uint64_t)json_get_number(bound, "block"));
}

void ora_put_range(Sql *sql, const OraTable *table, const Range *range) {
    const char *filter = table->schema->filter;
    bool bounded = range->after || range->until;
    sql_add(sql, bounded || filter ? " WHERE " : "");
    if (filter)
        buffer_printf(&sql->text, bounded ? "(%s) AND " : "%s", filter);
    if (range->after)
        put_bound(sql, table, range->after, true);
    sql_add(sql, range->after && range->until ? " AND " : "");
    if (range->until)
        put_bound(sql, table, range->until, false);
}

static int compare_extents(const void *left, const void *right) {
    const Extent *a = left, *b = right;
    return a->block < b->block ? -1 : a->block > b->block;
}

// A bigfile tablespace reports the file 1024, and its block numbers run on into the file's bits.
static bool load_extents(OraConnection *connection, const Schema *schema, Error **err) {
    if (connection->cut_schema == schema)
        return true;
    g_autoptr(GPtrArray) rows =
        ora_query(connection,
                  "SELECT o.DATA_OBJECT_ID, e.RELATIVE_FNO, e.BLOCK_ID, e.BYTES FROM DBA_EXTENTS e "
                  "JOIN DBA_OBJECTS o ON o.OWNER = e.OWNER AND o.OBJECT_NAME = e.SEGMENT_NAME AND "
                  "o.OBJECT_TYPE = e.SEGMENT_TYPE AND NVL(o.SUBOBJECT_NAME, ' ') = "
                  "NVL(e.PARTITION_NAME, ' ') "
                  "WHERE e.OWNER = :b1 AND e.SEGMENT_NAME = :b2 AND e.SEGMENT_TYPE LIKE 'TABLE%'",
                  BINDS(schema->table.space, schema->table.name), err);
    if (!rows && !ora_forgive_denial(err))
        return false;
    g_clear_pointer(&connection->cut_schema, schema_unref);
    g_clear_pointer(&connection->extents, g_array_unref);
    connection->cut_schema = schema_ref(schema);
    connection->extents = rows ? g_array_new(false, false, sizeof(Extent)) : NULL;
    for (size_t i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        uint64_t file = ora_number(row[1]) % (1U << FILE_BITS);
        Extent extent = {ora_number(row[0]) << (FILE_BITS + BLOCK_BITS) | file << BLOCK_BITS |
                             ora_number(row[2]),
                         ora_number(row[3])};
        g_array_append_val(connection->extents, extent);
    }
    if (rows)
        g_array_sort(connection->extents, compare_extents);
    return true;
}

static json_t *cut_by_block(const GArray *extents, const Cut *cut, const json_t *after) {
    uint64_t total = 0, passed = 0, start = (uint64_t)json_get_number(after, "block");
    for (size_t i = 0; extents && i < extents->len; i++)
        total += g_array_index(extents, Extent, i).bytes;
    uint64_t row_bytes = cut->table_rows ? MAX(total / cut->table_rows, 1) : GUESSED_ROW_BYTES;
    uint64_t wanted =
        MIN(MIN(cut->rows, LARGEST_RANGE) * MIN(row_bytes, LARGEST_RANGE), LARGEST_RANGE);
    for (size_t i = 0; extents && i < extents->len; i++) {
        const Extent *extent = &g_array_index(extents, Extent, i);
        if (passed >= wanted)
            return json_pack("{sI}", "block", (json_int_t)extent->block);
        passed += extent->block >= start ? extent->bytes : 0;
    }
    return NULL;
}

// The table's own key alone; NULL unless the job takes it and its values can be ordered.
static Schema *order_schema(const OraTable *table) {
    g_autoptr(Schema) schema = schema_new_like(table->schema);
    for (size_t i = 0; i < json_array_size(json_object_get(schema->native, "order")); i++) {
        const OraColumn *column = order_column(table, i);
        if (column->field < 0 || column->kind > ORA_RAW || column->type.kind == TYPE_FLOAT)
            return NULL;
        schema_add_field(schema, &table->schema->fields[column->field]);
    }
    return schema->field_count ? g_steal_pointer(&schema) : NULL;
}

// The offset counts from the last bound, so the index is read once in all.
static bool cut_by_key(OraConnection *connection, const Schema *schema, const Cut *cut,
                       json_t **bound, Error **err) {
    g_autoptr(OraTable) table = ora_table_new(schema);
    g_autoptr(Batch) batch = batch_new(schema);
    g_auto(Sql) sql = ora_select(table, 0);
    ora_put_range(&sql, table, &(Range){(char *)cut->after, NULL});
    for (size_t i = 0; i < schema->field_count; i++) {
        sql_add(&sql, i ? ", " : " ORDER BY ");
        ora_put_name(&sql.text, (const char *)ora_field_column(table, i)->name.data);
    }
    buffer_printf(&sql.text, " OFFSET %" PRIu64 " ROWS FETCH NEXT 1 ROWS ONLY", cut->rows - 1);
    if (!ora_read_rows(connection, table, &sql, batch, NULL, NULL, err))
        return false;
    g_autoptr(json_t) key = json_array();
    for (size_t i = 0;
         batch->rows && i < schema->field_count && batch->columns[i].cells[0] == CELL_VALUE; i++) {
        g_autofree char *text = ora_bind_text(ora_field_column(table, i), &batch->columns[i], 0);
        json_array_append_new(key, json_string(text));
    }
    *bound = json_array_size(key) == schema->field_count ? json_pack("{sO}", "key", key) : NULL;
    return true;
}

// Leaves 0 when the login may not read the table's past.
static bool pin_snapshot(OraConnection *connection, const Schema *schema, uint64_t *scn,
                         Error **err) {
    Clock clock;
    for (int attempt = 0; connection->sees_scn && attempt < FLASHBACK_ATTEMPTS; attempt++) {
        if (!ora_read_clock(connection, &clock, err))
            return false;
        if (ora_try_flashback(connection, &schema->table, clock.scn, err)) {
            *scn = clock.scn;
            return true;
        }
        if (!ora_spoils_snapshot(*err))
            return ora_forgive_denial(err);
        error_clear(err);
        if (!stop_sleep(connection->stop, FLASHBACK_PAUSE_MS, err))
            return false;
    }
    return true;
}

// Without the log, a row that is deleted and inserted again could fall between ROWID ranges, so
// those need one snapshot. If that has once been too old, a key's ranges each take their own.
// They also let a filter use an index, where ROWID ranges would scan the whole table.
static bool cut_first(OraConnection *connection, const Schema *schema, const Schema *order,
                      const Cut *cut, json_t **bound, Error **err) {
    bool by_key = order && (cut->followed ? !json_get_flag(schema->native, "settled")
                                          : cut->repeated || schema->filter);
    if (!by_key && !load_extents(connection, schema, err))
        return false;
    if (!by_key && connection->extents && connection->extents->len) {
        g_autoptr(json_t) block = cut_by_block(connection->extents, cut, NULL);
        bool free_of_snapshot = cut->followed && json_get_flag(schema->native, "settled");
        uint64_t scn = 0;
        if (block && !free_of_snapshot && !pin_snapshot(connection, schema, &scn, err))
            return false;
        if (scn)
            json_object_set_new(block, "scn", json_integer((json_int_t)scn));
        if (!block || scn || free_of_snapshot) {
            *bound = g_steal_pointer(&block);
            return true;
        }
    }
    return !order || cut_by_key(connection, order, cut, bound, err);
}

static bool cut_next(OraConnection *connection, const Schema *schema, const Schema *order,
                     const Cut *cut, json_t **bound, Error **err) {
    g_autoptr(json_t) after = bound_of(cut->after);
    if (json_object_get(after, "key")) {
        if (order && !cut_by_key(connection, order, cut, bound, err))
            return false;
        if (json_equal(*bound, after)) // the character set has changed the text on its way
            g_clear_pointer(bound, json_decref);
        return true;
    }
    if (!load_extents(connection, schema, err))
        return false;
    if ((*bound = cut_by_block(connection->extents, cut, after)))
        json_object_update_missing(*bound, after);
    return true;
}

bool ora_cut(Source *source, const Schema *schema, const Cut *cut, char **bound, Error **err) {
    g_autoptr(OraTable) table = ora_table_new(schema);
    g_autoptr(Schema) order = order_schema(table);
    g_autoptr(json_t) found = NULL;
    if (!json_get_flag(schema->native, "view") &&
        !(cut->after ? cut_next : cut_first)((OraConnection *)source, schema, order, cut, &found,
                                             err))
        return false;
    *bound = found ? json_dumps(found, JSON_COMPACT) : NULL;
    return true;
}
