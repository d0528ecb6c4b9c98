#include "connectors/oracle/query.h"

// An array takes its rows times their declared width, however short the values are.
#define ARRAY_BYTES (8 * MIB)
#define MOST_ARRAY_ROWS 5000
#define LISTING_ROWS 200
// ODPI-C's own memory for one cell, which is largest for a NUMBER as text.
#define CELL_BYTES 256
// A LOB's size is not known beforehand.
#define LOB_BYTES (256 * KIB)

typedef struct {
    dpiOracleTypeNum type;
    dpiNativeTypeNum form;
    uint32_t size;
} Definition;

static bool succeeded(const OraConnection *connection, int status, Error **err) {
    if (connection->interrupted || stop_requested(connection->stop))
        return FAIL(err, ERROR_STOPPED, "stopped");
    return status == DPI_SUCCESS || odpi_fail(err);
}

static bool execute(Query *query, const char *sql, Binds binds, Error **err) {
    OraConnection *connection = query->connection;
    g_debug("Oracle: %s", sql);
    if (!succeeded(connection,
                   odpi.Conn_prepareStmt(connection->handle, 0, sql, (uint32_t)strlen(sql), NULL, 0,
                                         &query->statement),
                   err))
        return false;
    for (uint32_t i = 0; binds && binds[i]; i++) {
        dpiData value = {.value.asBytes = {(char *)binds[i], (uint32_t)strlen(binds[i]), NULL}};
        if (!succeeded(
                connection,
                odpi.Stmt_bindValueByPos(query->statement, i + 1, DPI_NATIVE_TYPE_BYTES, &value),
                err))
            return false;
    }
    return succeeded(
        connection,
        odpi.Stmt_execute(query->statement, DPI_MODE_EXEC_DEFAULT, &query->column_count), err);
}

// A LOB that is defined as a LONG comes with its row. A locator would cost a round trip each.
static Definition definition_for(const dpiDataTypeInfo *type) {
    switch (type->oracleTypeNum) {
    case DPI_ORACLE_TYPE_NUMBER:
    case DPI_ORACLE_TYPE_NATIVE_INT:
        return (Definition){DPI_ORACLE_TYPE_NUMBER, DPI_NATIVE_TYPE_BYTES, 0};
    case DPI_ORACLE_TYPE_CLOB:
    case DPI_ORACLE_TYPE_LONG_VARCHAR:
        return (Definition){DPI_ORACLE_TYPE_LONG_VARCHAR, DPI_NATIVE_TYPE_BYTES, LOB_BYTES};
    case DPI_ORACLE_TYPE_NCLOB:
        return (Definition){DPI_ORACLE_TYPE_LONG_NVARCHAR, DPI_NATIVE_TYPE_BYTES, LOB_BYTES};
    case DPI_ORACLE_TYPE_BLOB:
    case DPI_ORACLE_TYPE_LONG_RAW:
        return (Definition){DPI_ORACLE_TYPE_LONG_RAW, DPI_NATIVE_TYPE_BYTES, LOB_BYTES};
    default:
        return (Definition){type->oracleTypeNum, type->defaultNativeTypeNum,
                            type->clientSizeInBytes};
    }
}

bool query_describe(const Query *query, uint32_t column, dpiQueryInfo *info, Error **err) {
    return succeeded(query->connection, odpi.Stmt_getQueryInfo(query->statement, column + 1, info),
                     err);
}

static bool define(Query *query, uint32_t most_rows, Error **err) {
    OraConnection *connection = query->connection;
    g_autofree Definition *definitions = g_new(Definition, query->column_count);
    size_t row_bytes = 1;
    for (uint32_t i = 0; i < query->column_count; i++) {
        dpiQueryInfo info;
        if (!query_describe(query, i, &info, err))
            return false;
        definitions[i] = definition_for(&info.typeInfo);
        row_bytes += CELL_BYTES + definitions[i].size;
    }
    query->array_rows = (uint32_t)CLAMP(ARRAY_BYTES / row_bytes, 1, most_rows);
    query->columns = g_new0(QueryColumn, query->column_count);
    bool defined = succeeded(connection,
                             odpi.Stmt_setFetchArraySize(query->statement, query->array_rows), err);
    for (uint32_t i = 0; defined && i < query->column_count; i++) {
        QueryColumn *column = &query->columns[i];
        column->form = definitions[i].form;
        defined =
            succeeded(connection,
                      odpi.Conn_newVar(connection->handle, definitions[i].type, column->form,
                                       query->array_rows, definitions[i].size, 1, 0, NULL,
                                       &column->variable, &column->array),
                      err) &&
            succeeded(connection, odpi.Stmt_define(query->statement, i + 1, column->variable), err);
    }
    return defined;
}

static Query *start(OraConnection *connection, const char *sql, Binds binds, uint32_t most_rows,
                    Error **err) {
    g_autoptr(Query) query = g_memdup2(&(Query){.connection = connection}, sizeof(Query));
    bool started = execute(query, sql, binds, err) && (!most_rows || define(query, most_rows, err));
    return started ? g_steal_pointer(&query) : NULL;
}

Query *query_start(OraConnection *connection, const char *sql, Binds binds, Error **err) {
    return start(connection, sql, binds, MOST_ARRAY_ROWS, err);
}

Query *query_open(OraConnection *connection, const char *sql, Error **err) {
    return start(connection, sql, NULL, 0, err);
}

void query_free(Query *query) {
    if (query->statement)
        odpi.Stmt_release(query->statement);
    for (uint32_t i = 0; query->columns && i < query->column_count; i++) {
        if (query->columns[i].variable)
            odpi.Var_release(query->columns[i].variable);
    }
    g_free(query->columns);
    g_free(query);
}

bool query_fetch(Query *query, Error **err) {
    int more;
    return succeeded(query->connection,
                     odpi.Stmt_fetchRows(query->statement, query->array_rows, &query->first,
                                         &query->rows, &more),
                     err);
}

bool ora_execute(OraConnection *connection, const char *sql, Binds binds, Error **err) {
    g_autoptr(Query) query = start(connection, sql, binds, 0, err);
    return query != NULL;
}

// Without a row to show, its cells are all "".
static char **row_of(const Query *query, size_t row) {
    char **cells = g_new0(char *, query->column_count + 1);
    for (size_t i = 0; i < query->column_count; i++) {
        bool shown = row < query->rows && query->columns[i].form == DPI_NATIVE_TYPE_BYTES;
        cells[i] = bytes_to_string(shown ? query_bytes(query, row, i) : (Bytes){0});
    }
    return cells;
}

GPtrArray *ora_query(OraConnection *connection, const char *sql, Binds binds, Error **err) {
    g_autoptr(Query) query = start(connection, sql, binds, LISTING_ROWS, err);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    while (query && query_fetch(query, err)) {
        if (!query->rows)
            return g_steal_pointer(&rows);
        for (size_t i = 0; i < query->rows; i++)
            g_ptr_array_add(rows, row_of(query, i));
    }
    return NULL;
}

char **ora_query_row(OraConnection *connection, const char *sql, Binds binds, Error **err) {
    g_autoptr(Query) query = start(connection, sql, binds, 2, err);
    return query && query_fetch(query, err) ? row_of(query, 0) : NULL;
}

bool ora_forgive_denial(Error **err) {
    if (!ora_is_denial(*err))
        return false;
    error_clear(err);
    return true;
}
