// The binlog's event types, and their common header.
#pragma once

#include "base/cursor.h"

typedef enum {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_INSERT_V1 = 23,
    EVENT_UPDATE_V1 = 24,
    EVENT_DELETE_V1 = 25,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_INSERT = 30,
    EVENT_UPDATE = 31,
    EVENT_DELETE = 32,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE = 39,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    // MariaDB's own.
    EVENT_ANNOTATE = 160,
    EVENT_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_GTID_LIST = 163,
    EVENT_START_ENCRYPTION = 164,
    EVENT_QUERY_COMPRESSED = 165,
    EVENT_INSERT_COMPRESSED_V1 = 166,
    EVENT_UPDATE_COMPRESSED_V1 = 167,
    EVENT_DELETE_COMPRESSED_V1 = 168,
    EVENT_INSERT_COMPRESSED = 169,
    EVENT_UPDATE_COMPRESSED = 170,
    EVENT_DELETE_COMPRESSED = 171,
} EventType;

enum {
    EVENT_FLAG_THREAD_SPECIFIC = 0x04,
    EVENT_FLAG_ARTIFICIAL = 0x20,
    EVENT_FLAG_IGNORABLE = 0x80
};

#define EVENT_HEADER_SIZE 19

typedef struct {
    uint32_t timestamp;
    EventType type;
    uint32_t server_id;
    uint32_t size;
    uint32_t end; // its end in the file, modulo 4 GiB; or 0
    uint16_t flags;
    Cursor body;
} Event;

static inline Event event_read_header(Bytes bytes) {
    Event event = {.body = cursor_over(bytes)};
    event.timestamp = (uint32_t)cursor_le(&event.body, 4);
    event.type = cursor_byte(&event.body);
    event.server_id = (uint32_t)cursor_le(&event.body, 4);
    event.size = (uint32_t)cursor_le(&event.body, 4);
    event.end = (uint32_t)cursor_le(&event.body, 4);
    event.flags = (uint16_t)cursor_le(&event.body, 2);
    return event;
}
