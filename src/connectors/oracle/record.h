// What the log buffers for one row change: a head, then one or more statements. There are several
// where LogMiner spells out a change to a row with LOBs.
#pragma once

#include "base/buffer.h"

#define ROW_ID_SIZE 18

typedef struct {
    char row_id[ROW_ID_SIZE]; // first, since an undo finds the record by it
    uint16_t by_object;       // the table's name was lost, and only the object id points to it
    uint32_t object;
} RecordHead;

typedef enum {
    PART_NAMED,
    PART_NUMBERED,    // its columns may be "COL n"
    PART_UNSUPPORTED, // LogMiner could not decode it; the text is its reason
} PartKind;

// Comes before each statement's text.
typedef struct {
    uint32_t kind, size;
} PartHead;
