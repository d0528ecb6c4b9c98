// What can be wrong with a user's own table, in the same words for each row target.
#pragma once

#include "model/finding.h"
#include "model/schema.h"

typedef struct {
    const char *name, *type;
    bool converts;    // it can hold the field's values
    bool merges_keys; // it is in the key, and takes distinct texts for equal
} OwnColumn;

// `column` is NULL where the table lacks it, and `usual` is the type that the job would give it.
// Returns whether it will do.
bool own_column_assess(const Field *field, const OwnColumn *column, const char *usual,
                       Findings *findings);
void own_column_needs_value(const char *name, Findings *findings);
void own_table_lacks_key(Findings *findings);
