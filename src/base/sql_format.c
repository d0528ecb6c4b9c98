#include "base/sql_format.h"

char *sql_format(const SqlQuoting *quoting, const char *space, const char *format, va_list args) {
    g_auto(Buffer) sql = {0};
    for (; *format; format++) {
        if (*format != '%') {
            buffer_put_byte(&sql, *format);
            continue;
        }
        const char *argument = va_arg(args, const char *);
        if (*++format == 't') {
            quoting->put_name(&sql, space);
            buffer_put_byte(&sql, '.');
        }
        if (*format == 's')
            buffer_put_text(&sql, argument);
        else
            (*format == 'q' ? quoting->put_string : quoting->put_name)(&sql, argument);
    }
    return g_strdup(buffer_string(&sql));
}

void sql_put_pattern(Buffer *list, void (*put_name)(Buffer *, const char *), const char *pattern,
                     const char *separator, const char *name) {
    buffer_put_text(list, list->size ? separator : "");
    for (; *pattern; pattern++) {
        if (*pattern == '?')
            put_name(list, name);
        else
            buffer_put_byte(list, *pattern);
    }
}
