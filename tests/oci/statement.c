// Preparing, binding, executing and describing.
#include "oci.h"

#include <string.h>

enum {
    MODE_COMMIT_ON_SUCCESS = 0x20,
    FIELDS_PER_COLUMN = 8,
};

static uint16_t type_of(const char *sql, uint32_t length) {
    static const struct {
        const char *word;
        uint16_t type;
    } types[] = {
        {"SELECT", STATEMENT_SELECT},
        {"WITH", STATEMENT_SELECT},
        {"UPDATE", 2},
        {"DELETE", 3},
        {"INSERT", 4},
        {"CREATE", 5},
        {"DROP", 6},
        {"ALTER", 7},
        {"BEGIN", 8},
        {"DECLARE", 9},
        {"CALL", 10},
        {"MERGE", 16},
    };
    g_autoptr(GRegex) first_word = g_regex_new("(?:[\\s(]|/\\*.*?\\*/|--[^\\n]*)*+(\\w*)",
                                               G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(first_word, sql, length, 0, G_REGEX_MATCH_ANCHORED, &match, NULL);
    g_autofree char *word = g_match_info_fetch(match, 1);
    for (size_t i = 0; word && i < G_N_ELEMENTS(types); i++)
        if (g_ascii_strcasecmp(word, types[i].word) == 0)
            return types[i].type;
    return 0;
}

static void free_bind(void *bind) {
    g_free(((Variable *)bind)->name);
    g_free(bind);
}

static void free_statement(void *handle) {
    Statement *statement = handle;
    for (uint32_t i = 0; i < statement->column_count; i++)
        g_free(statement->columns[i].name);
    g_free(statement->columns);
    g_ptr_array_unref(statement->binds);
    g_bytes_unref(statement->sql);
    g_free(statement);
}

int OCIStmtPrepare2(Service *service, Statement **prepared, OciError *error, const char *sql,
                    uint32_t length, const char *key, uint32_t key_length, uint32_t language,
                    uint32_t mode) {
    if (length == 0)
        return oci_fail(error, 24373, "invalid length specified for statement");
    Statement *statement = g_new0(Statement, 1);
    statement->service = service;
    statement->sql = g_bytes_new(sql, length);
    statement->type = type_of(sql, length);
    statement->cursor = g_atomic_int_add(&service->server->cursors, 1);
    statement->binds = g_ptr_array_new_with_free_func(free_bind);
    *prepared = handle_adopt(service->environment, statement, free_statement);
    return OCI_SUCCESS;
}

int OCIStmtRelease(Statement *statement, OciError *error, const char *key, uint32_t key_length,
                   uint32_t mode) {
    g_autoptr(Fields) request = fields_new("close");
    fields_add_number(request, statement->cursor);
    service_tell(statement->service, request);
    handle_free(statement);
    return OCI_SUCCESS;
}

static Variable *bind_take(Statement *statement, Variable bind) {
    for (guint i = 0; i < statement->binds->len; i++)
        if (g_str_equal(((Variable *)statement->binds->pdata[i])->name, bind.name))
            g_ptr_array_remove_index(statement->binds, i);
    Variable *kept = g_memdup2(&bind, sizeof bind);
    g_ptr_array_add(statement->binds, kept);
    return kept;
}

int OCIBindByPos2(Statement *statement, Variable **bind, OciError *error, uint32_t position,
                  void *data, int64_t size, uint16_t type, int16_t *indicators, uint32_t *lengths,
                  uint16_t *codes, uint32_t array_size, uint32_t *array_used, uint32_t mode) {
    char *name = g_strdup_printf("%u", position);
    *bind = bind_take(statement, (Variable){name, type, data, size, indicators, lengths, codes});
    return OCI_SUCCESS;
}

int OCIBindByName2(Statement *statement, Variable **bind, OciError *error, const char *placeholder,
                   int32_t length, void *data, int64_t size, uint16_t type, int16_t *indicators,
                   uint32_t *lengths, uint16_t *codes, uint32_t array_size, uint32_t *array_used,
                   uint32_t mode) {
    char *name = g_strdup_printf("%s%.*s", placeholder[0] == ':' ? "" : ":", length, placeholder);
    *bind = bind_take(statement, (Variable){name, type, data, size, indicators, lengths, codes});
    return OCI_SUCCESS;
}

int OCIBindDynamic(Variable *bind, OciError *error, void *context, BindCallback supply,
                   void *out_context, void *receive) {
    bind->context = context;
    bind->supply = supply;
    return OCI_SUCCESS;
}

static GBytes *bound_value(Variable *bind, uint32_t row) {
    void *data = NULL, *indicator = NULL;
    uint32_t length = 0;
    if (bind->supply) {
        bind->supply(bind->context, bind, row, 0, &data, &length, &(uint8_t){0}, &indicator);
    } else {
        data = bind->data + row * bind->size;
        length = bind->lengths ? bind->lengths[row] : bind->size;
        indicator = &bind->indicators[row];
        if (bind->codes)
            bind->codes[row] = 0;
    }
    if (*(int16_t *)indicator == -1)
        return NULL;
    if (type_has_descriptor(bind->type))
        return g_bytes_ref((*(Descriptor **)data)->content);
    return g_bytes_new(data, length);
}

// A second execution keeps the defines of the first.
static void describe(Statement *statement, const Fields *reply) {
    if (statement->columns)
        return;
    statement->column_count = (reply->len - 1) / FIELDS_PER_COLUMN;
    statement->columns = g_new0(Column, statement->column_count);
    for (uint32_t i = 0; i < statement->column_count; i++) {
        guint at = 1 + i * FIELDS_PER_COLUMN;
        statement->columns[i] = (Column){
            .name = fields_text(reply, at),
            .type = fields_number(reply, at + 1),
            .charset_form = fields_number(reply, at + 2),
            .bytes = fields_number(reply, at + 3),
            .characters = fields_number(reply, at + 4),
            .precision = fields_number(reply, at + 5),
            .scale = fields_number(reply, at + 6),
            .nullable = fields_number(reply, at + 7),
        };
    }
}

static int execute_row(Statement *statement, uint32_t row, bool commit, OciError *error) {
    g_autoptr(Fields) request = fields_new("execute");
    g_autoptr(Fields) reply = NULL;
    fields_add_number(request, statement->cursor);
    g_ptr_array_add(request, g_bytes_ref(statement->sql));
    fields_add_number(request, commit);
    for (guint i = 0; i < statement->binds->len; i++) {
        Variable *bind = statement->binds->pdata[i];
        fields_add_text(request, bind->name);
        fields_add_number(request, bind->type);
        g_ptr_array_add(request, bound_value(bind, row));
    }
    if (service_call(statement->service, request, &reply, error) != OCI_SUCCESS)
        return OCI_ERROR;
    statement->row_count += fields_number(reply, 0);
    if (statement->row_count > 0)
        statement->service->session->in_transaction = !commit;
    describe(statement, reply);
    return OCI_SUCCESS;
}

int OCIStmtExecute(Service *service, Statement *statement, OciError *error, uint32_t rows,
                   uint32_t first_row, const void *snapshot_in, void *snapshot_out, uint32_t mode) {
    statement->row_count = 0;
    if (statement->type == STATEMENT_SELECT)
        return execute_row(statement, 0, false, error);
    if (rows == 0)
        return oci_fail(error, 24333, "zero iteration count");
    for (uint32_t row = first_row; row < rows; row++) {
        bool commit = (mode & MODE_COMMIT_ON_SUCCESS) && row + 1 == rows;
        if (execute_row(statement, row, commit, error) != OCI_SUCCESS)
            return OCI_ERROR;
    }
    return OCI_SUCCESS;
}

int OCIParamGet(Statement *statement, uint32_t type, OciError *error, Column **column,
                uint32_t position) {
    if (position < 1 || position > statement->column_count)
        return oci_fail(error, 24334, "no descriptor for this position");
    *column = &statement->columns[position - 1];
    return OCI_SUCCESS;
}
