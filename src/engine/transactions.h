// Holds what the log has brought but not yet committed. A transaction can overflow to disk, and be
// rolled back in part. One thread uses it.
#pragma once

#include "base/spool.h"

typedef struct {
    void *table;       // NULL for a notice
    uint64_t ordinal;  // 0 once it is undone
    uint64_t size;     // of the bytes that follow
    uint64_t previous; // as `last`, when it was the last
} Entry;

typedef struct {
    char *id;
    char *restart; // the position from which it can be read again; NULL for the unnamed one
    Spool *spool;
    uint64_t last; // one above the offset of the newest entry that is not undone, or 0
} Transaction;

typedef struct Transactions Transactions;

Transactions *transactions_new(size_t memory);
void transactions_free(Transactions *transactions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transactions, transactions_free)

// NULL when there is none. The one without an id always exists.
Transaction *transactions_find(Transactions *transactions, const char *id);
// Takes `restart`.
Transaction *transactions_add(Transactions *transactions, const char *id, char *restart);
void transactions_remove(Transactions *transactions, Transaction *transaction);
void transactions_remove_all(Transactions *transactions);
// Where the oldest named transaction began, or NULL.
const char *transactions_restart(const Transactions *transactions);

bool transactions_append(Transactions *transactions, Transaction *transaction, void *table,
                         uint64_t ordinal, Bytes head, Bytes body, Error **err);
// Cancels the table's newest entry whose bytes start with `tag`.
bool transaction_undo(Transaction *transaction, const void *table, Bytes tag, bool *found,
                      Error **err);
// Reads the entry at `*offset` and moves past it. The bytes are valid until the next call.
bool transaction_read(Transaction *transaction, uint64_t *offset, Entry *entry, Bytes *bytes,
                      Error **err);
