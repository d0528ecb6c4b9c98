// The steps that cannot be replayed blindly: swapping, merging, truncating and discarding.
// Each inspects the target first, so it can be taken again after a crash at any point.
#pragma once

#include "engine/links.h"

// Carries out the table's intent, which must be saved already, and clears it. The caller has
// claimed the table, and does not hold the mutex.
bool intent_carry_out(Links *links, Table *table, Error **err);
// Gives the intent up after a failure that is the table's own. Needs the mutex.
void intent_fail(Run *run, Table *table, const Error *error);
// Drops the tables of a rebuild that is given up.
bool intent_drop_leftovers(Target *target, const State *job, const TableState *table, Error **err);
