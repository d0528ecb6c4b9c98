// ClickHouse's column types: the ones that can be written, and which the model's types become.
#pragma once

#include "base/buffer.h"
#include "model/schema.h"

typedef enum {
    CH_OTHER, // not one that can be written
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
} ChBase;

typedef struct {
    ChBase base;
    size_t width; // 0 for String
    unsigned precision, scale;
    bool nullable, low_cardinality;
    char *name;         // without Nullable and LowCardinality
    char *zone;         // or NULL for the server's
    GHashTable *labels; // an Enum's numbers, by label
} ChType;

ChType ch_type_parse(const char *text);
// The job's choice or the default, Nullable where the field is.
ChType ch_type_for_field(const Field *field);
void ch_type_clear(ChType *type);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChType, ch_type_clear)

// A block leaves LowCardinality out, for the server to add.
char *ch_type_text(const ChType *type, bool for_block);
// Equal but for Nullable.
bool ch_type_same(const ChType *a, const ChType *b);
