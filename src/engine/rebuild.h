// The first and the last step of a rebuild: the first copy, the fallback and `copy` are all one.
// The caller has claimed the table, and does not hold the mutex.
#pragma once

#include "engine/links.h"

typedef enum {
    BEGIN_LOAD,
    BEGIN_EMPTY, // only create the table; with --no-copy it is then live as it stands
} BeginKind;

// Reads the schema, starts a generation and creates the table that the rows go into.
bool rebuild_begin(Links *links, Table *table, unsigned epoch, BeginKind kind, Error **err);
// After the last range.
bool rebuild_finish(Links *links, Table *table, unsigned epoch, Error **err);
