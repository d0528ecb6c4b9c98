// Works out what a run would do, and what stands in its way. Changes nothing.
#pragma once

#include "engine/vet.h"

typedef struct {
    TableName *source;
    const TableEntry *entry;
    char *target;
    TableInfo *info; // NULL when the source no longer has it
    TableFacts facts, shadow_facts;
    Verdict verdict;
    bool intact;    // the target has what the state says, and the job still wants it so
    bool continues; // the job already follows it, and need not rebuild it
    char *ddl;      // when asked for, and the table is the job's to create
} PlannedTable;

typedef struct {
    GPtrArray *tables; // PlannedTable
    Findings *findings;
    char *source_version, *target_version;
    Kinship kinship; // of the source to the one that the state knows
} Plan;

typedef struct {
    Job *job;
    Purpose purpose;
    const State *state;
    bool explains; // for `plan`: also describe the tables that continue, and write the DDL
} PlanRequest;

// Problems are findings. It fails only when a server cannot be asked.
Plan *plan_make(const PlanRequest *request, Source *source, Target *target, Error **err);
// Connects, and reads the state, by itself.
Plan *plan_job(Job *job, Purpose purpose, Stop *stop, Error **err);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

// The job's entry for a table that the source or its log names, or NULL.
const TableEntry *plan_select(const Job *job, const char *default_space, const TableName *table,
                              bool is_view);
TableInfo *plan_describe_query(Source *source, const TableName *name, const TableEntry *entry,
                               Error **err);
