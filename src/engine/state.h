// What a job remembers between runs. It lives in the target, as named items of JSON: "job", and
// for each table "table:NAME" and "schema:NAME". docs/architecture.md lists the fields.
#pragma once

#include "model/source.h"
#include "model/target.h"

#define STATE_FORMAT 1

typedef enum {
    PHASE_STALE,    // waits for a rebuild; its changes are dropped
    PHASE_LOADING,  // its ranges are being copied
    PHASE_DRAINING, // copied; the log has yet to pass the point where that ended
    PHASE_LIVE,
    PHASE_COPIED, // by `copy`, and not followed
    PHASE_SET_ASIDE,
    PHASE_DROPPED, // from the source
    PHASES,
} Phase;

extern const char *const phase_names[PHASES];

// A step that cannot be replayed blindly. It is saved before it is taken, and finished after a
// crash.
typedef enum {
    INTENT_NONE,
    INTENT_SWAP,
    INTENT_MERGE,
    INTENT_TRUNCATE,
    INTENT_DISCARD,
    INTENT_POUR,
    INTENTS
} Intent;

// These come between two rounds of a sync.
static inline bool intent_is_barrier(Intent intent) {
    return intent == INTENT_SWAP || intent == INTENT_TRUNCATE || intent == INTENT_POUR;
}

// A range that is still to be copied.
typedef struct {
    Range range;
    bool claimed; // by a worker; not saved
} Piece;

typedef struct {
    uint64_t rows_copied, changes, unfit, zero_dates;
} Tally;

// What an incremental copy takes.
typedef struct {
    Span span;
    char *end; // the cursor's value once it is published; or NULL
} Increment;

typedef struct {
    TableName source;
    char *target;
    char *options; // a digest of those that shape the target table
    Phase phase;
    char *reason; // why it is stale or set aside

    // Which tables in the target are the job's to write and to replace.
    char *target_id, *kept_id;
    char *dated; // further kept copies, as kept.c lists them
    bool made;   // else the user made the table, and the job took it over
    // It held the user's rows when the job began to add to it, so it is not the job's to replace.
    bool borrowed;
    char *cursor; // how far incremental copies have got; or NULL

    // The current rebuild, or the last.
    Schema *schema;
    uint32_t generation;
    uint64_t counter; // as of the checkpoint
    char *start;      // changes count from this position; NULL once the checkpoint is past it
    char *end;        // where the log was when the last range had been read
    GPtrArray *pieces;
    bool resumable;
    char *shadow_id; // while a shadow table exists
    char *keep_as;   // the name that the old table is kept under, or NULL
    uint32_t keep;   // how many are kept
    char *clone_id;  // of the copy that is to be kept, where the live table is not swapped out
    bool parks;      // its changes wait in a table of their own until it is published
    bool unsealed;   // as in Destination
    bool pours;      // else it is published by a swap
    uint32_t pour_kind;
    char *manner; // see vet_manner
    Increment increment;
    Intent intent;
    uint32_t copied_in; // the run that began it

    uint64_t rows_expected;
    Tally tally;

    bool dirty, schema_dirty; // not saved
} TableState;

// Reading starts again at `restart`. All before `delivered` is in the target, and so are the first
// `ordinal` entries of the transaction that commits next.
typedef struct {
    char *restart, *delivered;
    uint64_t ordinal;
} Checkpoint;

typedef struct {
    char *id;
    uint32_t run;
    char *source_identity;
    Checkpoint checkpoint;
    uint32_t unfinished_copy; // the run in which it began, or 0
    bool ended;               // the last run stopped in good order
    int64_t saved_at;         // Unix seconds
    int64_t current_at;       // the target had all that was committed up to then; or 0
    char *waiting;            // what the job waits for, or NULL
    GHashTable *tables;       // TableState, by its TableName
    bool exists;              // it was loaded, not made
} State;

// A new state when the job has none. ERROR_CONFIG when it is of a newer format, or damaged.
State *state_load(Target *target, const char *job, Error **err);
State *state_from_items(GHashTable *items, Error **err);
void state_free(State *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, state_free)

// The items to save: the job's, and those of the tables that are dirty, which then are not.
GHashTable *state_take_items(State *state);
void state_mark_all_dirty(State *state);
// Adds the table if it is new.
TableState *state_table(State *state, const TableName *name);
// Sorted by name.
GPtrArray *state_tables(const State *state);

// Whether the log's changes are being applied to it.
bool table_state_follows(const TableState *table);
// Gives up whatever rebuild is under way. A pending intent stays.
void table_state_leave(TableState *table, Phase phase, const char *reason);
Piece *table_state_add_piece(TableState *table, const char *after, const char *until);
// What a table that the job makes is marked with. It names the table, since a copy that the user
// makes of its definition carries the mark along.
char *state_maker_mark(const State *state, const char *target);
// The table in which a target table is rebuilt.
char *state_shadow_name(const State *state, const char *target);
// The same, for a copy of the live table that is going to be kept.
char *state_clone_name(const State *state, const char *target);
// The same, for its parked changes.
char *state_parking_name(const State *state, const char *target);
// The next incremental copy starts from the beginning.
void table_state_forget_cursor(TableState *table);

void increment_clear(Increment *increment);
void checkpoint_clear(Checkpoint *checkpoint);
