// One thread's connections, opened when first needed, and its patience with them.
#pragma once

#include "engine/run.h"

// Counts failures in a row, to space the attempts.
typedef struct {
    int failures;
    gint64 since;
} Backoff;

// Sleeps before the next attempt. Fails when stopped, or once a run that has an end has waited
// too long; `*err` is otherwise cleared.
bool backoff_wait(Backoff *backoff, const RunOptions *options, Stop *stop, Error **err);

typedef struct {
    Run *run;
    Stop *stop; // cuts the source off. The target may finish its statement, until the run aborts
    Source *source;
    Target *target;
    Backoff backoff;
} Links;

Source *links_source(Links *links, Error **err);
Target *links_target(Links *links, Error **err);
void links_close(Links *links);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Links, links_close)

// The log's end, once reads see all before it.
char *links_log_end(Links *links, Error **err);
bool links_save(Links *links, Error **err);

typedef enum {
    RECOVERY_RETRY,
    RECOVERY_TABLE, // the table is to blame, and the error is left for the caller
    RECOVERY_END,   // the run is ending
} Recovery;

// After any failure. Closes the connections, and waits if trying again can help.
Recovery links_recover(Links *links, Error **err);
// After a success.
void links_recovered(Links *links);
