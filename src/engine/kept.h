// The earlier copies of a table that `copy` keeps: TABLE_old, or several with their dates.
#pragma once

#include "engine/links.h"

// The name that the live table will be kept under.
bool kept_choose_name(Run *run, Target *target, const Table *table, char **name, Error **err);

// Gives the table `from` the name that was chosen, and drops the copies that are now too many.
// `id` is its id, which the state then remembers if `*kept` is set. It can be done again.
bool kept_install(Target *target, const TableState *state, const char *from, const char *id,
                  bool *kept, Error **err);
// With the run's mutex held.
void kept_record(TableState *state, const char *id);
