// The functions behind ch_target_ops. model/target.h states what each must do.
#pragma once

#include "connectors/clickhouse/session.h"

// assess.c
bool ch_check(Target *target, Findings *findings, Error **err);
bool ch_assess(Target *target, const Destination *destination, bool for_changes, Findings *findings,
               Error **err);

// state.c
Lock *ch_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err);
bool ch_lock_check(Lock *lock, Error **err);
void ch_unlock(Lock *lock);
bool ch_is_locked(Target *target, const char *job, bool *locked, Error **err);
bool ch_state_prepare(Target *target, Error **err);
bool ch_state_load(Target *target, const char *job, GHashTable *items, Error **err);
bool ch_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                   GHashTable *items, Error **err);

// pour.c
bool ch_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                 Error **err);
bool ch_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
             Error **err);

// tables.c
#define CH_UNHURRIED "SETTINGS max_execution_time = 0"
// Frees the SQL. With a subject, it runs under that table's query id, which ch_inspect waits for.
bool ch_run_take(ChSession *session, char *sql, const char *subject, ChRows *rows, Error **err);
bool ch_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
               Error **err);
bool ch_inspect(Target *target, const char *name, TableFacts *facts, Error **err);
char *ch_ddl(Target *target, const Destination *destination, const char *maker);
bool ch_create(Target *target, const Destination *destination, const char *model, const char *maker,
               Error **err);
bool ch_columns(Target *target, const char *name, GPtrArray *names, Error **err);
bool ch_execute(Target *target, const char *sql, Error **err);
bool ch_max_version(Target *target, const char *name, uint64_t *version, Error **err);
bool ch_backlog(Target *target, const char *const *names, size_t count, int *rest, Error **err);
bool ch_drop(Target *target, const char *name, Error **err);
bool ch_rename(Target *target, const char *from, const char *to, Error **err);
bool ch_exchange(Target *target, const char *name, const char *other, Error **err);
bool ch_truncate(Target *target, const char *name, Error **err);
bool ch_merge(Target *target, const char *name, const char *from, Error **err);
bool ch_sweep(Target *target, const char *name, uint64_t version, Error **err);

// writer.c
Writer *ch_writer_open(Target *target, const Destination *destination, Error **err);
bool ch_write(Writer *base, const Batch *batch, Error **err);
bool ch_commit(Writer *base, Error **err);
void ch_writer_close(Writer *base);
