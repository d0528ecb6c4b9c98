// Starts a run, supervises it, and starts another from the saved state when its footing is lost.
// That is the same path as after a crash, so there is only one to get right.
#include "base/text.h"
#include "engine/ownership.h"
#include "engine/rebuild.h"
#include "engine/resume.h"
#include "engine/threads.h"
#include "engine/watch.h"

#define TICK (100 * MILLISECONDS)
#define GRACE_MS 10000 // for statements under way when the run ends
#define WATCH_INTERVAL (10 * SECONDS)
#define STEADY (30 * SECONDS) // a run that lasts this long starts the back-off afresh

// What lasts from one run to the next.
typedef struct {
    Job *job;
    const RunOptions *options;
    Stop *stop;
    Outcome *outcome;
    char *job_id;
    uint32_t last_run;
    char *lost_log;
    char *complaint; // what it waits for, or NULL
    gint64 complained_at;
    bool ran_before; // the job's `before`
} Engine;

static bool is_finished(const Run *run) {
    if (!run_is_settled(run))
        return false;
    if (!run->options->follow || (run->options->until_caught_up && run->goal_reached))
        return true;
    for (size_t i = 0; i < run->tables->len; i++) {
        if (((Table *)run->tables->pdata[i])->state->phase != PHASE_SET_ASIDE)
            return false;
    }
    return true;
}

// False once the run is to end.
static bool wait_a_tick(Engine *engine, Run *run) {
    gint64 deadline = g_get_monotonic_time() + TICK;
    RUN_LOCKED(run);
    do {
        engine->outcome->finished = !run->failure && is_finished(run);
        if (engine->outcome->finished || run->failure || stop_requested(engine->stop))
            return false;
    } while (g_cond_wait_until(&run->changed, &run->mutex, deadline));
    return true;
}

static void save_if_due(Links *links, gint64 *saved_at) {
    Run *run = links->run;
    g_mutex_lock(&run->mutex);
    gint64 interval = run->save_interval;
    g_mutex_unlock(&run->mutex);
    if (g_get_monotonic_time() - *saved_at < interval)
        return;
    g_autoptr(Error) error = NULL;
    if (links_save(links, &error))
        links_recovered(links);
    else
        links_recover(links, &error);
    *saved_at = g_get_monotonic_time();
}

static void supervise(Engine *engine, Links *links, Lock *lock) {
    Run *run = links->run;
    const RunOptions *options = engine->options;
    for (gint64 saved_at = g_get_monotonic_time(), watched_at = saved_at;
         wait_a_tick(engine, run);) {
        Error *error = NULL;
        if (!lock->ops->lock_check(lock, &error)) {
            error->kind = ERROR_RETRY;
            run_fail_take(run, error);
            stop_request(run->abort);
            return;
        }
        save_if_due(links, &saved_at);
        if (options->follow && g_get_monotonic_time() - watched_at > WATCH_INTERVAL) {
            watch_live_tables(links);
            watched_at = g_get_monotonic_time();
        }
        if (options->observe) {
            g_autoptr(Report) report = run_report(run);
            options->observe(options->context, report);
        }
    }
}

static void *abort_when_overdue(void *data) {
    Run *run = data;
    g_autoptr(Error) error = NULL;
    if (stop_sleep(run->joined, GRACE_MS, &error))
        stop_request(run->abort);
    return NULL;
}

static void run_threads(Engine *engine, Links *links, Lock *lock, Follower *follower) {
    Run *run = links->run;
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    if (follower) {
        g_ptr_array_add(threads, g_thread_new("follower", follower_main, follower));
        g_ptr_array_add(threads, g_thread_new("flusher", flusher_main, run));
    }
    for (int i = 0; i < run->threads; i++)
        g_ptr_array_add(threads, g_thread_new("worker", worker_main, run));
    supervise(engine, links, lock);
    run_wind_down(run);
    GThread *watchdog = g_thread_new("watchdog", abort_when_overdue, run);
    for (size_t i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    stop_request(run->joined);
    g_thread_join(watchdog);
}

// For --schema-only and --no-copy.
static bool create_tables(Links *links, Error **err) {
    Run *run = links->run;
    for (size_t i = 0; i < run->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        if (!rebuild_begin(links, table, table->epoch, BEGIN_EMPTY, err))
            return CONTEXT(err, "%s", table->state->source.name);
    }
    return true;
}

// The first save has every item under the new run's number, which fences any older writer.
static bool begin(Engine *engine, Links *links, const Plan *plan, Error **err) {
    Run *run = links->run;
    State *state = run->state;
    if (!state->exists && !links->target->ops->state_prepare(links->target, err))
        return false;
    run->target_identity = g_strdup(links->target->identity);
    // Until its tables are live, a job that copies nothing must not look as if it had begun.
    Checkpoint checkpoint = state->checkpoint;
    if (run->copies_nothing)
        state->checkpoint = (Checkpoint){0};
    engine->last_run = state->run;
    text_replace(&engine->job_id, state->id);
    state_mark_all_dirty(state);
    bool saved = links_save(links, err);
    state->checkpoint = checkpoint;
    if (!saved)
        return false;
    engine->outcome->began = state->exists = true;
    g_clear_pointer(&engine->lost_log, g_free);
    if (engine->complaint)
        g_message("the wait is over");
    g_clear_pointer(&engine->complaint, g_free);
    if (plan->kinship == KIN_SUCCESSOR)
        g_message("the source is now another server with the same history");
    return !(run->copies_nothing || run->options->schema_only) ||
           (create_tables(links, err) && links_save(links, err));
}

static bool run_statements(Target *target, const char *option, char **statements, Error **err) {
    for (size_t i = 0; statements && statements[i]; i++) {
        if (target->ops->execute(target, statements[i], err))
            continue;
        if ((*err)->kind == ERROR_RETRY) // it may have run, and may not be fit to run twice
            (*err)->kind = ERROR_FAILED;
        return CONTEXT(err, "statement %zu of `%s`", i + 1, option);
    }
    return true;
}

// If it fails, the copy stays unfinished, and the next run has only this left to do.
static void run_after(Engine *engine, Links *links) {
    Run *run = links->run;
    const Outcome *outcome = engine->outcome;
    if (!run->job->options.after || !outcome->finished || run->options->schema_only ||
        report_count(outcome->report, PHASE_SET_ASIDE))
        return;
    links_close(links); // it may have idled out
    Target *target = links_target(links, &run->failure);
    engine->outcome->finished =
        target && run_statements(target, "after", run->job->options.after, &run->failure);
}

static bool end(Engine *engine, Links *links, Error **err) {
    Run *run = links->run;
    if (run->failure && stop_requested(run->abort)) { // the lock may be another's by now
        *err = g_steal_pointer(&run->failure);
        return false;
    }
    run->state->ended = !run->failure || (run->failure->kind != ERROR_LOG_LOST &&
                                          run->failure->kind != ERROR_RESTART);
    g_clear_pointer(&run->state->waiting, g_free);
    if (engine->outcome->finished && !run->options->schema_only)
        run->state->unfinished_copy = 0;
    if (!links_save(links, err)) { // perhaps only an idle connection
        error_clear(err);
        links_close(links);
        links_save(links, err);
    }
    if (run->failure) {
        error_clear(err);
        *err = g_steal_pointer(&run->failure);
    }
    return !*err;
}

static bool carry_out(Engine *engine, Links *links, Lock *lock, const Plan *plan, Error **err) {
    Run *run = links->run;
    g_autoptr(Follower) follower = NULL;
    if (!resume_run(links, plan, engine->lost_log, err))
        return false;
    // Before anything is saved: only the log can show that a position or its server is not ours.
    if (run->options->follow && !(follower = follower_new(run, err))) {
        if (run->copies_nothing && (*err)->kind == ERROR_LOG_LOST)
            (*err)->kind = ERROR_CONFIG;
        return false;
    }
    if (!begin(engine, links, plan, err))
        return false;
    g_clear_pointer(&links->source, source_close);
    engine->outcome->finished = run->options->schema_only;
    if (!run->options->schema_only)
        run_threads(engine, links, lock, follower);
    g_clear_pointer(&engine->outcome->report, report_free);
    engine->outcome->report = run_report(run);
    run_after(engine, links);
    return end(engine, links, err);
}

static bool check_findings(Engine *engine, const Plan *plan, Error **err) {
    const Finding *problem = findings_problem(plan->findings, 0);
    if (!engine->outcome->began || problem) {
        g_clear_pointer(&engine->outcome->findings, g_ptr_array_unref);
        engine->outcome->findings = g_ptr_array_ref(plan->findings);
    }
    if (problem)
        return FAIL(err, ERROR_CONFIG, "the job cannot run as it is");
    for (size_t i = 0; i < plan->findings->len && !engine->outcome->began && !engine->lost_log;
         i++) {
        const Finding *finding = plan->findings->pdata[i];
        if (finding->level == FINDING_WARNING)
            g_warning("%s%s%s", finding->table ? finding->table : "", finding->table ? ": " : "",
                      finding->message);
    }
    return true;
}

static State *load_own_state(const Engine *engine, Target *target, Error **err) {
    g_autoptr(State) state = state_load(target, engine->job->options.name, err);
    if (state && engine->job_id && !state->exists)
        g_warning("the target no longer has the job's state, so the job starts afresh");
    if (!state || g_strcmp0(state->id, engine->job_id) != 0 || state->run <= engine->last_run)
        return g_steal_pointer(&state);
    error_set(err, ERROR_FAILED, "another process has taken the job over");
    return NULL;
}

static bool is_before_due(const Engine *engine, const State *state) {
    bool fresh = engine->options->follow ? !state->checkpoint.restart : !copy_is_resumed(state);
    return engine->job->options.before && fresh && !engine->ran_before &&
           !engine->options->schema_only;
}

// `before` waits for a plan without problems. It may change the target, which is then planned anew.
static Plan *make_plan(Engine *engine, const PlanRequest *request, Source *source, Target *target,
                       Error **err) {
    g_autoptr(Plan) plan = plan_make(request, source, target, err);
    if (plan && !findings_problem(plan->findings, 0) && is_before_due(engine, request->state)) {
        engine->ran_before = true;
        if (!target->ops->state_prepare(target, err) ||
            !run_statements(target, "before", engine->job->options.before, err))
            return NULL;
        plan_free(g_steal_pointer(&plan));
        plan = plan_make(request, source, target, err);
    }
    return plan && check_findings(engine, plan, err) ? g_steal_pointer(&plan) : NULL;
}

static bool run_once(Engine *engine, Error **err) {
    Job *job = engine->job;
    const RunOptions *options = engine->options;
    // Its own, since the lock and the last save must outlast a request to stop.
    g_autoptr(Stop) never = stop_new();
    g_autoptr(Source) source = job->source->connector->source->open(job->source, engine->stop, err);
    g_autoptr(Target) target =
        source ? job->target->connector->target->open(job->target, never, err) : NULL;
    g_autoptr(Lock) lock = target ? ownership_take(job, never, err) : NULL;
    bool worth_reading = lock || (engine->last_run && (*err)->kind == ERROR_BUSY);
    g_autoptr(State) state = worth_reading ? load_own_state(engine, target, err) : NULL;
    if (!lock || !state)
        return false;
    Purpose purpose = !options->follow                              ? PURPOSE_COPY
                      : options->from && !state->checkpoint.restart ? PURPOSE_FOLLOW
                                                                    : PURPOSE_SYNC;
    g_autoptr(Plan) plan =
        make_plan(engine, &(PlanRequest){job, purpose, state, false}, source, target, err);
    if (!plan)
        return false;
    g_autoptr(Run) run = run_new(job, options, g_steal_pointer(&state), source->default_space);
    g_auto(Links) links = {run, never, g_steal_pointer(&source), g_steal_pointer(&target), {0}};
    return carry_out(engine, &links, lock, plan, err);
}

static bool should_restart(Engine *engine, Backoff *backoff, Error **err) {
    const Error *error = *err;
    gint64 now = g_get_monotonic_time();
    if (error->kind == ERROR_LOG_LOST && !engine->lost_log) {
        g_warning("there is a gap in the source's log, so every table is rebuilt: %s",
                  error->message);
        engine->lost_log = g_strdup("the source's log does not go on from the job's position");
    } else if (!engine->outcome->began ||
               (error->kind != ERROR_RETRY && error->kind != ERROR_RESTART &&
                error->kind != ERROR_BUSY)) {
        return false;
    } else if (g_strcmp0(engine->complaint, error->message) != 0 ||
               now - engine->complained_at > STEADY) {
        g_autofree char *text = error_text(error);
        g_warning(error->kind == ERROR_RETRY ? "waiting for %s" : "waiting for another start: %s",
                  text);
        text_replace(&engine->complaint, error->message);
        engine->complained_at = now;
    }
    return backoff_wait(backoff, engine->options, engine->stop, err);
}

bool engine_run(Job *job, const RunOptions *options, Stop *stop, Outcome *outcome, Error **err) {
    Engine engine = {job, options, stop, outcome, .job_id = NULL};
    Backoff backoff = {0};
    bool succeeded;
    for (gint64 began = g_get_monotonic_time(); !(succeeded = run_once(&engine, err));
         began = g_get_monotonic_time()) {
        outcome->finished = false;
        if (g_get_monotonic_time() - began > STEADY)
            backoff.failures = 0;
        if (stop_requested(stop) || !should_restart(&engine, &backoff, err))
            break;
    }
    outcome->began |= engine.ran_before;
    g_free(engine.lost_log);
    g_free(engine.job_id);
    g_free(engine.complaint);
    // Whatever was not saved is simply done again by the next run.
    if (!succeeded && stop_requested(stop) && (*err)->kind != ERROR_FAILED &&
        (*err)->kind != ERROR_CONFIG)
        error_clear(err);
    return !*err;
}

void outcome_clear(Outcome *outcome) {
    g_clear_pointer(&outcome->findings, g_ptr_array_unref);
    g_clear_pointer(&outcome->report, report_free);
}
