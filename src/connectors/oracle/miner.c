#include "connectors/oracle/miner.h"

#include "base/lock.h"
#include "connectors/oracle/contents.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define CHUNK_BYTES (256 * KIB)
#define MOST_WAITING_CHUNKS 4
#define MOST_IGNORED_TABLES 500
#define DEFAULT_POLL_MS 250
// Each pass reads its log from the start, so one that finds the newest redo rests for as long as
// it ran, up to this.
#define LONGEST_REST (5 * SECONDS)
// A pass that is void is tried again, with pauses that double: about six seconds in all.
#define MOST_ATTEMPTS 8
#define FIRST_RETRY_PAUSE (50 * MILLISECONDS)

// The rows of a pass, in a form that tells whether another attempt starts with the same ones.
typedef struct {
    uint64_t count, digest;
} Trail;

struct Miner {
    OraConnection *connection;
    GThread *thread;
    int fd;

    GMutex mutex; // for these four
    GCond changed;
    GQueue waiting;
    GPtrArray *ignored;
    bool closing;

    bool in_root, adds_files;
    bool in_mid_log; // where the last pass ended
    uint64_t incarnation, floor, from, starts_until;
    Marks seen;          // by the passes that have ended
    Marks reaching;      // those, and the one in progress
    GPtrArray *unwanted; // `ignored`, as it stood when the pass began
    GHashTable *open;    // by undo slot: the SCN of the first change of its transaction
    Trail sent;
    Chunk *chunk;
};

static Chunk *chunk_new(void) {
    return g_memdup2(&(Chunk){.rows = g_array_new(false, false, sizeof(MinedRow)),
                              .texts = g_string_chunk_new(64 * KIB)},
                     sizeof(Chunk));
}

void chunk_free(Chunk *chunk) {
    g_array_unref(chunk->rows);
    g_string_chunk_free(chunk->texts);
    error_clear(&chunk->error);
    g_free(chunk);
}

static bool hand_over(Miner *miner, Error **err) {
    LOCKED(&miner->mutex);
    while (miner->waiting.length >= MOST_WAITING_CHUNKS && !miner->closing)
        g_cond_wait(&miner->changed, &miner->mutex);
    g_queue_push_tail(&miner->waiting, miner->chunk);
    miner->chunk = chunk_new();
    eventfd_write(miner->fd, 1);
    return !miner->closing || FAIL(err, ERROR_STOPPED, "stopped");
}

static bool rest(Miner *miner, gint64 time, Error **err) {
    LOCKED(&miner->mutex);
    gint64 until = g_get_monotonic_time() + time;
    while (!miner->closing && g_cond_wait_until(&miner->changed, &miner->mutex, until))
        ;
    return !miner->closing || FAIL(err, ERROR_STOPPED, "stopped");
}

static bool send_row(Miner *miner, MinedRow *row, Error **err) {
    Chunk *chunk = miner->chunk;
    Bytes *fields[] = {&row->row_id, &row->owner, &row->table, &row->info, &row->text};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        *fields[i] = mined_keep(chunk->texts, *fields[i]);
    g_array_append_vals(chunk->rows, row, 1);
    chunk->bytes += sizeof *row + row->text.size;
    return chunk->bytes < CHUNK_BYTES || hand_over(miner, err);
}

static void extend_trail(Trail *trail, const MinedRow *row) {
    const uint64_t parts[] = {row->place.scn, (uint64_t)row->place.address, row->xid,
                              row->operation};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        trail->digest = (trail->digest ^ parts[i]) * 0x100000001b3;
    trail->count++;
}

static void note_transaction(Miner *miner, const MinedRow *row) {
    void *slot = GSIZE_TO_POINTER(row->xid >> 32);
    if (row->operation == MINED_COMMIT || (row->operation == MINED_ROLLBACK && !row->repeated))
        g_hash_table_remove(miner->open, slot);
    else if (row->object && !g_hash_table_contains(miner->open, slot))
        g_hash_table_insert(miner->open, slot, GSIZE_TO_POINTER(row->place.scn));
}

// Forgets those that began below `reach`, so that an idle one does not double the work for ever.
static uint64_t oldest_open(Miner *miner, uint64_t reach) {
    uint64_t oldest = UINT64_MAX;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, miner->open);
    for (void *scn; g_hash_table_iter_next(&iterator, NULL, &scn);) {
        oldest = MIN(oldest, GPOINTER_TO_SIZE(scn));
        if (GPOINTER_TO_SIZE(scn) < reach)
            g_hash_table_iter_remove(&iterator);
    }
    return oldest;
}

static bool fail_to_repeat(Error **err) {
    return FAIL(err, ERROR_RETRY, "Oracle: a mining pass failed, and the next began differently");
}

// An attempt passes over the rows that an earlier one has sent.
static bool send_rows(Miner *miner, Contents *contents, Error **err) {
    Trail trail = {0};
    MinedRow row;
    bool found;
    while (contents_next(contents, &row, &found, err)) {
        if (!found)
            return trail.count >= miner->sent.count || fail_to_repeat(err);
        if (row.place.address && marks_cover(&miner->seen, &row.place))
            continue;
        extend_trail(&trail, &row);
        if (trail.count == miner->sent.count && trail.digest != miner->sent.digest)
            return fail_to_repeat(err);
        if (trail.count <= miner->sent.count)
            continue;
        miner->sent = trail;
        row.continued = miner->in_mid_log;
        row.repeated =
            !row.place.address && miner->seen.count && row.place.scn <= miner->seen.marks[0].scn;
        if (row.place.address)
            marks_extend(&miner->reaching, &row.place);
        note_transaction(miner, &row);
        if (!send_row(miner, &row, err))
            return false;
    }
    return false;
}

// Mostly the current logs are enough, and the long list of archived ones can be spared.
static bool plan_pass(Miner *miner, LogList *list, Pass *pass, Error **err) {
    OraConnection *connection = miner->connection;
    Clock clock;
    uint64_t reopened;
    if (!ora_read_clock(connection, &clock, err) || !ora_last_pdb_reset(connection, &reopened, err))
        return false;
    if (clock.incarnation != miner->incarnation || clock.scn < miner->from ||
        reopened > miner->floor)
        return FAIL(err, ERROR_LOG_LOST, "the Oracle database has been restored or flashed back");
    if (!ora_list_threads(connection, list, err) || !ora_list_logs(connection, false, list, err))
        return false;
    *pass = log_list_plan(list, miner->from, clock.scn);
    uint64_t oldest = oldest_open(miner, 0);
    bool only_current = pass->verdict == LOGS_WHOLE && oldest >= pass->start;
    for (size_t i = 0; i < pass->files->len; i++)
        only_current &= ((const LogFile *)pass->files->pdata[i])->copy == LOG_CURRENT;
    if (only_current)
        return true;
    pass_clear(pass);
    if (!ora_list_logs(connection, true, list, err))
        return false;
    *pass = log_list_plan(list, miner->from, clock.scn);
    // A session that begins in mid-transaction cannot put a row's pieces together.
    if (pass->verdict == LOGS_WHOLE)
        log_list_lead_in(list, pass, oldest);
    return true;
}

// LogMiner does not always notice that an online log was written over while it read.
static bool check_online_logs(Miner *miner, const Pass *pass, bool *intact, Error **err) {
    g_auto(LogList) now = log_list_new();
    *intact = true;
    for (size_t i = 0; i < pass->files->len; i++) {
        const LogFile *file = pass->files->pdata[i];
        if (file->copy == LOG_ARCHIVED)
            continue;
        if (!now.files->len && !ora_list_logs(miner->connection, false, &now, err))
            return false;
        *intact &= log_list_has_online(&now, file);
    }
    return true;
}

static bool mine(Miner *miner, const Pass *pass, Error **err) {
    Filter filter = {miner->in_root ? miner->connection->container : NULL, miner->unwanted,
                     &miner->seen, miner->from < miner->starts_until};
    g_auto(Contents) contents = {0};
    return contents_open(&contents, miner->connection, pass, miner->adds_files, &filter, err) &&
           send_rows(miner, &contents, err);
}

// The log that is current now can still end at the pass's last SCN, with late redo in it.
static bool end_pass(Miner *miner, const Pass *pass, Error **err) {
    for (size_t i = 0; i < miner->reaching.count; i++)
        miner->reaching.marks[i].scn = MAX(miner->reaching.marks[i].scn, pass->end);
    miner->seen = miner->reaching;
    miner->sent = (Trail){0};
    oldest_open(miner, pass->start);
    miner->from = MAX(miner->from, pass->end - !pass->ends_a_log);
    Chunk *chunk = miner->chunk;
    chunk->ends_pass = true;
    chunk->caught_up = miner->in_mid_log = !pass->ends_a_log;
    chunk->through = pass->end;
    chunk->from = miner->from;
    return hand_over(miner, err);
}

typedef enum { ATTEMPT_FAILED, ATTEMPT_VOID, ATTEMPT_BEHIND, ATTEMPT_CAUGHT_UP } Attempt;

static Attempt judge_error(Miner *miner, const Error *error) {
    if (error->code != ORA_NOT_IN_A_PDB)
        return ora_spoils_pass(error) ? ATTEMPT_VOID : ATTEMPT_FAILED;
    miner->adds_files = false;
    return ATTEMPT_VOID;
}

// An error in mid-fetch never means that the rows have ended.
static Attempt attempt_pass(Miner *miner, Error **err) {
    g_auto(LogList) list = log_list_new();
    g_auto(Pass) pass = {0};
    if (!plan_pass(miner, &list, &pass, err))
        return ATTEMPT_FAILED;
    if (pass.verdict != LOGS_WHOLE) {
        ora_fail_pass(&pass, err);
        return pass.verdict == LOGS_DELETED ? ATTEMPT_FAILED : ATTEMPT_VOID;
    }
    if (pass.end < MAX(pass.start, miner->from) &&
        !miner->sent.count) // a thread has yet to catch up
        return ATTEMPT_CAUGHT_UP;
    bool intact;
    if (!mine(miner, &pass, err) || !contents_end_session(miner->connection, err) ||
        !check_online_logs(miner, &pass, &intact, err))
        return judge_error(miner, *err);
    if (!intact) {
        error_set(err, ERROR_RETRY, "Oracle: an online log was written over while it was read");
        return ATTEMPT_VOID;
    }
    return !end_pass(miner, &pass, err) ? ATTEMPT_FAILED
           : pass.ends_a_log            ? ATTEMPT_BEHIND
                                        : ATTEMPT_CAUGHT_UP;
}

static void note_unwanted(Miner *miner) {
    LOCKED(&miner->mutex);
    while (miner->unwanted->len < miner->ignored->len)
        g_ptr_array_add(miner->unwanted, miner->ignored->pdata[miner->unwanted->len]);
}

static bool run_pass(Miner *miner, Error **err) {
    gint64 began = g_get_monotonic_time();
    note_unwanted(miner);
    Attempt attempt;
    for (int count = 1;
         (attempt = attempt_pass(miner, err)) == ATTEMPT_VOID && count < MOST_ATTEMPTS; count++) {
        g_debug("mining again: %s", (*err)->message);
        error_clear(err);
        if (!contents_end_session(miner->connection, err) ||
            !rest(miner, FIRST_RETRY_PAUSE << (count - 1), err))
            return false;
        began = g_get_monotonic_time();
    }
    if (attempt != ATTEMPT_CAUGHT_UP)
        return attempt == ATTEMPT_BEHIND;
    int64_t interval = miner->connection->settings->poll_interval;
    return rest(miner,
                MAX((interval ? interval : DEFAULT_POLL_MS) * MILLISECONDS,
                    MIN(g_get_monotonic_time() - began, LONGEST_REST)),
                err);
}

static void *miner_main(void *data) {
    Miner *miner = data;
    g_autoptr(Error) error = NULL;
    while (run_pass(miner, &error))
        ;
    miner->chunk->error = g_steal_pointer(&error);
    hand_over(miner, &error);
    return NULL;
}

static bool check_start(Miner *miner, Error **err) {
    g_auto(LogList) list = log_list_new();
    g_auto(Pass) pass = {0};
    return ora_move_to_mine(miner->connection, &miner->in_root, err) &&
           plan_pass(miner, &list, &pass, err) &&
           (pass.verdict != LOGS_DELETED || ora_fail_pass(&pass, err));
}

Miner *miner_start(OraConnection *connection, const RedoPosition *start, Error **err) {
    Miner *miner = g_new(Miner, 1);
    *miner = (Miner){
        .connection = connection,
        .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ignored = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free),
        .incarnation = start->incarnation,
        .from = start->from,
        .starts_until = start->unproven_until,
        .unwanted = g_ptr_array_new(),
        .open = g_hash_table_new(NULL, NULL),
        .floor = start->floor,
        .chunk = chunk_new(),
    };
    if (!check_start(miner, err)) {
        miner_free(miner);
        return NULL;
    }
    miner->adds_files = miner->in_root || !connection->in_cdb;
    miner->thread = g_thread_new("miner", miner_main, miner);
    return miner;
}

void miner_free(Miner *miner) {
    if (miner->thread) {
        g_mutex_lock(&miner->mutex);
        miner->closing = true;
        g_cond_broadcast(&miner->changed);
        g_mutex_unlock(&miner->mutex);
        ora_interrupt(miner->connection);
        g_thread_join(miner->thread);
    }
    ora_close(miner->connection);
    g_queue_clear_full(&miner->waiting, (GDestroyNotify)chunk_free);
    chunk_free(miner->chunk);
    g_hash_table_unref(miner->open);
    g_ptr_array_unref(miner->unwanted);
    g_ptr_array_unref(miner->ignored);
    close(miner->fd);
    g_free(miner);
}

int miner_fd(const Miner *miner) {
    return miner->fd;
}

Chunk *miner_take(Miner *miner) {
    LOCKED(&miner->mutex);
    Chunk *chunk = g_queue_pop_head(&miner->waiting);
    if (miner->waiting.length == 0)
        eventfd_read(miner->fd, &(eventfd_t){0});
    g_cond_broadcast(&miner->changed);
    return chunk;
}

void miner_ignore(Miner *miner, const TableName *table) {
    LOCKED(&miner->mutex);
    if (miner->ignored->len < MOST_IGNORED_TABLES &&
        !g_ptr_array_find_with_equal_func(miner->ignored, table, table_name_equal, NULL))
        g_ptr_array_add(miner->ignored, table_name_new(table->space, table->name));
}
