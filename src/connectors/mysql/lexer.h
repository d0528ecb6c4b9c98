// MySQL's SQL syntax: tokens on the way in, quoting on the way out.
#pragma once

#include "base/cursor.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NAME, TOKEN_STRING, TOKEN_SYMBOL } TokenKind;

// The bits of sql_mode that change how text is read.
enum { SQL_MODE_ANSI_QUOTES = 1 << 2, SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20 };

// Holds the current token. Comments are skipped, except the executable /*! ... */ kind, whose
// contents count. A copy of the struct is a bookmark.
typedef struct {
    Cursor in;
    uint64_t sql_mode;
    bool in_executable_comment;
    TokenKind kind;
    Bytes text; // with its quotes
} Lexer;

Lexer lexer_start(Bytes sql, uint64_t sql_mode);
void lexer_next(Lexer *lexer);
// Whether the token is this keyword or symbol.
bool lexer_is(const Lexer *lexer, const char *word);
bool lexer_is_any(const Lexer *lexer, const char *const *words);
// Moves past these keywords, separated by spaces, if all of them come next.
bool lexer_accept(Lexer *lexer, const char *words);
// Moves past the next occurrence. False, at the end, when there is none.
bool lexer_seek(Lexer *lexer, const char *words);
// The token without its quotes and escapes.
void lexer_put_value(const Lexer *lexer, Buffer *out);
// Takes an identifier, or returns NULL.
char *lexer_take_name(Lexer *lexer);

void sql_put_name(Buffer *sql, const char *name);
// A name as a value, to compare with information_schema's.
void sql_put_catalog_name(Buffer *sql, const char *name);
// A literal of exactly these bytes, whatever the sql_mode. `charset` is a name from the catalog.
void sql_put_literal(Buffer *sql, const char *charset, Bytes value);
