// The job's state table, its lock, and the transaction that holds a round.
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>
#include <poll.h>

#define STATE_TABLE "_tailrace_state"

typedef struct {
    Lock base;
    MyTarget *session;
} MyLock;

Lock *myt_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err) {
    g_autoptr(Target) target = myt_open(endpoint, stop, err);
    if (!target)
        return NULL;
    g_autofree char *name = myt_lock_name((MyTarget *)target, "job", job);
    bool taken;
    if (!myt_finds((MyTarget *)target, &taken, err, "SELECT 1 FROM DUAL WHERE GET_LOCK(%q, 0) = 1",
                   name))
        return NULL;
    if (taken)
        return g_memdup2(&(MyLock){{&my_target_ops}, (MyTarget *)g_steal_pointer(&target)},
                         sizeof(MyLock));
    error_set(err, ERROR_BUSY, "another process is running the job %s", job);
    return NULL;
}

// The server says nothing unasked, but that it is closing the connection.
bool myt_lock_check(Lock *lock, Error **err) {
    struct pollfd socket = {mysql_get_socket(((MyLock *)lock)->session->connection->mysql), POLLIN};
    return poll(&socket, 1, 0) <= 0 ||
           FAIL(err, ERROR_RETRY, "MySQL: the connection that held the job's lock is lost");
}

void myt_unlock(Lock *lock) {
    myt_close(&((MyLock *)lock)->session->base);
    g_free(lock);
}

bool myt_is_locked(Target *target, const char *job, bool *locked, Error **err) {
    g_autofree char *name = myt_lock_name((MyTarget *)target, "job", job);
    return myt_finds((MyTarget *)target, locked, err,
                     "SELECT 1 FROM DUAL WHERE IS_USED_LOCK(%q) IS NOT NULL", name);
}

bool myt_state_prepare(Target *target, Error **err) {
    MyTarget *session = (MyTarget *)target;
    return (session->has_database || myt_create_database(session, err)) &&
           myt_run(
               session, err,
               "CREATE TABLE IF NOT EXISTS " STATE_TABLE " (job VARBINARY(1000), item "
               "VARBINARY(2000), value LONGBLOB NOT NULL, version BIGINT UNSIGNED NOT NULL, "
               "PRIMARY KEY (job, item), KEY (job, version)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC");
}

// A dead run's COMMIT may still be on its way. This waits to see how that ends.
bool myt_state_load(Target *target, const char *job, GHashTable *items, Error **err) {
    MyTarget *session = (MyTarget *)target;
    if (!session->has_database)
        return true;
    if (!myt_hold(session, "saves", job, err) || !myt_release(session, "saves", job, err))
        return false;
    g_autoptr(MYSQL_RES) result =
        myt_query(session, err, "SELECT item, value FROM " STATE_TABLE " WHERE job = %q", job);
    if (!result && (*err)->code == ER_NO_SUCH_TABLE)
        error_clear(err);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));)
        g_hash_table_insert(items, g_strdup(row[0]), g_strdup(row[1]));
    return !*err;
}

static bool release_saves(MyTarget *session, Error **err) {
    if (!session->saving_job || session->in_transaction)
        return true;
    g_autofree char *job = g_steal_pointer(&session->saving_job);
    return myt_release(session, "saves", job, err);
}

// A save that a later one has overtaken fails, and takes its round's changes with it.
bool myt_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                    GHashTable *items, Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_autofree char *version =
        g_strdup_printf("%" G_GUINT64_FORMAT, (uint64_t)run << 32 | sequence);
    g_autoptr(GString) rows = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *item, *value; g_hash_table_iter_next(&iterator, &item, &value);) {
        g_autofree char *row =
            myt_sql("%s(%q, %q, %q, %s)", rows->len ? ", " : "", job, item, value, version);
        g_string_append(rows, row);
    }
    g_string_prepend(rows, "REPLACE INTO " STATE_TABLE " VALUES ");
    bool overtaken;
    if (!session->saving_job && myt_hold(session, "saves", job, err))
        session->saving_job = g_strdup(job);
    return session->saving_job &&
           myt_finds(session, &overtaken, err,
                     "SELECT 1 FROM " STATE_TABLE " WHERE job = %q AND version > %s LIMIT 1", job,
                     version) &&
           (!overtaken || FAIL(err, ERROR_FAILED, "a later run has saved it")) &&
           myt_write_rows(session, rows->str, err) && release_saves(session, err);
}

bool myt_begin(Target *target, Error **err) {
    ((MyTarget *)target)->in_transaction = true;
    return myt_run((MyTarget *)target, err, "BEGIN");
}

bool myt_end(Target *target, Error **err) {
    MyTarget *session = (MyTarget *)target;
    session->in_transaction = false;
    return myt_run(session, err, "COMMIT") && release_saves(session, err);
}
