// The functions behind my_source_ops. model/source.h states what each must do.
#pragma once

#include "connectors/mysql/gtid.h"
#include "connectors/mysql/packets.h"
#include "connectors/mysql/statement.h"
#include "connectors/mysql/table.h"

// catalog.c
bool my_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err);
bool my_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err);
TableInfo *my_empty_info(const TableName *name);
// `type` is as information_schema spells it, and `charset` may be NULL.
Field *my_add_column(Schema *schema, const char *name, const char *type, const char *charset,
                     bool nullable);

// query.c
TableInfo *my_describe_query(Source *source, const TableName *name, const char *query, Error **err);
char *my_condition(const Schema *schema, size_t field, Comparison comparison, const char *value);

// reach.c
// As EventsSettings.reaches_further.
bool my_write_reaches_further(MyConnection *connection, const Statement *write, bool *further,
                              Error **err);

// charset_query.c
// A table whose columns have their character sets.
MyTable *my_table_open(MyConnection *connection, const Schema *schema, Error **err);

// checks.c
// Whether it is applying another server's changes now.
bool my_is_replica(MyConnection *connection, bool *replica, Error **err);
bool my_check_log(Source *source, Findings *findings, Error **err);

// ranges.c
bool my_cut(Source *source, const Schema *schema, const Cut *cut, char **bound, Error **err);
void my_put_from(Buffer *sql, const Schema *schema);
// Appends FROM, and a WHERE for the range and the schema's filter.
void my_put_range(Buffer *sql, const MyTable *table, const Range *range);
// Appends FROM and a WHERE for the keys of these rows.
void my_put_keys(Buffer *sql, const MyTable *table, const Batch *keys, size_t first, size_t end);

// reader.c
bool my_read(Source *source, const Range *range, Batch *batch, BatchSink *sink, void *context,
             Error **err);
bool my_find_end(Source *source, uint64_t place, Batch *batch, Error **err);
bool my_fetch(Source *source, const Batch *keys, Batch *found, Error **err);

// log_end.c
enum { STATUS_FILE, STATUS_OFFSET, STATUS_ONLY_DATABASES, STATUS_IGNORED_DATABASES };
char **my_binlog_status(MyConnection *connection, Error **err);
bool my_executed_gtids(MyConnection *connection, GtidSet **gtids, Error **err);
char *my_log_end(Source *source, Error **err);
char *my_parse_position(Source *source, const char *text, Error **err);

// binlog.c
bool my_request_file(Packets *packets, const char *file, uint64_t offset, uint32_t server_id,
                     Error **err);
Log *my_log_open(Source *source, const char *job_id, const char *text, LogSink *sink, Error **err);
bool my_log_read(Log *log, int timeout_ms, int wake_fd, Error **err);
char *my_log_position(const Log *log);
bool my_log_reached(const Log *log, const char *position);
void my_log_close(Log *log);
