// Statements, and their rows an array at a time. NUMBERs come as text and LOBs as their contents.
#pragma once

#include "connectors/oracle/connection.h"

// Text for each placeholder, in order. The list ends with NULL.
typedef const char *const *Binds;
#define BINDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    dpiVar *variable;
    dpiData *array;
    dpiNativeTypeNum form;
} QueryColumn;

typedef struct {
    OraConnection *connection;
    dpiStmt *statement;
    QueryColumn *columns;
    uint32_t column_count, array_rows;
    uint32_t first, rows; // what the last fetch brought; no rows at the end
} Query;

Query *query_start(OraConnection *connection, const char *sql, Binds binds, Error **err);
// Runs a query only to describe its columns.
Query *query_open(OraConnection *connection, const char *sql, Error **err);
bool query_describe(const Query *query, uint32_t column, dpiQueryInfo *info, Error **err);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)
bool query_fetch(Query *query, Error **err);

static inline const dpiData *query_cell(const Query *query, size_t row, size_t column) {
    return &query->columns[column].array[query->first + row];
}

// For text and numbers. NULL is empty.
static inline Bytes query_bytes(const Query *query, size_t row, size_t column) {
    const dpiData *cell = query_cell(query, row, column);
    return cell->isNull
               ? (Bytes){0}
               : (Bytes){(const uint8_t *)cell->value.asBytes.ptr, cell->value.asBytes.length};
}

bool ora_execute(OraConnection *connection, const char *sql, Binds binds, Error **err);
// For small results of text and numbers. Each row is a list of strings, with "" for NULL.
GPtrArray *ora_query(OraConnection *connection, const char *sql, Binds binds, Error **err);
// The first row, which is all "" when there is none.
char **ora_query_row(OraConnection *connection, const char *sql, Binds binds, Error **err);
// Clears the error if it is only that the login lacks a grant.
bool ora_forgive_denial(Error **err);

static inline uint64_t ora_number(const char *text) {
    return g_ascii_strtoull(text, NULL, 10);
}
