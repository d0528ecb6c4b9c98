#include "connectors/mysql/group.h"

#include "base/text.h"
#include "connectors/mysql/packed.h"
#include "connectors/mysql/rows.h"
#include "connectors/mysql/wire.h"

typedef struct {
    uint64_t id;
    void *table; // NULL when the job does not want it
    size_t layout_start, layout_size;
} TableMap;

void group_init(Group *group, const EventsSettings *settings) {
    *group = (Group){
        .settings = *settings,
        .maps = g_array_new(false, false, sizeof(TableMap)),
        .savepoints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void group_clear(Group *group) {
    g_free(group->xa_id);
    g_array_unref(group->maps);
    g_hash_table_unref(group->savepoints);
    buffer_clear(&group->layouts);
    buffer_clear(&group->head);
    buffer_clear(&group->inflated);
}

static void forget_maps(Group *group) {
    g_array_set_size(group->maps, 0);
    group->layouts.size = 0;
}

static void begin(Group *group) {
    LogSink *sink = group->settings.sink;
    if (group->open && group->xa_id) // a crash cut the last one short
        sink->rollback(sink, group->xa_id);
    g_clear_pointer(&group->xa_id, g_free);
    if (g_hash_table_size(group->savepoints))
        g_hash_table_remove_all(group->savepoints);
    forget_maps(group);
    group->open = true;
    group->spans = group->noticed = group->has_gtid = false;
    group->ordinal = 0;
    sink->rollback(sink, NULL);
    sink->begin(sink, NULL);
}

static void begin_xa(Group *group, const char *id) {
    LogSink *sink = group->settings.sink;
    text_replace(&group->xa_id, id);
    group->spans = true;
    sink->begin(sink, id);
}

static bool end(Group *group) {
    group->open = false;
    group->ended = true;
    return true;
}

static bool commit(Group *group, const char *id, const Event *event, Error **err) {
    LogSink *sink = group->settings.sink;
    return sink->commit(sink, id, event->timestamp, err) && end(group);
}

static bool notify(Group *group, NoticeKind kind, const TableName *table, const char *cause,
                   Error **err) {
    bool folds = group->settings.folds_names && table;
    g_autofree char *space = folds ? g_utf8_strdown(table->space, -1) : NULL;
    g_autofree char *name = folds && table->name ? g_utf8_strdown(table->name, -1) : NULL;
    Notice notice = {kind, folds || !table ? (TableName){space, name} : *table, cause};
    group->noticed = true;
    return group->settings.sink->notice(group->settings.sink, ++group->ordinal, &notice, err);
}

static bool notify_tables(Group *group, const Statement *statement, NoticeKind kind,
                          const char *cause, Error **err) {
    for (size_t i = 0; i < statement->tables->len; i++) {
        if (!notify(group, kind, statement->tables->pdata[i], cause, err))
            return false;
    }
    return true;
}

// An event that stands outside a transaction is a group by itself.
static bool notify_everything(Group *group, const Event *event, const char *cause, Error **err) {
    if (!group->open)
        begin(group);
    return notify(group, NOTICE_CHANGED, NULL, cause, err) &&
           (group->spans || commit(group, NULL, event, err));
}

// A statement's changes to a table without transactions outlast the rollback.
static bool roll_back_to(Group *group, uint64_t savepoint, Error **err) {
    group->settings.sink->rewind(group->settings.sink, savepoint);
    return !group->noticed || notify(group, NOTICE_CHANGED, NULL,
                                     "statements in the log were rolled back in part", err);
}

static bool on_rollback_to(Group *group, const char *name, Error **err) {
    void *savepoint;
    if (g_hash_table_lookup_extended(group->savepoints, name, NULL, &savepoint))
        return roll_back_to(group, GPOINTER_TO_SIZE(savepoint), err);
    return notify(group, NOTICE_CHANGED, NULL, "the log rolls back to an unknown savepoint", err);
}

static bool on_write(Group *group, const Statement *statement, Error **err) {
    const char *cause = "the log has a write in statement format";
    bool further;
    if (!group->settings.reaches_further(group->settings.context, statement, &further, err))
        return false;
    return further ? notify(group, NOTICE_CHANGED, NULL, cause, err)
                   : notify_tables(group, statement, NOTICE_WRITTEN, cause, err);
}

static bool on_statement(Group *group, const Statement *statement, const Event *event,
                         Error **err) {
    LogSink *sink = group->settings.sink;
    switch (statement->kind) {
    case STATEMENT_BEGIN:
        return group->spans = true;
    case STATEMENT_XA_START:
        begin_xa(group, statement->id);
        return true;
    case STATEMENT_COMMIT:
        return commit(group, group->xa_id, event, err);
    case STATEMENT_XA_COMMIT:
        return commit(group, statement->id, event, err);
    case STATEMENT_XA_ROLLBACK:
        sink->rollback(sink, statement->id);
        return end(group);
    case STATEMENT_ROLLBACK:
        return roll_back_to(group, 0, err) && commit(group, group->xa_id, event, err);
    case STATEMENT_SAVEPOINT:
        g_hash_table_insert(group->savepoints, g_strdup(statement->id),
                            GSIZE_TO_POINTER(sink->savepoint(sink)));
        return true;
    case STATEMENT_ROLLBACK_TO:
        return on_rollback_to(group, statement->id, err);
    case STATEMENT_TRUNCATE:
        return notify_tables(group, statement, NOTICE_TRUNCATED, "it was truncated", err);
    case STATEMENT_CREATE:
        return notify_tables(group, statement, NOTICE_CREATED, "it was created", err);
    case STATEMENT_ALTER:
        return notify_tables(group, statement, NOTICE_CHANGED, "DDL changed it", err);
    case STATEMENT_WRITE:
        return on_write(group, statement, err);
    case STATEMENT_HARMLESS:
        return true;
    default:
        return notify(group, NOTICE_CHANGED, NULL, "the log has a statement of unknown effect",
                      err);
    }
}

// Both servers write the session's flags first and its sql_mode second.
static uint64_t sql_mode_in(Bytes status_variables) {
    enum { VARIABLE_FLAGS, VARIABLE_SQL_MODE };
    Cursor in = cursor_over(status_variables);
    uint8_t code = cursor_byte(&in);
    if (code == VARIABLE_FLAGS) {
        cursor_take(&in, 4);
        code = cursor_byte(&in);
    }
    return code == VARIABLE_SQL_MODE ? cursor_le(&in, 8) : 0;
}

// The rest of the event, inflated if it is compressed.
static Bytes rest_of(Group *group, Event *event, bool compressed) {
    Bytes rest = cursor_rest(&event->body);
    if (!compressed)
        return rest;
    buffer_reset(&group->inflated, MIB);
    if (!packed_inflate(rest, &group->inflated))
        cursor_fail(&event->body);
    return buffer_bytes(&group->inflated);
}

static bool on_query(Group *group, Event *event, Error **err) {
    Cursor *in = &event->body;
    cursor_take(in, 8); // thread and duration
    size_t database_size = cursor_byte(in);
    unsigned error_code = (unsigned)cursor_le(in, 2);
    size_t status_size = cursor_le(in, 2);
    cursor_take(in, event->type == EVENT_EXECUTE_LOAD ? 13 : 0);
    uint64_t sql_mode = sql_mode_in(cursor_take(in, status_size));
    const char *database = (const char *)cursor_take(in, database_size + 1).data;
    Bytes sql = rest_of(group, event, event->type == EVENT_QUERY_COMPRESSED);
    if (in->overrun || database[database_size]) {
        cursor_fail(in);
        return true;
    }
    if (!group->open)
        begin(group);
    if (bytes_equal(sql, bytes_of("BEGIN"))) // by far the commonest
        return group->spans = true;
    g_auto(Statement) statement = statement_parse(sql, database, sql_mode);
    // It failed, or it may be about a temporary table of the same name.
    if ((error_code || event->flags & EVENT_FLAG_THREAD_SPECIFIC) &&
        statement.kind == STATEMENT_TRUNCATE)
        statement.kind = STATEMENT_ALTER;
    return on_statement(group, &statement, event, err) &&
           (group->spans || !group->open || commit(group, NULL, event, err));
}

static char *take_terminated(Cursor *in) {
    size_t size = cursor_packed(in);
    Bytes text = cursor_take(in, size);
    return cursor_byte(in) == 0 && !in->overrun ? (char *)text.data : NULL;
}

static void on_table_map(Group *group, Cursor *in) {
    TableMap map = {.id = cursor_le(in, 6), .layout_start = group->layouts.size};
    cursor_take(in, 2);
    TableName name = {.space = take_terminated(in)};
    name.name = take_terminated(in);
    const uint8_t *layout = in->at;
    cursor_packed_bytes(in);
    cursor_packed_bytes(in);
    if (in->overrun || !name.space || !name.name) {
        cursor_fail(in);
        return;
    }
    map.table = group->settings.sink->find_table(group->settings.sink, &name);
    map.layout_size = (size_t)(in->at - layout);
    buffer_append(&group->layouts, layout, map.layout_size);
    g_array_append_val(group->maps, map);
}

static const TableMap *find_map(const Group *group, uint64_t id) {
    for (size_t i = group->maps->len; i-- > 0;) {
        if (g_array_index(group->maps, TableMap, i).id == id)
            return &g_array_index(group->maps, TableMap, i);
    }
    return NULL;
}

typedef struct {
    bool is_rows;
    RowsKind kind;
    bool has_extra, compressed;
} RowsForm;

static const RowsForm rows_forms[256] = {
    [EVENT_INSERT_V1] = {true, ROWS_INSERT, false, false},
    [EVENT_UPDATE_V1] = {true, ROWS_UPDATE, false, false},
    [EVENT_DELETE_V1] = {true, ROWS_DELETE, false, false},
    [EVENT_INSERT] = {true, ROWS_INSERT, true, false},
    [EVENT_UPDATE] = {true, ROWS_UPDATE, true, false},
    [EVENT_DELETE] = {true, ROWS_DELETE, true, false},
    [EVENT_PARTIAL_UPDATE] = {true, ROWS_PARTIAL_UPDATE, true, false},
    [EVENT_INSERT_COMPRESSED_V1] = {true, ROWS_INSERT, false, true},
    [EVENT_UPDATE_COMPRESSED_V1] = {true, ROWS_UPDATE, false, true},
    [EVENT_DELETE_COMPRESSED_V1] = {true, ROWS_DELETE, false, true},
    [EVENT_INSERT_COMPRESSED] = {true, ROWS_INSERT, true, true},
    [EVENT_UPDATE_COMPRESSED] = {true, ROWS_UPDATE, true, true},
    [EVENT_DELETE_COMPRESSED] = {true, ROWS_DELETE, true, true},
};

static bool pass_rows(Group *group, Event *event, const TableMap *map, Error **err) {
    const RowsForm *form = &rows_forms[event->type];
    Cursor *in = &event->body;
    Buffer *head = &group->head;
    head->size = 0;
    buffer_put_byte(head, form->kind);
    buffer_put_varint(head, map->layout_size);
    buffer_append(head, group->layouts.data + map->layout_start, map->layout_size);
    if (form->compressed) { // all but the column count and the bitmaps
        const uint8_t *start = in->at;
        cursor_take(in, (cursor_packed(in) + 7) / 8 * (form->kind == ROWS_UPDATE ? 2 : 1));
        buffer_append(head, start, (size_t)(in->at - start));
    }
    Bytes rows = rest_of(group, event, form->compressed);
    LogSink *sink = group->settings.sink;
    return in->overrun ||
           sink->rows(sink, map->table, group->ordinal, buffer_bytes(head), rows, err);
}

static bool on_rows(Group *group, Event *event, Error **err) {
    enum { ENDS_STATEMENT = 1 };
    Cursor *in = &event->body;
    const TableMap *map = find_map(group, cursor_le(in, 6));
    uint64_t flags = cursor_le(in, 2);
    if (rows_forms[event->type].has_extra)
        cursor_take(in, cursor_le(in, 2) - 2);
    group->ordinal++;
    // The server may end a statement with an event that has no table and no rows.
    if (!group->open || (!map && cursor_left(in) > 3)) {
        error_set(err, ERROR_CONFIG, "the position lies inside a transaction");
        return HINT(err, "Start from the beginning or the end of one");
    }
    if (map && map->table && !pass_rows(group, event, map, err))
        return false;
    if (flags & ENDS_STATEMENT)
        forget_maps(group);
    return true;
}

static void on_gtid(Group *group, Cursor *in) {
    cursor_byte(in);
    Bytes uuid = cursor_take(in, sizeof group->gtid.origin.uuid);
    group->gtid = (Gtid){.number = cursor_le(in, 8)};
    memcpy(group->gtid.origin.uuid, uuid.data, uuid.size);
}

// The integers of MySQL's serialization library: the first byte's low ones count the bytes after.
static uint64_t read_serialized(Cursor *in) {
    size_t size = cursor_left(in) ? (size_t)__builtin_ctz(~(unsigned)*in->at) + 1 : 1;
    if (size <= 8)
        return cursor_le(in, size) >> size;
    cursor_byte(in);
    return cursor_le(in, 8);
}

// Three numbers about the message, then fields that each follow their id: flags, uuid, number, tag.
static void on_tagged_gtid(Group *group, Cursor *in) {
    Gtid *gtid = &group->gtid;
    *gtid = (Gtid){0};
    for (int skipped = 0; skipped < 6; skipped++)
        read_serialized(in);
    for (size_t i = 0; i < sizeof gtid->origin.uuid; i++)
        gtid->origin.uuid[i] = (uint8_t)read_serialized(in);
    read_serialized(in);
    gtid->number = read_serialized(in) >> 1; // the low bit is a sign
    read_serialized(in);
    Bytes tag = cursor_take(in, read_serialized(in));
    memcpy(gtid->origin.tag, tag.data, MIN(tag.size, GTID_TAG_SIZE - 1));
}

static void on_mariadb_gtid(Group *group, Event *event) {
    enum { STANDALONE = 1, HAS_COMMIT_ID = 2, PREPARES_XA = 64 };
    Cursor *in = &event->body;
    group->gtid = (Gtid){.server = event->server_id, .number = cursor_le(in, 8)};
    group->gtid.domain = (uint32_t)cursor_le(in, 4);
    uint8_t flags = cursor_byte(in);
    group->spans = !(flags & STANDALONE);
    if (!(flags & PREPARES_XA))
        return;
    cursor_take(in, flags & HAS_COMMIT_ID ? 8 : 0);
    int32_t format = (int32_t)cursor_le(in, 4);
    size_t global_size = cursor_byte(in), branch_size = cursor_byte(in);
    // As statement_parse gives the id of "XA COMMIT X'..',X'..',1".
    g_auto(Buffer) id = {0};
    buffer_put_byte(&id, 'x');
    text_put_hex(&id, cursor_take(in, global_size));
    buffer_put_text(&id, ",x");
    text_put_hex(&id, cursor_take(in, branch_size));
    buffer_printf(&id, ",%d", format);
    begin_xa(group, buffer_string(&id));
}

static bool on_group_start(Group *group, Event *event) {
    begin(group);
    group->has_gtid = event->type != EVENT_ANONYMOUS_GTID;
    if (event->type == EVENT_GTID)
        on_gtid(group, &event->body);
    else if (event->type == EVENT_TAGGED_GTID)
        on_tagged_gtid(group, &event->body);
    else if (event->type == EVENT_MARIADB_GTID)
        on_mariadb_gtid(group, event);
    return true;
}

bool group_feed(Group *group, Event *event, Error **err) {
    if (rows_forms[event->type].is_rows)
        return on_rows(group, event, err);
    switch (event->type) {
    case EVENT_TABLE_MAP:
        on_table_map(group, &event->body);
        return true;
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
    case EVENT_MARIADB_GTID:
        return on_group_start(group, event);
    case EVENT_QUERY:
    case EVENT_QUERY_COMPRESSED:
    case EVENT_EXECUTE_LOAD:
        return on_query(group, event, err);
    case EVENT_XID:
        return !group->open || commit(group, group->xa_id, event, err);
    case EVENT_XA_PREPARE: // its first byte says that it commits in one phase
        return cursor_byte(&event->body) ? commit(group, group->xa_id, event, err) : end(group);
    case EVENT_INCIDENT:
        return notify_everything(group, event, "the server logged that changes were lost", err);
    case EVENT_STOP:
    case EVENT_INTVAR:
    case EVENT_APPEND_BLOCK:
    case EVENT_DELETE_FILE:
    case EVENT_RAND:
    case EVENT_USER_VAR:
    case EVENT_BEGIN_LOAD:
    case EVENT_IGNORABLE:
    case EVENT_ROWS_QUERY:
    case EVENT_PREVIOUS_GTIDS:
    case EVENT_TRANSACTION_CONTEXT:
    case EVENT_VIEW_CHANGE:
    case EVENT_ANNOTATE:
    case EVENT_CHECKPOINT:
    case EVENT_GTID_LIST:
    case EVENT_START_ENCRYPTION:
        return true;
    default:
        if (event->flags & EVENT_FLAG_IGNORABLE)
            return true;
        error_set(err, ERROR_FAILED, "event type %d is unknown, and may hold data", event->type);
        return HINT(err, "A newer Tailrace may read it");
    }
}
