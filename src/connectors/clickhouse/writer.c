// Streams batches into a table as the blocks of one INSERT.
#include "connectors/clickhouse/encode.h"
#include "connectors/clickhouse/layout.h"
#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/target.h"

typedef struct {
    ChColumn *column;
    char *block_type;
    ChConverter converter; // for a field
} Output;

typedef struct {
    Writer base;
    ChSession *session;
    char *table;
    UnfitPolicy policy;
    bool made;
    ChLayout layout;
    Output *outputs;
    size_t output_count;
    char *insert;
    char *query_id; // or NULL
    bool inserting;
} ChWriter;

static bool add_outputs(ChWriter *writer, const Schema *schema, Error **err) {
    g_auto(Buffer) names = {0};
    writer->outputs = g_new0(Output, writer->layout.count);
    for (size_t i = 0; i < writer->layout.count; i++) {
        ChColumn *column = &writer->layout.columns[i];
        bool in_key = column->role == ROLE_FIELD && schema_in_key(schema, column->field);
        writer->base.wants_old_rows |= column->places_row && !in_key;
        if (column->role == ROLE_NONE)
            continue;
        buffer_put_text(&names, names.size ? ", " : "");
        ch_put_name(&names, column->name);
        Output *output = &writer->outputs[writer->output_count++];
        *output = (Output){.column = column, .block_type = ch_type_text(&column->type, true)};
        if (column->role != ROLE_FIELD)
            continue;
        if (!ch_converter_init(&output->converter, schema->fields[column->field].type,
                               &column->type, &writer->session->server))
            return FAIL(err, ERROR_SCHEMA, "the target's column %s has become %s", column->name,
                        column->type.name);
    }
    writer->insert = ch_sql(writer->session, "INSERT INTO %t (%s) FORMAT Native", writer->table,
                            buffer_string(&names));
    return true;
}

Writer *ch_writer_open(Target *target, const Destination *destination, Error **err) {
    const Schema *schema = destination->schema;
    ChWriter *writer = g_new(ChWriter, 1);
    *writer = (ChWriter){
        .base.ops = target->ops,
        .session = (ChSession *)target,
        .table = g_strdup(destination->name),
        .policy = destination->unfit,
        .made = destination->made,
        .query_id = destination->in_order
                        ? ch_fixed_id((ChSession *)target, CH_ID_CHANGES, destination->name)
                        : NULL,
    };
    g_autoptr(Writer) owner = &writer->base;
    if (!ch_layout_load(writer->session, writer->table, schema, &writer->layout, err) ||
        !add_outputs(writer, schema, err) || !ch_layout_check_fields(&writer->layout, schema, err))
        return NULL;
    writer->base.idempotent = writer->layout.replacing;
    return g_steal_pointer(&owner);
}

void ch_writer_close(Writer *base) {
    ChWriter *writer = (ChWriter *)base;
    for (size_t i = 0; i < writer->output_count; i++) {
        g_free(writer->outputs[i].block_type);
        ch_converter_clear(&writer->outputs[i].converter);
    }
    ch_layout_clear(&writer->layout);
    g_free(writer->outputs);
    g_free(writer->table);
    g_free(writer->insert);
    g_free(writer->query_id);
    g_free(writer);
}

bool ch_commit(Writer *base, Error **err) {
    ChWriter *writer = (ChWriter *)base;
    bool was_inserting = writer->inserting;
    writer->inserting = false;
    return !was_inserting || ch_finish(writer->session, NULL, err);
}

static bool make_nullable(ChWriter *writer, Output *output, Error **err) {
    if (!ch_commit(&writer->base, err) ||
        !ch_make_nullable(writer->session, writer->table, output->column, err))
        return false;
    g_free(output->block_type);
    output->block_type = ch_type_text(&output->column->type, true);
    return true;
}

static void put_bookkeeping(Buffer *out, ChRole role, const Batch *batch) {
    static const char *const op_words[] = {
        [OP_READ] = "read", [OP_INSERT] = "insert", [OP_UPDATE] = "update", [OP_DELETE] = "delete"};
    size_t rows = batch->rows;
    const uint8_t *restrict ops = batch->ops;
    if (role == ROLE_VERSION) {
        buffer_append(out, batch->versions, rows * sizeof *batch->versions);
    } else if (role == ROLE_SIGN) {
        uint8_t *restrict signs = buffer_extend(out, rows);
        for (size_t row = 0; row < rows; row++)
            signs[row] = ops[row] == OP_DELETE;
    } else {
        for (size_t row = 0; row < rows; row++)
            ch_wire_put_string(out, op_words[ops[row]]);
    }
}

// With ENCODE_NEEDS_NULL, `*last` is the column that does.
static EncodeResult encode_block(ChWriter *writer, const Batch *batch, Output **last, Error **err) {
    Buffer *out = &writer->session->block;
    Encoding encoding = {.batch = batch, .policy = writer->policy, .may_widen = writer->made};
    out->size = 0;
    ch_block_begin(out, writer->output_count, batch->rows);
    for (size_t i = 0; i < writer->output_count; i++) {
        Output *output = *last = &writer->outputs[i];
        const ChColumn *column = output->column;
        ch_block_begin_column(out, column->name, output->block_type);
        if (column->role != ROLE_FIELD) {
            put_bookkeeping(out, column->role, batch);
            continue;
        }
        EncodeResult result =
            ch_encode_column(out, &encoding, column->field, &output->converter, err);
        if (result != ENCODE_DONE)
            return result;
    }
    writer->base.unfit += encoding.unfit;
    writer->base.zero_dates += encoding.zero_dates;
    return ENCODE_DONE;
}

bool ch_write(Writer *base, const Batch *batch, Error **err) {
    ChWriter *writer = (ChWriter *)base;
    if (batch->rows == 0)
        return true; // an empty block would end the insert
    Output *last = NULL;
    for (EncodeResult result; (result = encode_block(writer, batch, &last, err)) != ENCODE_DONE;) {
        if (result == ENCODE_FAILED || !make_nullable(writer, last, err))
            return false;
    }
    if (!writer->inserting &&
        !ch_begin(writer->session, CH_INSERT, writer->insert, writer->query_id, err))
        return false;
    writer->inserting = true;
    return ch_send_block(writer->session, err);
}
