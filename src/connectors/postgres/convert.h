// Puts one value of the model into one PostgreSQL type, and says whether it fitted. The server
// would round or cut it silently.
#pragma once

#include "model/unfit.h"

#define PG_FINEST_SCALE 6 // of a second

// The type that a column gets when the job makes it.
char *pg_type_for_field(const Field *field);

// As in pg_attribute, with a domain resolved.
typedef struct {
    unsigned oid;
    int modifier; // or -1
    bool is_array;
} PgType;

enum { PG_TEXT = 25, PG_TEXT_ARRAY = 1009 };

typedef struct PgConverter PgConverter;

// Chosen once for a column.
struct PgConverter {
    Type from, element;
    // Appends the value in the binary form of the type `oid`. Where that is PG_TEXT and the column
    // is of another type, the server must cast it.
    Fit (*convert)(PgConverter *converter, const Column *column, size_t row, Buffer *out);
    unsigned oid, array_oid;
    bool needs_cast;
    unsigned width;       // of an integer or a float
    int precision, scale; // -1 for any; the precision of text is its length
    Buffer text;
};

// False when the type can hold none of the field's values.
bool pg_converter_init(PgConverter *converter, const Field *field, PgType to);
void pg_converter_clear(PgConverter *converter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PgConverter, pg_converter_clear)

static inline void pg_put_be(Buffer *out, uint64_t value, size_t width) {
    uint64_t swapped = __builtin_bswap64(value << (64 - 8 * width));
    memcpy(buffer_extend(out, width), &swapped, sizeof swapped); // the excess lands in the slack
}

// numbers.c
Fit pg_to_integer(PgConverter *converter, const Column *column, size_t row, Buffer *out);
Fit pg_to_numeric(PgConverter *converter, const Column *column, size_t row, Buffer *out);
Fit pg_to_float(PgConverter *converter, const Column *column, size_t row, Buffer *out);
// texts.c
Fit pg_to_text(PgConverter *converter, const Column *column, size_t row, Buffer *out);
Fit pg_to_jsonb(PgConverter *converter, const Column *column, size_t row, Buffer *out);
Fit pg_to_array(PgConverter *converter, const Column *column, size_t row, Buffer *out);
Fit pg_to_iso_interval(PgConverter *converter, const Column *column, size_t row, Buffer *out);
// The cell's text, which is valid until the next call.
Bytes pg_text_of(PgConverter *converter, const Column *column, size_t row);
