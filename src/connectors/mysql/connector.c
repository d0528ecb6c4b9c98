#include "connectors/mysql/rows.h"
#include "connectors/mysql/source.h"
#include "connectors/mysql/target/session.h"

typedef struct {
    Decoder base;
    RowsDecoder *rows;
} MyDecoder;

static Source *open_source(const Endpoint *endpoint, Stop *stop, Error **err) {
    return (Source *)my_connect(endpoint, stop, err);
}

static void close_source(Source *source) {
    my_close((MyConnection *)source);
}

static Decoder *new_decoder(Source *source, const Schema *schema, Error **err) {
    MyTable *table = my_table_open((MyConnection *)source, schema, err);
    return table
               ? g_memdup2(&(MyDecoder){{source->ops}, rows_decoder_new(table)}, sizeof(MyDecoder))
               : NULL;
}

static bool decode(Decoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err) {
    return rows_decode(((MyDecoder *)decoder)->rows, record, all_old_rows, batch, err);
}

static void free_decoder(Decoder *decoder) {
    rows_decoder_free(((MyDecoder *)decoder)->rows);
    g_free(decoder);
}

const SourceOps my_source_ops = {
    .open = open_source,
    .close = close_source,
    .recognise = my_recognise,
    .list = my_list,
    .describe = my_describe,
    .describe_query = my_describe_query,
    .check_log = my_check_log,
    .cut = my_cut,
    .read = my_read,
    .fetch = my_fetch,
    .condition = my_condition,
    .find_end = my_find_end,
    .log_end = my_log_end,
    .parse_position = my_parse_position,
    .log_open = my_log_open,
    .log_read = my_log_read,
    .log_position = my_log_position,
    .log_reached = my_log_reached,
    .log_close = my_log_close,
    .decoder_new = new_decoder,
    .decode = decode,
    .decoder_free = free_decoder,
};

const Connector mysql_connector = {
    .name = "MySQL",
    .schemes = (const char *const[]){"mysql", "mariadb", NULL},
    .url_options = my_url_options,
    .settings_size = sizeof(MySettings),
    .source = &my_source_ops,
    .target = &my_target_ops,
};
