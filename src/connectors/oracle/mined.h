// A row of V$LOGMNR_CONTENTS, with its continuation rows joined.
#pragma once

#include "connectors/oracle/position.h"

// OPERATION_CODE. The labels in OPERATION vary by release.
typedef enum {
    MINED_INTERNAL = 0,
    MINED_INSERT = 1,
    MINED_DELETE = 2,
    MINED_UPDATE = 3,
    MINED_DDL = 5,
    MINED_START = 6,
    MINED_COMMIT = 7,
    MINED_LOB_LOCATOR = 9,
    MINED_LOB_WRITE = 10,
    MINED_LOB_TRIM = 11,
    MINED_OLD_LOB_ERASE = 28,
    MINED_LOB_ERASE = 29,
    MINED_MISSING_SCN = 34,
    MINED_ROLLBACK = 36,
    MINED_XML_BEGIN = 68,
    MINED_XML_WRITE = 70,
    MINED_STRING_BEGIN = 91,
    MINED_STRING_WRITE = 92,
    MINED_UNSUPPORTED = 255,
} MinedOperation;

enum { STATUS_NOT_EXECUTABLE = 2, STATUS_LOG_MISSING = 1291, STATUS_CORRUPT = 1343 };

// Undo rows and rollbacks can come with this as their transaction's sequence.
#define UNKNOWN_SEQUENCE UINT32_MAX

static inline uint64_t xid_of(uint64_t undo_segment, uint64_t slot, uint64_t sequence) {
    return (undo_segment & 0xFFFF) << 48 | (slot & 0xFFFF) << 32 | (sequence & UINT32_MAX);
}

typedef struct {
    Mark place;
    uint64_t xid;
    MinedOperation operation;
    unsigned status;
    bool undoes;    // ROLLBACK = 1
    bool continued; // its pass left out what an earlier one had read of the same log
    bool repeated;  // it has no address, and an earlier pass may have read it
    uint32_t object;
    int64_t unix_seconds;
    Bytes row_id, owner, table, info, text;
} MinedRow;

static inline Bytes mined_keep(GStringChunk *store, Bytes bytes) {
    if (bytes.size)
        bytes.data = (const uint8_t *)g_string_chunk_insert_len(store, (const char *)bytes.data,
                                                                (gssize)bytes.size);
    return bytes;
}
