// Writes a batch's column as Native data, applying the job's policy to values that do not fit.
#pragma once

#include "connectors/clickhouse/convert.h"

typedef struct {
    const Batch *batch;
    UnfitPolicy policy;
    bool may_widen; // a column can be made Nullable
    uint64_t unfit, zero_dates;
} ChEncoding;

typedef enum {
    ENCODE_DONE,
    ENCODE_NEEDS_NULL, // once the column is Nullable, encode the batch again
    ENCODE_FAILED,
} EncodeResult;

EncodeResult ch_encode_column(Buffer *out, ChEncoding *encoding, size_t field,
                              ChConverter *converter, Error **err);
