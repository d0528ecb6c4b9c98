// An append-only run of bytes. The newest stay in memory; the rest overflow to a temporary file
// that has no name, so nothing is left behind after a crash.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Spool Spool;

Spool *spool_new(size_t memory_limit);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

// Whether a spool could overflow now.
bool spool_check_folder(Error **err);

uint64_t spool_size(const Spool *spool);
size_t spool_memory(const Spool *spool);
bool spool_append(Spool *spool, Bytes bytes, Error **err);
// Moves everything to the file and frees the memory.
bool spool_evict(Spool *spool, Error **err);
void spool_truncate(Spool *spool, uint64_t size);
// Overwrites bytes that one call appended.
bool spool_patch(Spool *spool, uint64_t offset, Bytes bytes, Error **err);

// Borrows `size` bytes at `offset`, until the next call on this spool. A reader that will go on
// from there says how far in `read_until`, which saves it system calls.
bool spool_read(Spool *spool, uint64_t offset, size_t size, uint64_t read_until, Bytes *out,
                Error **err);
