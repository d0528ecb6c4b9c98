#include "engine/report.h"

static void table_report_clear(void *data) {
    TableReport *table = data;
    g_free(table->space);
    g_free(table->name);
    g_free(table->target);
    g_free(table->reason);
}

Report *report_new(const char *job, const State *state) {
    int64_t now = g_get_real_time() / SECONDS;
    Report *report = g_new(Report, 1);
    *report = (Report){
        .job = g_strdup(job),
        .known = state->exists,
        .position = g_strdup(state->checkpoint.delivered),
        .waiting = g_strdup(state->waiting),
        .lag =
            state->checkpoint.delivered && state->current_at ? MAX(now - state->current_at, 0) : -1,
        .saved_at = state->saved_at,
        .tables = g_array_new(false, false, sizeof(TableReport)),
    };
    g_array_set_clear_func(report->tables, table_report_clear);
    return report;
}

void report_add_table(Report *report, const TableState *table, uint64_t in_flight) {
    if (table->phase == PHASE_DROPPED && !table->target_id)
        return; // it came and went before anything was copied
    TableReport entry = {
        g_strdup(table->source.space),
        g_strdup(table->source.name),
        g_strdup(table->target),
        g_strdup(table->reason),
        table->phase,
        table->generation,
        table->rows_expected,
        table->tally,
    };
    entry.tally.rows_copied += in_flight;
    g_array_append_val(report->tables, entry);
}

void report_free(Report *report) {
    g_array_unref(report->tables);
    g_free(report->job);
    g_free(report->position);
    g_free(report->waiting);
    g_free(report);
}

size_t report_count(const Report *report, Phase phase) {
    size_t count = 0;
    for (size_t i = 0; i < report->tables->len; i++)
        count += report_table(report, i)->phase == phase;
    return count;
}

void tally_add(Tally *sum, Tally more) {
    sum->rows_copied += more.rows_copied;
    sum->changes += more.changes;
    sum->unfit += more.unfit;
    sum->zero_dates += more.zero_dates;
}

Tally report_total(const Report *report) {
    Tally total = {0};
    for (size_t i = 0; i < report->tables->len; i++)
        tally_add(&total, report_table(report, i)->tally);
    return total;
}
