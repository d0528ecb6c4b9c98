// The functions behind pg_target_ops. model/target.h states what each must do.
#pragma once

#include "connectors/postgres/layout.h"

#define PG_LONGEST_NAME 63
#define PG_TABLE_LOCK "SELECT pg_advisory_xact_lock(hashtextextended('tailrace table ' || %q, 0))"
#define PG_GRANT_SKIPPING "GRANT SET ON PARAMETER session_replication_role TO %n;"

// assess.c
bool pg_check(Target *target, Findings *findings, Error **err);
bool pg_assess(Target *target, const Destination *destination, bool for_changes, Findings *findings,
               Error **err);

// state.c
Lock *pg_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err);
bool pg_lock_check(Lock *lock, Error **err);
void pg_unlock(Lock *lock);
bool pg_is_locked(Target *target, const char *job, bool *locked, Error **err);
bool pg_state_prepare(Target *target, Error **err);
bool pg_state_load(Target *target, const char *job, GHashTable *items, Error **err);
bool pg_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                   GHashTable *items, Error **err);
bool pg_begin(Target *target, Error **err);
bool pg_end(Target *target, Error **err);

// tables.c
// Begins a transaction that pg_inspect of this table waits for.
bool pg_begin_on(PgConnection *connection, const char *table, Error **err);
bool pg_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
               Error **err);
bool pg_inspect(Target *target, const char *name, TableFacts *facts, Error **err);
char *pg_ddl(Target *target, const Destination *destination, const char *maker);
bool pg_create(Target *target, const Destination *destination, const char *model, const char *maker,
               Error **err);
bool pg_columns(Target *target, const char *name, GPtrArray *names, Error **err);
bool pg_execute(Target *target, const char *sql, Error **err);
bool pg_drop(Target *target, const char *name, Error **err);
bool pg_rename(Target *target, const char *from, const char *to, Error **err);
bool pg_exchange(Target *target, const char *name, const char *other, Error **err);

// trimmings.c
// In these two, each statement follows a semicolon. Without a `stem`, the server names the indexes.
char *pg_comments_sql(const PgConnection *connection, const Destination *destination,
                      const char *maker);
char *pg_indexes_sql(const PgConnection *connection, const Destination *destination,
                     const char *stem);
char *pg_maker_in_comment(const char *comment);
// How the names of the indexes that the job gives this table start.
char *pg_index_stem(PgConnection *connection, const char *table, Error **err);
bool pg_add_indexes(PgConnection *connection, const Destination *destination, Error **err);

// rows.c
bool pg_seal(Target *target, const Destination *destination, Error **err);
bool pg_unpark(Target *target, const Destination *destination, const char *parked, Error **err);
bool pg_truncate(Target *target, const char *name, Error **err);
bool pg_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                 Error **err);
bool pg_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
             Error **err);

// writer.c
Writer *pg_writer_open(Target *target, const Destination *destination, Error **err);
bool pg_write(Writer *base, const Batch *batch, Error **err);
bool pg_commit(Writer *base, Error **err);
void pg_writer_close(Writer *base);
