// Sorts mined rows into transactions, commits those in order, and keeps the log's position.
#pragma once

#include "connectors/oracle/routes.h"

typedef struct Assembler Assembler;

Assembler *assembler_new(LogSink *sink, const RedoPosition *start, Unwanted *unwanted,
                         void *context);
void assembler_free(Assembler *assembler);

bool assembler_add(Assembler *assembler, const MinedRow *row, Error **err);
// A pass has brought the redo up to the SCN `through`. The next needs the logs that end above
// `from`.
bool assembler_end_pass(Assembler *assembler, uint64_t through, uint64_t from, Error **err);

const RedoPosition *assembler_position(const Assembler *assembler);
// While a transaction commits: whether that lies after the position.
bool assembler_reached(const Assembler *assembler, const RedoPosition *position);
