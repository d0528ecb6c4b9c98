// A stretch of the log that is flushed together: one insert for each table, then a checkpoint.
// The follower fills it and hands it to the flusher. All its tables share one pool of records,
// still as the source sent them, which overflows to disk.
#pragma once

#include "base/spool.h"
#include "engine/state.h"

typedef struct Table Table;

// One table's records, in the log's order.
typedef struct {
    Table *table;
    unsigned epoch;
    GArray *spans;
    // The flusher's results, which count only once the whole round is in the target.
    bool written;
    uint64_t counter;
    Tally tally;
} Share;

// What happens to a table once the round's rows are in the target.
typedef enum { STEP_DRAINED, STEP_TRUNCATED, STEP_CHANGED } StepKind;

typedef struct {
    Table *table;
    unsigned epoch;
    StepKind kind;
    char *cause;
} Step;

typedef struct {
    Spool *spool;
    GPtrArray *shares;
    size_t span_count;
    GArray *steps;
    Checkpoint checkpoint;
    int64_t current_at; // as in State
    bool reaches_goal;
} Round;

Round *round_new(size_t memory);
void round_free(Round *round);
// Empties it for reuse.
void round_reset(Round *round);
bool round_is_full(const Round *round);

Share *round_add_share(Round *round, Table *table, unsigned epoch);
bool round_add_record(Round *round, Share *share, Bytes record, Error **err);
void round_add_step(Round *round, Table *table, unsigned epoch, StepKind kind, const char *cause);

typedef bool RecordVisitor(void *context, Bytes record, Error **err);
bool round_visit(Round *round, const Share *share, RecordVisitor *visit, void *context,
                 Error **err);
