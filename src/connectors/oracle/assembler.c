#include "connectors/oracle/assembler.h"

#include "connectors/oracle/ddl.h"
#include "connectors/oracle/table.h"
#include "connectors/oracle/transaction.h"

#include <inttypes.h>

#define LONGEST_CAUSE 80

typedef struct {
    Mark place;
    int64_t unix_seconds;
    MinedTransaction *transaction; // NULL when it has nothing for the job
} Commit;

struct Assembler {
    LogSink *sink;
    Routes *routes;
    RedoPosition start, position;
    uint64_t through;
    GHashTable *open;          // by xid: the transactions that have something for the job
    MinedTransaction *current; // the one that the sink last began
    GArray *commits;           // of one SCN, which LogMiner gives in any order
    const Commit *committing;
    GHashTable *started; // xids, while the start is unproven
};

Assembler *assembler_new(LogSink *sink, const RedoPosition *start, Unwanted *unwanted,
                         void *context) {
    Assembler *assembler = g_new(Assembler, 1);
    *assembler = (Assembler){
        .sink = sink,
        .routes = routes_new(sink, unwanted, context),
        .start = *start,
        .position = *start,
        .open = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                      (GDestroyNotify)mined_transaction_free),
        .commits = g_array_new(false, false, sizeof(Commit)),
        .started = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    return assembler;
}

static void forget_commits(Assembler *assembler) {
    for (size_t i = 0; i < assembler->commits->len; i++)
        g_clear_pointer(&g_array_index(assembler->commits, Commit, i).transaction,
                        mined_transaction_free);
    g_array_set_size(assembler->commits, 0);
}

void assembler_free(Assembler *assembler) {
    forget_commits(assembler);
    routes_free(assembler->routes);
    g_hash_table_unref(assembler->open);
    g_hash_table_unref(assembler->started);
    g_array_unref(assembler->commits);
    g_free(assembler);
}

// A slot of an undo segment holds one transaction at a time. A row that comes again may be for one
// that held it before.
static MinedTransaction *find_by_slot(const Assembler *assembler, const MinedRow *row) {
    MinedTransaction *found = NULL, *transaction;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, assembler->open);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&transaction)) {
        if (transaction->xid >> 32 == row->xid >> 32 &&
            transaction->first_scn + row->repeated <= row->place.scn &&
            (!found || transaction->first_scn > found->first_scn))
            found = transaction;
    }
    return found;
}

static MinedTransaction *find(const Assembler *assembler, const MinedRow *row) {
    if (assembler->current && assembler->current->xid == row->xid)
        return assembler->current;
    if ((uint32_t)row->xid == UNKNOWN_SEQUENCE)
        return find_by_slot(assembler, row);
    MinedTransaction *transaction = g_hash_table_lookup(assembler->open, &row->xid);
    return transaction
               ? transaction
               : g_hash_table_lookup(assembler->open, &(uint64_t){row->xid | UNKNOWN_SEQUENCE});
}

static void select_transaction(Assembler *assembler, MinedTransaction *transaction) {
    if (assembler->current != transaction)
        assembler->sink->begin(assembler->sink, transaction->id);
    assembler->current = transaction;
}

static MinedTransaction *begin(Assembler *assembler, const MinedRow *row) {
    MinedTransaction *transaction = find(assembler, row);
    if (!transaction) {
        transaction = mined_transaction_new(row);
        g_hash_table_replace(assembler->open, &transaction->xid, transaction);
    }
    select_transaction(assembler, transaction);
    return transaction;
}

static int compare_commits(const void *left, const void *right) {
    const Mark *a = &((const Commit *)left)->place, *b = &((const Commit *)right)->place;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return a->address < b->address ? -1 : a->address > b->address;
}

static bool deliver(Assembler *assembler, const Commit *commit, Error **err) {
    LogSink *sink = assembler->sink;
    MinedTransaction *transaction = commit->transaction;
    if (redo_position_covers(&assembler->start, &commit->place)) {
        sink->rollback(sink, transaction->id);
        return true;
    }
    assembler->committing = commit;
    bool delivered = sink->commit(sink, transaction->id, commit->unix_seconds, err);
    assembler->committing = NULL;
    return delivered;
}

static bool deliver_commits(Assembler *assembler, Error **err) {
    if (assembler->commits->len > 1)
        g_array_sort(assembler->commits, compare_commits);
    for (size_t i = 0; i < assembler->commits->len; i++) {
        const Commit *commit = &g_array_index(assembler->commits, Commit, i);
        assembler->current = NULL;
        if (commit->transaction && !deliver(assembler, commit, err))
            return false;
        if (!marks_extend(&assembler->position.commits, &commit->place))
            return FAIL(err, ERROR_FAILED, "Oracle has more than %d redo threads", MOST_THREADS);
        assembler->through = MAX(assembler->through, commit->place.scn);
    }
    forget_commits(assembler);
    return true;
}

static bool check_started(Assembler *assembler, const MinedRow *row, Error **err) {
    const RedoPosition *position = &assembler->position;
    if (g_hash_table_remove(assembler->started, &row->xid) || row->operation == MINED_ROLLBACK ||
        row->place.scn >= position->unproven_until ||
        redo_position_covers(&assembler->start, &row->place))
        return true;
    error_set(err, ERROR_FAILED,
              "Oracle's transaction %u.%u.%u commits at SCN %" PRIu64
              ", and began before the redo that was read for --from",
              (unsigned)(row->xid >> 48), (unsigned)(row->xid >> 32 & 0xFFFF), (unsigned)row->xid,
              row->place.scn);
    return HINT(err,
                "Run `tailrace reset`, then give --from %" PRIu64
                ":EARLIER, with an SCN from before any transaction that was open then and changed "
                "the job's tables",
                position->floor);
}

static bool end_transaction(Assembler *assembler, const MinedRow *row, Error **err) {
    LogSink *sink = assembler->sink;
    MinedTransaction *transaction = find(assembler, row);
    if (!transaction && row->place.thread == 0) // it was empty
        return true;
    if (assembler->position.unproven_until && !check_started(assembler, row, err))
        return false;
    if (transaction && row->operation == MINED_COMMIT) {
        select_transaction(assembler, transaction);
        if (!mined_transaction_finish(transaction, sink, err))
            return false;
    }
    if (transaction) {
        g_hash_table_steal(assembler->open, &transaction->xid);
        assembler->current = NULL;
    }
    if (row->operation == MINED_COMMIT) {
        g_array_append_vals(assembler->commits,
                            &(Commit){row->place, row->unix_seconds, transaction}, 1);
    } else if (transaction) {
        sink->rollback(sink, transaction->id);
        mined_transaction_free(transaction);
    }
    return true;
}

static char *cause_of(Bytes sql) {
    g_autofree char *start = g_utf8_make_valid(sql.size ? (const char *)sql.data : "",
                                               (gssize)MIN(sql.size, LONGEST_CAUSE));
    return g_strconcat("of ", g_strstrip(g_strdelimit(start, "\r\n\t", ' ')),
                       sql.size > LONGEST_CAUSE ? "..." : "", NULL);
}

// A statement's own names are those of its day. LogMiner's may be of today.
static bool add_ddl(Assembler *assembler, const MinedRow *row, Error **err) {
    g_autofree char *owner = bytes_to_string(row->owner);
    g_auto(Ddl) ddl = ddl_parse(row->text, owner);
    bool internal = row->info.size >= strlen("INTERNAL") &&
                    memcmp(row->info.data, "INTERNAL", strlen("INTERNAL")) == 0;
    if (internal && ddl.kind != NOTICE_TRUNCATED)
        return true;
    const Route *route = ddl.unknown ? routes_find(assembler->routes, row) : NULL;
    if (route && route->table)
        g_ptr_array_add(ddl.tables, table_name_new(route->name.space, route->name.name));
    g_autofree char *cause = cause_of(row->text);
    LogSink *sink = assembler->sink;
    for (size_t i = 0; i < ddl.tables->len; i++) {
        Notice notice = {ddl.unknown || internal ? NOTICE_CHANGED : ddl.kind,
                         *(TableName *)ddl.tables->pdata[i], cause};
        bool wanted = !notice.table.name || (!ora_is_internal_table(notice.table.name) &&
                                             sink->find_table(sink, &notice.table));
        if (wanted && !mined_transaction_notify(begin(assembler, row), sink, &notice, err))
            return false;
    }
    return true;
}

static bool add_change(Assembler *assembler, const MinedRow *row, Error **err) {
    const Route *route = routes_find(assembler->routes, row);
    if (!route->table || (row->operation == MINED_INTERNAL && !find(assembler, row)))
        return true;
    if (!row->place.address || !row->xid) {
        error_set(err, ERROR_FAILED,
                  "LogMiner gave a change to %s at SCN %" PRIu64 " without its %s",
                  route->name.name, row->place.scn, row->xid ? "address" : "transaction");
        return HINT(err, "Run `tailrace reset`, and copy the tables again");
    }
    return mined_transaction_add(begin(assembler, row), assembler->sink, route, row, err);
}

bool assembler_add(Assembler *assembler, const MinedRow *row, Error **err) {
    if (row->operation == MINED_MISSING_SCN || row->status == STATUS_LOG_MISSING ||
        row->status == STATUS_CORRUPT) {
        error_set(err, ERROR_FAILED,
                  "LogMiner lacks the redo at SCN %" PRIu64 " (MISSING_SCN, status %u)",
                  row->place.scn, row->status);
        return HINT(err,
                    "Restore that archived log, or run `tailrace reset` to copy the tables again");
    }
    GArray *commits = assembler->commits;
    if (commits->len && g_array_index(commits, Commit, 0).place.scn != row->place.scn &&
        !row->repeated && !deliver_commits(assembler, err))
        return false;
    switch (row->operation) {
    case MINED_START:
        if (assembler->position.unproven_until)
            g_hash_table_add(assembler->started, g_memdup2(&row->xid, sizeof row->xid));
        return true;
    case MINED_COMMIT:
    case MINED_ROLLBACK:
        return end_transaction(assembler, row, err);
    case MINED_DDL:
        return add_ddl(assembler, row, err);
    default:
        return add_change(assembler, row, err);
    }
}

// While the start is unproven, a later run must see the same START rows, so `from` stays.
bool assembler_end_pass(Assembler *assembler, uint64_t through, uint64_t from, Error **err) {
    if (!deliver_commits(assembler, err))
        return false;
    assembler->through = MAX(assembler->through, through);
    if (through >= assembler->position.unproven_until) {
        assembler->position.unproven_until = 0;
        assembler->position.from = from;
        g_hash_table_remove_all(assembler->started);
    }
    return true;
}

const RedoPosition *assembler_position(const Assembler *assembler) {
    return &assembler->position;
}

bool assembler_reached(const Assembler *assembler, const RedoPosition *position) {
    if (assembler->committing)
        return !redo_position_covers(position, &assembler->committing->place);
    const Marks *commits = &assembler->position.commits;
    bool reached = assembler->through >= position->floor;
    for (size_t i = 0; reached && i < position->commits.count; i++)
        reached = marks_cover(commits, &position->commits.marks[i]);
    return reached;
}
