// ClickHouse's SQL syntax: quoting on the way out, lists and quotes on the way in.
#pragma once

#include "base/buffer.h"

void ch_put_name(Buffer *sql, const char *name);
void ch_put_string(Buffer *sql, const char *text);
void ch_put_string_list(Buffer *sql, const char *const *texts, size_t count);

// Splits "a, f(b, c), 'd,e'" at its outer commas, up to the end or an unmatched ')', which
// `*end` (if asked for) then points to.
char **ch_split_list(const char *text, const char **end);
// Of the quoted string or name that the text starts with.
size_t ch_quoted_length(const char *text);
// The contents of one quoted string or name, or a bare word as it is. NULL for anything else, and
// for contents with a NUL.
char *ch_unquote(const char *text);
