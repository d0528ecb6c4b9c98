// What a source connector provides: a catalog, a reader and a change log.
// Each handle is used by one thread at a time. After any failure it is only closed.
#pragma once

#include "base/stop.h"
#include "model/batch.h"
#include "model/connector.h"
#include "model/finding.h"

// Connectors embed these as their structs' first member.
typedef struct {
    const SourceOps *ops;
    char *version;  // for people
    char *identity; // who the server says it is, whatever its address; only `recognise` reads it
    const char *default_space; // where a bare table name is looked for, or NULL
} Source;

typedef struct {
    const SourceOps *ops;
} Log;

typedef struct {
    const SourceOps *ops;
} Decoder;

typedef enum {
    KIN_SAME,
    KIN_SUCCESSOR, // shares the other's history, as a promoted replica does
    KIN_STRANGER,
} Kinship;

// What a source has to say of a table or a column. It counts only if the job takes that column.
typedef enum {
    REMARK_ON_LOG,  // matters only when the log is followed
    REMARK_ON_TYPE, // matters unless the job chooses the column's type
} RemarkTopic;

typedef struct {
    int field; // an index, or -1 for the table
    RemarkTopic topic;
    FindingLevel level;
    char *message; // for a column, it follows the names of all that share it
    char *fix;
} Remark;

typedef struct {
    Schema *schema;         // every column, and the table's own key if it has one
    GPtrArray *unique_keys; // each a list of column names, ending with NULL
    uint64_t rows, bytes;   // estimates
    bool is_view;
    Error *log_obstacle; // why the log cannot keep this table in step, or NULL
    GArray *remarks;     // or NULL
} TableInfo;

// Takes `native`.
TableInfo *table_info_new(const TableName *name, json_t *native);
// Copies the remark.
void table_info_remark(TableInfo *info, const Remark *remark);
void table_info_free(TableInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableInfo, table_info_free)

// The rows above `after` and up to `until`. A NULL bound is open. Only the source reads bounds.
typedef struct {
    char *after, *until;
} Range;

// Asks for the bound about `rows` rows above `after`, in a table of about `table_rows`.
typedef struct {
    const char *after;
    uint64_t rows, table_rows;
    bool followed; // the log will bring each change, so ranges need not share a snapshot
    bool repeated; // an earlier attempt at the table was given up
} Cut;

typedef enum {
    COMPARE_ABOVE,
    COMPARE_AT_LEAST,
    COMPARE_AT_MOST,
    COMPARE_NULL,
    COMPARE_ARRIVES_NULL, // as a zero date does too
    COMPARE_NOT_NULL
} Comparison;

// In standard SQL.
extern const char *const comparison_signs[];

// Takes a full batch, which the reader then resets.
typedef bool BatchSink(void *context, Batch *batch, Error **err);

// Something in the log that is not a row change.
typedef enum {
    NOTICE_TRUNCATED,
    NOTICE_CREATED, // or it was there already
    NOTICE_MOVED,   // its rows lie elsewhere, which matters only to a copy in progress
    NOTICE_CHANGED, // in a way that the log does not spell out; it may be gone
    NOTICE_WRITTEN, // the same, if there is such a table: the name is only a guess
} NoticeKind;

typedef struct {
    NoticeKind kind;
    TableName table; // without a name: every table of the space; without a space: every table
    const char *cause;
} Notice;

// Where a log sends what it reads. Rows and notices belong to the transaction last begun, and take
// effect when it commits. `ordinal` numbers them within it, from 1, the same on every reading.
typedef struct LogSink LogSink;
struct LogSink {
    // The engine's handle for a table, or NULL when the job does not want its rows.
    void *(*find_table)(LogSink *sink, const TableName *table);
    // Adds the Schema of each table that has one, for a log that knows a table by another name.
    void (*schemas)(LogSink *sink, GPtrArray *schemas);
    // `id` is NULL for a transaction that ends before any other begins.
    void (*begin)(LogSink *sink, const char *id);
    // The two parts, joined, are one record for `decode`.
    bool (*rows)(LogSink *sink, void *table, uint64_t ordinal, Bytes head, Bytes body, Error **err);
    bool (*notice)(LogSink *sink, uint64_t ordinal, const Notice *notice, Error **err);
    // A log rolls back in part either to a savepoint, or record by record: `undo` cancels the
    // table's newest record that starts with `tag`.
    uint64_t (*savepoint)(LogSink *sink);
    void (*rewind)(LogSink *sink, uint64_t savepoint);
    bool (*undo)(LogSink *sink, void *table, Bytes tag, bool *found, Error **err);
    // Called while the log's position is still the one before the commit.
    bool (*commit)(LogSink *sink, const char *id, int64_t unix_seconds, Error **err);
    void (*rollback)(LogSink *sink, const char *id);
    // The server has nothing more to send.
    void (*idle)(LogSink *sink);
};

// Positions are text that only the connector reads. Each lies between two transactions.
// A source without a log leaves out `check_log`, `fetch`, and all from `log_end` on.
struct SourceOps {
    Source *(*open)(const Endpoint *endpoint, Stop *stop, Error **err);
    void (*close)(Source *source);
    Kinship (*recognise)(const Source *source, const char *identity);

    // Adds a TableName for each table and each view that the login can see.
    bool (*list)(Source *source, GPtrArray *tables, GPtrArray *views, Error **err);
    // Adds a TableInfo, or NULL where the table is gone, for each TableName.
    bool (*describe)(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err);
    // Describes a query's result as a table of this name, whose schema holds the query.
    TableInfo *(*describe_query)(Source *source, const TableName *name, const char *query,
                                 Error **err);
    // Reports the settings and grants that following the log needs.
    bool (*check_log)(Source *source, Findings *findings, Error **err);

    // The bound is NULL when the rest is shorter, or the table cannot be cut.
    bool (*cut)(Source *source, const Schema *schema, const Cut *cut, char **bound, Error **err);
    // Reads in one snapshot. The last rows stay in the batch.
    bool (*read)(Source *source, const Range *range, Batch *batch, BatchSink *sink, void *context,
                 Error **err);
    // Appends the rows that now hold the keys of `keys`' rows, and perhaps others.
    bool (*fetch)(Source *source, const Batch *keys, Batch *found, Error **err);

    // SQL that compares a number or a time with a value, which is NULL for the last three
    // comparisons. The value is as value_put_text spells it, so it needs no escaping.
    char *(*condition)(const Schema *schema, size_t field, Comparison comparison,
                       const char *value);
    // For a schema of one field, among the rows that pass its filter: appends the value at this
    // place in ascending order, from 1, or the greatest for 0. Nothing if there is none.
    bool (*find_end)(Source *source, uint64_t place, Batch *batch, Error **err);

    // The log's end. It returns once reads see all that comes before it, since a log runs ahead
    // of SELECT.
    char *(*log_end)(Source *source, Error **err);
    // Turns a position as a user writes it into one of ours.
    char *(*parse_position)(Source *source, const char *text, Error **err);

    // For a log that has a transaction's changes long before its commit; else NULL. Gives the same
    // position, such that reading from it brings whole the transactions that are open now.
    char *(*reach_back)(Source *source, const char *position, Error **err);

    // Takes the connection over, also when it fails. It returns once the server has accepted the
    // position: ERROR_LOG_LOST when that is gone.
    Log *(*log_open)(Source *source, const char *job_id, const char *position, LogSink *sink,
                     Error **err);
    // Passes on what has arrived, waiting until the timeout or until `wake_fd` is readable.
    bool (*log_read)(Log *log, int timeout_ms, int wake_fd, Error **err);
    char *(*log_position)(const Log *log);
    bool (*log_reached)(const Log *log, const char *position);
    void (*log_close)(Log *log);

    // The decoder does not keep the connection.
    Decoder *(*decoder_new)(Source *source, const Schema *schema, Error **err);
    // Appends a record's changes. ERROR_SCHEMA when they do not fit the schema. Without
    // `all_old_rows`, an update that keeps its key may come without its OP_BEFORE.
    bool (*decode)(Decoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err);
    void (*decoder_free)(Decoder *decoder);
};

static inline void source_close(Source *source) {
    source->ops->close(source);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_close)

static inline void decoder_free(Decoder *decoder) {
    decoder->ops->decoder_free(decoder);
}
