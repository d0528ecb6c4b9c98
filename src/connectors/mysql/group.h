// Interprets the events of one group: a transaction, half of an XA transaction, or a statement.
#pragma once

#include "connectors/mysql/event_types.h"
#include "connectors/mysql/events.h"

typedef struct {
    EventsSettings settings;
    bool open;    // it has begun
    bool ended;   // its last event has been handled
    bool spans;   // it goes on until a commit, rather than being one statement
    bool noticed; // it holds a notice
    bool has_gtid;
    Gtid gtid;
    char *xa_id;
    uint64_t ordinal;
    GArray *maps;   // the current statement's tables
    Buffer layouts; // theirs, one after another
    Buffer head, inflated;
    GHashTable *savepoints;
} Group;

void group_init(Group *group, const EventsSettings *settings);
void group_clear(Group *group);
// Takes any event but those about files, and compressed payloads.
bool group_feed(Group *group, Event *event, Error **err);
