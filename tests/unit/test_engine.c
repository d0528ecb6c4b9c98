#include "support.h"

#include "engine/round.h"
#include "engine/transactions.h"
#include "engine/versions.h"

static void append(Transactions *all, Transaction *transaction, uint64_t ordinal,
                   const char *body) {
    Error *err = NULL;
    assert_true(
        transactions_append(all, transaction, all, ordinal, bytes_of("h"), bytes_of(body), &err));
}

static const char *entries_of(Transaction *transaction) {
    Buffer out = {0};
    for (uint64_t offset = 0; offset < spool_size(transaction->spool);) {
        Entry entry;
        Bytes bytes;
        Error *err = NULL;
        assert_true(transaction_read(transaction, &offset, &entry, &bytes, &err));
        buffer_printf(&out, "%d%.*s ", (int)entry.ordinal, (int)bytes.size, bytes.data);
    }
    return drain(&out);
}

TEST(transaction_rolls_back_in_part_wherever_it_spilled) {
    for (size_t memory = 1; memory < 140; memory++) {
        g_autoptr(Transactions) all = transactions_new(memory);
        Transaction *transaction = transactions_find(all, NULL);
        append(all, transaction, 1, "kept");
        uint64_t savepoint = spool_size(transaction->spool);
        append(all, transaction, 2, "undone");
        append(all, transaction, 3, "");
        assert_string_equal(entries_of(transaction), "1hkept 2hundone 3h ");
        spool_truncate(transaction->spool, savepoint);
        append(all, transaction, 4, "later");
        assert_string_equal(entries_of(transaction), "1hkept 4hlater ");
        transactions_remove(all, transaction);
        assert_string_equal(entries_of(transactions_find(all, NULL)), "");
    }
}

TEST(open_transactions_share_the_memory_and_hold_back_the_restart) {
    enum { COUNT = 20, MEMORY = 65536 };
    g_autoptr(Transactions) all = transactions_new(MEMORY);
    Transaction *open[COUNT];
    for (int i = 0; i < COUNT; i++)
        open[i] = transactions_add(all, format("x%d", i), g_strdup_printf("at%d", i));
    const char *body = keep(g_strnfill(1000, 'b'));
    for (int step = 0; step < 40 * COUNT; step++) {
        append(all, open[step % COUNT], 1, body);
        size_t memory = 0;
        EACH(transaction, open) {
            memory += spool_memory((*transaction)->spool);
        }
        assert_in_range(memory, 0, 2 * MEMORY); // a buffer's capacity doubles
    }
    for (int i = 0; i < COUNT; i++) {
        assert_string_equal(transactions_restart(all), format("at%d", i));
        assert_int_equal(strlen(entries_of(open[i])), 40 * 1003);
        transactions_remove(all, transactions_find(all, format("x%d", i)));
    }
    assert_null(transactions_restart(all));
}

static bool note_record(void *out, Bytes record, G_GNUC_UNUSED Error **err) {
    buffer_printf(out, "%.*s,", (int)record.size, record.data);
    return true;
}

TEST(round_gives_each_table_its_records_in_order) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Round *round = round_new(100);
    Error *err = NULL;
    for (int use = 0; use < 2; use++, round_reset(round)) {
        Share *shares[] = {round_add_share(round, NULL, 0), round_add_share(round, NULL, 0)};
        Buffer expected[2] = {0};
        for (int i = 0; i < 500; i++) {
            size_t table = g_rand_int(random) % 2;
            const char *record = i % 9 ? format("%0*d", i % 150, i) : "";
            assert_true(round_add_record(round, shares[table], bytes_of(record), &err));
            buffer_printf(&expected[table], "%s,", record);
        }
        for (size_t table = 0; table < 2; table++) {
            Buffer visited = {0};
            assert_true(round_visit(round, shares[table], note_record, &visited, &err));
            assert_string_equal(drain(&visited), drain(&expected[table]));
        }
    }
    round_free(round);
}

typedef struct {
    Writer writer;
    Buffer written;
} FakeWriter;

typedef struct {
    Source source;
    const char *rows;
} FakeSource;

static bool fake_write(Writer *writer, const Batch *batch, G_GNUC_UNUSED Error **err) {
    g_auto(GStrv) rows = g_strsplit(batch_text(batch), "; ", -1);
    for (size_t i = 0; i < batch->rows; i++)
        buffer_printf(&((FakeWriter *)writer)->written, "%s@%d ", rows[i],
                      (int)(batch->versions[i] - (UINT64_C(3) << 44)));
    return true;
}

static bool fake_fetch(Source *source, G_GNUC_UNUSED const Batch *keys, Batch *found,
                       G_GNUC_UNUSED Error **err) {
    batch_add_text(found, ((FakeSource *)source)->rows);
    return true;
}

static Source *fake_connect(void *source, G_GNUC_UNUSED Error **err) {
    assert_non_null(((FakeSource *)source)->rows);
    return source;
}

typedef struct {
    const char *source_rows; // NULL when the source must be left alone
    bool wants_old_rows, loose_key;
    uint64_t counter;
} Setting;

// What the target gets, each row with its counter in generation 3; or the error.
static const char *versioned(const char *changes, Setting setting) {
    g_autoptr(Schema) schema = keyed_schema((Type){TYPE_TEXT});
    schema->key_enforced = !setting.loose_key;
    FakeWriter writer = {
        {&(TargetOps){.write = fake_write}, .wants_old_rows = setting.wants_old_rows}};
    FakeSource source = {{&(SourceOps){.fetch = fake_fetch}}, setting.source_rows};
    g_auto(Versioner) versioner = {3, setting.counter, &writer.writer, fake_connect, &source};
    g_auto(GStrv) batches = g_strsplit(changes, " / ", -1);
    for (char **rows = batches; *rows; rows++) {
        g_autoptr(Batch) batch = batch_new(schema);
        g_autoptr(Error) err = NULL;
        batch_add_text(batch, *rows);
        if (!versioner_write(&versioner, batch, &err)) {
            assert_int_equal(err->kind, ERROR_SCHEMA);
            return keep(error_text(err));
        }
    }
    return drain(&writer.written);
}

TEST(each_change_takes_two_numbers_however_it_is_batched) {
    const char *expected = "+1|a@12 >1|b@14 -1|b@15 >2|b@16 -2|b@17 ";
    assert_string_equal(versioned("+1|a; <1|a; >1|b; <1|b; >2|b; -2|b", (Setting){.counter = 10}),
                        expected);
    assert_string_equal(
        versioned("+1|a / <1|a; >1|b / <1|b; >2|b / -2|b", (Setting){.counter = 10}), expected);
}

TEST(target_that_sorts_by_other_columns_gets_a_tombstone_for_each_update) {
    assert_string_equal(versioned("<1|a; >1|b", (Setting){.wants_old_rows = true}),
                        "-1|a@1 >1|b@2 ");
    assert_contains(versioned("<1|?; >1|b", (Setting){.wants_old_rows = true}), "column v");
}

TEST(absent_cells_are_read_from_the_source) {
    assert_string_equal(versioned("<1|?; >1|?; <2|?; >2|?; +3|c", (Setting){"=9|other; =1|now"}),
                        ">1|now@2 +3|c@6 ");
    assert_string_equal(versioned("-1|?", (Setting){0}), "-1|?@1 ");
    assert_contains(versioned("-?|a", (Setting){0}), "column id");
}

TEST(tombstone_spares_the_row_that_took_its_key) {
    assert_string_equal(
        versioned("<1|a; >2|a; <2|b; >3|b", (Setting){"=2|a; =3|b", .loose_key = true}),
        "-1|a@1 >2|a@2 -2|b@3 >2|a@4 >3|b@4 ");
}

TEST(counter_never_runs_into_the_generation) {
    assert_contains(versioned("+1|a", (Setting){.counter = (UINT64_C(1) << 44) - 2}), "used up");
}

// Format 1 as users have it saved. Never edit these: every later version must load them.
static const char golden_job[] =
    "{'format':1,'id':'0123456789','run':7,'source':'s','restart':'a.1:4','delivered':'a.1:9',"
    "'ordinal':3,'unfinished_copy':6,'ended':true,'saved_at':1700000001,'current_at':1700000000,'"
    "waiting':null}";
static const char golden_table[] =
    "{'space':'a.b','name':'t','phase':'loading','intent':'swap','ranges':[[null,'5'],['9',null]],"
    "'target':'u','options':'o','reason':null,'target_id':'i','kept_id':'k','made':true,"
    "'generation':2,'counter':5000000000,'start':'a.1:4','end':null,'resumable':true,"
    "'shadow_id':'h','keep_as':'u_old','copied_in':6,'rows_expected':10,'rows_copied':4,"
    "'changes':3,'unfit':2,'zero_dates':1}";
static const char golden_schema[] =
    "{'space':'a.b','name':'t','fields':[{'id':0,'name':'id','kind':'decimal','width':8,"
    "'precision':10,'scale':2,'nullable':false,'source_type':'decimal(10,2)'}],'key':[0],"
    "'key_enforced':true,'native':{'columns':[{'name':'id','type':'decimal(10,2)'}]}}";

static GHashTable *items_of(const char *job, const char *table, const char *schema) {
    const char *const pairs[][2] = {
        {"job", job}, {"table:a%2Eb.t", table}, {"schema:a%2Eb.t", schema}};
    GHashTable *items = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    EACH(pair, pairs) {
        if ((*pair)[1])
            g_hash_table_insert(items, (char *)(*pair)[0],
                                g_strdelimit(g_strdup((*pair)[1]), "'", '"'));
    }
    return items;
}

static State *load(const char *job, const char *table, const char *schema, Error **err) {
    g_autoptr(GHashTable) items = items_of(job, table, schema);
    return state_from_items(items, err);
}

TEST(state_of_format_1_always_loads) {
    Error *err = NULL;
    g_autoptr(State) loaded = load(golden_job, golden_table, golden_schema, &err);
    assert_non_null(loaded);
    assert_true(loaded->exists && loaded->ended && loaded->run == 7 &&
                loaded->checkpoint.ordinal == 3);
    assert_string_equal(loaded->checkpoint.restart, "a.1:4");
    assert_string_equal(loaded->checkpoint.delivered, "a.1:9");
    const TableState *table = state_table(loaded, &(TableName){"a.b", "t"});
    assert_true(table->phase == PHASE_LOADING && table->intent == INTENT_SWAP && table->made);
    assert_true(table->generation == 2 && table->counter == 5000000000 && table->tally.unfit == 2);
    assert_int_equal(table->schema->fields[0].type.kind, TYPE_DECIMAL);
    assert_int_equal(table->pieces->len, 2);
    const Piece *last = table->pieces->pdata[1];
    assert_string_equal(last->range.after, "9");
    assert_null(last->range.until);
    assert_string_equal(keep(state_shadow_name(loaded, "u")), "_tailrace_01234567_u");
}

TEST(state_saves_all_that_it_loaded_and_then_only_what_changed) {
    Error *err = NULL;
    g_autoptr(GHashTable) golden = items_of(golden_job, golden_table, golden_schema);
    g_autoptr(State) loaded = state_from_items(golden, &err);
    state_mark_all_dirty(loaded);
    g_autoptr(GHashTable) saved = state_take_items(loaded);
    GHashTableIter items;
    g_hash_table_iter_init(&items, golden);
    for (void *name, *text; g_hash_table_iter_next(&items, &name, &text);) {
        g_autoptr(json_t) before = json_loads(text, 0, NULL);
        g_autoptr(json_t) after = json_loads(g_hash_table_lookup(saved, name), 0, NULL);
        const char *key;
        json_t *value;
        json_object_foreach(before, key, value) {
            if (!json_equal(value, json_object_get(after, key)))
                fail_msg("%s of %s changed", key, (char *)name);
        }
    }
    g_autoptr(GHashTable) again = state_take_items(loaded);
    assert_int_equal(g_hash_table_size(again), 1);
}

TEST(newer_or_incomplete_state_is_refused) {
    Error *err = NULL;
    assert_null(load(format("{'format':%d}", STATE_FORMAT + 1), NULL, NULL, &err));
    assert_error(&err, ERROR_CONFIG, "newer Tailrace");
    assert_null(load(NULL, golden_table, golden_schema, &err));
    assert_error(&err, ERROR_CONFIG, "damaged");
    assert_null(load(golden_job, golden_table, NULL, &err));
    assert_error(&err, ERROR_CONFIG, "damaged");
}

static bool state_loads(const void *item, Bytes bytes) {
    const char *text = keep(bytes_to_string(bytes));
    Error *err = NULL;
    g_autoptr(State) loaded = load(golden_job, item == golden_table ? text : golden_table,
                                   item == golden_schema ? text : golden_schema, &err);
    if (!loaded)
        assert_error(&err, ERROR_CONFIG, "damaged");
    return loaded != NULL;
}

TEST(damaged_state_fails_cleanly) {
    assert_int_equal(assert_survives_damage(bytes_of(golden_table), state_loads, golden_table), 0);
    assert_int_equal(assert_survives_damage(bytes_of(golden_schema), state_loads, golden_schema),
                     0);
}
