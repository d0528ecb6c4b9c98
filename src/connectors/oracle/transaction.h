// One open transaction's rows, on their way into the engine's buffer.
//
// An undo row cancels the newest record with its ROW_ID. A change to a row with LOBs comes as
// several rows of which only the last has the real ROW_ID, so those make one record.
#pragma once

#include "connectors/oracle/record.h"
#include "connectors/oracle/routes.h"

typedef struct {
    void *table; // NULL when no group is open
    RecordHead head;
    Buffer parts;
    MinedOperation opened_by;
    bool has_lobs;
    bool located; // a part says which row the next LOB write is for
} RowGroup;

typedef struct {
    uint64_t xid;
    char id[sizeof(uint64_t) * 2 + 1];
    uint64_t first_scn;
    uint64_t ordinal;
    RowGroup group;
    GSList *lost; // the tables that it has had rebuilt, so that their other rows need no buffering
                  // An undo whose target has not come. Some releases send it first.
    struct {
        void *table;
        TableName *name;
        RecordHead head;
    } early;
} MinedTransaction;

MinedTransaction *mined_transaction_new(const MinedRow *first);
void mined_transaction_free(MinedTransaction *transaction);

// For these three, the transaction must be the one that the sink last began.
bool mined_transaction_add(MinedTransaction *transaction, LogSink *sink, const Route *route,
                           const MinedRow *row, Error **err);
bool mined_transaction_notify(MinedTransaction *transaction, LogSink *sink, const Notice *notice,
                              Error **err);
// Passes on what it still holds, before a commit.
bool mined_transaction_finish(MinedTransaction *transaction, LogSink *sink, Error **err);
