// One LogMiner session over a pass's logs, and the rows of V$LOGMNR_CONTENTS that it gives.
#pragma once

#include "connectors/oracle/mined.h"
#include "connectors/oracle/source.h"

// What the server may leave out of a pass.
typedef struct {
    const char *container;     // only this one's rows; or NULL
    const GPtrArray *unwanted; // of TableName
    const Marks *seen;
    bool with_starts;
} Filter;

typedef struct {
    Query *query;
    uint32_t next;      // in the array
    Buffer text;        // of a statement that goes on in further rows
    GStringChunk *kept; // the other columns of its first row
    int64_t began_at;   // Unix seconds
} Contents;

// Inside a PDB no files can be added, and Oracle picks them.
bool contents_open(Contents *contents, OraConnection *connection, const Pass *pass, bool adds_files,
                   const Filter *filter, Error **err);
// The row is valid until the next call. At the end it sets `*found` to false.
bool contents_next(Contents *contents, MinedRow *row, bool *found, Error **err);
void contents_clear(Contents *contents);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_clear)
// A session's memory on the server only grows, so each pass ends its own.
bool contents_end_session(OraConnection *connection, Error **err);
