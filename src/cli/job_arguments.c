// From the command line to a job, and from there to a job file.
#include "cli/arguments.h"

#include "job/job_file.h"

static bool is_url(const char *operand) {
    return strstr(operand, "://") || g_str_has_prefix(operand, "${") ||
           (strchr(operand, '@') && !g_file_test(operand, G_FILE_TEST_EXISTS));
}

static bool add_patterns(GPtrArray *patterns, char **texts, Error **err) {
    for (; texts && *texts; texts++) {
        if (!job_add_pattern(patterns, *texts, err))
            return false;
    }
    return true;
}

static bool apply_overrides(const Arguments *arguments, Job *job, Error **err) {
    for (char **pair = arguments->overrides; pair && *pair; pair += 2) {
        const Option *option = option_find(job_options, pair[0]);
        if (!job_override(job, option ? option : option_find(table_options, pair[0]), pair[1], err))
            return false;
    }
    return true;
}

static Job *job_from_file(const Arguments *arguments, Error **err) {
    const char *path = arguments->operands[0];
    g_autofree char *name = g_path_get_basename(path);
    char *extension = strrchr(name, '.');
    if (extension && extension != name)
        *extension = 0;
    g_autoptr(Job) job = job_file_load(path, err);
    bool complete = job && add_patterns(job->only, arguments->tables, err) &&
                    add_patterns(job->skipped, arguments->excludes, err) &&
                    apply_overrides(arguments, job, err) && job_finish(job, name, err);
    return complete ? g_steal_pointer(&job) : NULL;
}

static const char *default_name(const Endpoint *source) {
    return endpoint_is_alias(source) ? source->hosts[0].name : source->database;
}

static Job *job_from_urls(const Arguments *arguments, Error **err) {
    g_autoptr(Job) job = job_new();
    if (!job_set_endpoint(job, true, arguments->operands[0], NULL, err) ||
        !job_set_endpoint(job, false, arguments->operands[1], NULL, err))
        return NULL;
    for (char **table = arguments->tables; table && *table; table++) {
        if (!job_add_entry(job, *table, NULL, err))
            return NULL;
    }
    bool complete = add_patterns(job->excluded, arguments->excludes, err) &&
                    apply_overrides(arguments, job, err) &&
                    job_finish(job, default_name(job->source), err);
    return complete ? g_steal_pointer(&job) : NULL;
}

Job *arguments_job(const Arguments *arguments, Error **err) {
    unsigned count = arguments->operands ? g_strv_length(arguments->operands) : 0;
    if (count == 2)
        return job_from_urls(arguments, err);
    if (count == 1 && !is_url(arguments->operands[0])) {
        if (!arguments->save)
            return job_from_file(arguments, err);
        error_set(err, ERROR_CONFIG,
                  "--save writes a job file from two URLs, and this is one already");
        return NULL;
    }
    error_set(err, ERROR_CONFIG, "%s takes a job file, or a source URL and a target URL",
              commands[arguments->command].name);
    error_set_hint(
        err, count > 2 ? "Put quotes around URLs and patterns, so that the shell leaves them alone"
                       : "See `tailrace --help`");
    return NULL;
}

// JSON's strings are YAML's too.
static void put_quoted(GString *yaml, const char *text, bool may_expand) {
    g_autoptr(GString) escaped = g_string_new(text);
    if (!may_expand)
        g_string_replace(escaped, "${", "$${", 0);
    g_autoptr(json_t) json = json_text(escaped->str);
    char *quoted = json_dumps(json, JSON_ENCODE_ANY);
    g_string_append_printf(yaml, "%s\n", quoted);
    free(quoted);
}

static void put_list(GString *yaml, const char *key, char **items) {
    if (items)
        g_string_append_printf(yaml, "%s:\n", key);
    for (; items && *items; items++)
        put_quoted(g_string_append(yaml, "  - "), *items, false);
}

// ${file:...} starts from the job file's folder there, and from the current one here.
static void put_url(GString *yaml, const char *key, const char *url) {
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *anchored = g_strconcat("${file:", directory, "/", NULL);
    g_auto(GStrv) parts = g_regex_split_simple("(?<!\\$)\\$\\{file:(?!/)", url, 0, 0);
    g_autofree char *joined = g_strjoinv(anchored, parts);
    g_string_append_printf(yaml, "%s: ", key);
    put_quoted(yaml, joined, true);
}

static bool is_given_again(char **pair) {
    for (char **later = pair + 2; *later; later += 2) {
        if (strcmp(*later, *pair) == 0)
            return true;
    }
    return false;
}

bool arguments_save_job(const Arguments *arguments, const Job *job, Error **err) {
    g_autoptr(GString) yaml = g_string_new("name: ");
    put_quoted(yaml, job->options.name, false);
    put_url(yaml, "source", arguments->operands[0]);
    put_url(yaml, "target", arguments->operands[1]);
    for (char **pair = arguments->overrides; pair && *pair; pair += 2) {
        if (strcmp(pair[0], "name") == 0 || is_given_again(pair))
            continue;
        g_string_append_printf(yaml, "%s: ", pair[0]);
        put_quoted(yaml, pair[1], false);
    }
    put_list(yaml, "exclude", arguments->excludes);
    put_list(yaml, "tables", arguments->tables);
    if (g_file_test(arguments->save, G_FILE_TEST_EXISTS)) {
        error_set(err, ERROR_CONFIG, "%s exists already", arguments->save);
        return HINT(err, "Remove it, or save under another name");
    }
    // For the owner alone, since the URLs are as they were typed.
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(arguments->save, yaml->str, -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                    &failure) ||
           FAIL(err, ERROR_CONFIG, "%s", failure->message);
}
