// A ClickHouse table's definition, and what a schema would put into each of its columns.
#pragma once

#include "connectors/clickhouse/session.h"
#include "connectors/clickhouse/types.h"

#define CH_SIGN_COLUMN "_sign"
#define CH_VERSION_COLUMN "_version"
// A table's comment says who made it, which holds from the instant that it exists.
#define CH_MAKER_PREFIX "Made by Tailrace job "

typedef enum { ROLE_NONE, ROLE_FIELD, ROLE_VERSION, ROLE_SIGN, ROLE_OP } ChRole;

typedef struct {
    char *name;
    ChType type;
    bool computed;    // MATERIALIZED or ALIAS
    bool places_row;  // the sorting or partition key depends on it
    bool sorts;       // the sorting key depends on it
    bool wanders;     // its default differs from one insert to the next
    bool sorted_bare; // it is in the sorting key as it is, not inside an expression
    ChRole role;
    size_t field; // with ROLE_FIELD
} ChColumn;

typedef struct {
    ChColumn *columns;
    size_t count;
    char *engine;
    bool replacing;
    ChColumn *version, *sign; // the engine's arguments, or NULL
} ChLayout;

// Gives each column its role. Without a schema, none is a field. ERROR_SCHEMA when there is no
// such table.
bool ch_layout_load(ChSession *session, const char *table, const Schema *schema, ChLayout *layout,
                    Error **err);
void ch_layout_clear(ChLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChLayout, ch_layout_clear)

// Or NULL.
const ChColumn *ch_layout_field(const ChLayout *layout, size_t field);
// ERROR_SCHEMA unless each field has its column.
bool ch_layout_check_fields(const ChLayout *layout, const Schema *schema, Error **err);
// The old parts are rewritten in the background; until then the server converts as it reads.
bool ch_make_nullable(ChSession *session, const char *table, ChColumn *column, Error **err);
// Whether the engine keeps the newest version of each row, and a delete can be told.
bool ch_layout_takes_changes(const ChLayout *layout);
