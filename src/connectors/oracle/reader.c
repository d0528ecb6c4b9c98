// Reads rows into batches: a range for the copy, or some keys for values that the redo lacks.
#include "connectors/oracle/source.h"
#include "connectors/oracle/values.h"

// Few enough for Oracle's limits on a list and on binds. Lists are filled up to a power of two, so
// that few statements need parsing.
#define KEYS_PER_QUERY 256
#define LOOKUP_ATTEMPTS 5

// A LOB that comes inline is NULL also when it is empty, so a second column tells which.
static bool has_presence_flag(OraKind kind) {
    return kind == ORA_CLOB || kind == ORA_BLOB;
}

// A zone's region can be unknown to the client, so the server converts.
static const char *expression_for(OraKind kind) {
    switch (kind) {
    case ORA_ZONED:
    case ORA_LOCAL:
        return "SYS_EXTRACT_UTC(?)";
    case ORA_ROWID:
        return "CAST(? AS VARCHAR2(4000))";
    case ORA_CLOB:
    case ORA_BLOB:
        return "?, CASE WHEN ? IS NOT NULL THEN 1 END";
    case ORA_XML:
        return "XMLSERIALIZE(CONTENT ? AS CLOB)";
    case ORA_JSON:
        return "JSON_SERIALIZE(? RETURNING CLOB)";
    case ORA_BOOLEAN:
        return "CASE WHEN ? THEN 1 WHEN NOT ? THEN 0 END";
    default:
        return "?";
    }
}

static void put_column(Sql *sql, const OraColumn *column) {
    ora_put_name(&sql->text, (const char *)column->name.data);
}

// A query may end in a comment.
void ora_put_from(Sql *sql, const Schema *schema) {
    sql_add(sql, " FROM ");
    if (schema->query)
        buffer_printf(&sql->text, "(%s\n)", schema->query);
    else
        ora_put_table(&sql->text, &schema->table);
}

Sql ora_select(const OraTable *table, uint64_t scn) {
    Sql sql = sql_new("SELECT ");
    for (size_t i = 0; i < table->schema->field_count; i++) {
        const OraColumn *column = ora_field_column(table, i);
        sql_add(&sql, i ? ", " : "");
        for (const char *at = expression_for(column->kind); *at; at++) {
            if (*at == '?')
                put_column(&sql, column);
            else
                buffer_put_byte(&sql.text, *at);
        }
    }
    ora_put_from(&sql, table->schema);
    if (scn) {
        g_autofree char *text = g_strdup_printf("%" PRIu64, scn);
        sql_add(&sql, " AS OF SCN ");
        sql_bind(&sql, text);
    }
    return sql;
}

static dpiNativeTypeNum form_of(const OraColumn *column) {
    if (column->type.kind == TYPE_FLOAT)
        return column->kind == ORA_BINARY_FLOAT ? DPI_NATIVE_TYPE_FLOAT : DPI_NATIVE_TYPE_DOUBLE;
    if (column->type.kind == TYPE_INTERVAL)
        return column->kind == ORA_YEARS ? DPI_NATIVE_TYPE_INTERVAL_YM
                                         : DPI_NATIVE_TYPE_INTERVAL_DS;
    return type_has_date(column->type) ? DPI_NATIVE_TYPE_TIMESTAMP : DPI_NATIVE_TYPE_BYTES;
}

static bool check_forms(const OraTable *table, const Query *query, Error **err) {
    for (size_t field = 0, at = 0; field < table->schema->field_count; field++) {
        const OraColumn *column = ora_field_column(table, field);
        if (query->columns[at].form != form_of(column))
            return FAIL(err, ERROR_SCHEMA, "the type of column %s has changed", column->name.data);
        at += 1 + has_presence_flag(column->kind);
    }
    return true;
}

static bool set_cell(Column *column, size_t row, const OraColumn *source,
                     const dpiDataBuffer *value) {
    const dpiTimestamp *time = &value->asTimestamp;
    const dpiIntervalDS *span = &value->asIntervalDS;
    switch (source->kind) {
    case ORA_NUMBER:
    case ORA_BOOLEAN:
        return ora_set_number(column, row, source->type,
                              (Bytes){(const uint8_t *)value->asBytes.ptr, value->asBytes.length});
    case ORA_BINARY_FLOAT:
    case ORA_BINARY_DOUBLE:
        memcpy(column_slot(column, row), value, column->width);
        return true;
    case ORA_DATE:
    case ORA_TIMESTAMP:
    case ORA_ZONED:
    case ORA_LOCAL:
        return ora_set_moment(column, row, source->type,
                              (Moment){time->year, time->month, time->day, time->hour, time->minute,
                                       time->second, time->fsecond},
                              0);
    case ORA_YEARS:
        ora_set_years(column, row, value->asIntervalYM.years, value->asIntervalYM.months);
        return true;
    case ORA_DAYS:
        ora_set_days(
            column, row,
            &(DaySpan){span->days, span->hours, span->minutes, span->seconds, span->fseconds});
        return true;
    default:
        buffer_append(&column->bytes, value->asBytes.ptr, value->asBytes.length);
        column_end_value(column, row);
        return true;
    }
}

// A column at a time, which is how both the arrays and the batch lie.
static bool add_rows(const OraTable *table, const Query *query, Batch *batch, Error **err) {
    size_t first = batch->rows;
    batch_grow(batch, first + query->rows);
    memset(batch->ops + first, OP_READ, query->rows);
    batch->rows += query->rows;
    for (size_t field = 0, at = 0; field < table->schema->field_count; field++) {
        const OraColumn *source = ora_field_column(table, field);
        Column *column = &batch->columns[field];
        bool flagged = has_presence_flag(source->kind);
        for (size_t i = 0; i < query->rows; i++) {
            const dpiData *cell = query_cell(query, i, at);
            if (cell->isNull)
                column_set_empty(column, first + i,
                                 flagged && !query_cell(query, i, at + 1)->isNull ? CELL_VALUE
                                                                                  : CELL_NULL);
            else if (!set_cell(column, first + i, source, &cell->value))
                return ora_fail_value(table, source,
                                      source->kind == ORA_NUMBER ? query_bytes(query, i, at)
                                                                 : bytes_of("a finer time"),
                                      err);
        }
        at += 1 + flagged;
    }
    return true;
}

bool ora_read_rows(OraConnection *connection, const OraTable *table, Sql *sql, Batch *batch,
                   BatchSink *sink, void *context, Error **err) {
    g_autoptr(Query) query =
        query_start(connection, buffer_string(&sql->text), sql_binds(sql), err);
    if (!query && ((*err)->code == ORA_NO_SUCH_TABLE || (*err)->code == ORA_NO_SUCH_COLUMN))
        (*err)->kind = ERROR_SCHEMA;
    if (!query || !check_forms(table, query, err))
        return false;
    while (query_fetch(query, err)) {
        if (!query->rows)
            return true;
        if (!add_rows(table, query, batch, err))
            return false;
        if (!sink || !batch_is_full(batch))
            continue;
        if (!sink(context, batch, err))
            return false;
        batch_reset(batch);
    }
    return false;
}

// Flashback needs a grant, and fails for some seconds after DDL. A plain query is one snapshot too.
static bool choose_scn(OraConnection *connection, const Schema *schema, uint64_t *scn,
                       Error **err) {
    Clock clock;
    *scn = 0;
    if (!connection->sees_scn || json_get_flag(schema->native, "view"))
        return true;
    if (!ora_read_clock(connection, &clock, err))
        return false;
    if (ora_try_flashback(connection, &schema->table, clock.scn, err))
        *scn = clock.scn;
    else if (ora_spoils_snapshot(*err) || ora_is_denial(*err))
        error_clear(err);
    return !*err;
}

bool ora_try_flashback(OraConnection *connection, const TableName *table, uint64_t scn,
                       Error **err) {
    g_autofree char *text = g_strdup_printf("%" PRIu64, scn);
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SELECT 1 FROM ");
    ora_put_table(&sql, table);
    buffer_put_text(&sql, " AS OF SCN :b1 WHERE ROWNUM = 1");
    g_auto(GStrv) row = ora_query_row(connection, buffer_string(&sql), BINDS(text), err);
    return row != NULL;
}

bool ora_read(Source *source, const Range *range, Batch *batch, BatchSink *sink, void *context,
              Error **err) {
    OraConnection *connection = (OraConnection *)source;
    g_autoptr(OraTable) table = ora_table_new(batch->schema);
    uint64_t pinned = ora_range_scn(range), scn = pinned;
    if (!pinned && !choose_scn(connection, batch->schema, &scn, err))
        return false;
    g_auto(Sql) sql = ora_select(table, scn);
    ora_put_range(&sql, table, range);
    if (ora_read_rows(connection, table, &sql, batch, sink, context, err))
        return true;
    // Ranges that share a snapshot stand and fall together, and so do rows without a key.
    if (ora_spoils_snapshot(*err))
        (*err)->kind = pinned || !batch->schema->key_count ? ERROR_SCHEMA : ERROR_RETRY;
    return false;
}

static void put_key(Sql *sql, const OraTable *table, const Batch *keys, size_t row) {
    const Schema *schema = table->schema;
    for (size_t i = 0; i < schema->key_count; i++) {
        const OraColumn *source = ora_field_column(table, schema->key[i]);
        const Column *column = &keys->columns[schema->key[i]];
        sql_add(sql, i ? " AND " : "(");
        put_column(sql, source);
        g_autofree char *text =
            column->cells[row] == CELL_NULL ? g_strdup("") : ora_bind_text(source, column, row);
        sql_add(sql, " = ");
        sql_bind_as(sql, source->kind, text);
    }
    sql_add(sql, ")");
}

// A damaged LOB gives ORA-01555 every time, and must not hold up the other tables for ever.
static bool look_up(OraConnection *connection, const OraTable *table, Sql *sql, Batch *found,
                    Error **err) {
    for (int attempt = 1; !ora_read_rows(connection, table, sql, found, NULL, NULL, err);
         attempt++) {
        if (!ora_spoils_snapshot(*err) || attempt == LOOKUP_ATTEMPTS)
            return false;
        error_clear(err);
    }
    return true;
}

bool ora_fetch(Source *source, const Batch *keys, Batch *found, Error **err) {
    g_autoptr(OraTable) table = ora_table_new(found->schema);
    for (size_t first = 0; first < keys->rows; first += KEYS_PER_QUERY) {
        size_t count = MIN(keys->rows - first, KEYS_PER_QUERY);
        g_auto(Sql) sql = ora_select(table, 0);
        for (size_t i = 0; i < count || i & (i - 1); i++) {
            sql_add(&sql, i ? " OR " : " WHERE ");
            put_key(&sql, table, keys, first + MIN(i, count - 1));
        }
        if (!look_up((OraConnection *)source, table, &sql, found, err))
            return false;
    }
    return true;
}
