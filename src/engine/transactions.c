#include "engine/transactions.h"

// A transaction below this share of the memory stays there: each that overflows holds a file open.
#define SMALLEST_EVICTED_SHARE 512

struct Transactions {
    size_t memory;
    Transaction unnamed;
    GQueue named;        // oldest first
    GHashTable *links;   // into `named`, by id
    size_t named_memory; // as of the last count, plus what was appended since
};

Transactions *transactions_new(size_t memory) {
    Transactions *transactions = g_new0(Transactions, 1);
    transactions->memory = memory;
    transactions->unnamed.spool = spool_new(memory);
    transactions->links = g_hash_table_new(g_str_hash, g_str_equal);
    return transactions;
}

void transactions_remove_all(Transactions *transactions) {
    while (transactions->named.head)
        transactions_remove(transactions, transactions->named.head->data);
    transactions_remove(transactions, &transactions->unnamed);
}

void transactions_free(Transactions *transactions) {
    transactions_remove_all(transactions);
    spool_free(transactions->unnamed.spool);
    g_hash_table_unref(transactions->links);
    g_free(transactions);
}

Transaction *transactions_find(Transactions *transactions, const char *id) {
    if (!id)
        return &transactions->unnamed;
    GList *link = g_hash_table_lookup(transactions->links, id);
    return link ? link->data : NULL;
}

Transaction *transactions_add(Transactions *transactions, const char *id, char *restart) {
    Transaction *transaction = g_new(Transaction, 1);
    *transaction = (Transaction){g_strdup(id), restart, spool_new(transactions->memory), 0};
    g_queue_push_tail(&transactions->named, transaction);
    g_hash_table_insert(transactions->links, transaction->id, transactions->named.tail);
    return transaction;
}

void transactions_remove(Transactions *transactions, Transaction *transaction) {
    if (transaction == &transactions->unnamed) {
        spool_truncate(transaction->spool, 0);
        return;
    }
    g_queue_delete_link(&transactions->named,
                        g_hash_table_lookup(transactions->links, transaction->id));
    g_hash_table_remove(transactions->links, transaction->id);
    spool_free(transaction->spool);
    g_free(transaction->id);
    g_free(transaction->restart);
    g_free(transaction);
}

const char *transactions_restart(const Transactions *transactions) {
    const GList *oldest = transactions->named.head;
    return oldest ? ((const Transaction *)oldest->data)->restart : NULL;
}

// Named transactions are open side by side, and share the memory. The largest go to disk first.
static bool make_room(Transactions *transactions, Error **err) {
    for (;;) {
        Spool *largest = NULL;
        transactions->named_memory = 0;
        for (GList *link = transactions->named.head; link; link = link->next) {
            Spool *spool = ((Transaction *)link->data)->spool;
            if (spool_memory(spool) < transactions->memory / SMALLEST_EVICTED_SHARE)
                continue;
            transactions->named_memory += spool_memory(spool);
            if (!largest || spool_memory(spool) > spool_memory(largest))
                largest = spool;
        }
        if (transactions->named_memory <= transactions->memory / 2)
            return true;
        if (!spool_evict(largest, err))
            return false;
    }
}

bool transactions_append(Transactions *transactions, Transaction *transaction, void *table,
                         uint64_t ordinal, Bytes head, Bytes body, Error **err) {
    Entry entry = {table, ordinal, head.size + body.size, transaction->last};
    Spool *spool = transaction->spool;
    transaction->last = spool_size(spool) + 1;
    if (!spool_append(spool, (Bytes){(const uint8_t *)&entry, sizeof entry}, err) ||
        !spool_append(spool, head, err) || !spool_append(spool, body, err))
        return false;
    if (transaction == &transactions->unnamed)
        return true;
    transactions->named_memory += sizeof entry + entry.size;
    return transactions->named_memory <= transactions->memory || make_room(transactions, err);
}

static bool read_entry(Spool *spool, uint64_t offset, uint64_t read_until, Entry *entry,
                       Error **err) {
    Bytes bytes;
    if (!spool_read(spool, offset, sizeof *entry, read_until, &bytes, err))
        return false;
    memcpy(entry, bytes.data, sizeof *entry);
    return true;
}

static bool patch_entry(Spool *spool, uint64_t offset, const Entry *entry, Error **err) {
    return spool_patch(spool, offset, (Bytes){(const uint8_t *)entry, sizeof *entry}, err);
}

// The newest entry is simply cut off. An older one leaves the chain, so no search meets it again.
bool transaction_undo(Transaction *transaction, const void *table, Bytes tag, bool *found,
                      Error **err) {
    Spool *spool = transaction->spool;
    Entry entry = {.previous = transaction->last}, newer;
    uint64_t link = 0, newer_link;
    for (*found = false; !*found;) {
        newer = entry;
        newer_link = link;
        if (!(link = newer.previous))
            return true;
        uint64_t start = link - 1 + sizeof entry, end = MIN(start + tag.size, spool_size(spool));
        Bytes bytes = {0};
        if (!read_entry(spool, link - 1, end, &entry, err) ||
            (entry.table == table && entry.size >= tag.size &&
             !spool_read(spool, start, tag.size, end, &bytes, err)))
            return false;
        *found = bytes_equal(bytes, tag);
    }
    if (!newer_link) {
        transaction->last = entry.previous;
        spool_truncate(spool, link - 1);
        return true;
    }
    newer.previous = entry.previous;
    entry.ordinal = 0;
    return patch_entry(spool, newer_link - 1, &newer, err) &&
           patch_entry(spool, link - 1, &entry, err);
}

bool transaction_read(Transaction *transaction, uint64_t *offset, Entry *entry, Bytes *bytes,
                      Error **err) {
    Spool *spool = transaction->spool;
    uint64_t end = spool_size(spool);
    if (!read_entry(spool, *offset, end, entry, err))
        return false;
    *offset += sizeof *entry + entry->size;
    return spool_read(spool, *offset - entry->size, entry->size, end, bytes, err);
}
