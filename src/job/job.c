#include "job/job.h"

#include "base/buffer.h"

#define LARGEST_COUNT 1000000000000000

#define AT(member) .offset = offsetof(JobOptions, member)
const Option job_options[] = {
    {"name", OPTION_TEXT, AT(name),
     "The job's name. Default: the file's, or the source database's"},
    {"threads", OPTION_NUMBER, AT(threads),
     "Ranges copied at once. Default: the cores, from 2 to 8", .min = 1, .max = 256},
    {"memory", OPTION_SIZE, AT(memory), "For pending changes; more go to disk. Default: 24MB",
     .min = MIB, .max = 64 * KIB * MIB},
    {"flush_interval", OPTION_DURATION, AT(flush_interval),
     "The least time between inserts into a table. Default: 100ms", .max = 3600000},
    {"max_rows_per_second", OPTION_NUMBER, AT(max_rows_per_second),
     "For the copies of all tables together", .min = 1, .max = 1000000000},
    {"before", OPTION_LIST, AT(before), "SQL for the target, before a fresh run",
     .file_only = true},
    {"after", OPTION_LIST, AT(after), "SQL for the target, after a successful run",
     .file_only = true},
    {0},
};
#undef AT

#define AT(member) .offset = offsetof(TableOptions, member)
const Option table_options[] = {
    {"as", OPTION_TEXT, AT(as), "The target table's name; may hold {schema} and {table}",
     .file_only = true},
    {"key", OPTION_LIST, AT(key), "The columns that identify a row", .file_only = true},
    {"columns", OPTION_LIST, AT(columns), "Take only these", .file_only = true},
    {"exclude_columns", OPTION_LIST, AT(exclude_columns), "Leave these out", .file_only = true},
    {"types", OPTION_MAP, AT(types), "Target types by column", .file_only = true},
    {"unfit", OPTION_CHOICE, AT(unfit), "For a value that the target cannot hold. Default: stop",
     (const char *const[]){"stop", "null", "clamp", NULL}},
    {"query", OPTION_TEXT, AT(query), "SQL whose result is the table", .file_only = true},
    {"create", OPTION_TEXT, AT(create), "The target table's DDL, with {table}", .file_only = true},
    {"strategy", OPTION_CHOICE, AT(strategy),
     "How a copy meets the target's rows. Default: replace, or upsert with a cursor",
     (const char *const[]){"replace", "upsert", "append", "truncate", NULL}},
    {"keep", OPTION_NUMBER, AT(keep),
     "Earlier copies that `copy` keeps. Default for replace: 1, as TABLE_old", .max = 1000},
    {"min_rows", OPTION_NUMBER, AT(min_rows), "Leave the target alone when a copy brings fewer",
     .max = LARGEST_COUNT},
    {"cursor", OPTION_TEXT, AT(cursor), "Copy only what is new by this column. Default: the key"},
    {"start_after", OPTION_TEXT, AT(start_after), "Where the first incremental copy begins"},
    {"lookback", OPTION_TEXT, AT(lookback),
     "How far back each one reads again. Default: 5m, or 1000"},
    {"limit", OPTION_NUMBER, AT(limit), "Stop after this many new rows, in the cursor's order",
     .min = 1, .max = LARGEST_COUNT},
    {"batch_rows", OPTION_NUMBER, AT(batch_rows), "Rows per write", .min = 1, .max = 1000000000},
    {"pause", OPTION_DURATION, AT(pause),
     "Between a table's queries or writes, which makes them serial", .max = 3600000},
    {"chunk_rows", OPTION_NUMBER, AT(chunk_rows), "Rows per source query. Default: by their size",
     .min = 1, .max = 1000000000},
    {0},
};

Strategy table_strategy(const TableOptions *options) {
    if (options->strategy != STRATEGY_UNSTATED)
        return options->strategy;
    return table_is_incremental(options) ? STRATEGY_UPSERT : STRATEGY_REPLACE;
}

int64_t table_keep(const TableOptions *options) {
    return options->keep >= 0 ? options->keep : table_strategy(options) == STRATEGY_REPLACE;
}

static void entry_free(void *data) {
    TableEntry *entry = data;
    pattern_free(entry->pattern);
    options_clear(table_options, &entry->options);
    g_free(entry->place);
    g_free(entry);
}

Job *job_new(void) {
    Job job = {
        .options = {.memory = 24 * MIB, .flush_interval = 100},
        .defaults = {.strategy = STRATEGY_UNSTATED, .keep = -1},
        .targets = g_ptr_array_new_with_free_func((GDestroyNotify)endpoint_free),
        .entries = g_ptr_array_new_with_free_func(entry_free),
        .excluded = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free),
        .only = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free),
        .skipped = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free),
    };
    return g_memdup2(&job, sizeof job);
}

void job_free(Job *job) {
    options_clear(job_options, &job->options);
    options_clear(table_options, &job->defaults);
    g_clear_pointer(&job->source, endpoint_free);
    g_ptr_array_unref(job->targets);
    g_ptr_array_unref(job->entries);
    g_ptr_array_unref(job->excluded);
    g_ptr_array_unref(job->only);
    g_ptr_array_unref(job->skipped);
    g_free(job);
}

bool job_set_endpoint(Job *job, bool is_source, const char *url, const char *directory,
                      Error **err) {
    const char *role = is_source ? "source" : "target";
    Endpoint *endpoint = url_parse(url, directory, err);
    if (!endpoint)
        return CONTEXT(err, "%s", role);
    if (is_source)
        job->source = endpoint;
    else
        g_ptr_array_add(job->targets, job->target = endpoint);
    if (is_source ? endpoint->connector->source != NULL : endpoint->connector->target != NULL)
        return true;
    error_set(err, ERROR_CONFIG, "%s cannot be a %s", endpoint->connector->name, role);
    return HINT(err, "Check that the source and the target are not swapped");
}

TableEntry *job_add_entry(Job *job, const char *text, const char *place, Error **err) {
    Pattern *pattern = pattern_new(text, err);
    if (!pattern)
        return NULL;
    TableEntry *entry = g_memdup2(
        &(TableEntry){pattern, job->defaults, true, true, g_strdup(place)}, sizeof *entry);
    options_duplicate(table_options, &entry->options);
    g_ptr_array_add(job->entries, entry);
    return entry;
}

bool job_add_pattern(GPtrArray *patterns, const char *text, Error **err) {
    Pattern *pattern = pattern_new(text, err);
    if (pattern)
        g_ptr_array_add(patterns, pattern);
    return pattern != NULL;
}

bool job_override(Job *job, const Option *option, const char *text, Error **err) {
    if (option == option_find(job_options, option->name))
        return option_set(option, &job->options, text, err);
    for (size_t i = 0; i < job->entries->len; i++) {
        if (!option_set(option, &((TableEntry *)job->entries->pdata[i])->options, text, err))
            return false;
    }
    return option_set(option, &job->defaults, text, err);
}

bool job_check_patterns(const Job *job, Error **err) {
    const Connector *connector = job->source->connector;
    for (size_t i = 0; connector->needs_space && i < job->entries->len; i++) {
        const TableEntry *entry = job->entries->pdata[i];
        if (pattern_names_space(entry->pattern) || entry->options.query)
            continue;
        error_set(err, ERROR_CONFIG,
                  "%s%s%s tables must be named with their schema, and %s has none",
                  entry->place ? entry->place : "", entry->place ? ": " : "", connector->name,
                  entry->pattern->text);
        return HINT(err, "Write SCHEMA.TABLE, such as --table 'SALES.*'; in a regular expression "
                         "the dot is \\.");
    }
    return true;
}

bool job_finish(Job *job, const char *default_name, Error **err) {
    if (!job->options.name)
        job->options.name = g_strdup(default_name);
    const char *name = job->options.name;
    if (!name || !*name || !g_utf8_validate(name, -1, NULL)) {
        error_set(err, ERROR_CONFIG, "the job has no name");
        return HINT(err, "Give it one with --name, or put a database in the source's URL");
    }
    return job->entries->len > 0 || job_add_entry(job, "*", NULL, err);
}

bool job_narrows_out(const Job *job, const TableName *table) {
    return (job->only->len && !patterns_match(job->only, table)) ||
           patterns_match(job->skipped, table);
}

const TableEntry *job_select(const Job *job, const TableName *table, bool is_view) {
    if (job_narrows_out(job, table))
        return NULL;
    const TableEntry *by_pattern = NULL;
    for (size_t i = 0; i < job->entries->len; i++) {
        const TableEntry *entry = job->entries->pdata[i];
        if ((entry->pattern->is_name || !by_pattern) && pattern_matches(entry->pattern, table)) {
            if (entry->pattern->is_name)
                return entry;
            by_pattern = entry;
        }
    }
    bool passed_over = is_view || g_str_has_prefix(table->name, "_tailrace_") ||
                       patterns_match(job->excluded, table);
    return passed_over ? NULL : by_pattern;
}

char *job_target_name(const Job *job, const TableEntry *entry, const TableName *table) {
    GString *name = g_string_new(NULL);
    for (const char *at = entry->options.as ? entry->options.as : "{table}"; *at;) {
        bool is_table = g_str_has_prefix(at, "{table}");
        if (is_table || g_str_has_prefix(at, "{schema}")) {
            const char *part = is_table ? table->name : table->space;
            g_autofree char *lower =
                job->source->connector->capital_names ? name_from_capitals(part) : NULL;
            g_string_append(name, lower ? lower : part);
            at = strchr(at, '}') + 1;
        } else {
            g_string_append_c(name, *at++);
        }
    }
    return g_string_free(name, false);
}
