// ${VAR} and ${file:path}, with $${ for a literal ${.
#pragma once

#include "base/error.h"

typedef struct {
    const char *directory; // where a relative path starts; NULL for the current one
    bool percent_decode;   // the text around the references, never their values
} Expansion;

char *expand(const char *text, Expansion expansion, Error **err);
// The length of the reference that starts here, or 0.
size_t expand_reference_length(const char *text);
