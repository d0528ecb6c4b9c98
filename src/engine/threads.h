// The threads of a run. Each takes the Run, and reports a fatal error with run_fail_take.
#pragma once

#include "engine/run.h"

void *worker_main(void *data);
void *flusher_main(void *data);

typedef struct Follower Follower;

// Opens the log at the state's checkpoint, before any thread starts.
Follower *follower_new(Run *run, Error **err);
void *follower_main(void *data);
void follower_free(Follower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)
