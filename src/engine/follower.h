// The follower's own state, shared by its two halves: follow.c reads the log and decides when a
// round is due, and release.c takes the log's transactions into the round.
#pragma once

#include "engine/links.h"
#include "engine/threads.h"
#include "engine/transactions.h"

struct Follower {
    LogSink sink;
    Links links;
    Log *log;
    char *position; // where to open the log again while it is closed

    Transactions *transactions;
    Transaction *current;
    GHashTable *tables; // by TableName: a Table, or NULL for one that the job does not want
    // What an earlier run delivered, until the log has passed it. Its `restart` is not used.
    Checkpoint replay;
    uint64_t ordinal; // entries of the committing transaction that have been delivered

    Round *round;
    gint64 handed_over_at;
    int64_t current_at, opened_at; // Unix seconds
    bool goal_sent;
};

void follower_init_sink(Follower *follower);
// Gives the round to the flusher, once that is free. Fails when the run is ending.
bool follower_hand_over(Follower *follower, Error **err);
