// Writes batches: by binary COPY where it can, and else as one array for each column, which the
// server unnests. Both hold each value as its length and its bytes.
#include "connectors/postgres/target.h"

#define NULL_LENGTH UINT32_MAX

enum { BOOL_OID = 16, BOOL_ARRAY_OID = 1000, BIGINT_OID = 20, BIGINT_ARRAY_OID = 1016 };

typedef struct {
    Writer base;
    PgConnection *connection;
    Schema *schema;
    PgLayout layout;
    PgConverter *converters;
    bool parks, applies, can_copy, copying;
    Encoding start, encoding;
    PgColumn *needs_null; // after ENCODE_NEEDS_NULL
    Buffer out;
} PgWriter;

Writer *pg_writer_open(Target *target, const Destination *destination, Error **err) {
    const Schema *schema = destination->schema;
    PgWriter *writer = g_new(PgWriter, 1);
    *writer = (PgWriter){
        .base = {.ops = target->ops, .idempotent = schema->key_count && destination->unsealed},
        .connection = (PgConnection *)target,
        .schema = schema_ref(schema),
        .converters = g_new0(PgConverter, schema->field_count),
        .parks = destination->parks,
        .applies = destination->in_order && !destination->parks,
        .can_copy = !destination->parks,
        .start = {.policy = destination->unfit, .may_widen = destination->made},
    };
    g_autoptr(Writer) owner = &writer->base;
    if (!pg_layout_load_whole(writer->connection, destination->name, schema, &writer->layout,
                              err) ||
        (destination->parks &&
         !pg_layout_take_nullability(writer->connection, &writer->layout, destination->parks, err)))
        return NULL;
    for (size_t i = 0; i < schema->field_count; i++) {
        const PgColumn *column = writer->layout.of_field[i];
        if (!pg_converter_init(&writer->converters[i], &schema->fields[i], column->type)) {
            error_set(err, ERROR_SCHEMA, "the target's column %s has become %s", column->name,
                      column->type_text);
            return NULL;
        }
        writer->can_copy &= !writer->converters[i].needs_cast;
    }
    return g_steal_pointer(&owner);
}

void pg_writer_close(Writer *base) {
    PgWriter *writer = (PgWriter *)base;
    for (size_t i = 0; i < writer->schema->field_count; i++)
        pg_converter_clear(&writer->converters[i]);
    pg_layout_clear(&writer->layout);
    schema_unref(writer->schema);
    buffer_clear(&writer->out);
    g_free(writer->converters);
    g_free(writer);
}

static void set_length(Buffer *out, size_t start, uint32_t length) {
    memcpy(out->data + start, &(uint32_t){GUINT32_TO_BE(length)}, sizeof length);
}

static EncodeResult substitute(PgWriter *writer, size_t row, size_t field, Fit fit, size_t start,
                               Error **err) {
    PgColumn *column = writer->needs_null = writer->layout.of_field[field];
    Substitute choice = unfit_substitute(&writer->encoding, row, field, fit, column->nullable);
    if (choice == TAKE_NULL) {
        writer->out.size = start + sizeof(uint32_t);
        set_length(&writer->out, start, NULL_LENGTH);
    } else if (choice == TAKE_NOTHING) {
        unfit_fail(&writer->encoding, row, field, column->type_text,
                   writer->schema->fields[field].type.width ? "text" : "bytea", err);
    }
    return choice == TAKE_NOTHING             ? ENCODE_FAILED
           : choice == TAKE_NULL_ONCE_WIDENED ? ENCODE_NEEDS_NULL
                                              : ENCODE_DONE;
}

ALWAYS_INLINE EncodeResult put_cell(PgWriter *writer, size_t row, size_t field, Error **err) {
    const Column *column = &writer->encoding.batch->columns[field];
    PgConverter *converter = &writer->converters[field];
    Buffer *out = &writer->out;
    size_t start = out->size;
    buffer_extend(out, sizeof(uint32_t));
    Fit fit = column->cells[row] & (CELL_NULL | CELL_ABSENT)
                  ? FIT_NONE
                  : converter->convert(converter, column, row, out);
    set_length(out, start, (uint32_t)(out->size - start - sizeof(uint32_t)));
    return G_LIKELY(fit == FIT_EXACT) ? ENCODE_DONE
                                      : substitute(writer, row, field, fit, start, err);
}

static size_t count_rows(const Batch *batch, unsigned ops) {
    size_t count = 0;
    for (size_t row = 0; row < batch->rows; row++)
        count += (ops & OP_BIT(batch->ops[row])) != 0;
    return count;
}

static EncodeResult done_if(bool succeeded) {
    return succeeded ? ENCODE_DONE : ENCODE_FAILED;
}

static bool send_copy(PgWriter *writer, Bytes bytes, Error **err) {
    return PQputCopyData(writer->connection->handle, (const char *)bytes.data, (int)bytes.size) ==
               1 ||
           pg_check_take(writer->connection, NULL, err);
}

static bool end_copy(PgWriter *writer, Error **err) {
    PgConnection *connection = writer->connection;
    if (!writer->copying)
        return true;
    writer->copying = false;
    if (!send_copy(writer, bytes_of("\xFF\xFF"), err) ||
        PQputCopyEnd(connection->handle, NULL) != 1)
        return *err ? false : pg_check_take(connection, NULL, err) != NULL;
    // A second result is the error of a commit that failed.
    for (PGresult *result; (result = PQgetResult(connection->handle));)
        PQclear(*err ? result : pg_check_take(connection, result, err));
    return !*err;
}

static bool begin_copy(PgWriter *writer, Error **err) {
    static const uint8_t header[19] = "PGCOPY\n\377\r\n";
    g_autofree char *names = pg_for_fields(&writer->layout, ALL_FIELDS, "?", ", ");
    writer->copying = pg_run(writer->connection, err, "COPY %t (%s) FROM STDIN (FORMAT binary)",
                             writer->layout.table, names);
    return writer->copying && send_copy(writer, (Bytes){header, sizeof header}, err);
}

static EncodeResult copy_rows(PgWriter *writer, unsigned ops, Error **err) {
    const Batch *batch = writer->encoding.batch;
    size_t fields = writer->schema->field_count;
    writer->out.size = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!(ops & OP_BIT(batch->ops[row])))
            continue;
        pg_put_be(&writer->out, fields, sizeof(uint16_t));
        for (size_t field = 0; field < fields; field++) {
            EncodeResult result = put_cell(writer, row, field, err);
            if (G_UNLIKELY(result != ENCODE_DONE))
                return result;
        }
    }
    return done_if((writer->copying || begin_copy(writer, err)) &&
                   send_copy(writer, buffer_bytes(&writer->out), err));
}

// The arrays of one statement, which lie in the writer's buffer one after another.
typedef struct {
    GArray *types, *lengths;
    GString *arguments, *names, *values;
    size_t rows, start;
} Arrays;

static Arrays arrays_new(size_t rows) {
    return (Arrays){g_array_new(false, false, sizeof(Oid)),
                    g_array_new(false, false, sizeof(int)),
                    g_string_new(NULL),
                    g_string_new(NULL),
                    g_string_new(NULL),
                    rows,
                    0};
}

static void arrays_clear(Arrays *arrays) {
    g_array_unref(arrays->types);
    g_array_unref(arrays->lengths);
    g_string_free(arrays->arguments, true);
    g_string_free(arrays->names, true);
    g_string_free(arrays->values, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arrays, arrays_clear)

// Its dimensions, a flag for NULLs that the server ignores, the type, the length, the first index.
static void begin_array(Arrays *arrays, Buffer *out, unsigned oid) {
    arrays->start = out->size;
    const uint32_t head[] = {1, 0, oid, (uint32_t)arrays->rows, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        pg_put_be(out, head[i], sizeof(uint32_t));
}

static void end_array(Arrays *arrays, const Buffer *out, Oid array_oid, const char *name,
                      const char *cast) {
    const char *comma = arrays->types->len ? ", " : "";
    g_array_append_val(arrays->types, array_oid);
    g_array_append_vals(arrays->lengths, &(int){(int)(out->size - arrays->start)}, 1);
    g_autofree char *quoted = pg_sql(NULL, "%n", name);
    g_string_append_printf(arrays->arguments, "%s$%u", comma, arrays->types->len);
    g_string_append_printf(arrays->names, "%s%s", comma, quoted);
    g_string_append_printf(arrays->values, "%s%s%s%s", comma, quoted, cast ? "::" : "",
                           cast ? cast : "");
}

static void add_bookkeeping(Arrays *arrays, Buffer *out, const Batch *batch) {
    begin_array(arrays, out, BIGINT_OID);
    for (size_t row = 0; row < batch->rows; row++) {
        pg_put_be(out, sizeof(uint64_t), sizeof(uint32_t));
        pg_put_be(out, batch->versions[row] & (version_of(1, 0) - 1), sizeof(uint64_t));
    }
    end_array(arrays, out, BIGINT_ARRAY_OID, PG_VERSION_COLUMN, NULL);
    begin_array(arrays, out, BOOL_OID);
    for (size_t row = 0; row < batch->rows; row++) {
        pg_put_be(out, 1, sizeof(uint32_t));
        buffer_put_byte(out, batch->ops[row] == OP_DELETE);
    }
    end_array(arrays, out, BOOL_ARRAY_OID, PG_DELETED_COLUMN, NULL);
}

static bool run_with_arrays(PgWriter *writer, const char *sql, const Arrays *arrays, Error **err) {
    unsigned count = arrays->types->len;
    g_autofree const char **values = g_new(const char *, count);
    g_autofree int *formats = g_new(int, count);
    const uint8_t *at = writer->out.data;
    for (unsigned i = 0; i < count; at += g_array_index(arrays->lengths, int, i++)) {
        values[i] = (const char *)at;
        formats[i] = 1;
    }
    g_debug("PostgreSQL: %.2000s", sql);
    g_autoptr(PGresult) result = pg_check_take(
        writer->connection,
        PQexecParams(writer->connection->handle, sql, (int)count, (const Oid *)arrays->types->data,
                     values, (const int *)arrays->lengths->data, formats, 0),
        err);
    return result != NULL;
}

typedef char *Statement(const PgConnection *connection, const PgLayout *layout, const char *rows);

static char *park_sql(const PgConnection *connection, const PgLayout *layout, const char *rows) {
    g_autofree char *names = pg_for_fields(layout, ALL_FIELDS, "?", ", ");
    return pg_sql(connection,
                  "INSERT INTO %t (%s, " PG_VERSION_COLUMN ", " PG_DELETED_COLUMN ") %s",
                  layout->table, names, rows);
}

static EncodeResult send_arrays(PgWriter *writer, Statement *statement, unsigned ops, Error **err) {
    const Batch *batch = writer->encoding.batch;
    g_auto(Arrays) arrays = arrays_new(count_rows(batch, ops));
    writer->out.size = 0;
    for (size_t field = 0; arrays.rows && field < writer->schema->field_count; field++) {
        const PgConverter *converter = &writer->converters[field];
        const PgColumn *column = writer->layout.of_field[field];
        if (statement == pg_delete_sql && !schema_in_key(writer->schema, field))
            continue;
        begin_array(&arrays, &writer->out, converter->oid);
        for (size_t row = 0; row < batch->rows; row++) {
            EncodeResult result =
                ops & OP_BIT(batch->ops[row]) ? put_cell(writer, row, field, err) : ENCODE_DONE;
            if (result != ENCODE_DONE)
                return result;
        }
        end_array(&arrays, &writer->out, converter->array_oid, column->name,
                  converter->needs_cast ? column->bare_type : NULL);
    }
    if (!arrays.rows)
        return ENCODE_DONE;
    if (statement == park_sql)
        add_bookkeeping(&arrays, &writer->out, batch);
    g_autofree char *rows =
        g_strdup_printf("(SELECT %s FROM unnest(%s) AS listed (%s))", arrays.values->str,
                        arrays.arguments->str, arrays.names->str);
    g_autofree char *sql = statement(writer->connection, &writer->layout, rows);
    return done_if(run_with_arrays(writer, sql, &arrays, err));
}

static EncodeResult insert_rows(PgWriter *writer, unsigned ops, Error **err) {
    if (!writer->can_copy)
        return send_arrays(writer, pg_insert_sql, ops, err);
    return count_rows(writer->encoding.batch, ops) ? copy_rows(writer, ops, err) : ENCODE_DONE;
}

// Each is tried when the one before breaks a unique index. The second is for an insert whose row is
// there already, and the third for unique values that change places.
static const struct {
    unsigned reinserted, upserted, inserted;
} ways[] = {
    {0, OP_BIT(OP_UPDATE), OP_BIT(OP_INSERT)},
    {0, NEW_ROW_OPS, 0},
    {NEW_ROW_OPS, NEW_ROW_OPS, 0},
};

static EncodeResult apply_in_way(PgWriter *writer, size_t way, Error **err) {
    EncodeResult result = send_arrays(writer, pg_delete_sql, OP_BIT(OP_DELETE), err);
    if (result == ENCODE_DONE)
        result = send_arrays(writer, pg_reinsert_sql, ways[way].reinserted, err);
    writer->encoding = writer->start; // those rows are counted below
    if (result == ENCODE_DONE)
        result = send_arrays(writer, pg_upsert_sql, ways[way].upserted, err);
    if (result == ENCODE_DONE)
        result = insert_rows(writer, ways[way].inserted, err);
    return result == ENCODE_DONE ? done_if(end_copy(writer, err)) : result;
}

static EncodeResult apply(PgWriter *writer, Error **err) {
    PgConnection *connection = writer->connection;
    if (!pg_suspend_foreign_keys(connection, &writer->layout, err) ||
        !pg_run(connection, err, "SAVEPOINT batch"))
        return ENCODE_FAILED;
    for (size_t way = 0;; way++) {
        EncodeResult result = apply_in_way(writer, way, err);
        bool again = result == ENCODE_FAILED && (*err)->code == PG_UNIQUE_VIOLATION &&
                     way + 1 < G_N_ELEMENTS(ways);
        if (result == ENCODE_FAILED && !again)
            return result;
        error_clear(err);
        if (!pg_run(connection, err,
                    again                   ? "ROLLBACK TO batch"
                    : result == ENCODE_DONE ? "RELEASE batch"
                                            : "ROLLBACK TO batch; RELEASE batch"))
            return ENCODE_FAILED;
        if (!again)
            return result;
    }
}

// A table of parked changes takes NULL everywhere. Its shadow is widened when they are applied.
static bool allow_null(PgWriter *writer, Error **err) {
    writer->needs_null->nullable = true;
    return writer->parks ||
           (end_copy(writer, err) &&
            pg_run(writer->connection, err, "ALTER TABLE %t ALTER %n DROP NOT NULL",
                   writer->layout.table, writer->needs_null->name));
}

bool pg_write(Writer *base, const Batch *batch, Error **err) {
    PgWriter *writer = (PgWriter *)base;
    writer->start.batch = batch;
    for (EncodeResult result = ENCODE_NEEDS_NULL; batch->rows && result != ENCODE_DONE;) {
        writer->encoding = writer->start;
        result = writer->applies ? apply(writer, err)
                 : writer->parks ? send_arrays(writer, park_sql, EVERY_OP, err)
                                 : insert_rows(writer, NEW_ROW_OPS, err);
        if (result == ENCODE_FAILED || (result == ENCODE_NEEDS_NULL && !allow_null(writer, err)))
            return false;
    }
    base->unfit += batch->rows ? writer->encoding.unfit : 0;
    base->zero_dates += batch->rows ? writer->encoding.zero_dates : 0;
    return true;
}

bool pg_commit(Writer *base, Error **err) {
    PgWriter *writer = (PgWriter *)base;
    buffer_reset(&writer->out, 64 * KIB); // a job keeps a writer for each table
    return end_copy(writer, err);
}
