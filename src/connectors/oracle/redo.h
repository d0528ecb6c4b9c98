// The grammar of SQL_REDO. A parse borrows the text and converts nothing.
#pragma once

#include "connectors/oracle/table.h"

typedef enum {
    LITERAL_MISSING, // the statement does not name the column
    LITERAL_UNKNOWN, // it does, without the value: EMPTY_CLOB(), Unsupported Type
    LITERAL_NULL,
    LITERAL_PLAIN,  // the text is the value
    LITERAL_QUOTED, // with doubled quotes
    LITERAL_UNISTR, // with those, and with \XXXX escapes
    LITERAL_HEX,
    LITERAL_STORED, // hex, of the value as Oracle stores it
    LITERAL_JOINED, // the text is a whole a || b
} LiteralKind;

typedef struct {
    LiteralKind kind;
    Bytes text;
} Literal;

typedef enum { REDO_INSERT, REDO_UPDATE, REDO_DELETE, REDO_LOCATOR } RedoKind;

typedef struct {
    RedoKind kind;
    // The caller's arrays, with an item for each column of the table. A locator has its LOB column
    // in `set`, as unknown.
    Literal *set, *where;
    size_t *listed;
    bool doubtful; // it has an extended string, whose quotes Oracle may not have doubled
} Redo;

// `numbered` says that names such as "COL 1" are places in the stored row. On failure, `*stop` is
// the offset at which the text stopped making sense.
bool redo_parse(const OraTable *table, Bytes text, bool numbered, Redo *redo, size_t *stop);
// Appends the statement that names the row, out of the text of a change to a LOB. False when there
// is none. Only the text that `begins` such a change can have it as an update.
bool redo_put_locator(Buffer *out, Bytes text, bool begins);
// Appends the value of a literal that has one. False for bad hex or a bad escape.
bool redo_put_value(Buffer *out, const Literal *literal);
