#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define GRACE_SECONDS 25

static sigset_t stopping;

static void *watch(void *stop) {
    int number;
    sigwait(&stopping, &number);
    g_message("stopping");
    stop_request(stop);
    const struct timespec grace = {.tv_sec = GRACE_SECONDS};
    while (sigtimedwait(&stopping, NULL, &grace) < 0 && errno == EINTR) {
    }
    g_warning("stopped without saving; the next run goes on from the last save");
    _exit(1);
}

Stop *signals_start(void) {
    static Stop *stop;
    stop = stop_new();
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    g_thread_unref(g_thread_new("signals", watch, stop));
    return stop;
}
