// Selects a table's rows and streams them into batches.
#include "connectors/clickhouse/decode.h"
#include "connectors/clickhouse/source.h"
#include "connectors/clickhouse/syntax.h"

// A block of any size enters the batch in slices, which keeps the batch near its usual size.
#define SLICE_BYTES (256 * KIB)

// The server spells out dictionaries, and gives the text of a type that we do not decode.
static void put_column(Buffer *sql, const Field *field) {
    g_auto(Buffer) quoted = {0};
    ch_put_name(&quoted, field->name);
    const char *name = buffer_string(&quoted);
    if (!field->dialect && field->nullable) {
        buffer_printf(sql, "CAST(if(isNull(%s), NULL, toString(%s)), 'Nullable(String)')", name,
                      name);
    } else if (!field->dialect) {
        buffer_printf(sql, "CAST(toString(%s), 'String')", name);
    } else if (strstr(field->source_type, "LowCardinality(")) {
        g_auto(ChType) type = ch_type_parse(field->source_type);
        g_autofree char *plain = ch_type_text(&type, true);
        buffer_printf(sql, "CAST(%s, ", name);
        ch_put_string(sql, plain);
        buffer_put_byte(sql, ')');
    } else {
        buffer_put_text(sql, name);
    }
}

void ch_put_from(Buffer *sql, const Schema *schema, bool final) {
    buffer_put_text(sql, " FROM ");
    if (schema->query) {
        buffer_printf(sql, "(\n%s\n)", schema->query); // it may end in a comment
    } else {
        ch_put_name(sql, schema->table.space);
        buffer_put_byte(sql, '.');
        ch_put_name(sql, schema->table.name);
    }
    buffer_printf(sql, "%s WHERE (%s\n)", final ? " FINAL" : "",
                  schema->filter ? schema->filter : "1");
}

static void put_select(Buffer *sql, const Schema *schema) {
    for (size_t i = 0; i < schema->field_count; i++) {
        buffer_put_text(sql, i ? ", " : "SELECT ");
        put_column(sql, &schema->fields[i]);
    }
    ch_put_from(sql, schema, json_get_flag(schema->native, CH_NATIVE_FINAL));
}

static bool take_block(const ChBlock *block, Batch *batch, BatchSink *sink, void *context,
                       Error **err) {
    g_autoptr(ChDecoder) decoder = ch_decoder_new(block, batch->schema, err);
    size_t slice = block->rows * SLICE_BYTES / block->scanned + 1;
    for (size_t done = 0; decoder && done < block->rows; done += slice) {
        if (!ch_decode(decoder, MIN(block->rows - done, slice), batch, err))
            return false;
        if (!sink || !batch_is_full(batch))
            continue;
        if (!sink(context, batch, err))
            return false;
        batch_reset(batch);
    }
    return decoder != NULL;
}

// Without a sink, the batch keeps every row.
static bool stream(ChSession *session, const char *sql, Batch *batch, BatchSink *sink,
                   void *context, Error **err) {
    const Schema *schema = batch->schema;
    if (((schema->query || schema->filter) && !ch_use_database(session, err)) ||
        !ch_begin(session, CH_STREAM, sql, NULL, err))
        return false;
    for (const ChBlock *block; ch_receive(session, &block, err);) {
        if (!block)
            return true;
        if (block->rows && !take_block(block, batch, sink, context, err))
            return false;
    }
    if ((*err)->code == CH_UNKNOWN_IDENTIFIER) // a column was dropped or renamed
        (*err)->kind = ERROR_SCHEMA;
    return false;
}

bool ch_read(Source *base, const Range *range, Batch *batch, BatchSink *sink, void *context,
             Error **err) {
    ChSource *source = (ChSource *)base;
    g_auto(Buffer) sql = {0};
    put_select(&sql, batch->schema);
    return ch_put_range(&sql, source, batch->schema, range, err) &&
           stream(source->session, buffer_string(&sql), batch, sink, context, err);
}

// A bare number of over 64 bits, or with a point, would be read as a Float64.
static void put_literal(Buffer *sql, Type type, const char *value) {
    if (type.kind == TYPE_DATE)
        buffer_printf(sql, "toDate32('%s')", value);
    else if (type_has_date(type))
        buffer_printf(sql, "toDateTime64('%s', %u, 'UTC')", value, type.scale);
    else if (type.kind == TYPE_DECIMAL)
        buffer_printf(sql, "toDecimal256('%s', %u)", value, type.scale);
    else if (type.width > sizeof(uint64_t))
        buffer_printf(sql, "to%sInt256('%s')", *value == '-' ? "" : "U", value);
    else
        buffer_put_text(sql, value);
}

char *ch_condition(const Schema *schema, size_t field, Comparison comparison, const char *value) {
    g_auto(Buffer) sql = {0};
    ch_put_name(&sql, schema->fields[field].name);
    buffer_printf(&sql, " %s%s", comparison_signs[comparison], value ? " " : "");
    if (value)
        put_literal(&sql, schema->fields[field].type, value);
    return bytes_to_string(buffer_bytes(&sql));
}

bool ch_find_end(Source *base, uint64_t place, Batch *batch, Error **err) {
    g_auto(Buffer) sql = {0};
    put_select(&sql, batch->schema);
    buffer_put_text(&sql, " ORDER BY ");
    ch_put_name(&sql, batch->schema->fields[0].name);
    buffer_printf(&sql, "%s LIMIT 1 OFFSET %" G_GUINT64_FORMAT, place ? "" : " DESC",
                  place ? place - 1 : 0);
    return stream(((ChSource *)base)->session, buffer_string(&sql), batch, NULL, NULL, err);
}
