// Spells one value of the model for one MySQL column, and says whether it fitted. The server would
// round some without a warning.
#pragma once

#include "connectors/mysql/target/layout.h"
#include "model/unfit.h"
#include "model/wide.h"

// How the text goes into a statement.
typedef enum { SPELLED_BARE, SPELLED_QUOTED, SPELLED_IN_HEX } Spelling;

typedef struct MyConverter MyConverter;

// Chosen once for a column.
struct MyConverter {
    Type from, to;
    // Appends the text, escaped.
    Fit (*convert)(MyConverter *converter, const Column *column, size_t row, Buffer *out);
    Spelling spelling;
    uint64_t length;         // of a string; 0 for any
    bool is_padded;          // CHAR or BINARY, which would not give a value back at its length
    const GPtrArray *labels; // borrowed from the column
    Wide least, most;
    Buffer text;
};

// False when the column can hold none of the field's values.
bool myt_converter_init(MyConverter *converter, const Field *field, const MyTargetColumn *to);
void myt_converter_clear(MyConverter *converter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MyConverter, myt_converter_clear)
