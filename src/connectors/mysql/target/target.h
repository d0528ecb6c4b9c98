// The functions behind my_target_ops. model/target.h states what each must do.
#pragma once

#include "connectors/mysql/target/layout.h"

#define MYT_LONGEST_NAME 64
#define MYT_INDEX_PREFIX "tailrace_"

// assess.c
bool myt_check(Target *target, Findings *findings, Error **err);
bool myt_assess(Target *target, const Destination *destination, bool for_changes,
                Findings *findings, Error **err);

// state.c
Lock *myt_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err);
bool myt_lock_check(Lock *lock, Error **err);
void myt_unlock(Lock *lock);
bool myt_is_locked(Target *target, const char *job, bool *locked, Error **err);
bool myt_state_prepare(Target *target, Error **err);
bool myt_state_load(Target *target, const char *job, GHashTable *items, Error **err);
bool myt_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                    GHashTable *items, Error **err);
bool myt_begin(Target *target, Error **err);
bool myt_end(Target *target, Error **err);

// ddl.c
char *myt_column_type(const MyTarget *session, const Schema *schema, size_t field);
char *myt_ddl(Target *target, const Destination *destination, const char *maker);
bool myt_create(Target *target, const Destination *destination, const char *model,
                const char *maker, Error **err);
bool myt_seal(Target *target, const Destination *destination, Error **err);
// Sets the id and the maker from a table's comment.
void myt_read_comment(const char *comment, TableFacts *facts);

// tables.c
bool myt_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
                Error **err);
bool myt_inspect(Target *target, const char *name, TableFacts *facts, Error **err);
// Runs a statement that myt_inspect of this table waits for, and frees it.
bool myt_run_on_take(MyTarget *session, const char *table, char *sql, Error **err);
bool myt_columns(Target *target, const char *name, GPtrArray *names, Error **err);
bool myt_execute(Target *target, const char *sql, Error **err);
bool myt_drop(Target *target, const char *name, Error **err);
bool myt_rename(Target *target, const char *from, const char *to, Error **err);
bool myt_exchange(Target *target, const char *name, const char *other, Error **err);
bool myt_truncate(Target *target, const char *name, Error **err);

// pour.c
bool myt_unpark(Target *target, const Destination *destination, const char *parked, Error **err);
bool myt_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                  Error **err);
bool myt_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
              Error **err);

// writer.c
Writer *myt_writer_open(Target *target, const Destination *destination, Error **err);
bool myt_write(Writer *base, const Batch *batch, Error **err);
bool myt_commit(Writer *base, Error **err);
void myt_writer_close(Writer *base);
