// Turns the binlog's events into transactions for a LogSink, and keeps the position.
// It takes bytes and owns no connection.
#pragma once

#include "connectors/mysql/position.h"
#include "connectors/mysql/statement.h"
#include "model/source.h"

typedef struct {
    LogSink *sink;
    bool mariadb;
    bool folds_names;
    // Whether a write in statement format may, by a trigger, a view or a function, have changed
    // tables that it does not name.
    bool (*reaches_further)(void *context, const Statement *write, bool *further, Error **err);
    void *context;
} EventsSettings;

typedef struct Events Events;

// Takes the position, from which the server sends.
Events *events_new(const EventsSettings *settings, Position *position);
void events_free(Events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_free)

// One whole event, with its header and checksum.
bool events_feed(Events *events, Bytes event, Error **err);
// After the last transaction that has ended.
Position *events_position(Events *events);
// Whether the server has begun to send the file that was asked for.
bool events_started(const Events *events);
