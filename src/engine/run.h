// One run of a job: what its threads share, and each table's life.
//
//   follower (follow.c) --rounds--> flusher (flush.c) --> target
//   workers (workers.c): begin rebuilds, copy ranges, merge
//   supervisor (engine.c): keeps the lock, saves the state, reports
//
// `mutex` guards the state and every field below that is not marked otherwise. No thread talks to
// a server while it holds it.
#pragma once

#include "base/lock.h"
#include "engine/engine.h"
#include "engine/round.h"

#include <stdatomic.h>

// The least time between saves, by what there is to save. An idle job saves too, so that `status`
// can tell it from a stuck one.
#define SAVE_PROGRESS (200 * MILLISECONDS)
#define SAVE_CHECKPOINT (1 * SECONDS)
#define SAVE_IDLE (10 * SECONDS)

struct Table {
    TableState *state;
    const TableEntry *entry;
    // Goes up whenever the table's rebuild or live copy is given up. Work that carries an older
    // epoch is void. Read without the mutex.
    atomic_uint epoch;
    int claims;     // while there is one, no worker takes up the table
    int users;      // threads that are writing to it
    char *joins_at; // a rebuild is ready, and waits for the follower to take it up from here
    bool must_wait; // reads must first wait until the log's end is visible
    bool was_cut;   // it is being copied in more than one snapshot

    uint64_t bytes_expected;
    atomic_uint_fast64_t rows_in_flight;
    gint64 not_before; // the next rebuild
    int setbacks;      // rebuilds given up in a row
    int strikes;       // recent failures that a rebuild should have cured
    gint64 struck_at;

    struct { // the follower's alone
        unsigned epoch;
        bool closed; // a step that ends the epoch is on its way to the flusher
        char *gate;  // changes count from here on
        Share *share;
    } follow;
};

typedef struct {
    Job *job;
    const RunOptions *options;
    const char *default_space;
    char *target_identity;
    int threads;
    bool takes_rows;     // the target is a row target
    bool copies_nothing; // this run starts a job with --no-copy
    Stop *winding;       // workers and the follower stop; the flusher finishes its round
    Stop *abort;         // everything stops: the lock is lost, or winding down takes too long
    Stop *joined;        // the threads have ended

    GMutex mutex;
    GCond changed;
    State *state;
    GPtrArray *tables;
    GHashTable *tables_by_name, *tables_by_target;
    Error *failure;
    gint64 save_interval;
    gint64 complained_at;
    gint64 next_row_at; // under max_rows_per_second

    GPtrArray *for_follower; // tables that join or drain
    int wake_fd;             // the follower's
    char *goal;              // the log's end when the run began; constant
    bool goal_reached;
    Round *flushing, *spare_round;
    GCond handed_over; // in either direction
    gint64 next_round_at;
    bool follower_ended, flusher_ended;

    GMutex save_mutex; // taken before `mutex`
    uint32_t save_sequence;
    bool may_be_ahead; // of the target, since a round's commit failed; so it must not be saved
} Run;

// Takes the state.
Run *run_new(Job *job, const RunOptions *options, State *state, const char *default_space);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

#define RUN_LOCKED(run) LOCKED(&(run)->mutex)

// These take the mutex themselves.
void run_fail_take(Run *run, Error *error);
void run_wind_down(Run *run);
bool run_save(Run *run, Target *target, Error **err);
// With `save_mutex` held.
bool run_save_locked(Run *run, Target *target, Error **err);
Report *run_report(Run *run);

// The rest need the mutex held.
Table *run_add_table(Run *run, const TableName *name, const TableEntry *entry);
void run_want_save(Run *run, gint64 interval);
void run_wake_follower(Run *run);
// Whether nothing is left to do but follow.
bool run_is_settled(const Run *run);
// Ends the table's epoch.
void run_leave(Run *run, Table *table, Phase phase, const char *reason);
// The log says that the table changed: it is stale.
void run_rebuild(Run *run, Table *table, const char *cause);
// Sets the table aside, or has it rebuilt where that may help. Nothing happens in another epoch.
void run_table_failed(Run *run, Table *table, unsigned epoch, const Error *error);
// The rebuilt table is what readers see.
void run_published(Run *run, Table *table);
// Where the table's rows go now. Free the name.
char *run_destination_name(const Run *run, const Table *table);
void run_count(Table *table, Tally tally);
