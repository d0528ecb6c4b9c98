// Turns changes into the rows and tombstones of a versioned table.
//
// Each change takes two numbers, a tombstone's and a row's, whether or not it needs both, so that
// a replay gives the same versions. Cells that the log left out are read from the source.
#pragma once

#include "model/source.h"
#include "model/target.h"

typedef struct {
    uint32_t generation;
    uint64_t counter;
    Writer *writer;
    // Gives a connection whose reads see all the changes so far. Called only when one is needed.
    Source *(*connect)(void *context, Error **err);
    void *context;

    // Reused from batch to batch.
    Batch *kept, *net;
    uint32_t *rows;
    size_t lookup_rows;
} Versioner;

// Numbers the changes, which it may alter, and writes them.
bool versioner_write(Versioner *versioner, Batch *changes, Error **err);
void versioner_clear(Versioner *versioner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Versioner, versioner_clear)
