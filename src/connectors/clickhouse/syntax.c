#include "connectors/clickhouse/syntax.h"

static void put_quoted(Buffer *sql, const char *text, char quote) {
    buffer_put_byte(sql, quote);
    for (; *text; text++) {
        if (*text == quote || *text == '\\')
            buffer_put_byte(sql, '\\');
        buffer_put_byte(sql, *text);
    }
    buffer_put_byte(sql, quote);
}

void ch_put_name(Buffer *sql, const char *name) {
    put_quoted(sql, name, '`');
}

void ch_put_string(Buffer *sql, const char *text) {
    put_quoted(sql, text, '\'');
}

void ch_put_string_list(Buffer *sql, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_put_text(sql, i ? ", " : "");
        ch_put_string(sql, texts[i]);
    }
}

// From an opening quote to its closing one, or to the NUL.
static const char *closing_quote(const char *opening) {
    const char *at = opening + 1;
    while (*at && *at != *opening)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

size_t ch_quoted_length(const char *text) {
    const char *end = closing_quote(text);
    return (size_t)(end - text) + (*end != 0);
}

char **ch_split_list(const char *text, const char **end) {
    GPtrArray *items = g_ptr_array_new();
    const char *item = text, *at = text;
    for (int depth = 0; *at && (depth || *at != ')'); at += *at != 0) {
        if (*at == '\'' || *at == '`') {
            at = closing_quote(at);
        } else if (*at == ',' && depth == 0) {
            g_ptr_array_add(items, g_strstrip(g_strndup(item, (size_t)(at - item))));
            item = at + 1;
        } else {
            depth += (*at == '(') - (*at == ')');
        }
    }
    if (at > text)
        g_ptr_array_add(items, g_strstrip(g_strndup(item, (size_t)(at - item))));
    g_ptr_array_add(items, NULL);
    if (end)
        *end = at;
    return (char **)g_ptr_array_free(items, false);
}

char *ch_unquote(const char *text) {
    if (*text != '\'' && *text != '`') {
        const char *at = text;
        while (g_ascii_isalnum(*at) || *at == '_')
            at++;
        return at > text && !*at ? g_strdup(text) : NULL;
    }
    const char *end = closing_quote(text);
    if (!end[0] || end[1])
        return NULL;
    for (const char *at = text; at < end; at++) {
        if (*at == '\\' && *++at == '0')
            return NULL;
    }
    g_autofree char *escaped = g_strndup(text + 1, (size_t)(end - text - 1));
    return g_strcompress(escaped);
}
