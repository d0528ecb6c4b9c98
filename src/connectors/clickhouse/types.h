// ClickHouse's column types, and how they correspond to the model's.
#pragma once

#include "base/buffer.h"
#include "model/schema.h"

#define CH_DIALECT "clickhouse"
// A type that nests deeper counts as CH_OTHER, which bounds each walk over one.
#define CH_DEEPEST 32

typedef enum {
    CH_OTHER, // it cannot be written, and is read as its text
    CH_INT,
    CH_UINT,
    CH_BOOL,
    CH_DECIMAL,
    CH_FLOAT,
    CH_DATE,
    CH_DATE32,
    CH_DATETIME,
    CH_DATETIME64,
    CH_STRING,
    CH_FIXED_STRING,
    CH_ENUM,
    CH_UUID,
    CH_IP,
    CH_ARRAY,
    CH_MAP,
    CH_TUPLE,
} ChBase;

typedef struct ChType ChType;
struct ChType {
    ChBase base;
    size_t width; // 0 for String and composites
    unsigned precision, scale;
    bool nullable, low_cardinality;
    char *name;          // without Nullable, LowCardinality and SimpleAggregateFunction
    char *aggregate;     // a SimpleAggregateFunction's function, or NULL
    char *zone;          // or NULL for the server's
    GHashTable *labels;  // an Enum's numbers, by label
    GHashTable *numbers; // its labels, by number
    ChType *parts;       // an Array's element, a Map's key and value, a Tuple's members
    size_t part_count;
    char *member; // its name within a Tuple, or NULL
};

static inline bool ch_type_is_composite(const ChType *type) {
    return type->base == CH_ARRAY || type->base == CH_MAP || type->base == CH_TUPLE;
}

// Nested is read as the Array of Tuples that it is.
ChType ch_type_parse(const char *text);
// The job's choice, the source's own or the default, Nullable where the field is.
ChType ch_type_for_field(const Field *field);
void ch_type_clear(ChType *type);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChType, ch_type_clear)

// What its values are in a batch.
Type ch_type_in_model(const ChType *type);
// A block leaves LowCardinality out at every depth, for the server to add.
char *ch_type_text(const ChType *type, bool for_block);
// Equal but for Nullable.
bool ch_type_same(const ChType *a, const ChType *b);
