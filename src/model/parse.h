// The reverse of value_put_text.
#pragma once

#include "model/batch.h"

// Sets a cell from its text, exactly. False when the text is no value of the type, or the type is
// a duration. A time may also have a "T" before it and a "Z" after it, or be left out.
bool column_parse(Column *column, size_t row, Type type, Bytes text);
