#include "base/stop.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

struct Stop {
    atomic_bool requested;
    GMutex mutex;
    GCond changed;
    GHashTable *hooks; // an Interrupt, by its context
};

Stop *stop_new(void) {
    Stop *stop = g_new0(Stop, 1);
    g_mutex_init(&stop->mutex);
    g_cond_init(&stop->changed);
    stop->hooks = g_hash_table_new(NULL, NULL);
    return stop;
}

void stop_free(Stop *stop) {
    g_mutex_clear(&stop->mutex);
    g_cond_clear(&stop->changed);
    g_hash_table_unref(stop->hooks);
    g_free(stop);
}

static void call_hook(void *context, void *interrupt, void *unused G_GNUC_UNUSED) {
    ((Interrupt *)interrupt)(context);
}

void stop_request(Stop *stop) {
    g_mutex_lock(&stop->mutex);
    stop->requested = true;
    g_hash_table_foreach(stop->hooks, call_hook, NULL);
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

void stop_hook(Stop *stop, Interrupt *interrupt, void *context) {
    g_mutex_lock(&stop->mutex);
    g_hash_table_insert(stop->hooks, context, interrupt);
    if (stop->requested)
        interrupt(context);
    g_mutex_unlock(&stop->mutex);
}

void stop_unhook(Stop *stop, void *context) {
    g_mutex_lock(&stop->mutex);
    g_hash_table_remove(stop->hooks, context);
    g_mutex_unlock(&stop->mutex);
}

static void shut_down(void *socket) {
    shutdown(GPOINTER_TO_INT(socket), SHUT_RDWR);
}

int stop_watch(Stop *stop, int socket) {
    // A duplicate, because a library may close its own descriptor and the number be reused.
    int token = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    stop_hook(stop, shut_down, GINT_TO_POINTER(token));
    return token;
}

void stop_unwatch(Stop *stop, int token) {
    stop_unhook(stop, GINT_TO_POINTER(token));
    close(token);
}
