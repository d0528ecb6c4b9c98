#include "connectors/postgres/target.h"

static Target *open_target(const Endpoint *endpoint, Stop *stop, Error **err) {
    return (Target *)pg_connect(endpoint, stop, err);
}

static void close_target(Target *target) {
    pg_close((PgConnection *)target);
}

const TargetOps pg_target_ops = {
    .open = open_target,
    .close = close_target,
    .check = pg_check,
    .lock = pg_lock,
    .lock_check = pg_lock_check,
    .unlock = pg_unlock,
    .is_locked = pg_is_locked,
    .state_prepare = pg_state_prepare,
    .state_load = pg_state_load,
    .state_save = pg_state_save,
    .survey = pg_survey,
    .inspect = pg_inspect,
    .assess = pg_assess,
    .ddl = pg_ddl,
    .create = pg_create,
    .columns = pg_columns,
    .execute = pg_execute,
    .drop = pg_drop,
    .rename = pg_rename,
    .exchange = pg_exchange,
    .truncate = pg_truncate,
    .pour = pg_pour,
    .has_span = pg_has_span,
    .begin = pg_begin,
    .end = pg_end,
    .seal = pg_seal,
    .unpark = pg_unpark,
    .writer_open = pg_writer_open,
    .write = pg_write,
    .commit = pg_commit,
    .writer_close = pg_writer_close,
};

const Connector postgres_connector = {
    .name = "PostgreSQL",
    .schemes = (const char *const[]){"postgres", "postgresql", NULL},
    .url_options = pg_url_options,
    .settings_size = sizeof(PgSettings),
    .target = &pg_target_ops,
};
