// The flusher writes each round, moves the checkpoint, and takes the steps that the round ends in.
#include "engine/intent.h"
#include "engine/threads.h"
#include "engine/versions.h"

// The job-wide budget: each further table in a round puts the next round off by this much.
#define INSERT_SPACING (50 * MILLISECONDS)
#define SET_BYTES (4 * MIB) // of changes for a row target, whose statements cost more
#define BACKLOG_CHECK_INTERVAL (2 * SECONDS)

// What it takes to write one table, kept from round to round.
typedef struct {
    unsigned epoch;
    char *name;
    Decoder *decoder;
    Writer *writer;
} Channel;

typedef struct {
    Links links;
    GHashTable *channels; // by Table
    bool log_is_visible;  // as far as this round goes
    gint64 backlog_checked_at;
    int rest_ms;
} Flusher;

typedef struct {
    const Channel *channel;
    Batch *batch;
    Versioner versioner;
} Insert;

static void channel_free(void *data) {
    Channel *channel = data;
    g_clear_pointer(&channel->decoder, decoder_free);
    g_clear_pointer(&channel->writer, writer_close);
    g_free(channel->name);
    g_free(channel);
}

static Channel *channel_for(Flusher *flusher, const Share *share, const Destination *destination,
                            Error **err) {
    Channel *channel = g_hash_table_lookup(flusher->channels, share->table);
    if (channel && channel->epoch == share->epoch && strcmp(channel->name, destination->name) == 0)
        return channel;
    channel = g_memdup2(&(Channel){share->epoch, g_strdup(destination->name), NULL, NULL},
                        sizeof *channel);
    g_hash_table_insert(flusher->channels, share->table, channel);
    Source *source = links_source(&flusher->links, err);
    Target *target = source ? links_target(&flusher->links, err) : NULL;
    bool opened = target &&
                  (channel->decoder = source->ops->decoder_new(source, destination->schema, err)) &&
                  (channel->writer = target->ops->writer_open(target, destination, err));
    return opened ? channel : NULL;
}

static Source *connect_for_lookups(void *context, Error **err) {
    Flusher *flusher = context;
    if (!flusher->log_is_visible) {
        g_autofree char *end = links_log_end(&flusher->links, err);
        if (!end)
            return NULL;
        flusher->log_is_visible = true;
    }
    return links_source(&flusher->links, err);
}

static bool write_batch(Insert *insert, Error **err) {
    bool written = versioner_write(&insert->versioner, insert->batch, err);
    batch_reset(insert->batch);
    return written;
}

static bool take_record(void *context, Bytes record, Error **err) {
    Insert *insert = context;
    Decoder *decoder = insert->channel->decoder;
    return decoder->ops->decode(decoder, record, insert->channel->writer->wants_old_rows,
                                insert->batch, err) &&
           (!batch_is_full(insert->batch) || write_batch(insert, err));
}

static bool insert_share(Flusher *flusher, Round *round, Share *share,
                         const Destination *destination, Versioner versioner, Error **err) {
    const Channel *channel = channel_for(flusher, share, destination, err);
    if (!channel)
        return false;
    Writer *writer = versioner.writer = channel->writer;
    writer->unfit = writer->zero_dates = 0;
    Insert insert = {channel, batch_new(destination->schema), versioner};
    if (flusher->links.run->takes_rows)
        insert.batch->full_bytes = SET_BYTES;
    share->written = round_visit(round, share, take_record, &insert, err) &&
                     write_batch(&insert, err) && writer->ops->commit(writer, err);
    share->counter = insert.versioner.counter;
    share->tally =
        (Tally){0, (share->counter - versioner.counter) / 2, writer->unfit, writer->zero_dates};
    versioner_clear(&insert.versioner);
    batch_free(insert.batch);
    return share->written;
}

static bool write_share(Flusher *flusher, Round *round, Share *share, Error **err) {
    Run *run = flusher->links.run;
    Table *table = share->table;
    const TableState *state = table->state;
    g_mutex_lock(&run->mutex);
    if (table->epoch != share->epoch) {
        g_mutex_unlock(&run->mutex);
        return true;
    }
    table->users++;
    g_autoptr(Schema) schema = schema_ref(state->schema);
    g_autofree char *name = run_destination_name(run, table);
    g_autofree char *parked = state->parks ? state_parking_name(run->state, state->target) : NULL;
    Destination destination = {
        parked ? parked : name,       schema, table->entry->options.unfit, state->made, true,
        .parks = parked ? name : NULL};
    Versioner versioner = {state->generation, state->counter, .connect = connect_for_lookups,
                           .context = flusher};
    g_mutex_unlock(&run->mutex);

    bool written = insert_share(flusher, round, share, &destination, versioner, err);
    RUN_LOCKED(run);
    table->users--;
    if (table->epoch != share->epoch)
        g_cond_broadcast(&run->changed);
    return written;
}

static Recovery recover(Flusher *flusher, Error **err) {
    g_hash_table_remove_all(flusher->channels); // their writers belong to the connection
    return links_recover(&flusher->links, err);
}

static bool begin_round(Flusher *flusher, Error **err) {
    Target *target = links_target(&flusher->links, err);
    return target && target->ops->begin(target, err);
}

// A retry writes the same versions, so what a versioned target took of the last attempt does no
// harm. A row target has lost its transaction, and gets the whole round again.
static bool write_round(Flusher *flusher, Round *round) {
    Run *run = flusher->links.run;
    flusher->log_is_visible = false;
    for (size_t i = 0; i < round->shares->len;) {
        Share *share = round->shares->pdata[i];
        g_autoptr(Error) error = NULL;
        if ((i > 0 || !run->takes_rows || begin_round(flusher, &error)) &&
            write_share(flusher, round, share, &error)) {
            if (++i == round->shares->len || !run->takes_rows)
                links_recovered(&flusher->links);
            continue;
        }
        Recovery recovery = recover(flusher, &error);
        if (recovery == RECOVERY_END)
            return false;
        RUN_LOCKED(run);
        if (recovery == RECOVERY_TABLE)
            run_table_failed(run, share->table, share->epoch, error);
        i = run->takes_rows ? 0 : i;
    }
    return true;
}

static void take_step(Run *run, const Step *step) {
    Table *table = step->table;
    TableState *state = table->state;
    // One of this round's rows may have set it aside, and the DDL after that row may cure it.
    bool cures = step->kind == STEP_CHANGED && state->phase == PHASE_SET_ASIDE;
    if ((table->epoch != step->epoch && !cures) ||
        (step->kind == STEP_DRAINED && state->phase != PHASE_DRAINING))
        return;
    state->dirty = true;
    run_want_save(run, SAVE_PROGRESS);
    if (step->kind == STEP_DRAINED && !state->shadow_id) {
        run_published(run, table);
    } else if (step->kind == STEP_DRAINED) {
        state->intent = state->pours ? INTENT_POUR : state->made ? INTENT_SWAP : INTENT_MERGE;
    } else if (step->kind == STEP_TRUNCATED && state->phase == PHASE_LIVE && !state->borrowed) {
        state->intent = INTENT_TRUNCATE;
        state->counter += 2;
    } else {
        table->strikes = 0; // whatever went wrong before, this may explain it
        run_rebuild(run, table, step->cause);
    }
}

// The counters and the checkpoint change together, so that any save is one a replay can start from.
static void commit_round(Run *run, Round *round) {
    RUN_LOCKED(run);
    for (size_t i = 0; i < round->shares->len; i++) {
        const Share *share = round->shares->pdata[i];
        if (!share->written || share->table->epoch != share->epoch)
            continue;
        share->table->state->counter = share->counter;
        run_count(share->table, share->tally);
        run_want_save(run, SAVE_CHECKPOINT);
    }
    checkpoint_clear(&run->state->checkpoint);
    run->state->checkpoint = round->checkpoint;
    round->checkpoint = (Checkpoint){0};
    run->state->current_at = MAX(run->state->current_at, round->current_at);
    for (size_t i = 0; i < round->steps->len; i++)
        take_step(run, &g_array_index(round->steps, Step, i));
    run->goal_reached |= round->reaches_goal;
    if (round->steps->len || round->reaches_goal)
        g_cond_broadcast(&run->changed);
}

// A row target gets the checkpoint in the round's own transaction. If that fails, only the saved
// state can tell whether it was committed.
static bool end_round(Flusher *flusher, Round *round) {
    Run *run = flusher->links.run;
    if (!run->takes_rows || round->shares->len == 0) {
        commit_round(run, round);
        return true;
    }
    LOCKED(&run->save_mutex);
    commit_round(run, round);
    Target *target = flusher->links.target;
    Error *error = NULL;
    if (run_save_locked(run, target, &error) && target->ops->end(target, &error))
        return true;
    run->may_be_ahead = true;
    error->kind = ERROR_RESTART;
    run_fail_take(run, error);
    stop_request(run->abort);
    return false;
}

static GPtrArray *claim_barriers(Run *run) {
    RUN_LOCKED(run);
    GPtrArray *tables = g_ptr_array_new();
    for (size_t i = 0; i < run->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        if (intent_is_barrier(table->state->intent)) {
            table->claims++;
            g_ptr_array_add(tables, table);
        }
    }
    return tables;
}

static bool save(Flusher *flusher) {
    g_autoptr(Error) error = NULL;
    while (!links_save(&flusher->links, &error)) {
        if (recover(flusher, &error) != RECOVERY_RETRY)
            return false;
    }
    return true;
}

// Save the intents, act, and save that they are done, before any later row is written.
static bool pass_barriers(Flusher *flusher) {
    Run *run = flusher->links.run;
    g_autoptr(GPtrArray) tables = claim_barriers(run);
    if (tables->len == 0)
        return true;
    if (!save(flusher))
        return false;
    for (size_t i = 0; i < tables->len; i++) {
        Table *table = tables->pdata[i];
        g_autoptr(Error) error = NULL;
        while (!error && !intent_carry_out(&flusher->links, table, &error)) {
            if (recover(flusher, &error) == RECOVERY_END)
                return false;
        }
        RUN_LOCKED(run);
        if (error)
            intent_fail(run, table, error);
    }
    if (!save(flusher))
        return false;
    links_recovered(&flusher->links);
    RUN_LOCKED(run);
    for (size_t i = 0; i < tables->len; i++)
        ((Table *)tables->pdata[i])->claims--;
    g_cond_broadcast(&run->changed);
    return true;
}

static void check_backlog(Flusher *flusher, const Round *round, gint64 now) {
    if (now - flusher->backlog_checked_at < BACKLOG_CHECK_INTERVAL || !flusher->links.target)
        return;
    flusher->backlog_checked_at = now;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < round->shares->len; i++) {
        const Channel *channel =
            g_hash_table_lookup(flusher->channels, ((Share *)round->shares->pdata[i])->table);
        if (channel)
            g_ptr_array_add(names, channel->name);
    }
    Target *target = flusher->links.target;
    g_autoptr(Error) error = NULL;
    if (names->len && !target->ops->backlog(target, (const char *const *)names->pdata, names->len,
                                            &flusher->rest_ms, &error)) {
        g_hash_table_remove_all(flusher->channels);
        links_close(&flusher->links);
    }
}

// A few busy tables are prompt, and a thousand are batched.
static void finish_round(Flusher *flusher, Round *round, gint64 began) {
    Run *run = flusher->links.run;
    gint64 tables = round->shares->len;
    if (tables && !run->takes_rows)
        check_backlog(flusher, round, began);
    gint64 pause = MAX(run->job->options.flush_interval, flusher->rest_ms) * MILLISECONDS;
    round_reset(round);
    RUN_LOCKED(run);
    if (tables)
        run->next_round_at =
            began + MAX(pause, run->takes_rows ? 0 : (tables - 1) * INSERT_SPACING);
    run->spare_round = g_steal_pointer(&run->flushing);
    g_cond_broadcast(&run->handed_over);
    run_wake_follower(run);
}

static Round *wait_for_round(Run *run) {
    RUN_LOCKED(run);
    while (!run->flushing && !run->follower_ended)
        g_cond_wait(&run->handed_over, &run->mutex);
    return stop_requested(run->abort) ? NULL : run->flushing;
}

void *flusher_main(void *data) {
    Run *run = data;
    Flusher flusher = {
        .links = {.run = run, .stop = run->abort},
        .channels = g_hash_table_new_full(NULL, NULL, NULL, channel_free),
        .backlog_checked_at = g_get_monotonic_time(),
    };
    bool sound = pass_barriers(&flusher); // those that a crash left
    for (Round *round; sound && (round = wait_for_round(run));) {
        gint64 began = g_get_monotonic_time();
        if (!write_round(&flusher, round) || !end_round(&flusher, round))
            break;
        sound = round->steps->len == 0 || pass_barriers(&flusher);
        finish_round(&flusher, round, began);
    }
    g_hash_table_unref(flusher.channels);
    links_close(&flusher.links);
    RUN_LOCKED(run);
    run->flusher_ended = true;
    g_cond_broadcast(&run->handed_over);
    return NULL;
}
