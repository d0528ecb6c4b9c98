#include "connectors/mysql/syntax.h"

#include "base/text.h"

Lexer sql_lexer(Bytes sql, uint64_t sql_mode) {
    return lexer_start(sql,
                       (Dialect){.mysql_comments = true,
                                 .backslash_escapes = !(sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES),
                                 .double_quoted_strings = !(sql_mode & SQL_MODE_ANSI_QUOTES)});
}

void sql_put_name(Buffer *sql, const char *name) {
    buffer_put_byte(sql, '`');
    for (; *name; name++) {
        if (*name == '`')
            buffer_put_byte(sql, '`');
        buffer_put_byte(sql, *name);
    }
    buffer_put_byte(sql, '`');
}

// In the catalog's own character set: MariaDB then opens only the table that is named.
void sql_put_catalog_name(Buffer *sql, const char *name) {
    sql_put_literal(sql, "utf8mb3", bytes_of(name));
}

void sql_put_literal(Buffer *sql, const char *charset, Bytes value) {
    buffer_put_byte(sql, '_');
    for (; g_ascii_isalnum(*charset); charset++)
        buffer_put_byte(sql, *charset);
    buffer_put_text(sql, " X'");
    text_put_hex(sql, value);
    buffer_put_byte(sql, '\'');
}
