// What a target connector provides: tables, a bulk writer, the job's state and its lock.
// Each handle is used by one thread at a time. After any failure it is only closed.
#pragma once

#include "base/stop.h"
#include "model/batch.h"
#include "model/connector.h"
#include "model/finding.h"

// Connectors embed these as their structs' first member.
typedef struct {
    const TargetOps *ops;
    char *version;  // for people
    char *identity; // of the database, the same from each server that shares it; "" while it is
                    // missing
} Target;

typedef struct {
    const TargetOps *ops;
} Lock;

typedef struct {
    const TargetOps *ops;
    bool idempotent;     // a row written twice is there once
    bool wants_old_rows; // any update may move a row, so each needs a tombstone
    uint64_t unfit;      // values replaced under the job's policy, so far
    uint64_t zero_dates;
} Writer;

typedef enum { UNFIT_STOP, UNFIT_NULL, UNFIT_CLAMP } UnfitPolicy;

// A target table and what goes into it.
typedef struct {
    const char *name;
    const Schema *schema;
    UnfitPolicy unfit;
    bool made; // by the job, which may therefore widen it
    // No insert starts while an earlier one of this kind still runs, a dead process's included.
    // It could otherwise land after a TRUNCATE that followed it.
    bool in_order;
    const char *definition; // the user's DDL, with {table} for the name; or NULL
    // The rest are for row targets.
    bool adapts;   // the model is the job's but cannot be swapped, and gains and frees columns as
                   // needed
    bool unsealed; // a shadow table that gets its key from `seal`, and until then takes a row twice
    const char *parks; // the shadow table for which this one holds changes; or NULL
} Destination;

char *destination_definition(const Destination *destination, const char *quoted_name);

typedef struct {
    char *id;    // survives a rename; NULL when there is no such table
    char *maker; // the mark that `create` was given, or NULL
    bool has_rows;
    bool pinned;  // views, grants or the like would stay with the old table in a swap
    bool adorned; // it has indexes or constraints that `ddl` does not make
} TableFacts;

static inline bool table_is(const TableFacts *facts, const char *id) {
    return facts->id && g_strcmp0(facts->id, id) == 0;
}

static inline void table_facts_clear(TableFacts *facts) {
    g_clear_pointer(&facts->id, g_free);
    g_clear_pointer(&facts->maker, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableFacts, table_facts_clear)

// The rows whose field is NULL, or both above one value and at least another. The values are as
// value_put_text spells them; NULL is no bound.
typedef struct {
    uint32_t field;
    char *above, *from;
    bool only_nulls;
} Span;

// Which of a table's rows give way to new ones. These numbers are saved.
typedef enum { POUR_BESIDE, POUR_BY_KEY, POUR_OVER_SPAN, POUR_OVER_ALL } PourKind;

typedef struct {
    PourKind kind;
    const Schema *schema; // these two may be NULL for POUR_OVER_ALL
    const Span *span;
} Pouring;

// `_version` is a generation above a counter.
#define VERSION_COUNTER_BITS 44
#define VERSION_MAX_GENERATION ((UINT32_C(1) << (64 - VERSION_COUNTER_BITS)) - 1)

static inline uint64_t version_of(uint32_t generation, uint64_t counter) {
    return (uint64_t)generation << VERSION_COUNTER_BITS | counter;
}

// A *versioned* target keeps each row's newest version, and has `max_version`, `backlog`, `merge`
// and `sweep`. A *row* target has transactions, and the four from `begin` on.
struct TargetOps {
    // Changes nothing, and works when the database does not exist yet.
    Target *(*open)(const Endpoint *endpoint, Stop *stop, Error **err);
    void (*close)(Target *target);
    bool (*check)(Target *target, Findings *findings, Error **err);

    // ERROR_BUSY when another process holds it. It dies with its connection.
    Lock *(*lock)(const Endpoint *endpoint, const char *job, Stop *stop, Error **err);
    // Does not block. Fails once the lock is lost.
    bool (*lock_check)(Lock *lock, Error **err);
    void (*unlock)(Lock *lock);
    bool (*is_locked)(Target *target, const char *job, bool *locked, Error **err);

    // Creates the database and the place for the state, where they are missing.
    bool (*state_prepare)(Target *target, Error **err);
    // The state is a map from item names to text. A save is atomic, and loses to any save of a
    // higher run or, within its run, a higher sequence number.
    bool (*state_load)(Target *target, const char *job, GHashTable *items, Error **err);
    bool (*state_save)(Target *target, const char *job, uint32_t run, uint32_t sequence,
                       GHashTable *items, Error **err);

    // Fills one TableFacts for each name, in one round trip.
    bool (*survey)(Target *target, const char *const *names, size_t count, TableFacts *facts,
                   Error **err);
    // The same for one table, once no earlier statement that fills, swaps, drops or empties that
    // name is still running. ERROR_RETRY until then.
    bool (*inspect)(Target *target, const char *name, TableFacts *facts, Error **err);
    // Reports how the schema fits: the user's own table, or else the one that `create` would make.
    bool (*assess)(Target *target, const Destination *destination, bool for_changes,
                   Findings *findings, Error **err);
    char *(*ddl)(Target *target, const Destination *destination, const char *maker);
    // Takes the definition of `model` (or NULL) where that is the user's, or is still what the
    // schema needs.
    bool (*create)(Target *target, const Destination *destination, const char *model,
                   const char *maker, Error **err);
    // Adds the names of the columns that an insert can fill, in their order.
    bool (*columns)(Target *target, const char *name, GPtrArray *names, Error **err);
    // One statement of the user's, in the target's database.
    bool (*execute)(Target *target, const char *sql, Error **err);
    bool (*max_version)(Target *target, const char *name, uint64_t *version, Error **err);
    // How long writers should rest, in milliseconds, for the server to keep up with these tables.
    bool (*backlog)(Target *target, const char *const *names, size_t count, int *rest, Error **err);

    bool (*drop)(Target *target, const char *name, Error **err);
    bool (*rename)(Target *target, const char *from, const char *to, Error **err);
    bool (*exchange)(Target *target, const char *name, const char *other, Error **err);
    bool (*truncate)(Target *target, const char *name, Error **err);
    // Adds the rows of `from`, which has the same definition, with their versions.
    bool (*merge)(Target *target, const char *name, const char *from, Error **err);
    // Adds the rows of `from`, which has the same definition and may be left empty. After an
    // interruption it can be called again: it then adds no row twice, or fails.
    bool (*pour)(Target *target, const char *name, const char *from, const Pouring *pouring,
                 Error **err);
    // Whether any of the table's rows is in the span.
    bool (*has_span)(Target *target, const char *name, const Pouring *pouring, bool *found,
                     Error **err);
    // Deletes, with tombstones of this version, the rows of any lower one.
    bool (*sweep)(Target *target, const char *name, uint64_t version, Error **err);

    // What is written and saved between these two takes effect together.
    bool (*begin)(Target *target, Error **err);
    bool (*end)(Target *target, Error **err);
    // Builds a loaded table's key, and its indexes if `made`. Of rows that share a key, the last
    // stays.
    bool (*seal)(Target *target, const Destination *destination, Error **err);
    // Applies each key's newest parked change. It can be done again.
    bool (*unpark)(Target *target, const Destination *destination, const char *parked, Error **err);

    // A connection may have many writers, but only one between a `write` and its `commit`.
    Writer *(*writer_open)(Target *target, const Destination *destination, Error **err);
    // Rows carry versions, and OP_DELETE marks a tombstone. Cells are absent only in tombstones.
    // A row target gets each key at most once in a batch of changes.
    bool (*write)(Writer *writer, const Batch *batch, Error **err);
    // Returns once the target holds all that was written.
    bool (*commit)(Writer *writer, Error **err);
    void (*writer_close)(Writer *writer);
};

static inline bool target_takes_rows(const TargetOps *ops) {
    return ops->begin != NULL;
}

static inline void target_close(Target *target) {
    target->ops->close(target);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

static inline void writer_close(Writer *writer) {
    writer->ops->writer_close(writer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_close)

static inline void lock_release(Lock *lock) {
    lock->ops->unlock(lock);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, lock_release)
