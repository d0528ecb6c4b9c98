// Decides whether one table can be copied as the job asks, and in what shape. The plan asks before
// a run, and each rebuild asks again.
#pragma once

#include "engine/state.h"
#include "job/job.h"

typedef enum {
    PURPOSE_SYNC,
    PURPOSE_COPY,
    PURPOSE_FOLLOW, // a sync that copies nothing, and so replaces nothing
} Purpose;

typedef struct {
    Purpose purpose;
    const TableEntry *entry;
    const TableInfo *info;
    const char *target_name;
    const TableFacts *facts; // of the target table
    const State *state;
    const TableState *record; // or NULL
} Candidate;

typedef struct {
    Schema *schema; // NULL when the findings have a problem
    bool made;      // the job made the target table, or will
    bool borrowed;  // as in TableState
    bool pours;     // a copy goes into the live table, and does not take its place
    bool adapts;    // as in Destination
} Verdict;

// Fails only when the target cannot be asked.
bool vet_table(const Candidate *candidate, Target *target, Findings *findings, Verdict *verdict,
               Error **err);
// For a table that the user's DDL has made. Unless it has all of a query's columns by name, they
// take its names by position.
bool vet_created(Target *target, const char *name, Schema *schema, bool follows, Findings *findings,
                 Error **err);
// Changes when the job's options would shape the table differently.
char *vet_options_digest(const TableOptions *options);
// The other options that a load is begun under, and that it cannot be resumed without.
char *vet_manner(const TableOptions *options);
