// Turns buffered records into changes.
#pragma once

#include "base/error.h"
#include "model/batch.h"

typedef struct RedoDecoder RedoDecoder;

RedoDecoder *redo_decoder_new(const Schema *schema);
void redo_decoder_free(RedoDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RedoDecoder, redo_decoder_free)
// As SourceOps.decode.
bool redo_decode(RedoDecoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err);
