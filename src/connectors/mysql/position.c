#include "connectors/mysql/position.h"

static bool parse_place(const char *text, Position *position) {
    const char *colon = strrchr(text, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 4, INT64_MAX, &position->offset, NULL))
        return false;
    position->file = g_uri_unescape_segment(text, colon, NULL);
    const char *dot = position->file ? strrchr(position->file, '.') : NULL;
    return dot && g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT64_MAX, NULL, NULL);
}

static bool parse_word(const char *word, bool mariadb, Position *position) {
    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : "";
    if (strcmp(word, "seeking") == 0)
        return position->seeking = true;
    if (g_str_has_prefix(word, "server=") && !position->server)
        return (position->server = g_strdup(value));
    if (g_str_has_prefix(word, "created="))
        return (position->created = (uint32_t)g_ascii_strtoull(value, NULL, 10));
    if (g_str_has_prefix(word, "gtid=") && !position->gtids)
        return (position->gtids = gtid_set_parse(value, mariadb));
    return !position->file && parse_place(word, position);
}

bool position_parse(const char *text, bool mariadb, Position *position) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        if (**word && !parse_word(*word, mariadb, position))
            return false;
    }
    return position->gtids || (position->file && !position->seeking);
}

char *position_text(const Position *position) {
    g_auto(Buffer) text = {0};
    if (position->file) {
        g_autofree char *file = g_uri_escape_string(position->file, NULL, false);
        buffer_printf(&text, "%s:%" G_GUINT64_FORMAT, file, position->offset);
    }
    if (position->server)
        buffer_printf(&text, " server=%s", position->server);
    if (position->created)
        buffer_printf(&text, " created=%u", position->created);
    if (position->gtids) {
        buffer_put_text(&text, " gtid=");
        gtid_set_put_text(position->gtids, &text);
    }
    if (position->seeking)
        buffer_put_text(&text, " seeking");
    return g_strchug(bytes_to_string(buffer_bytes(&text)));
}

void position_clear(Position *position) {
    g_free(position->file);
    g_free(position->server);
    g_clear_pointer(&position->gtids, gtid_set_free);
    *position = (Position){0};
}

// The number after the last dot of the name that ends at `end`.
static uint64_t file_number(const char *name, const char *end) {
    while (end > name && end[-1] != '.')
        end--;
    return g_ascii_strtoull(end, NULL, 10);
}

// This runs for each transaction while a table waits, so it parses no more than it must.
bool position_reached(const Position *position, const char *text) {
    const char *colon = text + strcspn(text, ":= ");
    if (*colon != ':')
        return true; // a bare GTID set, which is only ever where the reading began
    if (!position->file)
        return false;
    uint64_t ours = file_number(position->file, strchr(position->file, 0));
    uint64_t theirs = file_number(text, colon);
    return ours != theirs ? ours > theirs
                          : position->offset >= g_ascii_strtoull(colon + 1, NULL, 10);
}

bool binlog_file_follows(const char *file, const char *next) {
    const char *dot = strrchr(file, '.');
    return dot && strncmp(file, next, (size_t)(dot - file) + 1) == 0 &&
           file_number(next, strchr(next, 0)) > file_number(file, strchr(file, 0));
}
