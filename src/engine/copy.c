#include "engine/copy.h"

#include "base/text.h"

// A range is one short query. An insert takes range after range, since large parts spare the target
// most of its merging; but a crash loses the insert, so it ends after a while.
#define RANGE_BYTES (32 * MIB)
#define MOST_RANGE_ROWS 150000
#define BATCH_BYTES (2 * MIB) // the target's work for each batch counts for more than our cache
#define INSERT_ROWS 850000
#define LONGEST_INSERT (2 * SECONDS)
// Under a limit on the rate, so that neither server waits long for us.
#define PACED_WRITES_PER_SECOND 4
#define PACED_RANGE_SECONDS 5

typedef struct {
    Links *links;
    Table *table;
    unsigned epoch;
    GPtrArray *pieces; // claimed; they are freed when the epoch ends
    Writer *writer;
    uint64_t version;
    uint64_t rows;
    Batch *slice;           // of a batch, where writes must be smaller
    uint64_t unpaused_rows; // written since the last commit under batch_rows
} Copy;

Piece *copy_next_piece(const Table *table) {
    const GPtrArray *pieces = table->state->pieces;
    for (size_t i = 0; i < pieces->len; i++) {
        if (!((Piece *)pieces->pdata[i])->claimed)
            return pieces->pdata[i];
    }
    return NULL;
}

static uint64_t range_rows(const Run *run, const Table *table) {
    uint64_t paced = (uint64_t)run->job->options.max_rows_per_second * PACED_RANGE_SECONDS;
    int64_t chosen = table->entry->options.chunk_rows;
    uint64_t row_bytes = MAX(table->bytes_expected / MAX(table->state->rows_expected, 1), 1);
    return chosen ? (uint64_t)chosen
                  : CLAMP(RANGE_BYTES / row_bytes, 1,
                          paced ? MIN(paced, MOST_RANGE_ROWS) : MOST_RANGE_ROWS);
}

static bool check_epoch(const Copy *copy, Error **err) {
    return copy->table->epoch == copy->epoch || FAIL(err, ERROR_SCHEMA, "the rebuild was given up");
}

// Cuts a range of the usual size off an open-ended piece, and leaves the rest for others.
static bool narrow(Copy *copy, const Schema *schema, Piece *piece, Range *range, Error **err) {
    Run *run = copy->links->run;
    Table *table = copy->table;
    g_mutex_lock(&run->mutex);
    if (table->epoch == copy->epoch)
        *range = (Range){g_strdup(piece->range.after), g_strdup(piece->range.until)};
    Cut cut = {range->after, range_rows(run, table), table->state->rows_expected,
               run->options->follow, table->setbacks > 0};
    g_mutex_unlock(&run->mutex);
    Source *source = copy->links->source;
    if (!check_epoch(copy, err))
        return false;
    if (range->until)
        return true;
    if (!source->ops->cut(source, schema, &cut, &range->until, err))
        return false;
    RUN_LOCKED(run);
    if (range->until && table->epoch == copy->epoch) {
        text_replace(&piece->range.until, range->until);
        table_state_add_piece(table->state, range->until, NULL);
        table->was_cut = true;
        g_cond_broadcast(&run->changed);
    }
    return true;
}

static bool write_rows(Copy *copy, Batch *batch, Error **err) {
    uint64_t *restrict versions = batch->versions;
    for (size_t row = 0, rows = batch->rows, version = copy->version; row < rows; row++)
        versions[row] = version;
    copy->rows += batch->rows;
    copy->table->rows_in_flight += batch->rows;
    return check_epoch(copy, err) && copy->writer->ops->write(copy->writer, batch, err);
}

// All workers take their turns from one clock.
static bool wait_for_turn(Run *run, size_t rows, Error **err) {
    int64_t rate = run->job->options.max_rows_per_second;
    if (!rate)
        return true;
    g_mutex_lock(&run->mutex);
    gint64 now = g_get_monotonic_time();
    gint64 turn = run->next_row_at =
        MAX(run->next_row_at, now - SECONDS / PACED_WRITES_PER_SECOND) +
        (gint64)rows * SECONDS / rate;
    g_mutex_unlock(&run->mutex);
    return turn <= now || stop_sleep(run->winding, (int)((turn - now) / MILLISECONDS), err);
}

static bool commit_and_pause(Copy *copy, Error **err) {
    copy->unpaused_rows = 0;
    return copy->writer->ops->commit(copy->writer, err) &&
           stop_sleep(copy->links->run->winding, (int)copy->table->entry->options.pause, err);
}

static bool write_slice(Copy *copy, const Batch *batch, size_t first, size_t count, Error **err) {
    if (!copy->slice)
        copy->slice = batch_new(batch->schema);
    batch_reset(copy->slice);
    g_autofree uint32_t *rows = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(first + i);
    batch_gather(copy->slice, batch, rows, count);
    copy->unpaused_rows += count;
    return wait_for_turn(copy->links->run, count, err) && write_rows(copy, copy->slice, err);
}

static bool write_batch(void *context, Batch *batch, Error **err) {
    Copy *copy = context;
    uint64_t per_write = (uint64_t)copy->table->entry->options.batch_rows;
    uint64_t rate = (uint64_t)copy->links->run->job->options.max_rows_per_second;
    if (!per_write && !rate)
        return write_rows(copy, batch, err);
    for (size_t first = 0, count; first < batch->rows; first += count) {
        if (per_write && copy->unpaused_rows == per_write && !commit_and_pause(copy, err))
            return false;
        count = MIN(batch->rows - first, per_write ? per_write - copy->unpaused_rows : SIZE_MAX);
        count = MIN(count, rate ? rate / PACED_WRITES_PER_SECOND + 1 : count);
        if (!write_slice(copy, batch, first, count, err))
            return false;
    }
    return check_epoch(copy, err);
}

static bool pause_before(Copy *copy, const Range *range, Batch *batch, Error **err) {
    if (!copy->table->entry->options.pause || !range->after)
        return true;
    bool written = write_batch(copy, batch, err);
    batch_reset(batch);
    return written && commit_and_pause(copy, err);
}

static bool read_piece(Copy *copy, Piece *piece, Batch *batch, Error **err) {
    Source *source = copy->links->source;
    Range range = {0};
    bool read = narrow(copy, batch->schema, piece, &range, err) &&
                pause_before(copy, &range, batch, err) &&
                source->ops->read(source, &range, batch, write_batch, copy, err);
    g_free(range.after);
    g_free(range.until);
    return read;
}

static Piece *claim_another(Copy *copy, uint64_t rows, gint64 began) {
    RUN_LOCKED(copy->links->run);
    bool wanted = copy->table->epoch == copy->epoch && !stop_requested(copy->links->run->winding) &&
                  rows < INSERT_ROWS && !copy->links->run->job->options.max_rows_per_second &&
                  g_get_monotonic_time() - began < LONGEST_INSERT;
    Piece *piece = wanted ? copy_next_piece(copy->table) : NULL;
    if (piece) {
        piece->claimed = true;
        g_ptr_array_add(copy->pieces, piece);
    }
    return piece;
}

static Schema *open_writer(Copy *copy, Error **err) {
    Run *run = copy->links->run;
    Table *table = copy->table;
    g_mutex_lock(&run->mutex);
    g_autoptr(Schema) schema = schema_ref(table->state->schema);
    g_autofree char *name = run_destination_name(run, table);
    Destination destination = {name, schema, table->entry->options.unfit, table->state->made,
                               .unsealed = table->state->unsealed};
    copy->version = version_of(table->state->generation, 0);
    bool must_wait = table->must_wait;
    g_mutex_unlock(&run->mutex);

    g_autofree char *visible = must_wait ? links_log_end(copy->links, err) : NULL;
    Target *target = (!must_wait || visible) && links_source(copy->links, err)
                         ? links_target(copy->links, err)
                         : NULL;
    if (!target || !(copy->writer = target->ops->writer_open(target, &destination, err)))
        return NULL;
    RUN_LOCKED(run);
    table->must_wait = false;
    table->state->resumable = copy->writer->idempotent;
    return g_steal_pointer(&schema);
}

static bool run_insert(Copy *copy, Piece *piece, Error **err) {
    g_autoptr(Schema) schema = open_writer(copy, err);
    if (!schema)
        return false;
    g_autoptr(Batch) batch = batch_new(schema);
    batch->full_bytes = BATCH_BYTES;
    for (gint64 began = g_get_monotonic_time(); piece;
         piece = claim_another(copy, copy->rows + batch->rows, began)) {
        if (!read_piece(copy, piece, batch, err))
            return false;
    }
    return write_batch(copy, batch, err) && copy->writer->ops->commit(copy->writer, err);
}

static void settle(Copy *copy, bool committed, const Error *error) {
    Run *run = copy->links->run;
    Table *table = copy->table;
    RUN_LOCKED(run);
    table->rows_in_flight -= copy->rows;
    if (table->epoch != copy->epoch)
        return;
    for (size_t i = 0; i < copy->pieces->len; i++) {
        if (committed)
            g_ptr_array_remove(table->state->pieces, copy->pieces->pdata[i]);
        else
            ((Piece *)copy->pieces->pdata[i])->claimed = false;
    }
    if (committed) {
        run_count(table, (Tally){copy->rows, 0, copy->writer->unfit, copy->writer->zero_dates});
        run_want_save(run, SAVE_PROGRESS);
    } else if (copy->rows && !copy->writer->idempotent && error->kind == ERROR_RETRY &&
               !stop_requested(run->winding)) {
        run_rebuild(run, table, "its copy was interrupted, and rows must not be written twice");
    }
}

bool copy_pieces(Links *links, Table *table, unsigned epoch, Piece *piece, Error **err) {
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_ptr_array_add(pieces, piece);
    Copy copy = {links, table, epoch, pieces, .writer = NULL};
    bool committed = run_insert(&copy, piece, err);
    settle(&copy, committed, *err);
    g_clear_pointer(&copy.writer, writer_close);
    g_clear_pointer(&copy.slice, batch_free);
    return committed;
}
