// Progress while a job runs: live bars on a terminal, a plain line now and then in a pipe.
#pragma once

#include "engine/report.h"

typedef struct {
    double value;  // a second, smoothed
    uint64_t last; // the count at the last look
} Rate;

typedef struct {
    gint64 looked_at, logged_at;
    Rate rows, changes;
    uint64_t changes_logged;
    bool announced;
} Progress;

// For RunOptions.observe, with a Progress that starts as zero.
void progress_observe(void *context, const Report *report);
