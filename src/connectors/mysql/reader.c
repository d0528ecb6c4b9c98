// Reads rows with prepared statements: the binary protocol costs the server half of what text
// does, and keeps every digit of a FLOAT.
#include "connectors/mysql/result.h"
#include "connectors/mysql/source.h"

#define KEYS_PER_QUERY 500

typedef struct {
    Packets packets;
    ResultDecoder *decoder;
    Batch *batch;
    BatchSink *sink; // or NULL to keep every row in the batch
    void *context;
} Reading;

static bool fail_changed(Error **err) {
    return FAIL(err, ERROR_SCHEMA, "the table's columns have changed");
}

// MariaDB leaves the definitions out of a result when they are those that it sent on preparing.
static bool read_definitions(Reading *reading, Error **err) {
    Bytes packet;
    for (size_t field = 0; packets_read(&reading->packets, &packet, err); field++) {
        if (packet_is_end(packet))
            return true;
        if (!result_column_matches(reading->decoder, field, packet))
            return fail_changed(err);
    }
    return false;
}

// Waits for one row, and takes those that have arrived with it.
static bool take_rows(Packets *packets, Bytes *rows, size_t *count, bool *ended, Error **err) {
    *count = 0;
    Bytes packet;
    if (!packets_read(packets, &packet, err))
        return false;
    do {
        if (packet_is_error(packet))
            return packets_fail(packets, packet, err);
        if ((*ended = packet_is_end(packet)))
            return true;
        rows[(*count)++] = packet;
    } while (*count < RESULT_MOST_ROWS && packet.size < PACKET_CONTINUES &&
             packets_take(packets, &packet));
    return true;
}

static bool read_rows(Reading *reading, Error **err) {
    Batch *batch = reading->batch;
    for (bool ended = false; !ended;) {
        Bytes rows[RESULT_MOST_ROWS];
        size_t count;
        if (!take_rows(&reading->packets, rows, &count, &ended, err))
            return false;
        if (!result_decode_rows(reading->decoder, rows, count, batch))
            return fail_changed(err);
        if (reading->sink && batch_is_full(batch)) {
            if (!reading->sink(reading->context, batch, err))
                return false;
            batch_reset(batch);
        }
    }
    return true;
}

static bool run_statement(Reading *reading, Bytes sql, Error **err) {
    Packets *packets = &reading->packets;
    Bytes reply;
    if (!packets_send(packets, COM_STMT_PREPARE, sql, err) || !packets_read(packets, &reply, err))
        return false;
    Cursor prepared = cursor_over(reply);
    cursor_byte(&prepared);
    uint8_t execute[9] = {[5] = 1}; // the statement's id, no cursor, one iteration
    memcpy(execute, &(uint32_t){(uint32_t)cursor_le(&prepared, 4)}, sizeof(uint32_t));
    return read_definitions(reading, err) &&
           packets_send(packets, COM_STMT_EXECUTE, (Bytes){execute, sizeof execute}, err) &&
           packets_read(packets, &reply, err) && read_definitions(reading, err) &&
           read_rows(reading, err) &&
           packets_send(packets, COM_STMT_CLOSE, (Bytes){execute, sizeof(uint32_t)}, err);
}

static bool run_select(MyConnection *connection, const MyTable *table, Buffer *sql, Reading reading,
                       Error **err) {
    g_debug("MySQL: %.2000s", buffer_string(sql));
    reading.decoder = result_decoder_new(table);
    reading.packets = packets_open(connection);
    bool read = run_statement(&reading, buffer_bytes(sql), err);
    packets_clear(&reading.packets);
    result_decoder_free(reading.decoder);
    return read;
}

static void put_select(Buffer *sql, const MyTable *table) {
    for (size_t i = 0; i < table->schema->field_count; i++) {
        const MyColumn *column = &table->columns[table->schema->fields[i].id];
        bool as_stored = column->kind == MY_UUID || column->kind == MY_INET;
        buffer_put_text(sql, i ? ", " : "SELECT ");
        bool as_utf8 = table->schema->query && column->type.kind == TYPE_TEXT;
        buffer_put_text(sql, as_stored ? "CAST(" : as_utf8 ? "CONVERT(" : "");
        sql_put_name(sql, column->name);
        buffer_put_text(sql, as_stored ? " AS BINARY)" : as_utf8 ? " USING utf8mb4)" : "");
    }
}

bool my_read(Source *source, const Range *range, Batch *batch, BatchSink *sink, void *context,
             Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_autoptr(MyTable) table = my_table_open(connection, batch->schema, err);
    if (!table)
        return false;
    g_auto(Buffer) sql = {0};
    put_select(&sql, table);
    my_put_range(&sql, table, range);
    return run_select(connection, table, &sql,
                      (Reading){.batch = batch, .sink = sink, .context = context}, err);
}

bool my_find_end(Source *source, uint64_t place, Batch *batch, Error **err) {
    g_autoptr(MyTable) table = my_table_new(batch->schema);
    g_auto(Buffer) sql = {0};
    put_select(&sql, table);
    my_put_range(&sql, table, &(Range){0});
    buffer_printf(&sql, " ORDER BY 1%s LIMIT %" G_GUINT64_FORMAT ", 1", place ? "" : " DESC",
                  place - (place > 0));
    return run_select((MyConnection *)source, table, &sql, (Reading){.batch = batch}, err);
}

bool my_fetch(Source *source, const Batch *keys, Batch *found, Error **err) {
    MyConnection *connection = (MyConnection *)source;
    g_autoptr(MyTable) table = my_table_open(connection, keys->schema, err);
    for (size_t first = 0; table && first < keys->rows; first += KEYS_PER_QUERY) {
        g_auto(Buffer) sql = {0};
        put_select(&sql, table);
        my_put_keys(&sql, table, keys, first, MIN(keys->rows, first + KEYS_PER_QUERY));
        if (!run_select(connection, table, &sql, (Reading){.batch = found}, err))
            return false;
    }
    return table != NULL;
}
