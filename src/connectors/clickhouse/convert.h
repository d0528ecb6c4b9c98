// Puts one value of the model into one ClickHouse type, and says whether it fitted.
#pragma once

#include "connectors/clickhouse/session.h"
#include "connectors/clickhouse/types.h"
#include "model/unfit.h"
#include "model/wide.h"

typedef struct ChConverter ChConverter;
typedef struct ChComposer ChComposer;

// Chosen once for a column. Borrows its ChType.
struct ChConverter {
    Type from;
    const ChType *to;
    // Fills a slot of the target's width. NULL for String, which takes any value's text.
    Fit (*convert)(ChConverter *converter, const Column *column, size_t row, uint8_t *slot);
    bool same_layout; // the bytes can go as they are, if dates lie within the range
    Wide least, most;
    int64_t earliest, latest; // in the target's units
    GTimeZone *zone;          // where a wall-clock reading goes into a column that is not UTC
    ChComposer *composer;     // for a composite, in place of `convert`
    Buffer text;
};

// False when the type can hold none of the values.
bool ch_converter_init(ChConverter *converter, Type from, const ChType *to, const ChServer *server);
void ch_converter_clear(ChConverter *converter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChConverter, ch_converter_clear)

// Each appends one value of a type that is not a composite.
Fit ch_put_value(Buffer *out, ChConverter *converter, const Column *column, size_t row);
void ch_put_empty(Buffer *out, const ChType *type);
