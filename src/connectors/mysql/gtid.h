// What a server has executed, in either flavour of global transaction id.
#pragma once

#include "base/buffer.h"

#define GTID_TAG_SIZE 33

typedef struct {
    uint8_t uuid[16];
    char tag[GTID_TAG_SIZE]; // padded with NULs
} GtidOrigin;

typedef struct {
    GtidOrigin origin;       // MySQL's
    uint32_t domain, server; // MariaDB's
    uint64_t number;
} Gtid;

// For MySQL every transaction; for MariaDB the last of each domain.
typedef struct GtidSet GtidSet;

// NULL when the text is not a set of that flavour.
GtidSet *gtid_set_parse(const char *text, bool mariadb);
void gtid_set_free(GtidSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GtidSet, gtid_set_free)

void gtid_set_add(GtidSet *set, const Gtid *gtid);
// Whether a server with this set has executed all of `other`.
bool gtid_set_covers(const GtidSet *set, const GtidSet *other);
void gtid_set_put_text(const GtidSet *set, Buffer *out);
// MySQL's binary form, for COM_BINLOG_DUMP_GTID.
void gtid_set_put_binary(const GtidSet *set, Buffer *out);
