#include "job/pattern.h"

static char *glob_to_regex(const char *glob) {
    g_autofree char *escaped = g_regex_escape_string(glob, -1);
    GString *regex = g_string_new(NULL);
    for (const char *at = escaped; *at; at++) {
        if (*at != '\\')
            g_string_append_c(regex, *at);
        else if (*++at == '*' || *at == '?')
            g_string_append(regex, *at == '*' ? ".*" : ".");
        else
            g_string_append_len(regex, at - 1, 2);
    }
    return g_string_free(regex, false);
}

Pattern *pattern_new(const char *text, Error **err) {
    size_t length = strlen(text);
    if (length == 0 || !g_utf8_validate(text, -1, NULL)) {
        error_set(err, ERROR_CONFIG, "a table's name is empty, or not UTF-8");
        return NULL;
    }
    bool is_regex = length > 2 && text[0] == '/' && text[length - 1] == '/';
    g_autofree char *body = is_regex ? g_strndup(text + 1, length - 2) : glob_to_regex(text);
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", body);
    g_autoptr(GError) failure = NULL;
    GRegex *regex = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, &failure);
    if (!regex) {
        const char *reason = g_strrstr(failure->message, ": ");
        error_set(err, ERROR_CONFIG, "%s is not a regular expression%s", text,
                  reason ? reason : "");
        error_set_hint(err, "Correct it, or write a glob such as orders_*");
        return NULL;
    }
    Pattern pattern = {g_strdup(text), !is_regex && !strpbrk(text, "*?"), false, regex};
    return g_memdup2(&pattern, sizeof pattern);
}

void pattern_free(Pattern *pattern) {
    g_regex_unref(pattern->regex);
    g_free(pattern->text);
    g_free(pattern);
}

static bool matches(const Pattern *pattern, const char *name) {
    if (pattern->exact)
        return strcmp(pattern->text, name) == 0;
    return g_utf8_validate(name, -1, NULL) && g_regex_match(pattern->regex, name, 0, NULL);
}

// Only a pattern with a dot of its own is held against the space: shop* is not every table of shop.
bool pattern_names_space(const Pattern *pattern) {
    return strstr(pattern->text, *pattern->text == '/' ? "\\." : ".") != NULL;
}

bool pattern_matches(const Pattern *pattern, const TableName *table) {
    if (matches(pattern, table->name))
        return true;
    if (!pattern_names_space(pattern))
        return false;
    g_autofree char *qualified = g_strconcat(table->space, ".", table->name, NULL);
    return matches(pattern, qualified);
}

bool patterns_match(const GPtrArray *patterns, const TableName *table) {
    for (size_t i = 0; i < patterns->len; i++) {
        if (pattern_matches(patterns->pdata[i], table))
            return true;
    }
    return false;
}
