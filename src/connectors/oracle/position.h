// A place in the redo: which commits lie before it, and where to mine from for the others.
//
// An SCN alone cannot say that. Several commits share one, and redo can reach the log late,
// bearing an SCN that has long been passed. Only the address in a thread's log always grows.
#pragma once

#include "base/buffer.h"

// An RS_ID: the log's sequence, the block and the offset. Zero is no address.
typedef unsigned __int128 RedoAddress;

// " 0x0031f7.008fdb97.0010 ". False when the text is something else.
bool redo_address_parse(Bytes text, RedoAddress *address);
#define REDO_ADDRESS_SIZE 32
// As Oracle writes it, blanks included.
void redo_address_format(RedoAddress address, char text[REDO_ADDRESS_SIZE]);

// Redo of one thread with neither its SCN nor its address above these.
typedef struct {
    uint32_t thread;
    uint64_t scn;
    RedoAddress address;
} Mark;

#define MOST_THREADS 128

typedef struct {
    size_t count;
    Mark marks[MOST_THREADS];
} Marks;

bool marks_cover(const Marks *marks, const Mark *redo);
// False when there are too many threads.
bool marks_extend(Marks *marks, const Mark *redo);

typedef struct {
    uint64_t incarnation; // the SCN of the last RESETLOGS
    uint64_t from;        // the logs that end above this SCN are needed
    uint64_t floor;       // commits below this SCN lie before the position
    Marks commits;        // and so do these
    // Until this SCN, a transaction that began before the mining did is an error; or 0.
    uint64_t unproven_until;
} RedoPosition;

char *redo_position_text(const RedoPosition *position);
bool redo_position_parse(const char *text, RedoPosition *position);

static inline bool redo_position_covers(const RedoPosition *position, const Mark *commit) {
    return commit->scn < position->floor || marks_cover(&position->commits, commit);
}
