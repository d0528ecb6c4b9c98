// The job's state table and its lock.
#include "connectors/clickhouse/target.h"

#define STATE_TABLE "_tailrace_state"

// ClickHouse has no locks, but runs one query with a given id at a time, and ends a query whose
// client is gone when it next has output for it.
#define LOCK_QUERY                                                                                 \
    "SELECT sleep(0.05) FROM numbers(1000000000000) SETTINGS max_block_size = 1, "                 \
    "max_execution_time = 0, "                                                                     \
    "max_rows_to_read = 0, max_bytes_to_read = 0, max_result_rows = 0, max_result_bytes = 0"

typedef struct {
    Lock base;
    ChSession *session;
} ChLock;

Lock *ch_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err) {
    g_autoptr(ChSession) session = ch_session_open(endpoint, stop, err);
    if (!session)
        return NULL;
    g_autofree char *id = ch_fixed_id(session, CH_ID_JOB, job);
    if (!ch_begin(session, CH_ENDLESS, LOCK_QUERY, id, err)) {
        if ((*err)->code == CH_QUERY_ID_IN_USE)
            error_set(err, ERROR_BUSY, "another process is running the job %s", job);
        return NULL;
    }
    return g_memdup2(&(ChLock){{&ch_target_ops}, g_steal_pointer(&session)}, sizeof(ChLock));
}

bool ch_lock_check(Lock *lock, Error **err) {
    return ch_drain(((ChLock *)lock)->session, err);
}

void ch_unlock(Lock *lock) {
    ch_session_close(((ChLock *)lock)->session);
    g_free(lock);
}

// Whether the error is this one of the server's, which is then cleared.
static bool forgive(Error **err, int code) {
    if ((*err)->code != code)
        return false;
    error_clear(err);
    return true;
}

bool ch_is_locked(Target *target, const char *job, bool *locked, Error **err) {
    ChSession *session = (ChSession *)target;
    g_autofree char *id = ch_fixed_id(session, CH_ID_JOB, job);
    *locked = !ch_query(session, "SELECT ''", id, NULL, err);
    return !*locked || forgive(err, CH_QUERY_ID_IN_USE);
}

bool ch_state_prepare(Target *target, Error **err) {
    ChSession *session = (ChSession *)target;
    g_autofree char *table = ch_sql(
        session,
        "CREATE TABLE IF NOT EXISTS %t (job String, item String, value String, version UInt64) "
        "ENGINE = ReplacingMergeTree(version) ORDER BY (job, item)",
        STATE_TABLE);
    // The table first: a login that may not create databases is refused even IF NOT EXISTS.
    if (ch_query(session, table, NULL, NULL, err))
        return *target->identity || ch_probe(session, err);
    g_autofree char *database =
        ch_sql(session, "CREATE DATABASE IF NOT EXISTS %n", session->database);
    return forgive(err, CH_UNKNOWN_DATABASE) && ch_query(session, database, NULL, NULL, err) &&
           ch_query(session, table, NULL, NULL, err) && ch_probe(session, err);
}

bool ch_state_load(Target *target, const char *job, GHashTable *items, Error **err) {
    ChSession *session = (ChSession *)target;
    g_autofree char *sql =
        ch_sql(session, "SELECT item, value FROM %t FINAL WHERE job = %q", STATE_TABLE, job);
    g_auto(ChRows) rows = {0};
    if (!ch_query(session, sql, NULL, &rows, err))
        return forgive(err, CH_UNKNOWN_TABLE) || forgive(err, CH_UNKNOWN_DATABASE);
    for (size_t i = 0; i < rows.count; i++)
        g_hash_table_insert(items, g_strdup(ch_rows_get(&rows, i, 0)),
                            g_strdup(ch_rows_get(&rows, i, 1)));
    return true;
}

// One block is one part, which readers see whole or not at all.
bool ch_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                   GHashTable *items, Error **err) {
    ChSession *session = (ChSession *)target;
    g_autofree char *sql =
        ch_sql(session, "INSERT INTO %t (job, item, value, version) FORMAT Native", STATE_TABLE);
    unsigned count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(items, &count);
    Buffer *block = &session->block;
    block->size = 0;
    ch_block_begin(block, 4, count);
    ch_block_begin_column(block, "job", "String");
    for (unsigned i = 0; i < count; i++)
        ch_wire_put_string(block, job);
    ch_block_begin_column(block, "item", "String");
    for (unsigned i = 0; i < count; i++)
        ch_wire_put_string(block, names[i]);
    ch_block_begin_column(block, "value", "String");
    for (unsigned i = 0; i < count; i++)
        ch_wire_put_string(block, g_hash_table_lookup(items, names[i]));
    ch_block_begin_column(block, "version", "UInt64");
    for (unsigned i = 0; i < count; i++)
        buffer_put_le(block, (uint64_t)run << 32 | sequence, sizeof(uint64_t));
    return ch_begin(session, CH_INSERT, sql, NULL, err) && ch_send_block(session, err) &&
           ch_finish(session, NULL, err);
}
