// Chooses the log files for a mining pass, and proves that none is missing.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// In the order of preference among the copies of one log.
typedef enum { LOG_ARCHIVED, LOG_ONLINE, LOG_CURRENT, LOG_DELETED } LogCopy;

// Holds the SCNs from `first` to below `next`. A thread and a sequence identify it.
typedef struct {
    uint32_t thread, sequence;
    uint64_t first, next;
    LogCopy copy;
    int64_t age; // of its first record, in seconds
    char *name;
} LogFile;

// Each instance of a RAC writes its own.
typedef struct {
    uint32_t number;
    bool open;
    uint64_t enabled_at;
    uint64_t written; // the SCN up to which its redo is in its logs
} RedoThread;

typedef struct {
    GArray *files, *threads;
} LogList;

LogList log_list_new(void);
void log_list_clear(LogList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogList, log_list_clear)
// Keeps the best copy of each log, in order. The functions below need that.
void log_list_settle(LogList *list);

typedef enum {
    LOGS_WHOLE,
    LOGS_HOLE,      // perhaps only until the archiver catches up
    LOGS_FORGOTTEN, // the list begins later
    LOGS_DELETED,
} LogVerdict;

typedef struct {
    LogVerdict verdict;
    uint32_t thread, sequence; // the log that is lacking; 0 for a thread's current one
    GPtrArray *files;          // borrowed from the list
    uint64_t start, end;       // both inclusive
    bool ends_a_log;           // else `end` is as far as the redo goes
} Pass;

// The pass that goes on from the logs that end above `from`. It reaches to the end of the first of
// them. `now` is an SCN that was read before the list.
Pass log_list_plan(const LogList *list, uint64_t from, uint64_t now);
// Starts a whole pass earlier, as far back as the SCN and at most one log for each thread.
void log_list_lead_in(const LogList *list, Pass *pass, uint64_t scn);
void pass_clear(Pass *pass);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

// Whether an online log is still where it was, and has not been written over.
bool log_list_has_online(const LogList *list, const LogFile *file);
