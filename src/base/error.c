#include "base/error.h"

void error_set(Error **err, ErrorKind kind, const char *format, ...) {
    Error *error = g_new0(Error, 1);
    va_list args;
    va_start(args, format);
    error->kind = kind;
    error->message = g_strdup_vprintf(format, args);
    va_end(args);
    error_free(*err);
    *err = error;
}

void error_set_hint(Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_free((*err)->hint);
    (*err)->hint = g_strdup_vprintf(format, args);
    va_end(args);
}

void error_add_context(Error **err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *message = (*err)->message;
    (*err)->message = g_strconcat(context, ": ", message, NULL);
}

char *error_text(const Error *error) {
    if (!error->hint)
        return g_strdup(error->message);
    const char *joint = g_str_has_suffix(error->message, ".") ? " " : ". ";
    return g_strconcat(error->message, joint, error->hint, NULL);
}

void error_free(Error *error) {
    if (!error)
        return;
    g_free(error->message);
    g_free(error->hint);
    g_free(error);
}

void error_clear(Error **err) {
    g_clear_pointer(err, error_free);
}
