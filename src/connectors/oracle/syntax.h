// Oracle's SQL on the way out. Names are quoted, and values go as binds.
#pragma once

#include "connectors/oracle/table.h"
#include "model/batch.h"

#define DATE_MASK "SYYYY-MM-DD HH24:MI:SS"
#define TIMESTAMP_MASK DATE_MASK ".FF9"
#define ZONED_MASK TIMESTAMP_MASK " TZH:TZM"

// Oracle has no way to write a double quote in a name, so no name from its catalog has one.
bool ora_is_name(const char *name);
void ora_put_name(Buffer *sql, const char *name);
void ora_put_table(Buffer *sql, const TableName *table);

// A statement, with text for each of its placeholders.
typedef struct {
    Buffer text;
    GPtrArray *binds; // ends with NULL
} Sql;

Sql sql_new(const char *start);
void sql_clear(Sql *sql);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sql, sql_clear)
void sql_add(Sql *sql, const char *text);
void sql_bind(Sql *sql, const char *value);
void sql_bind_number(Sql *sql, uint64_t value);
// Binds what ora_bind_text gave, converted to the type of such a column.
void sql_bind_as(Sql *sql, OraKind kind, const char *value);

static inline const char *const *sql_binds(const Sql *sql) {
    return (const char *const *)sql->binds->pdata;
}

// A cell that has a value, as text that stands for it exactly.
char *ora_bind_text(const OraColumn *source, const Column *column, size_t row);
