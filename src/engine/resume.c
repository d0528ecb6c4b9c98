#include "engine/resume.h"

#include "base/text.h"

#define COPY_RESUMES_WITHIN ((int64_t)6 * 3600)

static void make_stale(TableState *table, const char *reason) {
    if (reason && table_state_follows(table))
        g_message("%s: rebuilding, because %s", table->source.name, reason);
    table_state_leave(table, PHASE_STALE, reason);
}

static bool copy_goes_on(const State *state, const PlannedTable *planned, const TableState *table) {
    if (!planned->intact || table_state_follows(table) ||
        table->copied_in < state->unfinished_copy || !table->schema || !planned->verdict.schema ||
        !schema_equal(table->schema, planned->verdict.schema))
        return false;
    g_autofree char *manner = vet_manner(&planned->entry->options);
    bool unfinished =
        table->phase == PHASE_DRAINING || (table->phase == PHASE_LOADING && table->resumable);
    return table->phase == PHASE_COPIED ||
           (unfinished && (table->intent || g_strcmp0(table->manner, manner) == 0));
}

bool copy_is_resumed(const State *state) {
    return state->unfinished_copy &&
           g_get_real_time() / SECONDS - state->saved_at < COPY_RESUMES_WITHIN;
}

static void resume_copy(Run *run, const Plan *plan) {
    State *state = run->state;
    if (copy_is_resumed(state))
        g_message("resuming the copy that was interrupted");
    else
        state->unfinished_copy = state->run;
    for (size_t i = 0; i < plan->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        table->was_cut = true;
        if (!copy_goes_on(state, plan->tables->pdata[i], table->state))
            make_stale(table->state, NULL);
    }
}

// The new server may order commits differently. A replay would then give changes other versions
// than those that the target got after the last checkpoint.
static bool survives_failover(Links *links, const TableState *table, bool *survives, Error **err) {
    const Checkpoint *checkpoint = &links->run->state->checkpoint;
    *survives = table->phase == PHASE_LIVE && !table->intent && checkpoint->ordinal == 0 &&
                strcmp(checkpoint->restart, checkpoint->delivered) == 0;
    uint64_t highest = 0;
    if (*survives && !links->run->takes_rows &&
        !links->target->ops->max_version(links->target, table->target, &highest, err))
        return false;
    *survives &= highest <= version_of(table->generation, table->counter);
    return true;
}

static bool resume_tables(Links *links, const Plan *plan, const char *lost_log, Error **err) {
    for (size_t i = 0; i < plan->tables->len; i++) {
        TableState *table = ((Table *)links->run->tables->pdata[i])->state;
        bool survives = true;
        if (!((PlannedTable *)plan->tables->pdata[i])->continues)
            make_stale(table, table_state_follows(table)
                                  ? "its options or its target table have changed"
                                  : NULL);
        else if (lost_log)
            make_stale(table, lost_log);
        else if (links->run->takes_rows && table->phase == PHASE_LOADING && !table->resumable)
            make_stale(table, "its copy was interrupted, and its table takes no row twice");
        else if (plan->kinship == KIN_SUCCESSOR && !survives_failover(links, table, &survives, err))
            return false;
        if (!survives)
            make_stale(table, "the source failed over while changes were in flight");
    }
    return true;
}

// A table that was made after the plan and before the log's end is in neither.
static bool add_late_tables(Links *links, Error **err) {
    Run *run = links->run;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free);
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free);
    if (!links->source->ops->list(links->source, names, views, err))
        return false;
    for (size_t i = 0; i < names->len; i++) {
        const TableName *name = names->pdata[i];
        const TableEntry *entry = g_hash_table_contains(run->tables_by_name, name)
                                      ? NULL
                                      : plan_select(run->job, run->default_space, name, false);
        if (entry)
            make_stale(run_add_table(run, name, entry)->state, NULL);
    }
    return true;
}

static bool reach_back(Links *links, Error **err) {
    Checkpoint *checkpoint = &links->run->state->checkpoint;
    Source *source = links->source;
    if (!source->ops->reach_back)
        return true;
    g_autofree char *restart = source->ops->reach_back(source, checkpoint->restart, err);
    if (restart)
        text_replace(&checkpoint->restart, restart);
    return restart != NULL;
}

// No open transaction has held the checkpoint back for a table that was not in the last sync.
static bool has_newcomer(const Run *run, const Plan *plan) {
    for (size_t i = 0; i < plan->tables->len; i++) {
        const TableState *table = ((Table *)run->tables->pdata[i])->state;
        if (((PlannedTable *)plan->tables->pdata[i])->info && !table_state_follows(table) &&
            table->phase != PHASE_SET_ASIDE && table->phase != PHASE_DROPPED)
            return true;
    }
    return false;
}

static bool follows_any(const Run *run) {
    for (size_t i = 0; i < run->tables->len; i++) {
        if (table_state_follows(((Table *)run->tables->pdata[i])->state))
            return true;
    }
    return false;
}

static bool choose_position(Links *links, bool newcomer, const char *lost_log, Error **err) {
    Run *run = links->run;
    Checkpoint *checkpoint = &run->state->checkpoint;
    const char *from = run->options->from;
    if (!(run->goal = links_log_end(links, err)))
        return false;
    if (follows_any(run)) {
        if (from)
            g_message("the job has a position of its own, so --from is not used");
        return !newcomer || reach_back(links, err);
    }
    run->copies_nothing = from && !checkpoint->restart && !lost_log;
    checkpoint_clear(checkpoint);
    checkpoint->restart = run->copies_nothing && g_ascii_strcasecmp(from, "now") != 0
                              ? links->source->ops->parse_position(links->source, from, err)
                              : g_strdup(run->goal);
    checkpoint->delivered = g_strdup(checkpoint->restart);
    run->state->current_at = 0;
    return checkpoint->restart && reach_back(links, err) && add_late_tables(links, err);
}

// The checkpoint is about to move on without the tables that this run leaves out. Returns whether
// the last run had any of them.
static bool leave_others_behind(Run *run, const char *reason) {
    bool any = false;
    g_autoptr(GPtrArray) tables = state_tables(run->state);
    for (size_t i = 0; i < tables->len; i++) {
        TableState *table = tables->pdata[i];
        if (g_hash_table_contains(run->tables_by_name, &table->source))
            continue;
        if (table->phase == PHASE_COPIED || table->phase == PHASE_DROPPED ||
            g_strcmp0(table->reason, reason) == 0)
            continue;
        table_state_leave(table, PHASE_STALE, reason);
        any = true;
    }
    return any;
}

bool resume_run(Links *links, const Plan *plan, const char *lost_log, Error **err) {
    Run *run = links->run;
    State *state = run->state;
    state->run++;
    state->ended = false;
    g_clear_pointer(&state->waiting, g_free);
    text_replace(&state->source_identity, links->source->identity);
    for (size_t i = 0; i < plan->tables->len; i++) {
        const PlannedTable *planned = plan->tables->pdata[i];
        Table *table = run_add_table(run, planned->source, planned->entry);

        table->bytes_expected = planned->info ? planned->info->bytes : 0;
        if (!planned->intact && table_state_follows(table->state) && !run->options->follow)
            make_stale(table->state, NULL);
        if (planned->info && !planned->continues && !run->options->schema_only)
            table->state->rows_expected = planned->info->rows;
    }

    if (run->options->follow) {
        state->unfinished_copy = 0;
        bool newcomer = has_newcomer(run, plan);
        if (!resume_tables(links, plan, lost_log, err))
            return false;
        // Such a log numbers only the job's entries, so a transaction delivered in part comes
        // whole.
        if ((leave_others_behind(run, "a run left it out") || newcomer) &&
            links->source->ops->reach_back)
            state->checkpoint.ordinal = 0;
        return choose_position(links, newcomer, lost_log, err);
    }
    if (!run->options->schema_only)
        resume_copy(run, plan);
    if (plan->kinship == KIN_SUCCESSOR) { // only a sync can tell which tables survive that
        g_autoptr(GPtrArray) tables = state_tables(state);
        for (size_t i = 0; i < tables->len; i++) {
            if (table_state_follows(tables->pdata[i]))
                table_state_leave(tables->pdata[i], PHASE_STALE, "the source failed over");
        }
    }
    return true;
}
