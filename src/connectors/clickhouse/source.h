// The functions behind ch_source_ops. model/source.h states what each must do.
#pragma once

#include "connectors/clickhouse/session.h"
#include "model/source.h"

// The members of a Schema's `native`.
#define CH_NATIVE_DIGEST "digest" // of the table's definition
#define CH_NATIVE_FINAL "final"
#define CH_NATIVE_PRIMARY_KEY "primary_key"
#define CH_NATIVE_PARTITIONED "partitioned"

#define CH_MOST_BLOCK_ROWS 8192

// What a table's ranges are cut by. Each term is SQL.
typedef struct {
    Schema *schema;
    GPtrArray *terms, *types;
    uint64_t parts;
} ChOrder;

typedef struct {
    Source base;
    ChSession *session;
    char block_rows[24]; // a value among the session's settings
    const char **settings;
    ChOrder order; // of the table that was last cut or read in ranges
} ChSource;

extern const SourceOps ch_source_ops;

// source.c
void ch_limit_blocks(ChSource *source, uint64_t rows);

// catalog.c
bool ch_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err);
bool ch_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err);
TableInfo *ch_describe_query(Source *source, const TableName *name, const char *query, Error **err);

// ranges.c
bool ch_cut(Source *base, const Schema *schema, const Cut *cut, char **bound, Error **err);
// Appends " AND ..." for each of the range's bounds.
bool ch_put_range(Buffer *sql, ChSource *source, const Schema *schema, const Range *range,
                  Error **err);
void ch_order_clear(ChOrder *order);

// reader.c
// Appends " FROM ... WHERE ..." with the schema's filter, for further conditions to follow.
void ch_put_from(Buffer *sql, const Schema *schema, bool final);
bool ch_read(Source *base, const Range *range, Batch *batch, BatchSink *sink, void *context,
             Error **err);
char *ch_condition(const Schema *schema, size_t field, Comparison comparison, const char *value);
bool ch_find_end(Source *base, uint64_t place, Batch *batch, Error **err);
