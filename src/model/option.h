// Option tables. One table drives parsing, error messages, --help and the reference page.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    OPTION_TEXT,     // char *
    OPTION_FLAG,     // bool
    OPTION_NUMBER,   // int64_t
    OPTION_DURATION, // int64_t milliseconds, written as 250ms, 5s, 2m or 1h
    OPTION_SIZE,     // int64_t bytes, written as 64MB or 1GB
    OPTION_CHOICE,   // int: an index into `choices`
    OPTION_LIST,     // char **, ending with NULL
    OPTION_MAP,      // char **: keys and values in turn, ending with NULL
} OptionKind;

// A table ends with an entry that has no name.
typedef struct {
    const char *name;
    OptionKind kind;
    size_t offset; // of the value in the struct that the table describes
    const char *help;
    const char *const *choices;
    int64_t min, max;
    bool file_only; // has no command-line flag
} Option;

// Names match in any letter case, with - for _.
const Option *option_find(const Option *table, const char *name);
// Fails with the closest name, or all of them, from a list of tables that ends with NULL.
bool option_fail_unknown(const Option *const *tables, const char *name, Error **err);
// Parses one value into `settings`. A list or a map gains an item.
bool option_set(const Option *option, void *settings, const char *text, Error **err);
// Makes the values of a struct that was copied byte for byte its own.
void options_duplicate(const Option *table, void *settings);
void options_clear(const Option *table, void *settings);
void option_clear(const Option *option, void *settings);
