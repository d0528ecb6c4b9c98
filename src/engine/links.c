#include "engine/links.h"

#include "base/text.h"

#define LONGEST_PAUSE_MS 5000
#define FINITE_PATIENCE (600 * SECONDS)
#define COMPLAINT_INTERVAL (30 * SECONDS)

bool backoff_wait(Backoff *backoff, const RunOptions *options, Stop *stop, Error **err) {
    gint64 now = g_get_monotonic_time();
    if (backoff->failures++ == 0)
        backoff->since = now;
    bool endless = options->follow && !options->until_caught_up;
    if (!endless && now - backoff->since > FINITE_PATIENCE) {
        (*err)->kind = ERROR_FAILED;
        return CONTEXT(err, "gave up after %d minutes", (int)(FINITE_PATIENCE / SECONDS / 60));
    }
    error_clear(err);
    // The first failure is often only a connection that idled out.
    int pause =
        backoff->failures == 1 ? 0 : MIN(25 << MIN(backoff->failures, 10), LONGEST_PAUSE_MS);
    return stop_sleep(stop, pause, err);
}

// The login worked when the run began. Whatever refuses it now is no table's fault, and may pass.
static void *as_passing(void *connection, Error **err) {
    if (!connection && (*err)->kind != ERROR_LOCKOUT)
        (*err)->kind = ERROR_RETRY;
    return connection;
}

Source *links_source(Links *links, Error **err) {
    if (links->source)
        return links->source;
    const Endpoint *endpoint = links->run->job->source;
    g_autoptr(Source) source =
        as_passing(endpoint->connector->source->open(endpoint, links->stop, err), err);
    if (source && source->ops->recognise(source, links->run->state->source_identity) != KIN_SAME) {
        error_set(err, ERROR_RESTART, "another server now answers for the source");
        return NULL;
    }
    return links->source = g_steal_pointer(&source);
}

Target *links_target(Links *links, Error **err) {
    if (links->target)
        return links->target;
    const Endpoint *endpoint = links->run->job->target;
    g_autoptr(Target) target =
        as_passing(endpoint->connector->target->open(endpoint, links->run->abort, err), err);
    if (target && strcmp(target->identity, links->run->target_identity) != 0) {
        error_set(err, ERROR_RESTART, "another database now answers for the target");
        return NULL;
    }
    return links->target = g_steal_pointer(&target);
}

void links_close(Links *links) {
    g_clear_pointer(&links->source, source_close);
    g_clear_pointer(&links->target, target_close);
}

char *links_log_end(Links *links, Error **err) {
    Source *source = links_source(links, err);
    return source ? source->ops->log_end(source, err) : NULL;
}

bool links_save(Links *links, Error **err) {
    Target *target = links_target(links, err);
    return target && run_save(links->run, target, err);
}

static void complain(Run *run, const Error *error) {
    RUN_LOCKED(run);
    gint64 now = g_get_monotonic_time();
    if (!run->state->waiting || now - run->complained_at > COMPLAINT_INTERVAL) {
        g_warning("waiting for %s", error->message);
        run->complained_at = now;
        run_want_save(run, SAVE_PROGRESS);
    }
    text_replace(&run->state->waiting, error->message);
}

Recovery links_recover(Links *links, Error **err) {
    Run *run = links->run;
    links_close(links);
    ErrorKind kind = (*err)->kind;
    // Stopping shuts sockets down, and what follows from that is no news.
    if (stop_requested(links->stop) ||
        ((kind == ERROR_RETRY || kind == ERROR_STOPPED) && stop_requested(run->winding))) {
        error_clear(err);
        return RECOVERY_END;
    }
    if (kind == ERROR_FAILED || kind == ERROR_CONFIG || kind == ERROR_SCHEMA)
        return RECOVERY_TABLE;
    if (kind == ERROR_RETRY) {
        g_debug("retrying: %s", (*err)->message);
        if (links->backoff.failures)
            complain(run, *err);
        if (backoff_wait(&links->backoff, run->options, run->winding, err))
            return RECOVERY_RETRY;
    }
    if ((*err)->kind != ERROR_STOPPED)
        run_fail_take(run, g_steal_pointer(err));
    error_clear(err);
    return RECOVERY_END;
}

void links_recovered(Links *links) {
    if (links->backoff.failures > 1) {
        RUN_LOCKED(links->run);
        if (links->run->state->waiting)
            g_message("the wait is over");
        g_clear_pointer(&links->run->state->waiting, g_free);
        run_want_save(links->run, SAVE_PROGRESS);
    }
    links->backoff.failures = 0;
}
