// The job's state table, its lock, and the transaction that holds a round.
#include "connectors/postgres/target.h"

#define STATE_TABLE "_tailrace_state"

// An advisory lock belongs to one database, and the first run takes it before its own exists. So
// the holders are counted in all of them.
#define HOLDERS                                                                                    \
    "(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND " \
    "classid::int = hashtext(%q) AND objid::int = hashtext(%q))"

#define SAVING "hashtextextended('tailrace saves ' || %q, 0)"

typedef struct {
    Lock base;
    PgConnection *connection;
} PgLock;

static char *lock_space(const PgConnection *connection) {
    return pg_sql(connection, "tailrace %n.%t", connection->database, STATE_TABLE);
}

Lock *pg_lock(const Endpoint *endpoint, const char *job, Stop *stop, Error **err) {
    g_autoptr(PgConnection) connection = pg_connect(endpoint, stop, err);
    if (!connection)
        return NULL;
    g_autofree char *space = lock_space(connection);
    g_autoptr(PGresult) taken = pg_query(
        connection, err, "SELECT pg_try_advisory_lock(hashtext(%q), hashtext(%q))", space, job);
    g_autoptr(PGresult) alone =
        taken ? pg_query(connection, err, "SELECT " HOLDERS " = 1", space, job) : NULL;
    if (alone && pg_flag(taken, 0, 0) && pg_flag(alone, 0, 0))
        return g_memdup2(&(PgLock){{&pg_target_ops}, g_steal_pointer(&connection)}, sizeof(PgLock));
    if (alone)
        error_set(err, ERROR_BUSY, "another process is running the job %s", job);
    return NULL;
}

bool pg_lock_check(Lock *lock, Error **err) {
    PGconn *handle = ((PgLock *)lock)->connection->handle;
    return PQconsumeInput(handle) ||
           FAIL(err, ERROR_RETRY, "PostgreSQL: the connection that held the job's lock is lost");
}

void pg_unlock(Lock *lock) {
    pg_close(((PgLock *)lock)->connection);
    g_free(lock);
}

bool pg_is_locked(Target *target, const char *job, bool *locked, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_autofree char *space = lock_space(connection);
    g_autoptr(PGresult) held = pg_query(connection, err, "SELECT " HOLDERS " > 0", space, job);
    *locked = held && pg_flag(held, 0, 0);
    return held != NULL;
}

bool pg_state_prepare(Target *target, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    return (connection->schema || pg_create_database(connection, err)) &&
           pg_begin_on(connection, STATE_TABLE, err) &&
           pg_run(connection, err,
                  "CREATE TABLE IF NOT EXISTS %t (job text, item text, value text NOT NULL, "
                  "version bigint NOT NULL, PRIMARY KEY (job, item)); COMMIT",
                  STATE_TABLE);
}

// A dead run's COMMIT may still be on its way. This waits to see how that ends.
bool pg_state_load(Target *target, const char *job, GHashTable *items, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    if (!connection->schema)
        return true;
    g_autoptr(PGresult) result = pg_query(connection, err,
                                          "SELECT pg_advisory_xact_lock_shared(" SAVING
                                          "); SELECT item, value FROM %t WHERE job = %q",
                                          job, STATE_TABLE, job);
    if (!result && (*err)->code == PG_NO_SUCH_TABLE)
        error_clear(err);
    for (int i = 0; result && i < PQntuples(result); i++)
        g_hash_table_insert(items, g_strdup(PQgetvalue(result, i, 0)),
                            g_strdup(PQgetvalue(result, i, 1)));
    return !*err;
}

// A save that a later one has overtaken fails, and takes its round's changes with it.
bool pg_state_save(Target *target, const char *job, uint32_t run, uint32_t sequence,
                   GHashTable *items, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_autoptr(GString) rows = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *item, *value; g_hash_table_iter_next(&iterator, &item, &value);) {
        g_autofree char *row = pg_sql(connection, "(%q, %q, %q, ", job, item, value);
        g_string_append_printf(rows, "%s%s%" G_GUINT64_FORMAT ")", rows->len ? ", " : "", row,
                               (uint64_t)run << 32 | sequence);
    }
    g_autoptr(PGresult) result = pg_query(
        connection, err,
        "SELECT pg_advisory_xact_lock(" SAVING
        "); INSERT INTO %t AS saved VALUES %s ON CONFLICT (job, item) DO UPDATE SET value = "
        "excluded.value, version = excluded.version WHERE saved.version < excluded.version",
        job, STATE_TABLE, rows->str);
    return result && (g_ascii_strtoull(PQcmdTuples(result), NULL, 10) == g_hash_table_size(items) ||
                      FAIL(err, ERROR_FAILED, "a later run has saved it"));
}

bool pg_begin(Target *target, Error **err) {
    return pg_run((PgConnection *)target, err, "BEGIN");
}

bool pg_end(Target *target, Error **err) {
    return pg_run((PgConnection *)target, err, "COMMIT");
}
