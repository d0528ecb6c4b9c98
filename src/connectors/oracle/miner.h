// A thread that does nothing but fetch from LogMiner, pass after pass. It hands each row on once.
#pragma once

#include "connectors/oracle/connection.h"
#include "connectors/oracle/mined.h"

typedef struct {
    GArray *rows; // of MinedRow
    GStringChunk *texts;
    size_t bytes;
    // If the chunk ends a pass: as for assembler_end_pass, and whether that was all the redo.
    bool ends_pass, caught_up;
    uint64_t through, from;
    Error *error; // then it is the last
} Chunk;

void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

typedef struct Miner Miner;

// Takes the connection over, also when it fails. ERROR_LOG_LOST when the start is gone.
Miner *miner_start(OraConnection *connection, const RedoPosition *start, Error **err);
void miner_free(Miner *miner);
// Readable when a chunk may be waiting.
int miner_fd(const Miner *miner);
// NULL when none is waiting.
Chunk *miner_take(Miner *miner);
// Later passes may leave this table's rows out.
void miner_ignore(Miner *miner, const TableName *table);
