// What the catalog says of one table while it is being described.
#pragma once

#include "model/source.h"

typedef struct {
    TableInfo *info;
    bool exists, is_external, is_index_organized, has_nested_table;
    bool skips_redo;                 // NOLOGGING
    bool logs_all_columns, logs_key; // supplementally
    bool has_identity, has_default_guard, defers_key;
    json_t *unique_keys; // by constraint or index: lists of column names
} Survey;

// Adds what stands in the way of following the table's redo, or makes that slower.
// `facts` are the database's.
void ora_judge_mining(const Survey *survey, const json_t *facts);
