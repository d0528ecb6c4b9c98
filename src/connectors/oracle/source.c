#include "connectors/oracle/source.h"

#include "connectors/oracle/decoder.h"

typedef struct {
    Decoder base;
    RedoDecoder *redo;
} OraDecoder;

static Source *open_source(const Endpoint *endpoint, Stop *stop, Error **err) {
    return (Source *)ora_connect(endpoint, stop, err);
}

static void close_source(Source *source) {
    ora_close((OraConnection *)source);
}

static Decoder *new_decoder(Source *source, const Schema *schema, G_GNUC_UNUSED Error **err) {
    return g_memdup2(&(OraDecoder){{source->ops}, redo_decoder_new(schema)}, sizeof(OraDecoder));
}

static bool decode(Decoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err) {
    return redo_decode(((OraDecoder *)decoder)->redo, record, all_old_rows, batch, err);
}

static void free_decoder(Decoder *decoder) {
    redo_decoder_free(((OraDecoder *)decoder)->redo);
    g_free(decoder);
}

const SourceOps ora_source_ops = {
    .open = open_source,
    .close = close_source,
    .recognise = ora_recognise,
    .list = ora_list,
    .describe = ora_describe,
    .describe_query = ora_describe_query,
    .check_log = ora_check_log,
    .cut = ora_cut,
    .read = ora_read,
    .fetch = ora_fetch,
    .condition = ora_condition,
    .find_end = ora_find_end,
    .log_end = ora_log_end,
    .parse_position = ora_parse_position,
    .reach_back = ora_reach_back,
    .log_open = ora_log_open,
    .log_read = ora_log_read,
    .log_position = ora_log_position,
    .log_reached = ora_log_reached,
    .log_close = ora_log_close,
    .decoder_new = new_decoder,
    .decode = decode,
    .decoder_free = free_decoder,
};
