// Oracle's assembler and decoder around the engine's transaction buffer, with no server. Every
// table but OTHER is the job's. The benchmark uses it too.
#pragma once

#include "connectors/oracle/assembler.h"
#include "connectors/oracle/decoder.h"
#include "engine/transactions.h"

// From lines of "NAME TYPE precision scale", where the last two may be left out, and the precision
// may be "-". A type has ~ for a blank, and may end in "+extended", "+backfilled" or "+virtual".
// The first column is the key, and the object id is 7.
Schema *stage_schema(const char *const *columns);

typedef struct RedoStage RedoStage;
// Takes a committed entry.
typedef bool Released(RedoStage *stage, bool is_notice, Bytes bytes, Error **err);

struct RedoStage {
    LogSink sink;
    Released *released;
    Schema *schema;
    Assembler *assembler;
    Transactions *transactions;
    Transaction *current;
    GHashTable *tables;
    unsigned ignored; // how often a name was reported as unwanted
};

// Takes the schema. A notice is released as its kind's number, a blank and its table's name.
void redo_stage_init(RedoStage *stage, Schema *schema, const RedoPosition *start, size_t memory,
                     Released *released);
void redo_stage_clear(RedoStage *stage);
