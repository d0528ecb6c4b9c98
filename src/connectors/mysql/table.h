// A table as MySQL stores it, read from a schema's `native` part:
//   {"columns": [{"name", "type", "charset"}], "order": [{"id", "descending"}],
//    "order_is_primary", "has_hidden_columns"}
// `columns` has every column, selected or not; `order` is the index by which ranges are cut.
#pragma once

#include "connectors/mysql/charset.h"
#include "model/batch.h"

typedef enum {
    MY_UNKNOWN,
    MY_INT,
    MY_FLOAT,
    MY_DECIMAL,
    MY_DATE,
    MY_DATETIME,
    MY_TIMESTAMP,
    MY_TIME,
    MY_YEAR,
    MY_BIT,
    MY_ENUM,
    MY_SET,
    MY_STRING, // any text or bytes, geometries and vectors too
    MY_JSON,
    MY_UUID,
    MY_INET,
} MyKind;

typedef struct {
    const char *name, *charset_name; // borrowed from the JSON
    MyKind kind;
    Type type;
    unsigned size;          // bytes of an integer; of a BINARY, UUID or INET; digits of a YEAR
    GPtrArray *labels;      // of an ENUM or SET, in UTF-8; NULL for one that the catalog garbles
    const Charset *charset; // NULL when the bytes go as they are
    int field;              // its index in the schema, or -1
} MyColumn;

typedef struct {
    Schema *schema;
    MyColumn *columns;
    size_t count;
} MyTable;

// The kind is MY_UNKNOWN for a type that this version does not know.
MyColumn my_column_parse(const json_t *json);
void my_column_clear(MyColumn *column);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MyColumn, my_column_clear)

// Leaves each `charset` for the caller to set.
MyTable *my_table_new(const Schema *schema);
void my_table_free(MyTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MyTable, my_table_free)

// Sets a cell from stored bytes: converted, padded, or spelled as an address.
void my_set_string(const MyColumn *source, Column *column, size_t row, Bytes stored);
