// A job's standing, for progress, results and `status` alike. It shares nothing with the engine.
#pragma once

#include "engine/state.h"

typedef struct {
    char *space, *name, *target, *reason;
    Phase phase;
    uint32_t generation;
    uint64_t rows_expected;
    Tally tally;
} TableReport;

typedef struct {
    char *job;
    bool known; // the target has state for it
    bool running;
    char *position; // or NULL
    char *waiting;  // or NULL
    int64_t lag;    // seconds; -1 when there is none to tell
    int64_t saved_at;
    GArray *tables; // TableReport
} Report;

Report *report_new(const char *job, const State *state);
// `in_flight` is the rows that are being copied and are not in the tally yet.
void report_add_table(Report *report, const TableState *table, uint64_t in_flight);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

static inline const TableReport *report_table(const Report *report, size_t index) {
    return &g_array_index(report->tables, TableReport, index);
}

size_t report_count(const Report *report, Phase phase);
Tally report_total(const Report *report);
void tally_add(Tally *sum, Tally more);
