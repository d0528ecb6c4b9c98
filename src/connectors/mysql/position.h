// A place in the binlog, written as
//   binlog.000003:1234 server=ID created=SECONDS gtid=SET seeking
// On the server that it names, the file and offset order it and resume it. The GTID set carries
// it over to another server.
#pragma once

#include "connectors/mysql/gtid.h"

typedef struct {
    char *file; // NULL when only the GTID set is known
    uint64_t offset;
    char *server;
    uint32_t created; // the file's timestamp, which tells it from a later one of that name; or 0
    GtidSet *gtids;   // or NULL
    bool seeking;     // the server still skips what the set holds, so only that can resume
} Position;

bool position_parse(const char *text, bool mariadb, Position *position);
char *position_text(const Position *position);
void position_clear(Position *position);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Position, position_clear)

// Whether it is at or past the position in `text`, on the same server.
bool position_reached(const Position *position, const char *text);
// Whether `next` comes after `file` in one series of files.
bool binlog_file_follows(const char *file, const char *next);
