// The functions behind ora_source_ops. model/source.h states what each must do.
#pragma once

#include "connectors/oracle/logs.h"
#include "connectors/oracle/query.h"
#include "connectors/oracle/syntax.h"

#include <inttypes.h>

static inline bool ora_run(OraConnection *connection, Sql *sql, Error **err) {
    return ora_execute(connection, buffer_string(&sql->text), sql_binds(sql), err);
}

// catalog.c
bool ora_list(Source *source, GPtrArray *tables, GPtrArray *views, Error **err);
bool ora_describe(Source *source, const GPtrArray *tables, GPtrArray *infos, Error **err);
// Names in capitals become lower case, unless the table also has the column in lower case.
void ora_lower_names(Schema *schema);

// result.c
TableInfo *ora_describe_query(Source *source, const TableName *name, const char *query,
                              Error **err);
char *ora_condition(const Schema *schema, size_t field, Comparison comparison, const char *value);
bool ora_find_end(Source *source, uint64_t place, Batch *batch, Error **err);

// checks.c
bool ora_check_log(Source *source, Findings *findings, Error **err);

// ranges.c
bool ora_cut(Source *source, const Schema *schema, const Cut *cut, char **bound, Error **err);
// The SCN that the range must be read at, or 0 if any will do.
uint64_t ora_range_scn(const Range *range);
// Appends a WHERE, if the range or the schema's filter needs one.
void ora_put_range(Sql *sql, const OraTable *table, const Range *range);

// reader.c
void ora_put_from(Sql *sql, const Schema *schema);
// "SELECT ... FROM ...", as of an SCN unless that is 0.
Sql ora_select(const OraTable *table, uint64_t scn);
// Runs such a statement. Without a sink, all rows stay in the batch.
bool ora_read_rows(OraConnection *connection, const OraTable *table, Sql *sql, Batch *batch,
                   BatchSink *sink, void *context, Error **err);
// Whether the table can be read as of this SCN.
bool ora_try_flashback(OraConnection *connection, const TableName *table, uint64_t scn,
                       Error **err);
bool ora_read(Source *source, const Range *range, Batch *batch, BatchSink *sink, void *context,
              Error **err);
bool ora_fetch(Source *source, const Batch *keys, Batch *found, Error **err);

// inventory.c
// Adds the online logs, and the archived ones if asked.
bool ora_list_logs(OraConnection *connection, bool with_archived, LogList *list, Error **err);
bool ora_list_threads(OraConnection *connection, LogList *list, Error **err);
// The SCN at which the PDB was last opened with RESETLOGS of its own, or 0.
bool ora_last_pdb_reset(OraConnection *connection, uint64_t *scn, Error **err);
// Says which log a pass lacks: ERROR_LOG_LOST when it is gone, else ERROR_RETRY.
bool ora_fail_pass(const Pass *pass, Error **err);

// start.c
char *ora_log_end(Source *source, Error **err);
char *ora_parse_position(Source *source, const char *text, Error **err);
char *ora_reach_back(Source *source, const char *text, Error **err);

// log.c
Log *ora_log_open(Source *source, const char *job_id, const char *text, LogSink *sink, Error **err);
bool ora_log_read(Log *base, int timeout_ms, int wake_fd, Error **err);
char *ora_log_position(const Log *log);
bool ora_log_reached(const Log *log, const char *text);
void ora_log_close(Log *base);
