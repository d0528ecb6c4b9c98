// Defines, and array fetches into them.
#include "oci.h"

#include <string.h>

enum {
    FIRST_PIECE = 1,
    NEXT_PIECE = 2,
    VALUE_TRUNCATED = 1406,
};

int OCIDefineByPos2(Statement *statement, Variable **define, OciError *error, uint32_t position,
                    void *data, uint64_t size, uint16_t type, int16_t *indicators,
                    uint32_t *lengths, uint16_t *codes, uint32_t mode) {
    if (position < 1 || position > statement->column_count)
        return oci_fail(error, 1007, "variable not in select list");
    *define = &statement->columns[position - 1].define;
    **define = (Variable){NULL, type, data, size, indicators, lengths, codes};
    return OCI_SUCCESS;
}

int OCIDefineDynamic(Variable *define, OciError *error, void *context, DefineCallback receive) {
    define->context = context;
    define->receive = receive;
    return OCI_SUCCESS;
}

static bool store_in_pieces(Variable *define, uint32_t row, GBytes *cell) {
    gsize size = 0, done = 0;
    const char *data = cell ? g_bytes_get_data(cell, &size) : NULL;
    do {
        void *buffer = NULL, *indicator = NULL;
        uint32_t *length = NULL;
        uint16_t *code = NULL;
        uint8_t piece = done ? NEXT_PIECE : FIRST_PIECE;
        if (define->receive(define->context, define, row, &buffer, &length, &piece, &indicator,
                            &code) != OCI_CONTINUE)
            return false;
        *length = MIN(*length, size - done);
        if (data)
            memcpy(buffer, data + done, *length);
        *(int16_t *)indicator = cell ? 0 : -1;
        done += *length;
    } while (done < size);
    return true;
}

// Returns whether all of the cell was stored.
static bool store(Variable *define, uint32_t row, GBytes *cell) {
    if (define->receive)
        return store_in_pieces(define, row, cell);
    char *slot = define->data + row * define->size;
    gsize size = 0;
    const char *data = cell ? g_bytes_get_data(cell, &size) : NULL;
    if (type_has_descriptor(define->type)) {
        Descriptor *descriptor = *(Descriptor **)slot;
        g_bytes_unref(descriptor->content);
        descriptor->content = cell ? g_bytes_ref(cell) : g_bytes_new_static("", 0);
        size = define->size;
    } else if (data) {
        memcpy(slot, data, MIN(size, define->size));
    }
    bool whole = size <= define->size;
    if (whole)
        define->indicators[row] = cell ? 0 : -1;
    else
        define->indicators[row] = size > INT16_MAX ? -2 : (int16_t)size;
    if (define->lengths)
        define->lengths[row] = MIN(size, define->size);
    if (define->codes)
        define->codes[row] = whole ? 0 : VALUE_TRUNCATED;
    return whole;
}

int OCIStmtFetch2(Statement *statement, OciError *error, uint32_t rows, uint16_t orientation,
                  int32_t offset, uint32_t mode) {
    g_autoptr(Fields) request = fields_new("fetch");
    g_autoptr(Fields) cells = NULL;
    uint32_t width = statement->column_count;
    statement->rows_fetched = 0;
    if (width == 0)
        return oci_fail(error, 24338, "statement handle not executed");
    fields_add_number(request, statement->cursor);
    fields_add_number(request, rows);
    for (uint32_t i = 0; i < width; i++) {
        if (!statement->columns[i].define.type)
            return oci_fail(error, 24374, "define not done before fetch or execute and fetch");
        fields_add_number(request, statement->columns[i].define.type);
    }
    int status = service_call(statement->service, request, &cells, error);
    if (!cells)
        return status;
    bool whole = true;
    for (guint i = 0; i < cells->len; i++)
        whole &= store(&statement->columns[i % width].define, i / width, cells->pdata[i]);
    statement->rows_fetched = cells->len / width;
    statement->row_count += statement->rows_fetched;
    if (status != OCI_SUCCESS)
        return status;
    if (statement->rows_fetched < rows) {
        oci_fail(error, 1403, "no data found");
        return OCI_NO_DATA;
    }
    if (!whole) {
        oci_fail(error, 24345, "A Truncation or null fetch error occurred");
        return OCI_SUCCESS_WITH_INFO;
    }
    return OCI_SUCCESS;
}
