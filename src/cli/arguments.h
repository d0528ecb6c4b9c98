// The command line, as tables of commands and flags.
#pragma once

#include "job/job.h"

typedef enum {
    COMMAND_PLAN,
    COMMAND_COPY,
    COMMAND_SYNC,
    COMMAND_STATUS,
    COMMAND_RESET,
    COMMANDS
} CommandKind;

typedef struct {
    const char *name, *summary;
    const Option *flags; // its own
    bool shapes_tables;  // it takes the job's and the tables' options as flags
} Command;

extern const Command commands[COMMANDS];
extern const Option common_flags[];

enum { PLAN_FOR_SYNC, PLAN_FOR_COPY };

typedef struct {
    CommandKind command; // COMMANDS when there is none
    char **operands;
    char **tables, **excludes;
    char **overrides; // names of job and table options, each followed by its value
    bool json, quiet, verbose, help, version;

    int plan_for;
    char *save;
    bool schema_only;
    bool until_caught_up, no_copy;
    char *from;
    int64_t max_lag; // milliseconds; -1 when not given
} Arguments;

bool arguments_parse(Arguments *arguments, char **words, Error **err);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

// The job that the operands and flags describe.
Job *arguments_job(const Arguments *arguments, Error **err);
// Writes the URL form as a job file. It never overwrites one.
bool arguments_save_job(const Arguments *arguments, const Job *job, Error **err);
void arguments_print_help(const Arguments *arguments);
