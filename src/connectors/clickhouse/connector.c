#include "connectors/clickhouse/source.h"
#include "connectors/clickhouse/target.h"

static Target *open_target(const Endpoint *endpoint, Stop *stop, Error **err) {
    return (Target *)ch_session_open(endpoint, stop, err);
}

static void close_target(Target *target) {
    ch_session_close((ChSession *)target);
}

const TargetOps ch_target_ops = {
    .open = open_target,
    .close = close_target,
    .check = ch_check,
    .lock = ch_lock,
    .lock_check = ch_lock_check,
    .unlock = ch_unlock,
    .is_locked = ch_is_locked,
    .state_prepare = ch_state_prepare,
    .state_load = ch_state_load,
    .state_save = ch_state_save,
    .survey = ch_survey,
    .inspect = ch_inspect,
    .assess = ch_assess,
    .ddl = ch_ddl,
    .create = ch_create,
    .columns = ch_columns,
    .execute = ch_execute,
    .max_version = ch_max_version,
    .backlog = ch_backlog,
    .drop = ch_drop,
    .rename = ch_rename,
    .exchange = ch_exchange,
    .truncate = ch_truncate,
    .merge = ch_merge,
    .pour = ch_pour,
    .has_span = ch_has_span,
    .sweep = ch_sweep,
    .writer_open = ch_writer_open,
    .write = ch_write,
    .commit = ch_commit,
    .writer_close = ch_writer_close,
};

const Connector clickhouse_connector = {
    .name = "ClickHouse",
    .schemes = (const char *const[]){"clickhouse", "http", "https", NULL},
    .url_options = ch_url_options,
    .settings_size = sizeof(ChSettings),
    .source = &ch_source_ops,
    .target = &ch_target_ops,
};
