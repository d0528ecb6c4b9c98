// One process writes a job at a time.
#pragma once

#include "job/job.h"
#include "model/target.h"

// Waits a few seconds, as the lock of a process that was killed takes a moment to die.
// ERROR_BUSY when it stays taken.
Lock *ownership_take(const Job *job, Stop *stop, Error **err);
