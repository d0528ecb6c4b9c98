// The tokens of SQL that people wrote.
#pragma once

#include "base/cursor.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NAME, TOKEN_STRING, TOKEN_SYMBOL } TokenKind;

// Where a server departs from standard SQL.
typedef struct {
    bool mysql_comments; // # begins one, -- needs a blank, and the contents of /*! ... */ count
    bool backslash_escapes;
    bool double_quoted_strings;
} Dialect;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// Holds the current token. Comments are skipped. A copy of the struct is a bookmark.
typedef struct {
    Cursor in;
    Dialect dialect;
    bool in_executable_comment;
    TokenKind kind;
    Bytes text; // with its quotes
} Lexer;

Lexer lexer_start(Bytes sql, Dialect dialect);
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
