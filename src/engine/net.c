#include "engine/net.h"

#include "base/cursor.h"

static uint64_t hash_key(const Batch *batch, size_t row) {
    uint64_t hash = 0;
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        Cursor in = cursor_over(column_value(&batch->columns[batch->schema->key[i]], row));
        while (cursor_left(&in)) {
            hash = (hash ^ cursor_le(&in, MIN(cursor_left(&in), sizeof hash))) * 0x9E3779B97F4A7C15;
            hash ^= hash >> 32;
        }
    }
    return hash;
}

static bool same_key(const Batch *batch, size_t a, size_t b) {
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        if (!column_cells_equal(&batch->columns[batch->schema->key[i]], a, b))
            return false;
    }
    return true;
}

void net_changes(const Batch *changes, Batch *net) {
    size_t mask = ((size_t)2 << g_bit_storage(changes->rows)) - 1, keys = 0;
    g_autofree uint32_t *slots = g_new0(uint32_t, mask + 1); // a key's number, from 1
    g_autofree uint32_t *last = g_new(uint32_t, changes->rows);
    g_autofree bool *is_new = g_new(bool, changes->rows);
    for (size_t row = 0; row < changes->rows; row++) {
        size_t slot = hash_key(changes, row) & mask;
        while (slots[slot] && !same_key(changes, last[slots[slot] - 1], row))
            slot = (slot + 1) & mask;
        if (!slots[slot]) {
            is_new[keys] = changes->ops[row] == OP_INSERT;
            slots[slot] = (uint32_t)++keys;
        }
        last[slots[slot] - 1] = (uint32_t)row;
    }
    batch_reset(net);
    batch_gather(net, changes, last, keys);
    for (size_t key = 0; key < keys; key++) {
        if (net->ops[key] != OP_DELETE)
            net->ops[key] = is_new[key] ? OP_INSERT : OP_UPDATE;
    }
}
