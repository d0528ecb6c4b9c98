#include "connectors/oracle/redo.h"

#include "base/cursor.h"
#include "base/text.h"
#include "connectors/oracle/values.h"

#define IGNORED SIZE_MAX // as a column's index

// A fault sets the cursor's `overrun`, after which every step takes nothing.
typedef struct {
    Cursor in;
    const uint8_t *fault;
    const OraTable *table;
    bool numbered;
    bool lenient; // an extended string ends at the first quote after which the statement can go on
    size_t next_column; // columns mostly come in order
    bool by_number;     // the column last taken was named so
    Redo *redo;
} Parser;

static void fail(Parser *parser) {
    if (!parser->fault)
        parser->fault = parser->in.at;
    cursor_fail(&parser->in);
}

static void skip_comment(Cursor *in) {
    const uint8_t *end = memmem(in->at + 2, cursor_left(in) - 2, "*/", 2);
    in->at = end ? end + 2 : in->end;
}

// The next byte that counts, or 0.
ALWAYS_INLINE uint8_t peek(Cursor *in) {
    while (in->at < in->end) {
        if (*in->at <= ' ')
            in->at++;
        else if (G_UNLIKELY(*in->at == '/') && cursor_left(in) > 1 && in->at[1] == '*')
            skip_comment(in);
        else
            return *in->at;
    }
    return 0;
}

// For symbols, and for words as LogMiner spells them.
ALWAYS_INLINE bool accept(Parser *parser, const char *text) {
    Cursor *in = &parser->in;
    size_t size = strlen(text);
    bool found =
        peek(in) == (uint8_t)*text && cursor_left(in) >= size && memcmp(in->at, text, size) == 0;
    in->at += found ? size : 0;
    return found;
}

ALWAYS_INLINE void expect(Parser *parser, const char *text) {
    if (G_UNLIKELY(!accept(parser, text)))
        fail(parser);
}

static Bytes take_word(Cursor *in) {
    peek(in);
    const uint8_t *start = in->at;
    while (in->at < in->end && (g_ascii_isalnum(*in->at) || *in->at == '_'))
        in->at++;
    return (Bytes){start, (size_t)(in->at - start)};
}

// Up to the next such quote, which it passes.
ALWAYS_INLINE Bytes take_until(Parser *parser, char quote) {
    Cursor *in = &parser->in;
    const uint8_t *start = in->at, *end = memchr(start, quote, cursor_left(in));
    if (G_UNLIKELY(!end)) {
        fail(parser);
        return (Bytes){in->at, 0};
    }
    in->at = end + 1;
    return (Bytes){start, (size_t)(end - start)};
}

static bool can_follow_value(const Parser *parser) {
    Parser ahead = *parser;
    if (accept(&ahead, ",")) {
        uint8_t next = peek(&ahead.in);
        return parser->redo->kind == REDO_INSERT ? next == '\'' || g_ascii_isupper(next)
                                                 : next == '"' || accept(&ahead, "a.\"");
    }
    if (accept(&ahead, "where") || accept(&ahead, "and"))
        return accept(&ahead, "\"") || accept(&ahead, "a.") || accept(&ahead, "ROWID");
    accept(&ahead, ")");
    accept(&ahead, ";");
    return !peek(&ahead.in);
}

// After the opening quote.
ALWAYS_INLINE Literal take_string(Parser *parser, bool lenient) {
    Literal literal = {LITERAL_PLAIN, take_until(parser, '\'')};
    while (G_UNLIKELY(lenient ? !parser->in.overrun && !can_follow_value(parser)
                              : cursor_accept(&parser->in, '\''))) {
        Bytes more = take_until(parser, '\'');
        literal.kind = LITERAL_QUOTED;
        literal.text.size = (size_t)(more.data + more.size - literal.text.data);
    }
    return literal;
}

// The first argument is the value. A mask after it is the session's, which we have set.
static Literal take_arguments(Parser *parser) {
    Literal literal = {LITERAL_UNKNOWN};
    expect(parser, "(");
    if (accept(parser, "'"))
        literal = take_string(parser, false);
    else if (accept(parser, ":"))
        take_word(&parser->in);
    while (accept(parser, ",")) {
        expect(parser, "'");
        take_string(parser, false);
    }
    expect(parser, ")");
    return literal;
}

static Literal take_bare_number(Parser *parser) {
    const uint8_t *start = parser->in.at;
    while (cursor_left(&parser->in) && *parser->in.at && strchr("0123456789.+-eE", *parser->in.at))
        parser->in.at++;
    if (parser->in.at == start)
        fail(parser);
    return (Literal){LITERAL_PLAIN, {start, (size_t)(parser->in.at - start)}};
}

static Literal take_call(Parser *parser) {
    if (accept(parser, "NULL"))
        return (Literal){LITERAL_NULL};
    if (accept(parser, "Unsupported") || accept(parser, "LM_EMPTY_STRING")) {
        accept(parser, "Type");
        return (Literal){LITERAL_UNKNOWN};
    }
    Bytes function = take_word(&parser->in);
    Literal literal = take_arguments(parser);
    if (literal.kind == LITERAL_UNKNOWN ||
        (function.size > 3 && memcmp(function.data, "TO_", 3) == 0))
        return literal;
    literal.kind = bytes_equal(function, bytes_of("UNISTR"))     ? LITERAL_UNISTR
                   : bytes_equal(function, bytes_of("HEXTORAW")) ? LITERAL_HEX
                                                                 : LITERAL_UNKNOWN;
    return literal;
}

ALWAYS_INLINE Literal take_term(Parser *parser, bool lenient) {
    if (accept(parser, "'"))
        return take_string(parser, lenient);
    if (G_UNLIKELY(accept(parser, ":"))) // a placeholder
        return (Literal){LITERAL_UNKNOWN, take_word(&parser->in)};
    return g_ascii_isalpha(peek(&parser->in)) ? take_call(parser) : take_bare_number(parser);
}

static void take_value(Parser *parser, Literal *image, size_t column, bool by_number) {
    bool extended = column != IGNORED && parser->table->columns[column].extended;
    const uint8_t *start = parser->in.at;
    Literal literal = take_term(parser, extended && parser->lenient);
    parser->redo->doubtful |=
        extended && (literal.kind == LITERAL_PLAIN || literal.kind == LITERAL_QUOTED);
    while (G_UNLIKELY(accept(parser, "||"))) {
        bool known = take_term(parser, false).kind > LITERAL_NULL && literal.kind > LITERAL_NULL;
        literal = (Literal){known && !by_number ? LITERAL_JOINED : LITERAL_UNKNOWN,
                            {start, (size_t)(parser->in.at - start)}};
    }
    if (by_number && literal.kind == LITERAL_HEX)
        literal.kind = LITERAL_STORED;
    if (column != IGNORED)
        image[column] = literal;
}

static size_t find_numbered(const Parser *parser, Bytes name) {
    Cursor in = cursor_over(name);
    if (!bytes_equal(cursor_take(&in, strlen("COL ")), bytes_of("COL ")))
        return IGNORED;
    Bytes digits = cursor_digits(&in);
    unsigned place = 0;
    for (size_t i = 0; i < digits.size && digits.size < 6 && !cursor_left(&in); i++)
        place = place * 10 + (digits.data[i] - '0');
    for (size_t tried = 0, count = parser->table->column_count; place && tried < count; tried++) {
        size_t index = (parser->next_column + tried) % count;
        if (parser->table->columns[index].stored == place)
            return index;
    }
    return IGNORED;
}

static size_t find_named(const Parser *parser, Bytes name) {
    const OraTable *table = parser->table;
    for (size_t tried = 0, index = parser->next_column; tried < table->column_count;
         tried++, index++) {
        if (index == table->column_count)
            index = 0;
        if (bytes_equal(table->columns[index].name, name))
            return index;
    }
    return IGNORED;
}

static size_t take_column(Parser *parser) {
    if (G_UNLIKELY(!accept(parser, "\""))) {
        accept(parser, "a.");
        if (accept(parser, "ROWID"))
            return IGNORED;
        expect(parser, "\"");
    }
    const uint8_t *start = parser->in.at;
    Bytes name = take_until(parser, '"');
    size_t column = parser->numbered ? find_numbered(parser, name) : IGNORED;
    parser->by_number = column != IGNORED;
    if (column == IGNORED && (column = find_named(parser, name)) == IGNORED) {
        parser->in.at = start;
        fail(parser);
        return IGNORED;
    }
    parser->next_column = column + 1;
    return column;
}

static void skip_table(Parser *parser) {
    do {
        expect(parser, "\"");
        take_until(parser, '"');
    } while (accept(parser, "."));
    accept(parser, "a"); // an alias; no word that can come here starts so
}

static void take_insert(Parser *parser) {
    Redo *redo = parser->redo;
    size_t count = 0;
    expect(parser, "into");
    skip_table(parser);
    expect(parser, "(");
    do {
        if (count == parser->table->column_count)
            fail(parser);
        else
            redo->listed[count++] = take_column(parser);
    } while (accept(parser, ","));
    expect(parser, ")");
    expect(parser, "values");
    for (size_t i = 0; i < count; i++) {
        if (i)
            expect(parser, ",");
        else
            expect(parser, "(");
        take_value(parser, redo->set, redo->listed[i], parser->by_number);
    }
    expect(parser, ")");
}

static void take_assignments(Parser *parser) {
    expect(parser, "set");
    do {
        size_t column = take_column(parser);
        expect(parser, "=");
        take_value(parser, parser->redo->set, column, parser->by_number);
    } while (accept(parser, ","));
}

static void take_conditions(Parser *parser) {
    parser->next_column = 0;
    for (bool more = accept(parser, "where"); more; more = accept(parser, "and")) {
        size_t column = take_column(parser);
        if (!accept(parser, "="))
            expect(parser, "IS");
        take_value(parser, parser->redo->where, column, parser->by_number);
    }
}

static void take_locator(Parser *parser) {
    size_t column = take_column(parser);
    if (column != IGNORED)
        parser->redo->set[column].kind = LITERAL_UNKNOWN;
    if (accept(parser, "into"))
        take_word(&parser->in);
    expect(parser, "from");
    skip_table(parser);
}

static bool take_statement(Parser *parser) {
    Redo *redo = parser->redo;
    redo->doubtful = false;
    memset(redo->set, 0, parser->table->column_count * sizeof(Literal));
    memset(redo->where, 0, parser->table->column_count * sizeof(Literal));
    if (accept(parser, "insert")) {
        redo->kind = REDO_INSERT;
        take_insert(parser);
    } else if (accept(parser, "update")) {
        redo->kind = REDO_UPDATE;
        skip_table(parser);
        take_assignments(parser);
    } else if (accept(parser, "delete")) {
        redo->kind = REDO_DELETE;
        expect(parser, "from");
        skip_table(parser);
    } else {
        redo->kind = REDO_LOCATOR;
        expect(parser, "select");
        take_locator(parser);
    }
    take_conditions(parser);
    if (redo->kind == REDO_LOCATOR && accept(parser, "for update"))
        return true; // the block goes on to write the LOB
    accept(parser, ";");
    if (peek(&parser->in))
        fail(parser);
    return !parser->in.overrun;
}

bool redo_parse(const OraTable *table, Bytes text, bool numbered, Redo *redo, size_t *stop) {
    const Parser start = {
        .in = cursor_over(text), .table = table, .numbered = numbered, .redo = redo};
    Parser parser = start;
    if (G_LIKELY(take_statement(&parser)))
        return true;
    *stop = (size_t)(parser.fault - start.in.at);
    if (!redo->doubtful)
        return false;
    parser = start;
    parser.lenient = true;
    return take_statement(&parser);
}

static bool put_hex(Buffer *out, Bytes text) {
    uint8_t *room = buffer_extend(out, text.size / 2);
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        if (!g_ascii_isxdigit(text.data[i]) || !g_ascii_isxdigit(text.data[i + 1]))
            return false;
        *room++ = text_hex_byte((const char *)text.data + i);
    }
    return text.size % 2 == 0;
}

static void put_unquoted(Buffer *out, Bytes text) {
    uint8_t *room = buffer_reserve(out, text.size);
    for (size_t i = 0; i < text.size; i += 1 + (text.data[i] == '\''))
        *room++ = text.data[i];
    out->size = (size_t)(room - out->data);
}

// A pair of surrogates may be split between two UNISTR calls, so `units` holds them until the end.
static bool add_unistr(Buffer *out, Buffer *units, Bytes text) {
    for (Cursor in = cursor_over(text); cursor_left(&in);) {
        uint8_t byte = cursor_byte(&in);
        if (byte == '\\' && !cursor_accept(&in, '\\')) {
            if (!put_hex(units, cursor_take(&in, 4)) || in.overrun)
                return false;
            continue;
        }
        if (byte == '\'')
            cursor_accept(&in, '\'');
        ora_put_utf16(out, buffer_bytes(units));
        units->size = 0;
        buffer_put_byte(out, byte);
    }
    return true;
}

static bool add_term(Buffer *out, Buffer *units, const Literal *term) {
    if (term->kind == LITERAL_UNISTR)
        return add_unistr(out, units, term->text);
    ora_put_utf16(out, buffer_bytes(units));
    units->size = 0;
    if (term->kind == LITERAL_HEX || term->kind == LITERAL_STORED)
        return put_hex(out, term->text);
    put_unquoted(out, term->text);
    return true;
}

bool redo_put_value(Buffer *out, const Literal *literal) {
    g_auto(Buffer) units = {0};
    bool sound = true;
    if (literal->kind == LITERAL_JOINED) {
        Parser parser = {.in = cursor_over(literal->text)};
        do {
            Literal term = take_term(&parser, false);
            sound &= add_term(out, &units, &term);
        } while (accept(&parser, "||"));
    } else {
        sound = add_term(out, &units, literal);
    }
    ora_put_utf16(out, buffer_bytes(&units));
    return sound;
}

static Bytes from_text(Bytes text, const char *sought) {
    const uint8_t *start = text.size ? memmem(text.data, text.size, sought, strlen(sought)) : NULL;
    return start ? (Bytes){start, (size_t)(text.data + text.size - start)} : (Bytes){0};
}

// Users' data only comes after a quote. An extended string's statement is itself in quotes.
bool redo_put_locator(Buffer *out, Bytes text, bool begins) {
    size_t unquoted = text.size - from_text(text, "'").size;
    Bytes select = from_text(text, "select \""), update = from_text(text, "update \"");
    if (select.size && text.size - select.size < unquoted) {
        buffer_append(out, select.data, select.size);
        return true;
    }
    if (!begins || !from_text(update, " where ").size || text.size - update.size > unquoted + 1)
        return false;
    Parser parser = {.in = cursor_over(update)};
    if (text.size - update.size < unquoted)
        buffer_append(out, update.data, update.size);
    else
        put_unquoted(out, take_string(&parser, false).text);
    return true;
}
