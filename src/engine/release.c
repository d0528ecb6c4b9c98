// The engine's side of the log: buffers transactions, and releases them in commit order.
#include "base/cursor.h"
#include "engine/follower.h"

#define MOST_REMEMBERED_NAMES 100000

static Follower *follower_of(LogSink *sink) {
    return (Follower *)sink;
}

static bool has_reached(const Follower *follower, const char *position) {
    return follower->log->ops->log_reached(follower->log, position);
}

// A table that matches the job's patterns joins it when the log first names it.
static void *find_table(LogSink *sink, const TableName *name) {
    Follower *follower = follower_of(sink);
    void *table;
    if (g_hash_table_lookup_extended(follower->tables, name, NULL, &table))
        return table;
    Run *run = follower->links.run;
    RUN_LOCKED(run);
    const TableEntry *entry = plan_select(run->job, run->default_space, name, false);
    table = g_hash_table_lookup(run->tables_by_name, name);
    if (!table && entry)
        run_leave(run, table = run_add_table(run, name, entry), PHASE_STALE, NULL);
    if (g_hash_table_size(follower->tables) >= MOST_REMEMBERED_NAMES)
        g_hash_table_remove_all(follower->tables);
    g_hash_table_insert(follower->tables, table_name_new(name->space, name->name), table);
    return table;
}

static void list_schemas(LogSink *sink, GPtrArray *schemas) {
    Run *run = follower_of(sink)->links.run;
    RUN_LOCKED(run);
    for (size_t i = 0; i < run->tables->len; i++) {
        const Schema *schema = ((Table *)run->tables->pdata[i])->state->schema;
        if (schema)
            g_ptr_array_add(schemas, schema_ref(schema));
    }
}

static void begin(LogSink *sink, const char *id) {
    Follower *follower = follower_of(sink);
    follower->current = transactions_find(follower->transactions, id);
    if (!follower->current)
        follower->current = transactions_add(follower->transactions, id,
                                             follower->log->ops->log_position(follower->log));
}

static bool add_rows(LogSink *sink, void *table, uint64_t ordinal, Bytes head, Bytes body,
                     Error **err) {
    Follower *follower = follower_of(sink);
    return transactions_append(follower->transactions, follower->current, table, ordinal, head,
                               body, err);
}

// Buffered as its kind, then the space, the name and the cause, each ending in a NUL.
static bool add_notice(LogSink *sink, uint64_t ordinal, const Notice *notice, Error **err) {
    const char *texts[] = {notice->table.space, notice->table.name, notice->cause};
    g_auto(Buffer) bytes = {0};
    buffer_put_byte(&bytes, notice->kind);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        buffer_put_text(&bytes, texts[i] ? texts[i] : "");
        buffer_put_byte(&bytes, 0);
    }
    return add_rows(sink, NULL, ordinal, (Bytes){0}, buffer_bytes(&bytes), err);
}

static Notice read_notice(Bytes bytes) {
    char *space = (char *)bytes.data + 1, *name = strchr(space, 0) + 1;
    return (Notice){
        bytes.data[0], {*space ? space : NULL, *name ? name : NULL}, strchr(name, 0) + 1};
}

static uint64_t savepoint(LogSink *sink) {
    return spool_size(follower_of(sink)->current->spool);
}

static void rewind_to(LogSink *sink, uint64_t mark) {
    Spool *spool = follower_of(sink)->current->spool;
    spool_truncate(spool, MIN(mark, spool_size(spool)));
}

static bool undo(LogSink *sink, void *table, Bytes tag, bool *found, Error **err) {
    return transaction_undo(follower_of(sink)->current, table, tag, found, err);
}

static void roll_back(LogSink *sink, const char *id) {
    Follower *follower = follower_of(sink);
    Transaction *transaction = transactions_find(follower->transactions, id);
    if (transaction == follower->current)
        follower->current = transactions_find(follower->transactions, NULL);
    if (transaction)
        transactions_remove(follower->transactions, transaction);
}

// Whether the committing transaction counts for the table. Its copy has all that came before.
static bool accepts(const Follower *follower, Table *table) {
    if (table->follow.epoch != table->epoch || table->follow.closed)
        return false;
    if (table->follow.gate && has_reached(follower, table->follow.gate))
        g_clear_pointer(&table->follow.gate, g_free);
    return !table->follow.gate;
}

static bool release_rows(Follower *follower, Table *table, Bytes record, Error **err) {
    if (!accepts(follower, table))
        return true;
    // A row target must get a transaction whole, however large.
    bool may_cut = !follower->links.run->takes_rows || follower->ordinal == 0;
    if (may_cut && round_is_full(follower->round) && !follower_hand_over(follower, err))
        return false;
    if (!table->follow.share)
        table->follow.share = round_add_share(follower->round, table, table->follow.epoch);
    return round_add_record(follower->round, table->follow.share, record, err);
}

static bool affects(const Notice *notice, const Table *table) {
    return notice->kind == NOTICE_MOVED ? table->state->phase != PHASE_LIVE
                                        : notice->kind != NOTICE_CREATED;
}

static void notify_table(Follower *follower, Table *table, const Notice *notice) {
    Run *run = follower->links.run;
    RUN_LOCKED(run);
    if (table->follow.epoch != table->epoch) {
        // Not followed now. This voids a rebuild that is beginning, and may cure a table set aside.
        if (notice->table.name || table->state->phase != PHASE_SET_ASIDE)
            run_rebuild(run, table, notice->cause);
    } else if (affects(notice, table) && accepts(follower, table)) {
        table->follow.closed = notice->kind != NOTICE_TRUNCATED;
        round_add_step(follower->round, table, table->follow.epoch,
                       table->follow.closed ? STEP_CHANGED : STEP_TRUNCATED, notice->cause);
    }
}

static void release_notice(Follower *follower, const Notice *notice) {
    const Run *run = follower->links.run;
    const GPtrArray *tables = run->tables; // only this thread adds to them
    Table *named = !notice->table.name ? NULL
                   : notice->kind == NOTICE_WRITTEN
                       ? g_hash_table_lookup(run->tables_by_name, &notice->table)
                       : find_table(&follower->sink, &notice->table);
    if (named)
        notify_table(follower, named, notice);
    for (size_t i = 0; i < tables->len && !notice->table.name; i++) {
        Table *table = tables->pdata[i];
        if (!notice->table.space || strcmp(notice->table.space, table->state->source.space) == 0)
            notify_table(follower, table, notice);
    }
}

// Steps are taken after all of a round's rows, so the round ends here.
static bool end_round_for_steps(Follower *follower, Error **err) {
    return follower->round->steps->len == 0 || follower_hand_over(follower, err);
}

static bool release(Follower *follower, Transaction *transaction, Error **err) {
    bool put_off = false;
    for (uint64_t offset = 0; offset < spool_size(transaction->spool);) {
        Entry entry;
        Bytes bytes;
        if (!transaction_read(transaction, &offset, &entry, &bytes, err))
            return false;
        if (entry.ordinal <= follower->ordinal)
            continue;
        if (entry.table && !release_rows(follower, entry.table, bytes, err))
            return false;
        follower->ordinal = entry.ordinal;
        if (entry.table)
            continue;
        Notice notice = read_notice(bytes);
        release_notice(follower, &notice);
        // A changed table takes no more rows, so a row target can have the transaction whole.
        put_off = follower->links.run->takes_rows && notice.kind != NOTICE_TRUNCATED;
        if (!put_off && !end_round_for_steps(follower, err))
            return false;
    }
    return !put_off || end_round_for_steps(follower, err);
}

// Its changes were logged before the point where the reading began.
static bool release_unknown(Follower *follower, Error **err) {
    if (follower->ordinal)
        return true;
    follower->ordinal = 1;
    Notice notice = {
        NOTICE_CHANGED, {0}, "a transaction that was prepared before the job began has committed"};
    release_notice(follower, &notice);
    return end_round_for_steps(follower, err);
}

static bool commit(LogSink *sink, const char *id, int64_t unix_seconds, Error **err) {
    Follower *follower = follower_of(sink);
    if (follower->replay.delivered && has_reached(follower, follower->replay.delivered)) {
        follower->ordinal = follower->replay.ordinal;
        checkpoint_clear(&follower->replay);
    }
    if (!follower->replay.delivered) {
        Transaction *transaction = transactions_find(follower->transactions, id);
        if (!(transaction ? release(follower, transaction, err) : release_unknown(follower, err)))
            return false;
        follower->ordinal = 0;
        follower->current_at = unix_seconds;
    }
    roll_back(sink, id);
    return true;
}

static void idle(LogSink *sink) {
    follower_of(sink)->current_at = g_get_real_time() / SECONDS;
}

void follower_init_sink(Follower *follower) {
    follower->sink = (LogSink){find_table, list_schemas, begin,  add_rows,  add_notice, savepoint,
                               rewind_to,  undo,         commit, roll_back, idle};
}
