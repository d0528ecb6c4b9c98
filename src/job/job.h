// A job: what to read, where to write it, and how. It does not change while it runs.
#pragma once

#include "job/pattern.h"
#include "job/url.h"

typedef enum {
    STRATEGY_UNSTATED = -1,
    STRATEGY_REPLACE,
    STRATEGY_UPSERT,
    STRATEGY_APPEND,
    STRATEGY_TRUNCATE
} Strategy;

typedef struct {
    char *as;
    char **key, **columns, **exclude_columns;
    char **types;
    int unfit; // an UnfitPolicy
    char *query, *create;
    int strategy; // as it was given: see table_strategy
    int64_t keep; // the same, or -1
    int64_t min_rows;
    char *cursor, *start_after, *lookback;
    int64_t limit;                  // 0 for none
    int64_t chunk_rows, batch_rows; // 0 lets the engine choose
    int64_t pause;
} TableOptions;

static inline bool table_is_incremental(const TableOptions *options) {
    return options->cursor || options->start_after || options->limit;
}

// These two apply the defaults, for `copy`.
Strategy table_strategy(const TableOptions *options);
int64_t table_keep(const TableOptions *options);

// Whether the target's rows stay beside the new ones.
static inline bool strategy_accumulates(Strategy strategy) {
    return strategy == STRATEGY_UPSERT || strategy == STRATEGY_APPEND;
}

// An item of `tables`.
typedef struct {
    Pattern *pattern;
    TableOptions options;
    bool inherits_exclusions, inherits_types; // the job's defaults, made for any table
    char *place;                              // "job.yaml:12", or NULL
} TableEntry;

typedef struct {
    char *name;
    int64_t threads; // 0 lets the engine choose
    int64_t memory;
    int64_t flush_interval;
    int64_t max_rows_per_second; // 0 for no limit
    char **before, **after;
} JobOptions;

typedef struct {
    JobOptions options;
    Endpoint *source;
    GPtrArray *targets; // Endpoint
    Endpoint *target;   // the one of them that is being worked on
    TableOptions defaults;
    GPtrArray *entries;  // TableEntry
    GPtrArray *excluded; // Pattern: these yield to a named entry
    GPtrArray *only;     // Pattern: when there are any, this run takes no other table
    GPtrArray *skipped;  // Pattern: left out of this run
} Job;

extern const Option job_options[], table_options[];

Job *job_new(void);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

// A target is added to the others. `directory` is where ${file:...} starts from, or NULL.
bool job_set_endpoint(Job *job, bool is_source, const char *url, const char *directory,
                      Error **err);
// The entry starts with the job's defaults as they are now.
TableEntry *job_add_entry(Job *job, const char *text, const char *place, Error **err);
bool job_add_pattern(GPtrArray *patterns, const char *text, Error **err);
// Sets an option of the job, or of every table.
bool job_override(Job *job, const Option *option, const char *text, Error **err);
// Fills in what is left to default, and checks the whole.
bool job_finish(Job *job, const char *default_name, Error **err);

// Whether the patterns are of the form that the source needs. Only a run's tables depend on it.
bool job_check_patterns(const Job *job, Error **err);

// The entry that selects a table, or NULL. Patterns pass over views. A query is a view of its own.
const TableEntry *job_select(const Job *job, const TableName *table, bool is_view);
bool job_narrows_out(const Job *job, const TableName *table);
char *job_target_name(const Job *job, const TableEntry *entry, const TableName *table);
