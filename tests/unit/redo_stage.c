#include "redo_stage.h"

#include "connectors/oracle/types.h"

static int stated(const char *word) {
    return word && *word != '-' ? (int)g_ascii_strtoll(word, NULL, 10) : ORA_UNSTATED;
}

Schema *stage_schema(const char *const *columns) {
    Schema *schema = schema_new(&(TableName){"S", "T"});
    json_t *list = json_array();
    for (unsigned i = 0, stored = 0; columns[i]; i++) {
        g_auto(GStrv) words = g_strsplit(columns[i], " ", 4);
        g_auto(GStrv) type = g_strsplit(g_strdelimit(words[1], "~", ' '), "+", 2);
        int precision = stated(words[2]),
            scale = words[2] && words[3] ? (int)g_ascii_strtoll(words[3], NULL, 10) : ORA_UNSTATED;
        schema_add_field(schema, &(Field){i, words[0],
                                          ora_model_type(&(OraType){type[0], precision, scale, 0}),
                                          i > 0, type[0], NULL});
        json_t *column = json_pack("{ss ss si}", "name", words[0], "type", type[0], "stored",
                                   g_strcmp0(type[1], "virtual") == 0 ? 0 : ++stored);
        if (type[1])
            json_object_set_new(column, type[1], json_true());
        json_array_append_new(list, column);
    }
    schema_add_key(schema, 0);
    schema->native = json_pack("{so s[i] sb sb sb}", "columns", list, "objects", 7, "utf8", true,
                               "utf16", true, "utc", true);
    return schema;
}

static void *find_table(LogSink *sink, const TableName *table) {
    GHashTable *tables = ((RedoStage *)sink)->tables;
    if (!g_hash_table_contains(tables, table->name))
        g_hash_table_add(tables, g_strdup(table->name));
    return strcmp(table->name, "OTHER") == 0 ? NULL : g_hash_table_lookup(tables, table->name);
}

static void list_schemas(LogSink *sink, GPtrArray *schemas) {
    g_ptr_array_add(schemas, schema_ref(((RedoStage *)sink)->schema));
}

static void begin(LogSink *sink, const char *id) {
    RedoStage *stage = (RedoStage *)sink;
    if (!(stage->current = transactions_find(stage->transactions, id)))
        stage->current = transactions_add(stage->transactions, id,
                                          redo_position_text(assembler_position(stage->assembler)));
}

static bool add_rows(LogSink *sink, void *table, uint64_t ordinal, Bytes head, Bytes body,
                     Error **err) {
    RedoStage *stage = (RedoStage *)sink;
    return transactions_append(stage->transactions, stage->current, table, ordinal, head, body,
                               err);
}

static bool add_notice(LogSink *sink, uint64_t ordinal, const Notice *notice, Error **err) {
    g_autofree char *text =
        g_strdup_printf("%d %s", notice->kind, notice->table.name ? notice->table.name : "*");
    return add_rows(sink, NULL, ordinal, (Bytes){0}, bytes_of(text), err);
}

static bool undo(LogSink *sink, void *table, Bytes tag, bool *found, Error **err) {
    return transaction_undo(((RedoStage *)sink)->current, table, tag, found, err);
}

static void roll_back(LogSink *sink, const char *id) {
    RedoStage *stage = (RedoStage *)sink;
    transactions_remove(stage->transactions, transactions_find(stage->transactions, id));
    stage->current = NULL;
}

static bool commit(LogSink *sink, const char *id, G_GNUC_UNUSED int64_t unix_seconds, Error **err) {
    RedoStage *stage = (RedoStage *)sink;
    Transaction *transaction = transactions_find(stage->transactions, id);
    for (uint64_t offset = 0; offset < spool_size(transaction->spool);) {
        Entry entry;
        Bytes bytes;
        if (!transaction_read(transaction, &offset, &entry, &bytes, err) ||
            (entry.ordinal && !stage->released(stage, !entry.table, bytes, err)))
            return false;
    }
    roll_back(sink, id);
    return true;
}

static void count_ignored(void *stage, G_GNUC_UNUSED const TableName *name) {
    ((RedoStage *)stage)->ignored++;
}

void redo_stage_init(RedoStage *stage, Schema *schema, const RedoPosition *start, size_t memory,
                     Released *released) {
    *stage = (RedoStage){
        .sink = {find_table, list_schemas, begin, add_rows, add_notice, NULL, NULL, undo, commit,
                 roll_back, NULL},
        .released = released,
        .schema = schema,
        .assembler = assembler_new(&stage->sink, start, count_ignored, stage),
        .transactions = transactions_new(memory),
        .tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void redo_stage_clear(RedoStage *stage) {
    assembler_free(stage->assembler);
    transactions_free(stage->transactions);
    g_hash_table_unref(stage->tables);
    schema_unref(stage->schema);
}
