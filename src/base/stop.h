// A request to stop, which cuts short every sleep and socket that depends on it. Thread-safe.
#pragma once

#include "base/error.h"

typedef struct Stop Stop;

Stop *stop_new(void);
void stop_free(Stop *stop);
void stop_request(Stop *stop);
bool stop_requested(const Stop *stop);
// Fails with ERROR_STOPPED as soon as a stop is requested.
bool stop_sleep(Stop *stop, int milliseconds, Error **err);

// A request calls `interrupt`, on the requesting thread. It is not called once unhooked.
typedef void Interrupt(void *context);
void stop_hook(Stop *stop, Interrupt *interrupt, void *context);
void stop_unhook(Stop *stop, void *context);

// A request shuts the socket down, which ends a call that blocks on it inside a library.
// Returns the token for stop_unwatch.
int stop_watch(Stop *stop, int socket);
void stop_unwatch(Stop *stop, int token);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stop, stop_free)

#define MILLISECONDS ((gint64)1000) // in the microseconds that GLib's clocks count
#define SECONDS (1000 * MILLISECONDS)
