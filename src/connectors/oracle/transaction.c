#include "connectors/oracle/transaction.h"

#include "connectors/oracle/redo.h"

#define PLACEHOLDER_END "AAAAAAAAAAAA"
#define LARGEST_GROUP (1 * MIB)

MinedTransaction *mined_transaction_new(const MinedRow *first) {
    MinedTransaction *transaction = g_new0(MinedTransaction, 1);
    transaction->xid = first->xid;
    transaction->first_scn = first->place.scn;
    for (size_t i = 0; i < sizeof transaction->id - 1; i++)
        transaction->id[i] = "0123456789abcdef"[first->xid >> (60 - 4 * i) & 15];
    return transaction;
}

void mined_transaction_free(MinedTransaction *transaction) {
    g_slist_free(transaction->lost);
    buffer_clear(&transaction->group.parts);
    g_clear_pointer(&transaction->early.name, table_name_free);
    g_free(transaction);
}

static bool has_real_row_id(const MinedRow *row) {
    size_t tail = strlen(PLACEHOLDER_END);
    return row->row_id.size == ROW_ID_SIZE &&
           memcmp(row->row_id.data + ROW_ID_SIZE - tail, PLACEHOLDER_END, tail) != 0;
}

// Placeholders vary, and all become zeros.
static RecordHead head_of(const Route *route, const MinedRow *row) {
    RecordHead head = {.by_object = route->by_object, .object = row->object};
    if (has_real_row_id(row))
        memcpy(head.row_id, row->row_id.data, ROW_ID_SIZE);
    return head;
}

static PartHead part_head(const MinedRow *row, Bytes text) {
    PartKind kind = row->operation == MINED_UNSUPPORTED    ? PART_UNSUPPORTED
                    : row->status == STATUS_NOT_EXECUTABLE ? PART_NUMBERED
                                                           : PART_NAMED;
    return (PartHead){kind, (uint32_t)text.size};
}

static Bytes tag_of(const RecordHead *head) {
    return (Bytes){(const uint8_t *)head->row_id, ROW_ID_SIZE};
}

bool mined_transaction_notify(MinedTransaction *transaction, LogSink *sink, const Notice *notice,
                              Error **err) {
    return sink->notice(sink, ++transaction->ordinal, notice, err);
}

static bool lose_table(MinedTransaction *transaction, LogSink *sink, void *table,
                       const Notice *notice, Error **err) {
    if (g_slist_find(transaction->lost, table))
        return true;
    transaction->lost = g_slist_prepend(transaction->lost, table);
    return mined_transaction_notify(transaction, sink, notice, err);
}

static bool give_up_early_undo(MinedTransaction *transaction, LogSink *sink, Error **err) {
    if (!transaction->early.name)
        return true;
    Notice notice = {NOTICE_CHANGED, *transaction->early.name,
                     "the redo undoes a change that it does not show"};
    bool sent = lose_table(transaction, sink, transaction->early.table, &notice, err);
    g_clear_pointer(&transaction->early.name, table_name_free);
    return sent;
}

// `head` starts with a RecordHead.
static bool send(MinedTransaction *transaction, LogSink *sink, void *table, Bytes head, Bytes body,
                 Error **err) {
    if (G_UNLIKELY(transaction->early.name) && transaction->early.table == table) {
        if (bytes_equal(tag_of(&transaction->early.head), (Bytes){head.data, ROW_ID_SIZE})) {
            g_clear_pointer(&transaction->early.name, table_name_free);
            return true;
        }
        if (!give_up_early_undo(transaction, sink, err))
            return false;
    }
    return sink->rows(sink, table, ++transaction->ordinal, head, body, err);
}

static bool close_group(MinedTransaction *transaction, LogSink *sink, Error **err) {
    RowGroup *group = &transaction->group;
    void *table = g_steal_pointer(&group->table);
    return !table || send(transaction, sink, table,
                          (Bytes){(const uint8_t *)&group->head, sizeof group->head},
                          buffer_bytes(&group->parts), err);
}

static void open_group(RowGroup *group, const Route *route, const MinedRow *row) {
    buffer_reset(&group->parts, 64 * KIB);
    *group =
        (RowGroup){route->table, head_of(route, row), group->parts, row->operation, false, false};
}

static void add_part(RowGroup *group, const MinedRow *row, Bytes text) {
    PartHead head = part_head(row, text);
    buffer_append(&group->parts, &head, sizeof head);
    buffer_append(&group->parts, text.data, text.size);
}

static bool is_row_change(MinedOperation operation) {
    return operation == MINED_INSERT || operation == MINED_UPDATE || operation == MINED_DELETE;
}

static bool add_row_change(MinedTransaction *transaction, LogSink *sink, const Route *route,
                           const MinedRow *row, Error **err) {
    RowGroup *group = &transaction->group;
    Bytes text = row->operation == MINED_UNSUPPORTED ? row->info : row->text;
    bool real = has_real_row_id(row);
    if (real && group->table == route->table && group->has_lobs && row->operation == MINED_UPDATE) {
        group->head = head_of(route, row);
        add_part(group, row, text);
        return close_group(transaction, sink, err);
    }
    if (!close_group(transaction, sink, err))
        return false;
    if (real) {
        struct {
            RecordHead record;
            PartHead part;
        } heads = {head_of(route, row), part_head(row, text)};
        return send(transaction, sink, route->table, (Bytes){(const uint8_t *)&heads, sizeof heads},
                    text, err);
    }
    open_group(group, route, row);
    add_part(group, row, text);
    // EMPTY_CLOB(), EMPTY_BLOB() or LM_EMPTY_STRING. Numbered redo does not tell.
    group->has_lobs = row->status == STATUS_NOT_EXECUTABLE ||
                      (text.size && memmem(text.data, text.size, "EMPTY_", strlen("EMPTY_")));
    return true;
}

// LogMiner may give a locator the address of an earlier record, which a later pass then leaves out.
// Reading afresh brings it.
static bool add_stray_write(MinedTransaction *transaction, LogSink *sink, const Route *route,
                            const MinedRow *row, Error **err) {
    if (row->continued)
        return FAIL(err, ERROR_RETRY, "Oracle: a write to a LOB of %s came without its row",
                    route->name.name);
    Notice notice = {NOTICE_CHANGED, route->name, "the redo writes a LOB without saying which"};
    return lose_table(transaction, sink, route->table, &notice, err);
}

// Only the row counts, not what is written: redo may hold just a fragment of the value.
static bool add_lob_change(MinedTransaction *transaction, LogSink *sink, const Route *route,
                           const MinedRow *row, Error **err) {
    RowGroup *group = &transaction->group;
    bool begins = row->operation == MINED_LOB_LOCATOR || row->operation == MINED_XML_BEGIN ||
                  row->operation == MINED_STRING_BEGIN;
    group->located &= !begins;
    bool joins = group->table == route->table;
    bool is_piece = row->operation == MINED_XML_WRITE || row->operation == MINED_STRING_WRITE;
    g_auto(Buffer) locator = {0};
    group->has_lobs |= joins;
    if (is_piece || (joins && group->located) || !redo_put_locator(&locator, row->text, begins))
        return joins || begins || add_stray_write(transaction, sink, route, row, err);
    if (!joins || group->parts.size > LARGEST_GROUP) {
        if (!close_group(transaction, sink, err))
            return false;
        open_group(group, route, row);
    }
    add_part(group, row, buffer_bytes(&locator));
    group->has_lobs = group->located = true;
    return true;
}

static bool undoes_group(const RowGroup *group, const Route *route, const MinedRow *undo) {
    MinedOperation target = undo->operation == MINED_DELETE   ? MINED_INSERT
                            : undo->operation == MINED_INSERT ? MINED_DELETE
                                                              : undo->operation;
    return group->table == route->table && group->opened_by == target;
}

static bool add_undo(MinedTransaction *transaction, LogSink *sink, const Route *route,
                     const MinedRow *row, Error **err) {
    if (undoes_group(&transaction->group, route, row)) {
        transaction->group.table = NULL;
        return true;
    }
    RecordHead head = head_of(route, row);
    bool found;
    if (!close_group(transaction, sink, err) ||
        !sink->undo(sink, route->table, tag_of(&head), &found, err) ||
        (!found && !give_up_early_undo(transaction, sink, err)))
        return false;
    if (!found) {
        transaction->early.table = route->table;
        transaction->early.name = table_name_new(route->name.space, route->name.name);
        transaction->early.head = head;
    }
    return true;
}

bool mined_transaction_add(MinedTransaction *transaction, LogSink *sink, const Route *route,
                           const MinedRow *row, Error **err) {
    RowGroup *group = &transaction->group;
    if (G_UNLIKELY(transaction->lost) && g_slist_find(transaction->lost, route->table))
        return true;
    if (is_row_change(row->operation) || row->operation == MINED_UNSUPPORTED)
        return (row->undoes ? add_undo : add_row_change)(transaction, sink, route, row, err);
    if (row->undoes)
        return true;
    if (row->operation != MINED_INTERNAL)
        return add_lob_change(transaction, sink, route, row, err);
    if (group->table != route->table || !has_real_row_id(row))
        return true;
    memcpy(group->head.row_id, row->row_id.data, ROW_ID_SIZE);
    return close_group(transaction, sink, err);
}

bool mined_transaction_finish(MinedTransaction *transaction, LogSink *sink, Error **err) {
    return close_group(transaction, sink, err) && give_up_early_undo(transaction, sink, err);
}
