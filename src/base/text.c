#include "base/text.h"

// Edits that turn one word into the other, a swap of neighbours counting as one.
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
    g_autofree size_t *cost = g_new0(size_t, rows * columns);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            size_t *cell = &cost[i * columns + j];
            if (i == 0 || j == 0) {
                *cell = i + j;
                continue;
            }
            const size_t *above = cell - columns;
            *cell = MIN(MIN(*above, cell[-1]) + 1, above[-1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                *cell = MIN(*cell, (above - columns)[-2] + 1);
        }
    }
    return cost[rows * columns - 1];
}

const char *text_closest(const char *word, const char *const *candidates) {
    g_autofree char *typed = g_ascii_strdown(word, (gssize)MIN(strlen(word), 256));
    const char *closest = NULL;
    size_t best = strlen(typed) / 3 + 2;
    for (; *candidates; candidates++) {
        g_autofree char *candidate = g_ascii_strdown(*candidates, -1);
        size_t distance = edit_distance(typed, candidate);
        if (distance < best && distance < strlen(candidate)) {
            best = distance;
            closest = *candidates;
        }
    }
    return closest;
}

bool text_same_word(const char *a, const char *b) {
    if (g_str_is_ascii(a) || !g_utf8_validate(a, -1, NULL) || !g_utf8_validate(b, -1, NULL))
        return g_ascii_strcasecmp(a, b) == 0;
    g_autofree char *folded_a = g_utf8_casefold(a, -1);
    g_autofree char *folded_b = g_utf8_casefold(b, -1);
    return strcmp(folded_a, folded_b) == 0;
}

char *text_count(uint64_t count) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT, count);
    for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}

char *text_duration(double seconds) {
    if (seconds < 10)
        return g_strdup_printf("%.1f s", seconds);
    long whole = (long)seconds;
    if (whole < 60)
        return g_strdup_printf("%ld s", whole);
    if (whole < 3600)
        return g_strdup_printf("%ld min %ld s", whole / 60, whole % 60);
    return g_strdup_printf("%ld h %ld min", whole / 3600, whole / 60 % 60);
}

void text_put_hex(Buffer *out, Bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_put_byte(out, "0123456789abcdef"[bytes.data[i] >> 4]);
        buffer_put_byte(out, "0123456789abcdef"[bytes.data[i] & 15]);
    }
}

void text_replace(char **slot, const char *text) {
    char *copy = g_strdup(text);
    g_free(*slot);
    *slot = copy;
}

bool text_is_utf8(Bytes text) {
    for (size_t at = 0; at < text.size; at++) {
        const char *start = (const char *)text.data + at, *end;
        g_utf8_validate_len(start, text.size - at, &end);
        at += (size_t)(end - start);
        if (at < text.size && *end)
            return false;
    }
    return true;
}

size_t text_prefix_size(Bytes utf8, size_t characters) {
    for (size_t at = 0, seen = 0; utf8.size > characters && at < utf8.size; at++) {
        if ((utf8.data[at] & 0xC0) != 0x80 && seen++ == characters)
            return at;
    }
    return utf8.size;
}
