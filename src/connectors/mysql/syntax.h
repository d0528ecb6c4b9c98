// MySQL's SQL syntax: its dialect on the way in, quoting on the way out.
#pragma once

#include "base/lexer.h"

// The bits of sql_mode that change how text is read.
enum { SQL_MODE_ANSI_QUOTES = 1 << 2, SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20 };

Lexer sql_lexer(Bytes sql, uint64_t sql_mode);

void sql_put_name(Buffer *sql, const char *name);
// A name as a value, to compare with information_schema's.
void sql_put_catalog_name(Buffer *sql, const char *name);
// A literal of exactly these bytes, whatever the sql_mode. `charset` is a name from the catalog.
void sql_put_literal(Buffer *sql, const char *charset, Bytes value);
