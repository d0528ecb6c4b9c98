// Incremental copies: which rows a run takes, by a cursor column. docs/strategies.md has the rules.
#pragma once

#include "engine/state.h"
#include "job/job.h"

// Reports what is wrong with the table's cursor options.
void increment_vet(const Schema *schema, const TableOptions *options, Findings *findings);

// Asks the source how far this run goes, and gives the schema its filter. `saved` is where the last
// run ended, or NULL. The options must have passed increment_vet.
bool increment_choose(Source *source, Schema *schema, const TableOptions *options,
                      const char *saved, Increment *increment, Error **err);
