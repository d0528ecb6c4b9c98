// Builds the Native data of an Array, Map or Tuple column from JSON text, as decode.h writes it.
#pragma once

#include "connectors/clickhouse/convert.h"

// Borrows the type, which must be a composite.
ChComposer *ch_composer_new(const ChType *type, const ChServer *server);
void ch_composer_free(ChComposer *composer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChComposer, ch_composer_free)

void ch_composer_reset(ChComposer *composer);
// After FIT_NONE, the composer must be reset.
Fit ch_composer_add(ChComposer *composer, Bytes json);
// NULL where the type has it, and otherwise its default.
void ch_composer_add_empty(ChComposer *composer);
// Appends all values since the reset.
void ch_composer_put(Buffer *out, const ChComposer *composer);
