#include "job/expand.h"

#include "base/file.h"
#include "base/text.h"

#define LARGEST_SECRET (64 * KIB)

size_t expand_reference_length(const char *text) {
    const char *end = g_str_has_prefix(text, "${") ? strchr(text, '}') : NULL;
    return end ? (size_t)(end - text) + 1 : 0;
}

// Without the byte-order mark and the line ends that editors add.
static bool append_file(GString *out, const char *path, const char *directory, Error **err) {
    g_autofree char *full = g_canonicalize_filename(path, directory);
    g_auto(Buffer) contents = {0};
    if (!read_small_file(full, LARGEST_SECRET, &contents, err))
        return CONTEXT(err, "${file:%s}", path);
    while (contents.size && strchr("\r\n", contents.data[contents.size - 1]))
        contents.size--;
    const char *text = buffer_string(&contents);
    if (strlen(text) != contents.size)
        return FAIL(err, ERROR_CONFIG, "${file:%s}: the file is not text in UTF-8", path);
    g_string_append(out, text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    return true;
}

static bool append_reference(GString *out, const char *name, const char *directory, Error **err) {
    if (g_str_has_prefix(name, "file:"))
        return append_file(out, name + strlen("file:"), directory, err);
    // What is not a name may be part of a password, so it is not repeated.
    if (!g_regex_match_simple("^[A-Za-z_]\\w*$", name, 0, 0)) {
        error_set(err, ERROR_CONFIG, "a ${ is not followed by a variable's name and a }");
        return HINT(err, "Write ${NAME} or ${file:PATH}, or $${ for the characters themselves");
    }
    const char *value = g_getenv(name);
    if (!value) {
        error_set(err, ERROR_CONFIG, "the environment variable %s is not set", name);
        return HINT(err, "Export it, or read the value from a file with ${file:PATH}");
    }
    g_string_append(out, value);
    return true;
}

char *expand(const char *text, Expansion expansion, Error **err) {
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text) {
        if (g_str_has_prefix(text, "$${")) {
            g_string_append(out, "${");
            text += 3;
        } else if (g_str_has_prefix(text, "${")) {
            size_t length = expand_reference_length(text);
            g_autofree char *name = g_strndup(text + 2, length ? length - 3 : 0);
            if (!append_reference(out, name, expansion.directory, err))
                return NULL;
            text += length;
        } else if (expansion.percent_decode && *text == '%' && g_ascii_isxdigit(text[1]) &&
                   g_ascii_isxdigit(text[2]) && text_hex_byte(text + 1)) {
            g_string_append_c(out, (char)text_hex_byte(text + 1));
            text += 3;
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(g_steal_pointer(&out), false);
}
