#include "engine/run.h"

#include "base/text.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define MOST_STRIKES 3
#define STRIKES_LAPSE (600 * SECONDS)
#define LONGEST_REBUILD_PAUSE (60 * SECONDS)

static void table_free(void *data) {
    Table *table = data;
    g_free(table->joins_at);
    g_free(table->follow.gate);
    g_free(table);
}

Run *run_new(Job *job, const RunOptions *options, State *state, const char *default_space) {
    Run *run = g_new(Run, 1);
    *run = (Run){
        .job = job,
        .options = options,
        .default_space = g_intern_string(default_space),
        .threads = job->options.threads ? (int)job->options.threads
                                        : CLAMP((int)g_get_num_processors(), 2, 8),
        .takes_rows = target_takes_rows(job->target->connector->target),
        .winding = stop_new(),
        .abort = stop_new(),
        .joined = stop_new(),
        .state = state,
        .tables = g_ptr_array_new_with_free_func(table_free),
        .tables_by_name = g_hash_table_new(table_name_hash, table_name_equal),
        .tables_by_target = g_hash_table_new(g_str_hash, g_str_equal),
        .for_follower = g_ptr_array_new(),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    g_mutex_init(&run->mutex);
    g_mutex_init(&run->save_mutex);
    g_cond_init(&run->changed);
    g_cond_init(&run->handed_over);
    return run;
}

void run_free(Run *run) {
    g_clear_pointer(&run->flushing, round_free);
    g_clear_pointer(&run->spare_round, round_free);
    g_ptr_array_unref(run->for_follower);
    g_hash_table_unref(run->tables_by_name);
    g_hash_table_unref(run->tables_by_target);
    g_ptr_array_unref(run->tables);
    state_free(run->state);
    error_free(run->failure);
    stop_free(run->winding);
    stop_free(run->abort);
    stop_free(run->joined);
    close(run->wake_fd);
    g_mutex_clear(&run->mutex);
    g_mutex_clear(&run->save_mutex);
    g_cond_clear(&run->changed);
    g_cond_clear(&run->handed_over);
    g_free(run->goal);
    g_free(run->target_identity);
    g_free(run);
}

void run_wind_down(Run *run) {
    stop_request(run->winding);
    RUN_LOCKED(run);
    g_cond_broadcast(&run->changed);
}

void run_fail_take(Run *run, Error *error) {
    g_mutex_lock(&run->mutex);
    if (!run->failure)
        run->failure = g_steal_pointer(&error);
    g_mutex_unlock(&run->mutex);
    error_free(error);
    run_wind_down(run);
}

bool run_save(Run *run, Target *target, Error **err) {
    LOCKED(&run->save_mutex);
    return run_save_locked(run, target, err);
}

bool run_save_locked(Run *run, Target *target, Error **err) {
    if (run->may_be_ahead)
        return FAIL(err, ERROR_RESTART, "the last changes may not have been committed");
    g_mutex_lock(&run->mutex);
    run->state->saved_at = g_get_real_time() / SECONDS;
    run->save_interval = SAVE_IDLE;
    g_autoptr(GHashTable) items = state_take_items(run->state);
    g_mutex_unlock(&run->mutex);
    if (target->ops->state_save(target, run->job->options.name, run->state->run,
                                ++run->save_sequence, items, err))
        return true;
    RUN_LOCKED(run);
    state_mark_all_dirty(run->state);
    run_want_save(run, SAVE_PROGRESS);
    if ((*err)->kind != ERROR_RETRY && (*err)->kind != ERROR_STOPPED)
        (*err)->kind = ERROR_RESTART; // no table is to blame
    return CONTEXT(err, "cannot save the job's state");
}

Report *run_report(Run *run) {
    RUN_LOCKED(run);
    Report *report = report_new(run->job->options.name, run->state);
    for (size_t i = 0; i < run->tables->len; i++) {
        const Table *table = run->tables->pdata[i];
        report_add_table(report, table->state, table->rows_in_flight);
    }
    return report;
}

Table *run_add_table(Run *run, const TableName *name, const TableEntry *entry) {
    Table *table = g_new0(Table, 1);
    TableState *state = table->state = state_table(run->state, name);
    table->entry = entry;
    table->epoch = 1;
    g_autofree char *target = job_target_name(run->job, entry, name);
    if (g_strcmp0(state->target, target) != 0) { // the old table is left as it is
        text_replace(&state->target, target);
        g_clear_pointer(&state->target_id, g_free);
        g_clear_pointer(&state->kept_id, g_free);
        g_clear_pointer(&state->dated, g_free);
        g_clear_pointer(&state->shadow_id, g_free);
        state->intent = INTENT_NONE;
    }
    g_autofree char *options = vet_options_digest(&entry->options);
    if (g_strcmp0(state->options, options) != 0)
        table_state_forget_cursor(state);
    text_replace(&state->options, options);
    g_ptr_array_add(run->tables, table);
    g_hash_table_insert(run->tables_by_name, &state->source, table);
    if (!g_hash_table_contains(run->tables_by_target, state->target))
        g_hash_table_insert(run->tables_by_target, state->target, table);
    g_cond_broadcast(&run->changed);
    return table;
}

void run_want_save(Run *run, gint64 interval) {
    run->save_interval = MIN(run->save_interval, interval);
}

void run_wake_follower(Run *run) {
    eventfd_write(run->wake_fd, 1);
}

bool run_is_settled(const Run *run) {
    for (size_t i = 0; i < run->tables->len; i++) {
        const Table *table = run->tables->pdata[i];
        if (table->state->phase < PHASE_LIVE || table->state->intent || table->claims)
            return false;
    }
    return true;
}

void run_leave(Run *run, Table *table, Phase phase, const char *reason) {
    TableState *state = table->state;
    table->epoch++;
    g_clear_pointer(&table->joins_at, g_free);
    table_state_leave(state, phase, reason);
    if (phase != PHASE_STALE && state->shadow_id && !state->intent)
        state->intent = INTENT_DISCARD;
    run_want_save(run, SAVE_PROGRESS);
    g_cond_broadcast(&run->changed);
}

void run_rebuild(Run *run, Table *table, const char *cause) {
    TableState *state = table->state;
    if (state->phase != PHASE_STALE && state->phase != PHASE_DROPPED)
        g_message("%s: rebuilding, because %s", state->source.name, cause);
    // A table that changes faster than it can be copied must not keep the source busy for nothing.
    if (state->phase == PHASE_LOADING || state->phase == PHASE_DRAINING) {
        gint64 pause = 50 * MILLISECONDS << MIN(table->setbacks, 20);
        table->not_before = g_get_monotonic_time() + MIN(pause, LONGEST_REBUILD_PAUSE);
        table->setbacks++;
    }
    run_leave(run, table, PHASE_STALE, cause);
}

void run_table_failed(Run *run, Table *table, unsigned epoch, const Error *error) {
    if (table->epoch != epoch)
        return;
    gint64 now = g_get_monotonic_time();
    table->strikes = now - table->struck_at < STRIKES_LAPSE ? table->strikes + 1 : 1;
    table->struck_at = now;
    if (error->kind == ERROR_SCHEMA && table->strikes < MOST_STRIKES) {
        run_rebuild(run, table, error->message);
        return;
    }
    g_autofree char *reason = error_text(error);
    g_warning("%s is set aside: %s", table->state->source.name, reason);
    run_leave(run, table, PHASE_SET_ASIDE, reason);
}

void run_published(Run *run, Table *table) {
    TableState *state = table->state;
    table_state_leave(state, run->options->follow ? PHASE_LIVE : PHASE_COPIED, NULL);
    table->setbacks = 0;
    run_want_save(run, SAVE_PROGRESS);
    g_autofree char *rows = text_count(state->tally.rows_copied);
    g_info("%s: %s %s copied%s", state->source.name, rows,
           state->tally.rows_copied == 1 ? "row" : "rows",
           run->options->follow ? ", now live" : "");
    g_cond_broadcast(&run->changed);
}

// Versions make a merge commute with later changes, so those go to the live table as it starts.
char *run_destination_name(const Run *run, const Table *table) {
    const TableState *state = table->state;
    return state->shadow_id && state->intent != INTENT_MERGE
               ? state_shadow_name(run->state, state->target)
               : g_strdup(state->target);
}

void run_count(Table *table, Tally tally) {
    TableState *state = table->state;
    if (tally.zero_dates && !state->tally.zero_dates)
        g_message("%s: zero dates arrive as NULL", state->source.name);
    if (tally.unfit && !state->tally.unfit)
        g_message("%s: values that do not fit are replaced, as `unfit` asks", state->source.name);
    tally_add(&state->tally, tally);
    state->dirty = true;
}
