// Tells what a statement in the binlog means for a replica's tables.
#pragma once

#include "connectors/mysql/syntax.h"
#include "model/schema.h"

typedef enum {
    STATEMENT_UNKNOWN, // it may have changed anything
    STATEMENT_HARMLESS,
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,
    STATEMENT_ROLLBACK_TO,
    STATEMENT_XA_START,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    STATEMENT_TRUNCATE,
    STATEMENT_CREATE,
    STATEMENT_ALTER, // or drop, rename, replace, repair
    STATEMENT_WRITE, // changes rows, in statement format
} StatementKind;

typedef struct {
    StatementKind kind;
    char *id;          // of a savepoint or an XA transaction, in lower case
    GPtrArray *tables; // a TableName for each that it may change; without a name for a database
    GPtrArray *calls;  // for a write: each name that stands before a parenthesis
} Statement;

// `database` is the session's default.
Statement statement_parse(Bytes sql, const char *database, uint64_t sql_mode);
void statement_clear(Statement *statement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statement, statement_clear)

// From SHOW CREATE TABLE: the first foreign key that changes this table's rows by itself, as
// "`fk` (ON DELETE CASCADE)". NULL when there is none.
char *statement_find_cascade(Bytes create_table);
