#include "base/stop.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

struct Stop {
    atomic_bool requested;
    GMutex mutex;
    GCond changed;
    GSList *sockets;
};

Stop *stop_new(void) {
    Stop *stop = g_new0(Stop, 1);
    g_mutex_init(&stop->mutex);
    g_cond_init(&stop->changed);
    return stop;
}

void stop_free(Stop *stop) {
    g_mutex_clear(&stop->mutex);
    g_cond_clear(&stop->changed);
    g_free(stop);
}

void stop_request(Stop *stop) {
    g_mutex_lock(&stop->mutex);
    stop->requested = true;
    for (GSList *link = stop->sockets; link; link = link->next)
        shutdown(GPOINTER_TO_INT(link->data), SHUT_RDWR);
    g_cond_broadcast(&stop->changed);
    g_mutex_unlock(&stop->mutex);
}

bool stop_requested(const Stop *stop) {
    return stop->requested;
}

bool stop_sleep(Stop *stop, int milliseconds, Error **err) {
    gint64 deadline = g_get_monotonic_time() + milliseconds * MILLISECONDS;
    g_mutex_lock(&stop->mutex);
    while (!stop->requested && g_cond_wait_until(&stop->changed, &stop->mutex, deadline)) {
    }
    g_mutex_unlock(&stop->mutex);
    return !stop->requested || FAIL(err, ERROR_STOPPED, "stopped");
}

int stop_watch(Stop *stop, int socket) {
    // A duplicate, because a library may close its own descriptor and the number be reused.
    int token = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    g_mutex_lock(&stop->mutex);
    stop->sockets = g_slist_prepend(stop->sockets, GINT_TO_POINTER(token));
    if (stop->requested)
        shutdown(token, SHUT_RDWR);
    g_mutex_unlock(&stop->mutex);
    return token;
}

void stop_unwatch(Stop *stop, int token) {
    g_mutex_lock(&stop->mutex);
    stop->sockets = g_slist_remove(stop->sockets, GINT_TO_POINTER(token));
    g_mutex_unlock(&stop->mutex);
    close(token);
}
