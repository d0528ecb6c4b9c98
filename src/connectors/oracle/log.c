// The change log: takes what the miner has fetched, on the follower's thread.
#include "connectors/oracle/assembler.h"
#include "connectors/oracle/miner.h"
#include "connectors/oracle/source.h"

#include <poll.h>

typedef struct {
    Log base;
    LogSink *sink;
    Miner *miner;
    Assembler *assembler;
} RedoLog;

Log *ora_log_open(Source *source, G_GNUC_UNUSED const char *job_id, const char *text, LogSink *sink,
                  Error **err) {
    RedoPosition start;
    if (!redo_position_parse(text, &start)) {
        source_close(source);
        error_set(err, ERROR_FAILED, "the saved position '%s' is not one of Oracle's", text);
        return NULL;
    }
    Miner *miner = miner_start((OraConnection *)source, &start, err);
    return miner
               ? g_memdup2(&(RedoLog){{&ora_source_ops},
                                      sink,
                                      miner,
                                      assembler_new(sink, &start, (Unwanted *)miner_ignore, miner)},
                           sizeof(RedoLog))
               : NULL;
}

bool ora_log_read(Log *base, int timeout_ms, int wake_fd, Error **err) {
    RedoLog *log = (RedoLog *)base;
    struct pollfd sources[] = {{miner_fd(log->miner), POLLIN, 0}, {wake_fd, POLLIN, 0}};
    poll(sources, G_N_ELEMENTS(sources), timeout_ms);
    g_autoptr(Chunk) chunk = miner_take(log->miner);
    if (!chunk)
        return true;
    for (size_t i = 0; i < chunk->rows->len; i++) {
        if (!assembler_add(log->assembler, &g_array_index(chunk->rows, MinedRow, i), err))
            return false;
    }
    if (chunk->ends_pass && !assembler_end_pass(log->assembler, chunk->through, chunk->from, err))
        return false;
    if (chunk->caught_up)
        log->sink->idle(log->sink);
    *err = g_steal_pointer(&chunk->error);
    return !*err;
}

char *ora_log_position(const Log *log) {
    return redo_position_text(assembler_position(((const RedoLog *)log)->assembler));
}

bool ora_log_reached(const Log *log, const char *text) {
    RedoPosition position;
    return redo_position_parse(text, &position) &&
           assembler_reached(((const RedoLog *)log)->assembler, &position);
}

void ora_log_close(Log *base) {
    RedoLog *log = (RedoLog *)base;
    miner_free(log->miner);
    assembler_free(log->assembler);
    g_free(log);
}
