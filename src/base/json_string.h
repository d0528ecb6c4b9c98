// JSON's string syntax, for row data. Bytes above ASCII pass as they are, UTF-8 or not.
#pragma once

#include "base/cursor.h"

void json_string_put(Buffer *out, Bytes text);
// Appends the contents of the string that comes next. False when none does.
bool json_string_take(Cursor *in, Buffer *out);
