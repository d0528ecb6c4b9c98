// What a front end can ask of the engine, beside engine/plan.h. Events go to GLib's log.
#pragma once

#include "engine/plan.h"
#include "engine/report.h"

typedef struct {
    bool follow;          // sync, rather than copy
    bool schema_only;     // create the missing tables, and no more
    bool until_caught_up; // end once all that was committed before the start is in the target
    const char *from;     // copy nothing, and follow from this position or "now"; or NULL

    // Called several times a second, on the caller's thread. May be NULL.
    void (*observe)(void *context, const Report *report);
    void *context;
} RunOptions;

typedef struct {
    bool began;         // it got past the checks, so the target may have changed
    bool finished;      // it reached its end, rather than being stopped
    Findings *findings; // of the checks, or NULL
    Report *report;     // the last, or NULL
} Outcome;

// Runs until the job ends or `stop` is requested, riding out lost connections. A table that is set
// aside is no failure: the report shows it.
bool engine_run(Job *job, const RunOptions *options, Stop *stop, Outcome *outcome, Error **err);
void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

// Neither of these needs the source.
Report *engine_status(const Job *job, Stop *stop, Error **err);
// `*known` is false when there was nothing to reset.
bool engine_reset(const Job *job, Stop *stop, bool *known, Error **err);
