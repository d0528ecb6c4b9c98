#include "connectors/clickhouse/source.h"

#define NO_UUID "00000000-0000-0000-0000-000000000000"

// Whatever the login's profile says, a result must be whole and fresh, and FINAL must come before
// any filter.
static const char *const reading_settings[][2] = {
    {"limit", "0"},
    {"offset", "0"},
    {"result_overflow_mode", "throw"},
    {"read_overflow_mode", "throw"},
    {"timeout_overflow_mode", "throw"},
    {"skip_unavailable_shards", "0"},
    {"use_query_cache", "0"},
    {"do_not_merge_across_partitions_select_final", "0"},
    {"optimize_move_to_prewhere_if_final", "0"},
    {"use_skip_indexes_if_final", "0"},
    {"print_pretty_type_names", "0"},
};

void ch_limit_blocks(ChSource *source, uint64_t rows) {
    g_snprintf(source->block_rows, sizeof source->block_rows, "%u",
               (unsigned)CLAMP(rows, 1, CH_MOST_BLOCK_ROWS));
}

static void adopt_settings(ChSource *source) {
    const char **next = source->settings =
        g_new0(const char *, 2 * (G_N_ELEMENTS(reading_settings) + 1) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(reading_settings); i++) {
        *next++ = reading_settings[i][0];
        *next++ = reading_settings[i][1];
    }
    *next++ = "max_block_size";
    *next = source->block_rows;
    source->session->settings = source->settings;
}

static bool check_server(const ChSession *session, Error **err) {
    if (session->release < CH_OLDEST_RELEASE)
        return FAIL(err, ERROR_CONFIG, "%s is too old: 24.2 or later is needed",
                    session->base.version);
    if (*session->database_engine)
        return true;
    error_set(err, ERROR_CONFIG, "the source has no database %s", session->database);
    return HINT(err, "Check the name in the source's URL, and the login's grants");
}

static bool meet_server(ChSource *source, Error **err) {
    ChSession *session = source->session;
    g_auto(ChRows) rows = {0};
    if (!check_server(session, err) ||
        !ch_query(session, "SELECT toString(getSetting('readonly')), toString(serverUUID())", NULL,
                  &rows, err))
        return false;
    if (strcmp(ch_rows_get(&rows, 0, 0), "1") != 0) // such a login is refused any setting
        adopt_settings(source);
    source->base.version = session->base.version;
    source->base.default_space = session->database;
    source->base.identity =
        g_strjoin(" ", ch_rows_get(&rows, 0, 1), session->base.identity, session->database, NULL);
    return true;
}

static void close_source(Source *base) {
    ChSource *source = (ChSource *)base;
    ch_session_close(source->session);
    ch_order_clear(&source->order);
    g_free(source->settings);
    g_free(base->identity);
    g_free(source);
}

static Source *open_source(const Endpoint *endpoint, Stop *stop, Error **err) {
    ChSession *session = ch_session_open_bare(endpoint, stop, err);
    if (!session)
        return NULL;
    ChSource *source = g_new(ChSource, 1);
    *source = (ChSource){.base.ops = &ch_source_ops, .session = session};
    g_autoptr(Source) owner = &source->base;
    ch_limit_blocks(source, CH_MOST_BLOCK_ROWS / 8);
    return meet_server(source, err) ? g_steal_pointer(&owner) : NULL;
}

// Replicas share a database's UUID, and a database that is made again stays on its server.
static Kinship recognise(const Source *source, const char *identity) {
    enum { SERVER, DATABASE, NAME, WORDS };
    g_auto(GStrv) ours = g_strsplit(source->identity, " ", WORDS);
    g_auto(GStrv) theirs = g_strsplit(identity, " ", WORDS);
    bool same =
        g_strv_length(theirs) == WORDS && strcmp(ours[NAME], theirs[NAME]) == 0 &&
        (strcmp(ours[SERVER], theirs[SERVER]) == 0 ||
         (strcmp(ours[DATABASE], theirs[DATABASE]) == 0 && strcmp(ours[DATABASE], NO_UUID) != 0));
    return same ? KIN_SAME : KIN_STRANGER;
}

const SourceOps ch_source_ops = {
    .open = open_source,
    .close = close_source,
    .recognise = recognise,
    .list = ch_list,
    .describe = ch_describe,
    .describe_query = ch_describe_query,
    .cut = ch_cut,
    .read = ch_read,
    .condition = ch_condition,
    .find_end = ch_find_end,
};
