// Writes batches: a copy's by LOAD DATA from memory where the server allows it, and all else as
// statements of many rows.
#include "connectors/mysql/target/convert.h"
#include "connectors/mysql/target/target.h"

#define STATEMENT_BYTES MIB // far below any usual max_allowed_packet
// With a longer list, the optimizer may give up on the index.
#define KEYS_PER_DELETE 500

typedef struct {
    Writer base;
    MyTarget *session;
    Schema *schema;
    MyLayout layout;
    MyConverter *converters;
    bool parks, applies;
    char *load, *insert, *insert_ending, *delete; // the statements, but for their rows
    Encoding encoding;
    Buffer out;
} MyWriter;

static char *load_sql(const MyWriter *writer) {
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) decoded = g_string_new(NULL);
    for (size_t i = 0; i < writer->schema->field_count; i++) {
        g_autofree char *name = myt_sql("%n", writer->layout.of_field[i]->name);
        g_string_append(columns, i ? ", " : "");
        if (writer->converters[i].spelling != SPELLED_IN_HEX) {
            g_string_append(columns, name);
            continue;
        }
        g_string_append_printf(columns, "@hex%zu", i);
        g_string_append_printf(decoded, "%s %s = UNHEX(@hex%zu)", decoded->len ? "," : " SET", name,
                               i);
    }
    return myt_sql("LOAD DATA LOCAL INFILE 'rows' %s INTO TABLE %n CHARACTER SET utf8mb4 (%s)%s",
                   writer->base.idempotent ? "REPLACE" : "", writer->layout.table, columns->str,
                   decoded->str);
}

// Should the table gain a unique index, a row of another key could be hit. Its NULL then fails.
static char *assignments(const MyWriter *writer, bool mariadb) {
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < writer->schema->field_count; i++) {
        const char *name = writer->layout.of_field[i]->name;
        g_autofree char *given = myt_sql(mariadb ? "VALUES(%n)" : "_tailrace_row.%n", name);
        g_autofree char *one = schema_in_key(writer->schema, i)
                                   ? myt_sql("%n = IF(%n.%n = %s, %s, NULL)", name,
                                             writer->layout.table, name, given, given)
                                   : myt_sql("%n = %s", name, given);
        g_string_append_printf(list, "%s%s", i ? ", " : "", one);
    }
    return g_string_free(list, false);
}

static void compose(MyWriter *writer) {
    const MyLayout *layout = &writer->layout;
    bool mariadb = writer->session->connection->mariadb;
    g_autofree char *names = myt_for_fields(layout, "?", ", "),
                    *key = myt_for_key(layout, "?", ", ");
    g_autofree char *changes = assignments(writer, mariadb);
    writer->load = load_sql(writer);
    writer->insert = myt_sql("%s INTO %n (%s%s) VALUES ",
                             writer->parks || writer->base.idempotent ? "REPLACE" : "INSERT",
                             layout->table, names, writer->parks ? ", " MYT_DELETED_COLUMN : "");
    writer->insert_ending =
        myt_sql(writer->applies && myt_can_upsert(layout) ? "%s ON DUPLICATE KEY UPDATE %s" : "",
                mariadb ? "" : " AS _tailrace_row", changes);
    writer->delete = myt_sql("DELETE FROM %n WHERE (%s) IN (", layout->table, key);
}

// A table of parked changes takes NULL everywhere, so its shadow says where one may go.
static bool take_nullability(MyWriter *writer, const char *shadow, Error **err) {
    g_auto(MyLayout) model = {0};
    if (!myt_layout_load_whole(writer->session, shadow, writer->schema, &model, err))
        return false;
    for (size_t i = 0; i < writer->schema->field_count; i++)
        writer->layout.of_field[i]->nullable = model.of_field[i]->nullable;
    return true;
}

Writer *myt_writer_open(Target *target, const Destination *destination, Error **err) {
    const Schema *schema = destination->schema;
    MyWriter *writer = g_new(MyWriter, 1);
    *writer = (MyWriter){
        .base = {.ops = target->ops, .idempotent = schema->key_count && destination->unsealed},
        .session = (MyTarget *)target,
        .schema = schema_ref(schema),
        .converters = g_new0(MyConverter, schema->field_count),
        .parks = destination->parks,
        .applies = destination->in_order && !destination->parks,
        .encoding = {.policy = destination->unfit,
                     .may_widen = destination->made && destination->unfit != UNFIT_NULL},
    };
    g_autoptr(Writer) owner = &writer->base;
    if (!myt_layout_load_whole(writer->session, destination->name, schema, &writer->layout, err) ||
        (destination->parks && !take_nullability(writer, destination->parks, err)))
        return NULL;
    for (size_t i = 0; i < schema->field_count; i++) {
        const MyTargetColumn *column = writer->layout.of_field[i];
        if (!myt_converter_init(&writer->converters[i], &schema->fields[i], column)) {
            error_set(err, ERROR_SCHEMA, "the target's column %s is %s, which cannot hold %s",
                      column->name, column->type_text, schema->fields[i].source_type);
            return NULL;
        }
    }
    compose(writer);
    return g_steal_pointer(&owner);
}

void myt_writer_close(Writer *base) {
    MyWriter *writer = (MyWriter *)base;
    for (size_t i = 0; i < writer->schema->field_count; i++)
        myt_converter_clear(&writer->converters[i]);
    myt_layout_clear(&writer->layout);
    schema_unref(writer->schema);
    buffer_clear(&writer->out);
    g_free(writer->converters);
    g_free(writer->load);
    g_free(writer->insert);
    g_free(writer->insert_ending);
    g_free(writer->delete);
    g_free(writer);
}

static bool substitute(MyWriter *writer, size_t row, size_t field, Fit fit, size_t start,
                       const char *null, Error **err) {
    const MyTargetColumn *column = writer->layout.of_field[field];
    Substitute choice = unfit_substitute(&writer->encoding, row, field, fit, column->nullable);
    if (choice == TAKE_NULL) {
        writer->out.size = start;
        buffer_put_text(&writer->out, null);
    } else if (choice != TAKE_NEAREST) {
        unfit_fail(&writer->encoding, row, field, column->type_text,
                   writer->schema->fields[field].type.width || column->kind == MY_DECIMAL
                       ? "longtext"
                       : "longblob",
                   err);
        return false;
    }
    return true;
}

ALWAYS_INLINE bool put_cell(MyWriter *writer, size_t row, size_t field, bool in_sql, Error **err) {
    const Column *column = &writer->encoding.batch->columns[field];
    MyConverter *converter = &writer->converters[field];
    Buffer *out = &writer->out;
    size_t start = out->size;
    bool quoted = in_sql && converter->spelling != SPELLED_BARE;
    if (quoted)
        buffer_put_text(out, converter->spelling == SPELLED_IN_HEX ? "X'" : "'");
    Fit fit = column->cells[row] & (CELL_NULL | CELL_ABSENT)
                  ? FIT_NONE
                  : converter->convert(converter, column, row, out);
    if (quoted)
        buffer_put_byte(out, '\'');
    return G_LIKELY(fit == FIT_EXACT) ||
           substitute(writer, row, field, fit, start, in_sql ? "NULL" : "\\N", err);
}

static bool load_rows(MyWriter *writer, Error **err) {
    size_t fields = writer->schema->field_count;
    writer->out.size = 0;
    for (size_t row = 0; row < writer->encoding.batch->rows; row++) {
        for (size_t field = 0; field < fields; field++) {
            if (!put_cell(writer, row, field, false, err))
                return false;
            buffer_put_byte(&writer->out, field + 1 < fields ? '\t' : '\n');
        }
    }
    writer->session->connection->upload = buffer_bytes(&writer->out);
    return myt_write_rows(writer->session, writer->load, err);
}

static bool put_tuple(MyWriter *writer, size_t row, bool only_key, Error **err) {
    const Schema *schema = writer->schema;
    for (size_t i = 0; i < (only_key ? schema->key_count : schema->field_count); i++) {
        buffer_put_byte(&writer->out, i ? ',' : '(');
        if (!put_cell(writer, row, only_key ? schema->key[i] : i, true, err))
            return false;
    }
    if (writer->parks)
        buffer_put_text(&writer->out, writer->encoding.batch->ops[row] == OP_DELETE ? ",1" : ",0");
    buffer_put_byte(&writer->out, ')');
    return true;
}

static bool send_statements(MyWriter *writer, unsigned ops, bool deletes, Error **err) {
    const Batch *batch = writer->encoding.batch;
    Buffer *out = &writer->out;
    for (size_t row = 0; row < batch->rows;) {
        out->size = 0;
        size_t listed = 0;
        for (; row < batch->rows && out->size < STATEMENT_BYTES &&
               (!deletes || listed < KEYS_PER_DELETE);
             row++) {
            if (!(ops & OP_BIT(batch->ops[row])))
                continue;
            buffer_put_text(out, listed++ ? "," : deletes ? writer->delete : writer->insert);
            if (!put_tuple(writer, row, deletes, err))
                return false;
        }
        buffer_put_text(out, deletes ? ")" : writer->insert_ending);
        if (listed && !myt_write_rows(writer->session, buffer_string(out), err))
            return false;
    }
    return true;
}

// Where unique values may change places, all the old rows go before the first new one comes.
static bool apply(MyWriter *writer, Error **err) {
    unsigned deleted = myt_can_upsert(&writer->layout) ? OP_BIT(OP_DELETE) : EVERY_OP;
    return send_statements(writer, deleted, true, err) &&
           send_statements(writer, NEW_ROW_OPS, false, err);
}

bool myt_write(Writer *base, const Batch *batch, Error **err) {
    MyWriter *writer = (MyWriter *)base;
    writer->encoding = (Encoding){batch, writer->encoding.policy, writer->encoding.may_widen};
    bool written = !batch->rows || (writer->applies ? apply(writer, err)
                                    : writer->parks ? send_statements(writer, EVERY_OP, false, err)
                                    : writer->session->loads_locally
                                        ? load_rows(writer, err)
                                        : send_statements(writer, NEW_ROW_OPS, false, err));
    base->unfit += writer->encoding.unfit;
    base->zero_dates += writer->encoding.zero_dates;
    return written;
}

bool myt_commit(Writer *base, G_GNUC_UNUSED Error **err) {
    buffer_reset(&((MyWriter *)base)->out, 64 * KIB); // a job keeps a writer for each table
    return true;
}
