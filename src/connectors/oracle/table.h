// A schema together with what Oracle's catalog said of the table when it was taken.
//
// The schema's `native` holds:
//   columns   all of them, hidden ones too; a field's id is an index here. Each has its name, its
//             type's name, `stored`, and the flags `extended` and `backfilled`
//   order     the columns of the table's own key, by index
//   objects   the object ids of the table and its partitions
//   settled   rows keep their ROWIDs
//   view, utf8, utf16, utc
#pragma once

#include "base/buffer.h"
#include "connectors/oracle/types.h"

typedef struct {
    Bytes name; // ends in a NUL
    OraKind kind;
    unsigned stored; // its place in a stored row, from 1; 0 for a virtual column
    bool extended;   // a string type of over 4000 bytes
    bool backfilled; // a row may store nothing where SELECT shows a default
    bool in_key;
    int field; // in the schema, or -1
    Type type; // the field's
} OraColumn;

typedef struct {
    Schema *schema;
    OraColumn *columns;
    size_t column_count;
    bool utf8;  // text is stored as UTF-8
    bool utf16; // national text is stored as UTF-16
    bool utc;   // local timestamps are stored in UTC
} OraTable;

OraTable *ora_table_new(const Schema *schema);
void ora_table_free(OraTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OraTable, ora_table_free)

static inline const OraColumn *ora_field_column(const OraTable *table, size_t field) {
    return &table->columns[table->schema->fields[field].id];
}

bool ora_has_object(const Schema *schema, uint32_t object);
// Tables that Oracle keeps in users' schemas for its own ends, and names for tables that are gone.
bool ora_is_internal_table(const char *name);
