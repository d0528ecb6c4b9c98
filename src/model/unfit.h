// What becomes of a cell that a target's column cannot take as it is. The same for every target.
#pragma once

#include "model/target.h"

typedef enum {
    FIT_EXACT,
    FIT_NEAREST, // it does not fit; what was written is the nearest value that does
    FIT_NONE,
} Fit;

// One attempt to encode a batch.
typedef struct {
    const Batch *batch;
    UnfitPolicy policy;
    bool may_widen; // a column can be made nullable
    uint64_t unfit, zero_dates;
} Encoding;

typedef enum {
    ENCODE_DONE,
    ENCODE_NEEDS_NULL, // once the column is nullable, encode the batch again
    ENCODE_FAILED,
} EncodeResult;

typedef enum { TAKE_NEAREST, TAKE_NULL, TAKE_NULL_ONCE_WIDENED, TAKE_NOTHING } Substitute;

// For a cell that is not FIT_EXACT; one without a value is FIT_NONE. Counts what it replaces.
Substitute unfit_substitute(Encoding *encoding, size_t row, size_t field, Fit fit, bool nullable);
// Names the row, the value and the remedy. `roomy_type` is one that would hold it.
void unfit_fail(const Encoding *encoding, size_t row, size_t field, const char *type,
                const char *roomy_type, Error **err);
