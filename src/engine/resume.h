// Squares the saved state with the plan, before a run's threads start: which tables go on where
// they were, which are rebuilt, and where the log is read from.
#pragma once

#include "engine/links.h"

// `lost_log` is why the saved position is of no more use, or NULL.
bool resume_run(Links *links, const Plan *plan, const char *lost_log, Error **err);
// Whether a `copy` that starts now goes on with an interrupted one.
bool copy_is_resumed(const State *state);
