// The two commands that only touch the state: status and reset.
#include "engine/intent.h"
#include "engine/ownership.h"
#include "engine/run.h"

Report *engine_status(const Job *job, Stop *stop, Error **err) {
    g_autoptr(Target) target = job->target->connector->target->open(job->target, stop, err);
    bool locked = false;
    if (!target || !target->ops->is_locked(target, job->options.name, &locked, err))
        return NULL;
    g_autoptr(State) state = state_load(target, job->options.name, err);
    if (!state)
        return NULL;
    Report *report = report_new(job->options.name, state);
    report->running = locked && !state->ended;
    // Between two saves of a healthy job, its lag is as it was at the last.
    bool recent = g_get_real_time() - state->saved_at * SECONDS < 2 * SAVE_IDLE;
    if (report->running && recent && report->lag >= 0)
        report->lag = MAX(state->saved_at - state->current_at, 0);
    g_autoptr(GPtrArray) tables = state_tables(state);
    for (size_t i = 0; i < tables->len; i++) {
        const TableState *table = tables->pdata[i];
        if (job_select(job, &table->source, false))
            report_add_table(report, table, 0);
    }
    return report;
}

// Publishing that a crash cut short is still finished by the next run.
static bool reset_table(Target *target, const State *state, TableState *table, Error **err) {
    table_state_leave(table, PHASE_STALE, "the job was reset");
    table_state_forget_cursor(table);
    if (table->intent == INTENT_SWAP || table->intent == INTENT_MERGE ||
        table->intent == INTENT_POUR)
        return true;
    table->intent = INTENT_NONE;
    bool dropped = intent_drop_leftovers(target, state, table, err);
    g_clear_pointer(&table->shadow_id, g_free);
    g_clear_pointer(&table->clone_id, g_free);
    return dropped;
}

bool engine_reset(const Job *job, Stop *stop, bool *known, Error **err) {
    g_autoptr(Lock) lock = ownership_take(job, stop, err);
    g_autoptr(Target) target = lock ? lock->ops->open(job->target, stop, err) : NULL;
    g_autoptr(State) state = target ? state_load(target, job->options.name, err) : NULL;
    *known = state && state->exists;
    if (!*known)
        return state != NULL;
    g_autoptr(GPtrArray) tables = state_tables(state);
    for (size_t i = 0; i < tables->len; i++) {
        if (!reset_table(target, state, tables->pdata[i], err))
            return false;
    }
    checkpoint_clear(&state->checkpoint);
    g_clear_pointer(&state->source_identity, g_free);
    g_clear_pointer(&state->waiting, g_free);
    state->unfinished_copy = 0;
    state->ended = true;
    state->saved_at = g_get_real_time() / SECONDS;
    state_mark_all_dirty(state);
    g_autoptr(GHashTable) items = state_take_items(state);
    return target->ops->state_save(target, job->options.name, ++state->run, 1, items, err);
}
