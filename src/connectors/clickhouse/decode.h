// Turns the columns of a Native block into those of a batch. A composite becomes JSON: an Array or
// a plain Tuple is a list, and a Map or a named Tuple an object, in which a key may repeat.
#pragma once

#include "connectors/clickhouse/block.h"
#include "model/batch.h"

typedef struct ChDecoder ChDecoder;

// Borrows a whole block that has rows. ERROR_SCHEMA when its columns are not the schema's.
ChDecoder *ch_decoder_new(const ChBlock *block, const Schema *schema, Error **err);
void ch_decoder_free(ChDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChDecoder, ch_decoder_free)

// Appends the block's next `count` rows.
bool ch_decode(ChDecoder *decoder, size_t count, Batch *batch, Error **err);
