// Builds SQL in which no name or text of a user's can be anything but that.
#pragma once

#include "base/buffer.h"

typedef struct {
    void (*put_name)(Buffer *sql, const char *name);
    void (*put_string)(Buffer *sql, const char *text);
} SqlQuoting;

// Each argument is a string. %n is a name, %t a table's name after `space`, %q a string literal,
// and %s SQL itself.
char *sql_format(const SqlQuoting *quoting, const char *space, const char *format, va_list args);
// Adds `pattern` to a list, with the name for each ?.
void sql_put_pattern(Buffer *list, void (*put_name)(Buffer *, const char *), const char *pattern,
                     const char *separator, const char *name);
