// The follower reads the log, takes rebuilds up and sees them through, and cuts the rounds.
#include "base/text.h"
#include "engine/follower.h"

#include <sys/eventfd.h>

#define LONGEST_READ_MS 200
// Without changes, the checkpoint still moves this often.
#define EMPTY_ROUND_INTERVAL (500 * MILLISECONDS)
// A round that fills this fast is a backlog. It may grow for as long as the log keeps coming.
#define BACKLOG_BYTES (2 * MIB)
#define LONGEST_BACKLOG_ROUND (1 * SECONDS)
#define LULL (20 * MILLISECONDS)

typedef struct {
    Table *table;
    unsigned epoch;
    char *end;
} Drain;

typedef struct {
    Follower *follower;
    GArray *drains;
    uint64_t round_bytes;
    gint64 grew_at;
} Loop;

// The memory is shared by two rounds, one filling and one being flushed, and open transactions.
static size_t round_memory(const Run *run) {
    return (size_t)run->job->options.memory / 3;
}

static char *position_of(const Follower *follower) {
    return follower->log ? follower->log->ops->log_position(follower->log)
                         : g_strdup(follower->position);
}

static bool has_reached(const Follower *follower, const char *position) {
    return follower->log->ops->log_reached(follower->log, position);
}

static Checkpoint make_checkpoint(const Follower *follower) {
    const char *oldest = transactions_restart(follower->transactions);
    const Checkpoint *replay = &follower->replay;
    bool replaying = replay->delivered && (replay->ordinal || !follower->log ||
                                           !has_reached(follower, replay->delivered));
    return (Checkpoint){
        .restart = oldest ? g_strdup(oldest) : position_of(follower),
        .delivered = replaying ? g_strdup(replay->delivered) : position_of(follower),
        .ordinal = replaying ? replay->ordinal : follower->ordinal,
    };
}

bool follower_hand_over(Follower *follower, Error **err) {
    Run *run = follower->links.run;
    Round *round = follower->round;
    checkpoint_clear(&round->checkpoint);
    round->checkpoint = make_checkpoint(follower);
    round->current_at = MIN(follower->current_at, g_get_real_time() / SECONDS);
    RUN_LOCKED(run);
    while (run->flushing && !run->flusher_ended)
        g_cond_wait(&run->handed_over, &run->mutex);
    if (run->flusher_ended)
        return FAIL(err, ERROR_STOPPED, "stopped");
    for (size_t i = 0; i < round->shares->len; i++)
        ((Share *)round->shares->pdata[i])->table->follow.share = NULL;
    run->flushing = round;
    follower->round =
        run->spare_round ? g_steal_pointer(&run->spare_round) : round_new(round_memory(run));
    follower->handed_over_at = g_get_monotonic_time();
    g_cond_broadcast(&run->handed_over);
    return !stop_requested(run->winding) || FAIL(err, ERROR_STOPPED, "stopped");
}

static void start_following(Table *table) {
    table->follow.epoch = table->epoch;
    table->follow.closed = false;
    table->follow.share = NULL;
    text_replace(&table->follow.gate, table->state->start);
}

// If the log has been read past the rebuild's position, changes count from here instead, and the
// copy must wait until it sees all that came before.
static void join(Follower *follower, Table *table) {
    TableState *state = table->state;
    g_autofree char *wanted = g_steal_pointer(&table->joins_at);
    bool passed = has_reached(follower, wanted);
    table->must_wait = passed || follower->replay.delivered;
    state->start = passed ? position_of(follower) : g_steal_pointer(&wanted);
    state->phase = PHASE_LOADING;
    state->dirty = true;
    table_state_add_piece(state, NULL, NULL);
    start_following(table);
    run_want_save(follower->links.run, SAVE_PROGRESS);
    g_cond_broadcast(&follower->links.run->changed);
}

static void take_requests(Loop *loop) {
    Run *run = loop->follower->links.run;
    for (size_t i = 0; i < run->for_follower->len; i++) {
        Table *table = run->for_follower->pdata[i];
        if (table->joins_at)
            join(loop->follower, table);
        else if (table->state->phase == PHASE_DRAINING && !table->state->intent)
            g_array_append_vals(loop->drains,
                                &(Drain){table, table->epoch, g_strdup(table->state->end)}, 1);
    }
    g_ptr_array_set_size(run->for_follower, 0);
}

static void note_milestones(Loop *loop) {
    Follower *follower = loop->follower;
    for (size_t i = loop->drains->len; i-- > 0;) {
        const Drain *drain = &g_array_index(loop->drains, Drain, i);
        if (has_reached(follower, drain->end)) {
            round_add_step(follower->round, drain->table, drain->epoch, STEP_DRAINED, NULL);
            g_array_remove_index_fast(loop->drains, i);
        }
    }
    const char *goal = follower->links.run->goal;
    if (!follower->goal_sent && has_reached(follower, goal)) {
        follower->goal_sent = follower->round->reaches_goal = true;
        follower->current_at = MAX(follower->current_at, follower->opened_at);
    }
}

static gint64 round_due_at(Loop *loop, gint64 now) {
    const Follower *follower = loop->follower;
    const Round *round = follower->round;
    uint64_t bytes = spool_size(round->spool);
    if (bytes != loop->round_bytes)
        loop->grew_at = now;
    loop->round_bytes = bytes;
    if (round->reaches_goal || (round->steps->len && !bytes))
        return now;
    if (!bytes)
        return follower->handed_over_at + EMPTY_ROUND_INTERVAL;
    gint64 due = follower->links.run->next_round_at;
    if (bytes < BACKLOG_BYTES)
        return due;
    return MAX(due, MIN(loop->grew_at + LULL, follower->handed_over_at + LONGEST_BACKLOG_ROUND));
}

// Returns how long the log may be waited for, or -1 on failure.
static int attend(Loop *loop, Error **err) {
    Follower *follower = loop->follower;
    Run *run = follower->links.run;
    eventfd_t wakes;
    eventfd_read(run->wake_fd, &wakes);
    g_mutex_lock(&run->mutex);
    take_requests(loop);
    note_milestones(loop);
    gint64 now = g_get_monotonic_time();
    // A busy flusher wakes us when it is done.
    gint64 wait = run->flushing ? G_MAXINT64 : round_due_at(loop, now) - now;
    g_mutex_unlock(&run->mutex);
    if (wait > 0)
        return (int)MIN((wait - 1) / MILLISECONDS + 1, LONGEST_READ_MS);
    return follower_hand_over(follower, err) ? LONGEST_READ_MS : -1;
}

static bool open_log(Follower *follower, Error **err) {
    Source *source = links_source(&follower->links, err);
    follower->links.source = NULL;
    follower->log = source ? source->ops->log_open(source, follower->links.run->state->id,
                                                   follower->position, &follower->sink, err)
                           : NULL;
    return follower->log != NULL;
}

// The next reading begins here, with nothing buffered.
static void start_from(Follower *follower, const Checkpoint *checkpoint) {
    bool replays = checkpoint->ordinal || strcmp(checkpoint->restart, checkpoint->delivered) != 0;
    text_replace(&follower->position, checkpoint->restart);
    text_replace(&follower->replay.delivered, replays ? checkpoint->delivered : NULL);
    follower->replay.ordinal = checkpoint->ordinal;
    follower->ordinal = 0;
    transactions_remove_all(follower->transactions);
    follower->current = transactions_find(follower->transactions, NULL);
}

static void close_log(Follower *follower) {
    if (!follower->log)
        return;
    Checkpoint checkpoint = make_checkpoint(follower);
    start_from(follower, &checkpoint);
    checkpoint_clear(&checkpoint);
    follower->log->ops->log_close(follower->log);
    follower->log = NULL;
}

static bool read_log(Loop *loop, Error **err) {
    Follower *follower = loop->follower;
    if (!follower->log && !open_log(follower, err))
        return false;
    g_autofree char *opened_at = position_of(follower);
    for (int timeout; (timeout = attend(loop, err)) >= 0;) {
        gint64 read_at = g_get_monotonic_time();
        if (stop_requested(follower->links.stop))
            return FAIL(err, ERROR_STOPPED, "stopped");
        if (!follower->log->ops->log_read(follower->log, timeout, follower->links.run->wake_fd,
                                          err))
            return false;
        // Not on connecting alone: the same event may fail each time, and must be backed off from.
        if (follower->links.backoff.failures) {
            g_autofree char *position = position_of(follower);
            if (strcmp(position, opened_at) != 0 || g_get_monotonic_time() - read_at > LULL)
                links_recovered(&follower->links);
        }
    }
    return false;
}

static void resume_following(Run *run) {
    RUN_LOCKED(run);
    for (size_t i = 0; i < run->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        if (table_state_follows(table->state)) {
            start_following(table);
            g_ptr_array_add(run->for_follower, table);
        }
    }
}

static void drain_clear(void *drain) {
    g_free(((Drain *)drain)->end);
}

void *follower_main(void *data) {
    Follower *follower = data;
    Run *run = follower->links.run;
    g_autoptr(GArray) drains = g_array_new(false, false, sizeof(Drain));
    g_array_set_clear_func(drains, drain_clear);
    Loop loop = {follower, drains, 0, 0};
    resume_following(run);
    g_autoptr(Error) error = NULL;
    bool lost_connection;
    Recovery recovery;
    do {
        read_log(&loop, &error);
        g_assert(error); // nothing else ends the reading
        lost_connection = error->kind == ERROR_RETRY || error->kind == ERROR_STOPPED;
        close_log(follower);
        if (lost_connection) // what has committed need not wait for the source to return
            follower_hand_over(follower, &error);
        recovery = links_recover(&follower->links, &error);
    } while (recovery == RECOVERY_RETRY);
    if (recovery == RECOVERY_TABLE)
        run_fail_take(run, g_steal_pointer(&error));
    RUN_LOCKED(run);
    run->follower_ended = true;
    g_cond_broadcast(&run->handed_over);
    return NULL;
}

Follower *follower_new(Run *run, Error **err) {
    g_autoptr(Follower) follower = g_new(Follower, 1);
    *follower = (Follower){
        .links = {.run = run, .stop = run->winding},
        .transactions = transactions_new(round_memory(run) / 2),
        .tables = g_hash_table_new_full(table_name_hash, table_name_equal,
                                        (GDestroyNotify)table_name_free, NULL),
        .round = round_new(round_memory(run)),
        .handed_over_at = g_get_monotonic_time(),
        .opened_at = g_get_real_time() / SECONDS,
    };
    start_from(follower, &run->state->checkpoint);
    follower_init_sink(follower);
    return open_log(follower, err) ? g_steal_pointer(&follower) : NULL;
}

void follower_free(Follower *follower) {
    close_log(follower);
    links_close(&follower->links);
    transactions_free(follower->transactions);
    g_hash_table_unref(follower->tables);
    checkpoint_clear(&follower->replay);
    round_free(follower->round);
    g_free(follower->position);
    g_free(follower);
}
