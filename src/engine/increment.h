// Incremental copies: which rows a run takes, by a cursor column. docs/strategies.md has the rules.
#pragma once

#include "engine/state.h"
#include "job/job.h"

// Reports what is wrong with the table's cursor options.
void increment_vet(const Schema *schema, const TableOptions *options, Findings *findings);

// Asks the source how far this run goes, and gives the schema its filter. `saved` is where the last
// run ended, or NULL. `by_span` is set where the target's rows give way by their cursor. The
// options must have passed increment_vet.
bool increment_choose(Source *source, Schema *schema, const TableOptions *options,
                      const char *saved, bool by_span, Increment *increment, Error **err);

// Has a first run's span start at the source's lowest cursor, so that older rows in the target
// stay.
bool increment_narrow(Source *source, const Schema *schema, Span *span, Error **err);
// The lowest value that a later run's span can start at; NULL for no bound.
char *increment_look_back(const Schema *schema, const TableOptions *options, const Span *span);
