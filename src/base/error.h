// Errors travel up as values. Callers add context; only the top logs them.
#pragma once

#include <glib.h>
#include <stdbool.h>

// The kind tells the engine what to do next.
typedef enum {
    ERROR_FAILED,   // needs a person
    ERROR_CONFIG,   // the job or a server's set-up is wrong
    ERROR_RETRY,    // may pass by itself: reconnect and try again
    ERROR_BUSY,     // another process holds the job
    ERROR_SCHEMA,   // a table is no longer what we took it for: rebuild it
    ERROR_LOG_LOST, // the source no longer has the position: rebuild every table
    ERROR_RESTART,  // the run's footing changed: start again from the saved state
    ERROR_LOCKOUT,  // a refused login, which more attempts would lock: end the run
    ERROR_STOPPED,
} ErrorKind;

typedef struct {
    ErrorKind kind;
    int code; // the server's own, or 0
    char *message;
    char *hint; // the remedy, or NULL
} Error;

// Replaces any error that *err already holds.
void error_set(Error **err, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_set_hint(Error **err, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_add_context(Error **err, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The message and its hint as one line.
char *error_text(const Error *error);
void error_free(Error *error);
void error_clear(Error **err);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Error, error_free)

// Each is false, so that a fallible function can return it.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define HINT(...) (error_set_hint(__VA_ARGS__), false)
#define CONTEXT(...) (error_add_context(__VA_ARGS__), false)
