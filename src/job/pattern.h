// A table's name, a glob, or /a regular expression/. Each matches whole names in any letter case,
// written bare or as space.name.
#pragma once

#include "base/error.h"
#include "model/schema.h"

typedef struct {
    char *text;
    bool is_name;
    bool exact; // a name that the source has in just this letter case matches no other
    GRegex *regex;
} Pattern;

Pattern *pattern_new(const char *text, Error **err);
void pattern_free(Pattern *pattern);
bool pattern_names_space(const Pattern *pattern);
bool pattern_matches(const Pattern *pattern, const TableName *table);
bool patterns_match(const GPtrArray *patterns, const TableName *table);
