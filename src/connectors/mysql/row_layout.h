// How the binlog stores a table's columns, read from its table map and held against the catalog.
#pragma once

#include "base/error.h"
#include "connectors/mysql/table.h"
#include "connectors/mysql/wire.h"

// The commonest cases, told apart once for each layout so that the row loop need not.
typedef enum {
    QUICK_NONE,
    QUICK_NUMBER,
    QUICK_DECIMAL,
    QUICK_DATE,
    QUICK_DATETIME,
    QUICK_SHORT_TEXT,
    QUICK_LONG_TEXT
} Quick;

// How one column is stored, according to the table map.
typedef struct {
    WireType wire;
    MyKind kind;
    uint8_t size; // of the value, or of its length where sizes vary
    bool has_length;
    uint8_t precision, scale;
    const MyColumn *source; // NULL when the job leaves the column out
    int field;
    Quick quick;
} Stored;

// Zero is a layout of no columns.
typedef struct {
    Buffer map; // what it was made from
    Stored *stored;
    size_t count, json_count;
} RowLayout;

// `map` runs from the table map's column count through its metadata. ERROR_SCHEMA when it is not
// of this table.
bool row_layout_adopt(RowLayout *layout, const MyTable *table, Bytes map, Error **err);
void row_layout_clear(RowLayout *layout);

// Two bytes of a second's fraction hold four digits, and so on.
static inline uint8_t fraction_size(unsigned scale) {
    return (uint8_t)((scale + 1) / 2);
}
