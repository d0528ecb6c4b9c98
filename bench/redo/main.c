// Times Tailrace's own work on Oracle's redo, on one core: from mined rows, through the transaction
// buffer and a round, to typed batches. No server takes part, so this is no Oracle throughput.
#include "engine/round.h"
#include "redo_stage.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#define MEMORY (24 * MIB) // a job's default
#define CHUNK_ROWS 500    // about what the miner hands over
#define RUNS 3
#define GOAL 500000

typedef struct {
    const char *title;
    uint64_t changes, transaction_rows, open_transactions;
} Workload;

static const Workload workloads[] = {
    {"100-row transactions, 8 open at a time", 1000000, 100, 8},
    {"One-row transactions", 1000000, 1, 1},
    {"One transaction, which overflows to disk", 1000000, 1000000, 1},
};

static const char *const columns[] = {
    "ID NUMBER 18 0",       "CUSTOMER_ID NUMBER", "PRODUCT_ID NUMBER 9 0",   "QUANTITY NUMBER 4 0",
    "WAREHOUSE NUMBER 4 0", "AMOUNT NUMBER 12 2", "DISCOUNT NUMBER 4 2",     "WEIGHT BINARY_DOUBLE",
    "STATUS VARCHAR2",      "COUNTRY CHAR",       "EMAIL VARCHAR2",          "NOTE VARCHAR2",
    "SHIP_DATE DATE",       "CREATED_AT DATE",    "UPDATED_AT TIMESTAMP(6)", NULL};

typedef struct {
    RedoStage stage;
    Round *round;
    Share *share;
    RedoDecoder *decoder;
    Batch *batch;
    uint64_t id_sum, rows;

    GRand *random;
    uint64_t scn, text_bytes;
    GArray *chunk;
    GStringChunk *texts;
    double seconds;
} Bench;

static void count_batch(Bench *bench) {
    for (size_t row = 0; row < bench->batch->rows; row++)
        bench->id_sum +=
            (uint64_t)column_number(bench->batch->columns, row, bench->batch->schema->fields->type);
    bench->rows += bench->batch->rows;
    batch_reset(bench->batch);
}

static bool decode(void *context, Bytes record, Error **err) {
    Bench *bench = context;
    if (batch_is_full(bench->batch))
        count_batch(bench);
    return redo_decode(bench->decoder, record, false, bench->batch, err);
}

static bool flush(Bench *bench, Error **err) {
    bool decoded = round_visit(bench->round, bench->share, decode, bench, err);
    count_batch(bench);
    round_reset(bench->round);
    bench->share = round_add_share(bench->round, NULL, 0);
    return decoded;
}

static bool release(RedoStage *stage, G_GNUC_UNUSED bool is_notice, Bytes record, Error **err) {
    Bench *bench = (Bench *)stage;
    return (spool_size(bench->round->spool) < 2 * MIB || flush(bench, err)) &&
           round_add_record(bench->round, bench->share, record, err);
}

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Only this is timed.
static bool process_chunk(Bench *bench, bool last, Error **err) {
    double began = cpu_seconds();
    bool sound = true;
    for (size_t i = 0; sound && i < bench->chunk->len; i++)
        sound =
            assembler_add(bench->stage.assembler, &g_array_index(bench->chunk, MinedRow, i), err);
    sound = sound &&
            (!last || (assembler_end_pass(bench->stage.assembler, bench->scn, bench->scn, err) &&
                       flush(bench, err)));
    bench->seconds += cpu_seconds() - began;
    g_array_set_size(bench->chunk, 0);
    g_string_chunk_clear(bench->texts);
    return sound;
}

static void put_value(Bench *bench, Buffer *out, size_t column, uint64_t id) {
    static const char *const words[] = {"new",     "paid",      "packed",
                                        "shipped", "delivered", "returned"};
    static const char note[] = "please leave the parcel at the neighbour''s back door, ring twice "
                               "and call before delivery";
    unsigned r = g_rand_int(bench->random);
    const char *mask = "'SYYYY-MM-DD HH24:MI:SS'";
    if (column == 0)
        buffer_printf(out, "'%" PRIu64 "'", id);
    else if (column <= 4)
        buffer_printf(out, "'%u'", 1 + r % (column <= 2 ? 500000 : 40));
    else if (column <= 6)
        buffer_printf(out, "'%.0u.%u'", column == 5 ? r % 5000 : 0, 11 + r % 89);
    else if (column == 7)
        buffer_printf(out, "'%.16E'", r / 1e7);
    else if (column <= 9)
        buffer_printf(out, "'%.*s'", column == 8 ? 16 : 2, words[r % G_N_ELEMENTS(words)]);
    else if (column == 10)
        buffer_printf(out, "'user%u@example.com'", r % 999983);
    else if (column == 11)
        buffer_printf(out, r % 4 ? "'%.*s'" : "NULL", r % 8 < 4 ? 20 + r % 16 : 45 + r % 36, note);
    else if (column <= 13)
        buffer_printf(out, "TO_DATE(' 20%u-%02u-%02u %02u:%02u:00', %s)", 22 + r % 4, 1 + r % 12,
                      1 + r % 28, r % 24, r % 60, mask);
    else
        buffer_printf(out, "TO_TIMESTAMP(' 2025-%02u-%02u 10:20:30.%06u000')", 1 + r % 12,
                      1 + r % 28, r % 1000000);
}

// Every column is logged, so an update or a delete spells out the whole old row.
static void put_statement(Bench *bench, Buffer *out, MinedOperation operation, uint64_t id) {
    const Schema *schema = bench->stage.schema;
    if (operation == MINED_INSERT) {
        for (size_t i = 0; i < schema->field_count; i++)
            buffer_printf(out, "%s\"%s\"", i ? "," : "insert into \"S\".\"T\"(",
                          schema->fields[i].name);
        for (size_t i = 0; i < schema->field_count; i++) {
            buffer_put_text(out, i ? "," : ") values (");
            put_value(bench, out, i, id);
        }
        buffer_put_byte(out, ')');
        return;
    }
    buffer_put_text(out, operation == MINED_DELETE
                             ? "delete from \"S\".\"T\""
                             : "update \"S\".\"T\" set \"STATUS\" = 'paid', \"AMOUNT\" = '12.5'");
    for (size_t i = 0; i < schema->field_count; i++) {
        buffer_printf(out, " %s \"%s\" = ", i ? "and" : "where", schema->fields[i].name);
        put_value(bench, out, i, id);
    }
}

static void add_row(Bench *bench, uint64_t transaction, MinedOperation operation, uint64_t id) {
    g_auto(Buffer) text = {0};
    if (operation != MINED_COMMIT)
        put_statement(bench, &text, operation, id);
    char row_id[32];
    g_snprintf(row_id, sizeof row_id, "AAAR7Q%012" PRIu64, id);
    bench->scn++;
    bench->text_bytes += text.size;
    MinedRow row = {.place = {1, bench->scn, bench->scn},
                    .xid = xid_of(1 + transaction % 10, transaction % 34, transaction),
                    .operation = operation,
                    .object = 7,
                    .row_id = mined_keep(bench->texts, bytes_of(row_id)),
                    .owner = bytes_of("S"),
                    .table = bytes_of("T"),
                    .text = mined_keep(bench->texts, buffer_bytes(&text))};
    g_array_append_val(bench->chunk, row);
}

// 60% inserts, 30% updates and 10% deletes.
static bool play(Bench *bench, const Workload *workload, Error **err) {
    uint64_t open = workload->open_transactions, span = open * workload->transaction_rows;
    for (uint64_t i = 0; i < workload->changes; i++) {
        uint64_t transaction = i / span * open + i % open;
        unsigned r = g_rand_int(bench->random) % 10;
        add_row(bench, transaction,
                r < 6   ? MINED_INSERT
                : r < 9 ? MINED_UPDATE
                        : MINED_DELETE,
                i + 1);
        if (i % span >= span - open)
            add_row(bench, transaction, MINED_COMMIT, 0);
        if (bench->chunk->len >= CHUNK_ROWS && !process_chunk(bench, false, err))
            return false;
    }
    uint64_t count = workload->changes;
    return process_chunk(bench, true, err) &&
           ((bench->rows == count && bench->id_sum == count * (count + 1) / 2) ||
            FAIL(err, ERROR_FAILED, "%" PRIu64 " changes came out, or wrong ones", bench->rows));
}

static bool run(const Workload *workload, double *seconds, uint64_t *text_bytes, Error **err) {
    Bench bench = {.round = round_new(MEMORY / 3),
                   .random = g_rand_new_with_seed(1),
                   .scn = 1,
                   .chunk = g_array_new(false, false, sizeof(MinedRow)),
                   .texts = g_string_chunk_new(MIB)};
    redo_stage_init(&bench.stage, stage_schema(columns), &(RedoPosition){1, 1, 1}, MEMORY / 6,
                    release);
    bench.share = round_add_share(bench.round, NULL, 0);
    bench.decoder = redo_decoder_new(bench.stage.schema);
    bench.batch = batch_new(bench.stage.schema);
    bool sound = play(&bench, workload, err);
    *seconds = bench.seconds;
    *text_bytes = bench.text_bytes;
    batch_free(bench.batch);
    redo_decoder_free(bench.decoder);
    redo_stage_clear(&bench.stage);
    round_free(bench.round);
    g_rand_free(bench.random);
    g_array_unref(bench.chunk);
    g_string_chunk_free(bench.texts);
    return sound;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    printf("| Backlog | SQL_REDO, MB | CPU, s | Changes a second | Peak RSS, MB | Goal of %d "
           "|\n|---|---|---|---|---|---|\n",
           GOAL);
    for (size_t i = 0; i < G_N_ELEMENTS(workloads); i++) {
        g_autoptr(Error) error = NULL;
        double seconds[RUNS];
        uint64_t text_bytes;
        for (int number = 0; number < RUNS; number++) {
            if (!run(&workloads[i], &seconds[number], &text_bytes, &error)) {
                fprintf(stderr, "%s: %s\n", workloads[i].title, error->message);
                return 1;
            }
        }
        qsort(seconds, RUNS, sizeof *seconds, compare_seconds);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        double rate = (double)workloads[i].changes / seconds[RUNS / 2];
        printf("| %s | %.0f | %.2f | %.0f | %ld | %s |\n", workloads[i].title,
               (double)text_bytes / 1e6, seconds[RUNS / 2], rate, usage.ru_maxrss / 1024,
               rate >= GOAL ? "met" : "**missed**");
    }
    return 0;
}
