#include "engine/round.h"

// Large enough that a backlog goes in few inserts. The limit on spans bounds the memory for them.
#define FULL_BYTES (64 * MIB)
#define FULL_SPANS 100000

// A run of one table's records, each of which follows its size.
typedef struct {
    uint64_t start, end;
} Stretch;

static void share_free(void *share) {
    g_array_unref(((Share *)share)->spans);
    g_free(share);
}

static void step_clear(void *step) {
    g_free(((Step *)step)->cause);
}

Round *round_new(size_t memory) {
    Round *round = g_new0(Round, 1);
    round->spool = spool_new(memory);
    round->shares = g_ptr_array_new_with_free_func(share_free);
    round->steps = g_array_new(false, false, sizeof(Step));
    g_array_set_clear_func(round->steps, step_clear);
    return round;
}

void round_reset(Round *round) {
    spool_truncate(round->spool, 0);
    g_ptr_array_set_size(round->shares, 0);
    g_array_set_size(round->steps, 0);
    checkpoint_clear(&round->checkpoint);
    round->span_count = 0;
    round->reaches_goal = false;
}

void round_free(Round *round) {
    checkpoint_clear(&round->checkpoint);
    spool_free(round->spool);
    g_ptr_array_unref(round->shares);
    g_array_unref(round->steps);
    g_free(round);
}

bool round_is_full(const Round *round) {
    return spool_size(round->spool) >= FULL_BYTES || round->span_count >= FULL_SPANS;
}

Share *round_add_share(Round *round, Table *table, unsigned epoch) {
    Share *share = g_new(Share, 1);
    *share = (Share){table, epoch, g_array_new(false, false, sizeof(Stretch)), .written = false};
    g_ptr_array_add(round->shares, share);
    return share;
}

bool round_add_record(Round *round, Share *share, Bytes record, Error **err) {
    Stretch span = {.start = spool_size(round->spool)};
    uint32_t size = (uint32_t)record.size;
    if (!spool_append(round->spool, (Bytes){(const uint8_t *)&size, sizeof size}, err) ||
        !spool_append(round->spool, record, err))
        return false;
    span.end = spool_size(round->spool);
    Stretch *last =
        share->spans->len ? &g_array_index(share->spans, Stretch, share->spans->len - 1) : NULL;
    if (last && last->end == span.start) {
        last->end = span.end;
    } else {
        g_array_append_val(share->spans, span);
        round->span_count++;
    }
    return true;
}

void round_add_step(Round *round, Table *table, unsigned epoch, StepKind kind, const char *cause) {
    g_array_append_vals(round->steps, &(Step){table, epoch, kind, g_strdup(cause)}, 1);
}

bool round_visit(Round *round, const Share *share, RecordVisitor *visit, void *context,
                 Error **err) {
    for (size_t i = 0; i < share->spans->len; i++) {
        Stretch span = g_array_index(share->spans, Stretch, i);
        for (uint32_t size; span.start < span.end; span.start += sizeof size + size) {
            Bytes bytes;
            if (!spool_read(round->spool, span.start, sizeof size, span.end, &bytes, err))
                return false;
            memcpy(&size, bytes.data, sizeof size);
            if (!spool_read(round->spool, span.start + sizeof size, size, span.end, &bytes, err) ||
                !visit(context, bytes, err))
                return false;
        }
    }
    return true;
}
