#include "engine/ownership.h"

#define PATIENCE (4 * SECONDS)

Lock *ownership_take(const Job *job, Stop *stop, Error **err) {
    const TargetOps *ops = job->target->connector->target;
    for (gint64 deadline = g_get_monotonic_time() + PATIENCE;;) {
        Lock *lock = ops->lock(job->target, job->options.name, stop, err);
        if (lock || (*err)->kind != ERROR_BUSY)
            return lock;
        if (g_get_monotonic_time() > deadline) {
            error_set_hint(err, "Stop that one first, or give this job another name");
            return NULL;
        }
        error_clear(err);
        if (!stop_sleep(stop, 25, err))
            return NULL;
    }
}
