// Writes a batch's column as Native data, applying the job's policy to values that do not fit.
#pragma once

#include "connectors/clickhouse/convert.h"

EncodeResult ch_encode_column(Buffer *out, Encoding *encoding, size_t field, ChConverter *converter,
                              Error **err);
