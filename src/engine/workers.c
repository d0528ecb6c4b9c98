// Workers take whatever step a table is ready for, finishing tables before they begin others.
#include "engine/copy.h"
#include "engine/intent.h"
#include "engine/rebuild.h"
#include "engine/threads.h"

// In the order of preference.
typedef enum { TASK_INTENT, TASK_FINISH, TASK_COPY, TASK_BEGIN, TASK_NONE } TaskKind;

typedef struct {
    TaskKind kind;
    Table *table;
    unsigned epoch;
    Piece *piece;
} Task;

static TaskKind task_for(const Run *run, const Table *table, gint64 now) {
    const TableState *state = table->state;
    if (table->claims)
        return TASK_NONE;
    if (state->intent) // a sync's flusher takes the barriers
        return run->options->follow && intent_is_barrier(state->intent) ? TASK_NONE : TASK_INTENT;
    if (state->phase == PHASE_LOADING && state->pieces->len == 0)
        return TASK_FINISH;
    if (state->phase == PHASE_LOADING)
        return copy_next_piece(table) && !(table->entry->options.pause && table->users) ? TASK_COPY
                                                                                        : TASK_NONE;
    // A writer of the last epoch could otherwise put its rows into the new table.
    bool can_begin = state->phase == PHASE_STALE && !table->joins_at && table->users == 0;
    return can_begin && now >= table->not_before ? TASK_BEGIN : TASK_NONE;
}

// Among stale tables the largest begins first, since it will end last.
static Task choose_task(const Run *run) {
    Task best = {TASK_NONE};
    gint64 now = g_get_monotonic_time();
    int joining = 0;
    for (size_t i = 0; i < run->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        TaskKind kind = task_for(run, table, now);
        joining += table->joins_at != NULL;
        if (kind < best.kind || (kind == TASK_BEGIN && best.kind == TASK_BEGIN &&
                                 table->bytes_expected > best.table->bytes_expected))
            best = (Task){kind, table, table->epoch, NULL};
    }
    if (best.kind == TASK_BEGIN && joining >= run->threads)
        best.kind = TASK_NONE;
    return best;
}

static Task wait_for_task(Run *run, gint64 until) {
    RUN_LOCKED(run);
    Task task = {TASK_NONE};
    while (!stop_requested(run->winding) && (task = choose_task(run)).kind == TASK_NONE) {
        if (!g_cond_wait_until(&run->changed, &run->mutex, until))
            break;
    }
    if (task.kind == TASK_COPY) {
        task.piece = copy_next_piece(task.table);
        task.piece->claimed = true;
        task.table->users++;
    } else if (task.kind != TASK_NONE) {
        task.table->claims++;
    }
    return task;
}

// With no table to lose yet, a crash costs only the copy, and saving the intent can be spared.
static bool can_be_repeated(const Table *table) {
    const TableOptions *options = &table->entry->options;
    return !table->state->target_id && !options->create &&
           table_strategy(options) == STRATEGY_REPLACE;
}

static bool perform(Links *links, const Task *task, Error **err) {
    Table *table = task->table;
    switch (task->kind) {
    case TASK_BEGIN:
        return rebuild_begin(links, table, task->epoch, BEGIN_LOAD, err);
    case TASK_COPY:
        return copy_pieces(links, table, task->epoch, task->piece, err);
    case TASK_FINISH:
        return rebuild_finish(links, table, task->epoch, err);
    default:
        return (can_be_repeated(table) || links_save(links, err)) &&
               intent_carry_out(links, table, err);
    }
}

static void release(Run *run, const Task *task) {
    RUN_LOCKED(run);
    if (task->kind == TASK_COPY)
        task->table->users--;
    else
        task->table->claims--;
    g_cond_broadcast(&run->changed);
}

void *worker_main(void *data) {
    Run *run = data;
    g_auto(Links) links = {.run = run, .stop = run->winding};
    while (!stop_requested(run->winding)) {
        Task task = wait_for_task(run, g_get_monotonic_time() + 250 * MILLISECONDS);
        if (task.kind == TASK_NONE) {
            links_recovered(&links); // another worker has taken over what failed here
            if (run->options->follow)
                links_close(&links); // the next task may be months away
            continue;
        }
        g_autoptr(Error) error = NULL;
        if (perform(&links, &task, &error)) {
            links_recovered(&links);
        } else if (links_recover(&links, &error) == RECOVERY_TABLE) {
            RUN_LOCKED(run);
            if (task.kind == TASK_INTENT)
                intent_fail(run, task.table, error);
            else
                run_table_failed(run, task.table, task.epoch, error);
        }
        release(run, &task);
    }
    return NULL;
}
