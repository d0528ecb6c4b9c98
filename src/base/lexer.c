#include "base/lexer.h"

static bool comes_next(const Cursor *in, const char *text) {
    size_t size = strlen(text);
    return cursor_left(in) >= size && memcmp(in->at, text, size) == 0;
}

static bool skip(Cursor *in, const char *text) {
    return comes_next(in, text) && cursor_take(in, strlen(text)).size;
}

static void skip_past(Cursor *in, const char *text) {
    while (cursor_left(in) && !skip(in, text))
        in->at++;
}

static bool is_word_byte(const Lexer *lexer, uint8_t byte) {
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80 ||
           (byte == '#' && !lexer->dialect.mysql_comments);
}

static bool begins_line_comment(const Lexer *lexer) {
    const Cursor *in = &lexer->in;
    if (!lexer->dialect.mysql_comments)
        return comes_next(in, "--");
    return *in->at == '#' || (comes_next(in, "--") && (cursor_left(in) == 2 || in->at[2] <= ' '));
}

static void skip_blanks(Lexer *lexer) {
    for (Cursor *in = &lexer->in; cursor_left(in);) {
        if (*in->at <= ' ') {
            in->at++;
        } else if (lexer->dialect.mysql_comments && (skip(in, "/*!") || skip(in, "/*M!"))) {
            lexer->in_executable_comment = true;
            while (cursor_left(in) && g_ascii_isdigit(*in->at))
                in->at++;
        } else if (lexer->in_executable_comment && skip(in, "*/")) {
            lexer->in_executable_comment = false;
        } else if (skip(in, "/*")) {
            skip_past(in, "*/");
        } else if (begins_line_comment(lexer)) {
            skip_past(in, "\n");
        } else {
            return;
        }
    }
}

static bool has_escapes(const Lexer *lexer) {
    return lexer->kind == TOKEN_STRING && lexer->dialect.backslash_escapes;
}

static void skip_quoted(Lexer *lexer, uint8_t quote) {
    for (Cursor *in = &lexer->in; cursor_left(in);) {
        uint8_t byte = cursor_byte(in);
        bool doubled = byte == quote && cursor_left(in) && *in->at == quote;
        if (doubled || (byte == '\\' && has_escapes(lexer)))
            cursor_byte(in);
        else if (byte == quote)
            return;
    }
}

void lexer_next(Lexer *lexer) {
    skip_blanks(lexer);
    Cursor *in = &lexer->in;
    const uint8_t *start = in->at;
    uint8_t first = cursor_byte(in);
    if (in->at == start) {
        lexer->kind = TOKEN_END;
    } else if (is_word_byte(lexer, first)) {
        lexer->kind = TOKEN_WORD;
        while (cursor_left(in) && is_word_byte(lexer, *in->at))
            in->at++;
    } else if (first == '`' || first == '"' || first == '\'') {
        bool name = first == '`' || (first == '"' && !lexer->dialect.double_quoted_strings);
        lexer->kind = name ? TOKEN_NAME : TOKEN_STRING;
        skip_quoted(lexer, first);
    } else {
        lexer->kind = TOKEN_SYMBOL;
    }
    lexer->text = (Bytes){start, (size_t)(in->at - start)};
}

Lexer lexer_start(Bytes sql, Dialect dialect) {
    Lexer lexer = {.in = cursor_over(sql), .dialect = dialect};
    lexer_next(&lexer);
    return lexer;
}

static bool is_word(const Lexer *lexer, const char *word, size_t size) {
    return (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_SYMBOL) && lexer->text.size == size &&
           g_ascii_strncasecmp((const char *)lexer->text.data, word, size) == 0;
}

bool lexer_is(const Lexer *lexer, const char *word) {
    return is_word(lexer, word, strlen(word));
}

bool lexer_is_any(const Lexer *lexer, const char *const *words) {
    while (*words && !lexer_is(lexer, *words))
        words++;
    return *words != NULL;
}

bool lexer_accept(Lexer *lexer, const char *words) {
    Lexer ahead = *lexer;
    while (*words) {
        size_t size = strcspn(words, " ");
        if (!is_word(&ahead, words, size))
            return false;
        lexer_next(&ahead);
        words += size + (words[size] == ' ');
    }
    *lexer = ahead;
    return true;
}

bool lexer_seek(Lexer *lexer, const char *words) {
    for (; lexer->kind != TOKEN_END; lexer_next(lexer)) {
        if (lexer_accept(lexer, words))
            return true;
    }
    return false;
}

static uint8_t unescape(uint8_t byte) {
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\032";
    const char *letter = byte ? strchr(letters, byte) : NULL;
    return letter ? (uint8_t)meanings[letter - letters] : byte;
}

void lexer_put_value(const Lexer *lexer, Buffer *out) {
    Bytes text = lexer->text;
    if (lexer->kind != TOKEN_NAME && lexer->kind != TOKEN_STRING) {
        buffer_append(out, text.data, text.size);
        return;
    }
    for (size_t i = 1; i + 1 < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '\\' && has_escapes(lexer))
            byte = unescape(text.data[++i]);
        else if (byte == text.data[0])
            i++;
        buffer_put_byte(out, byte);
    }
}

char *lexer_take_name(Lexer *lexer) {
    if (lexer->kind != TOKEN_WORD && lexer->kind != TOKEN_NAME)
        return NULL;
    g_auto(Buffer) name = {0};
    lexer_put_value(lexer, &name);
    lexer_next(lexer);
    return bytes_to_string(buffer_bytes(&name));
}
