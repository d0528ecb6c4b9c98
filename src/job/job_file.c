#include "job/job_file.h"

#include "base/file.h"
#include "job/expand.h"

#include <yaml.h>

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

typedef struct {
    const char *path;
    const char *directory;
    yaml_document_t *document;
    Job *job;
} Loader;

// Keys that are not plain options, listed so that a slip for one gets its suggestion.
enum { KEY_SOURCE, KEY_TARGET, KEY_TABLES, KEY_EXCLUDE };
static const Option job_keys[] = {
    {.name = "source"}, {.name = "target"}, {.name = "tables"}, {.name = "exclude"}, {0}};
static const Option entry_keys[] = {{.name = "name"}, {0}};

static bool at(const Loader *loader, const yaml_node_t *node, Error **err) {
    return CONTEXT(err, "%s:%zu", loader->path, node->start_mark.line + 1);
}

static bool fail_at(const Loader *loader, const yaml_node_t *node, const char *subject,
                    const char *problem, const char *hint, Error **err) {
    error_set(err, ERROR_CONFIG, "%s %s", subject, problem);
    error_set_hint(err, "%s", hint);
    return at(loader, node, err);
}

static yaml_node_t *node_at(const Loader *loader, int index) {
    return yaml_document_get_node(loader->document, index);
}

static bool is_blank(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && node->data.scalar.length == 0;
}

// As it was typed; or NULL.
static const char *scalar(const Loader *loader, const yaml_node_t *node, const char *subject,
                          Error **err) {
    if (node->type != YAML_SCALAR_NODE)
        fail_at(loader, node, subject, "takes a single value",
                "Put the value in quotes if it starts with { or [", err);
    else if (is_blank(node) || strlen((char *)node->data.scalar.value) != node->data.scalar.length)
        fail_at(loader, node, subject, "has no usable value", "Give it one, or remove the line",
                err);
    else
        return (const char *)node->data.scalar.value;
    return NULL;
}

static char *expanded(const Loader *loader, const yaml_node_t *node, const char *subject,
                      Error **err) {
    const char *raw = scalar(loader, node, subject, err);
    char *text = raw ? expand(raw, (Expansion){loader->directory, false}, err) : NULL;
    if (raw && !text)
        at(loader, node, err);
    return text;
}

// A list's items; a lone value is a list of one.
static GPtrArray *items_of(const Loader *loader, yaml_node_t *node) {
    GPtrArray *items = g_ptr_array_new();
    if (node->type != YAML_SEQUENCE_NODE) {
        g_ptr_array_add(items, node);
        return items;
    }
    for (int *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++)
        g_ptr_array_add(items, node_at(loader, *item));
    return items;
}

// A mapping's keys and values in turn, each key a scalar that occurs once; or NULL.
static GPtrArray *pairs_of(const Loader *loader, const yaml_node_t *node, const char *subject,
                           Error **err) {
    if (node->type != YAML_MAPPING_NODE) {
        fail_at(loader, node, subject, "is not a set of `name: value` lines",
                "Check the indentation, and that a space follows each colon", err);
        return NULL;
    }
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        yaml_node_t *key = node_at(loader, pair->key);
        const char *name = scalar(loader, key, "a name", err);
        if (!name)
            return NULL;
        if (!g_hash_table_add(seen, g_strdelimit(g_utf8_casefold(name, -1), "-", '_'))) {
            fail_at(loader, key, name, "is given twice", "Keep one of them", err);
            return NULL;
        }
        g_ptr_array_add(pairs, key);
        g_ptr_array_add(pairs, node_at(loader, pair->value));
    }
    return g_steal_pointer(&pairs);
}

static const char *key_at(const GPtrArray *pairs, size_t index) {
    return (const char *)((yaml_node_t *)pairs->pdata[index])->data.scalar.value;
}

static bool load_option(const Loader *loader, const Option *option, yaml_node_t *node,
                        void *settings, Error **err) {
    g_autoptr(GPtrArray) values = NULL;
    if (option->kind == OPTION_MAP)
        values = pairs_of(loader, node, option->name, err);
    else if (option->kind == OPTION_LIST)
        values = items_of(loader, node);
    else
        g_ptr_array_add(values = g_ptr_array_new(), node);
    option_clear(option, settings); // the job's default
    for (size_t i = 0; values && i < values->len; i++) {
        g_autofree char *text = expanded(loader, values->pdata[i], option->name, err);
        if (!text)
            return false;
        if (!option_set(option, settings, text, err))
            return at(loader, values->pdata[i], err);
    }
    return values != NULL;
}

static bool check_table_options(const Loader *loader, const yaml_node_t *node,
                                const TableOptions *options, Error **err) {
    if (options->as && g_regex_match_simple("\\{(?!table\\}|schema\\})", options->as, 0, 0))
        return fail_at(loader, node, "as", "has an unknown placeholder", "Use {table} and {schema}",
                       err);
    if (options->create && !strstr(options->create, "{table}"))
        return fail_at(
            loader, node, "create", "lacks {table}",
            "Write CREATE TABLE {table} (...): the job loads the table under another name first",
            err);
    return true;
}

// It goes inside a statement of ours, where a semicolon cannot stand.
static bool check_query(const Loader *loader, const yaml_node_t *name, const TableEntry *entry,
                        Error **err) {
    char *query = entry->options.query;
    if (!query)
        return true;
    for (char *end = strchr(query, 0); end > query && (end[-1] == ';' || g_ascii_isspace(end[-1]));)
        *--end = 0;
    return entry->pattern->is_name ||
           fail_at(loader, name, entry->pattern->text, "is a pattern, and has a query",
                   "Give the query's table a plain name", err);
}

static TableEntry *add_entry(const Loader *loader, const yaml_node_t *name, Error **err) {
    g_autofree char *pattern = expanded(loader, name, "a table's name", err);
    if (!pattern)
        return NULL;
    for (size_t i = 0; i < loader->job->entries->len; i++) {
        if (strcmp(((TableEntry *)loader->job->entries->pdata[i])->pattern->text, pattern) == 0) {
            fail_at(loader, name, pattern, "is listed twice", "Keep one entry for each table", err);
            return NULL;
        }
    }
    g_autofree char *place = g_strdup_printf("%s:%zu", loader->path, name->start_mark.line + 1);
    TableEntry *entry = job_add_entry(loader->job, pattern, place, err);
    if (!entry)
        at(loader, name, err);
    return entry;
}

static bool load_entry(const Loader *loader, const yaml_node_t *node, Error **err) {
    if (node->type == YAML_SCALAR_NODE)
        return add_entry(loader, node, err);
    g_autoptr(GPtrArray) pairs = pairs_of(loader, node, "an item of tables", err);
    if (!pairs)
        return false;
    const yaml_node_t *name = NULL;
    for (size_t i = 0; i < pairs->len; i += 2) {
        if (option_find(entry_keys, key_at(pairs, i))) {
            name = pairs->pdata[i + 1];
        } else if (!option_find(table_options, key_at(pairs, i))) {
            option_fail_unknown((const Option *[]){entry_keys, table_options, NULL},
                                key_at(pairs, i), err);
            return at(loader, pairs->pdata[i], err);
        }
    }
    if (!name)
        return fail_at(loader, node, "this table", "has no name", "Start it with `- name: TABLE`",
                       err);
    TableEntry *entry = add_entry(loader, name, err);
    for (size_t i = 0; entry && i < pairs->len; i += 2) {
        const Option *option = option_find(table_options, key_at(pairs, i));
        if (option && !(load_option(loader, option, pairs->pdata[i + 1], &entry->options, err) &&
                        check_table_options(loader, pairs->pdata[i], &entry->options, err)))
            return false;
        entry->inherits_exclusions &= option != option_find(table_options, "exclude_columns");
        entry->inherits_types &= option != option_find(table_options, "types");
    }
    return entry && check_query(loader, name, entry, err);
}

static bool load_tables(const Loader *loader, yaml_node_t *node, Error **err) {
    g_autoptr(GPtrArray) items = items_of(loader, node);
    if (items->len == 0 || is_blank(node))
        return fail_at(loader, node, "tables", "is empty",
                       "List some, or remove the line to take every table", err);
    for (size_t i = 0; i < items->len; i++) {
        if (!load_entry(loader, items->pdata[i], err))
            return false;
    }
    return true;
}

static bool load_exclusions(const Loader *loader, yaml_node_t *node, Error **err) {
    g_autoptr(GPtrArray) items = items_of(loader, node);
    for (size_t i = 0; i < items->len && !is_blank(node); i++) {
        g_autofree char *text = expanded(loader, items->pdata[i], "exclude", err);
        if (!text)
            return false;
        if (!job_add_pattern(loader->job->excluded, text, err))
            return at(loader, items->pdata[i], err);
    }
    return true;
}

static bool load_endpoint(const Loader *loader, const yaml_node_t *node, bool is_source,
                          Error **err) {
    const char *url = scalar(loader, node, is_source ? "source" : "target", err);
    return url && (job_set_endpoint(loader->job, is_source, url, loader->directory, err) ||
                   at(loader, node, err));
}

static bool load_targets(const Loader *loader, yaml_node_t *node, Error **err) {
    g_autoptr(GPtrArray) items = items_of(loader, node);
    for (size_t i = 0; i < items->len; i++) {
        if (!load_endpoint(loader, items->pdata[i], false, err))
            return false;
    }
    return true;
}

static bool load_setting(const Loader *loader, const yaml_node_t *key, yaml_node_t *value,
                         Error **err) {
    const char *name = (const char *)key->data.scalar.value;
    Job *job = loader->job;
    const Option *option = option_find(job_keys, name);
    if (option == &job_keys[KEY_TABLES])
        return true; // once every default is known
    if (option == &job_keys[KEY_EXCLUDE])
        return load_exclusions(loader, value, err);
    if (option == &job_keys[KEY_TARGET])
        return load_targets(loader, value, err);
    if (option)
        return load_endpoint(loader, value, true, err);
    if (option_find(table_options, name) == option_find(table_options, "query"))
        return fail_at(loader, key, "query", "cannot be a default",
                       "Put it under its table: `- name: TABLE`, then `query: ...`", err);
    if ((option = option_find(job_options, name)))
        return load_option(loader, option, value, &job->options, err);
    if ((option = option_find(table_options, name)))
        return load_option(loader, option, value, &job->defaults, err) &&
               check_table_options(loader, key, &job->defaults, err);
    if (strchr(name, '@') || strstr(name, "//")) // a URL, with its password
        return fail_at(loader, key, "this line", "is not `name: value`",
                       "Put a space after the first colon", err);
    option_fail_unknown((const Option *[]){job_keys, job_options, table_options, NULL}, name, err);
    return at(loader, key, err);
}

static bool load_job(const Loader *loader, const yaml_node_t *root, Error **err) {
    g_autoptr(GPtrArray) pairs = pairs_of(loader, root, "the job", err);
    if (!pairs)
        return false;
    yaml_node_t *tables = NULL;
    for (size_t i = 0; i < pairs->len; i += 2) {
        if (!load_setting(loader, pairs->pdata[i], pairs->pdata[i + 1], err))
            return false;
        if (option_find(job_keys, key_at(pairs, i)) == &job_keys[KEY_TABLES])
            tables = pairs->pdata[i + 1];
    }
    if (!loader->job->source)
        return fail_at(loader, root, "the job", "has no source",
                       "Add `source: mysql://user:password@host/database`", err);
    if (!loader->job->target)
        return fail_at(loader, root, "the job", "has no target",
                       "Add `target: clickhouse://user:password@host/database`", err);
    return !tables || load_tables(loader, tables, err);
}

// The usual causes come with text that was pasted from a page.
static const char *syntax_hint(const yaml_parser_t *parser, Bytes text) {
    int next = parser->buffer.pointer ? *parser->buffer.pointer : 0;
    if (parser->error == YAML_READER_ERROR)
        return "Save the file as UTF-8";
    if (next == '\t' || strstr(parser->problem, "tab character"))
        return "Indent with spaces, not tabs";
    if (next == '`')
        return "Remove the lines of backticks around the YAML";
    if (memmem(text.data, text.size, "\u00a0", strlen("\u00a0")))
        return "The file has non-breaking spaces: replace them with plain ones";
    return "Check the indentation, and put quotes around a value that starts with * { [ or holds "
           "': '";
}

static bool fail_syntax(const yaml_parser_t *parser, Bytes text, const char *path, Error **err) {
    size_t line = parser->problem_mark.line;
    for (size_t i = 0;
         parser->error == YAML_READER_ERROR && i < MIN(parser->problem_offset, text.size); i++)
        line += text.data[i] == '\n';
    error_set(err, ERROR_CONFIG, "%s:%zu: this is not valid YAML: %s", path, line + 1,
              parser->problem);
    return HINT(err, "%s", syntax_hint(parser, text));
}

static void start_parser(yaml_parser_t *parser, Bytes text) {
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, text.size ? text.data : (const uint8_t *)"", text.size);
}

// libyaml slows down badly on deep nesting, so that is looked for before the document is built.
static bool check_depth(Bytes text, const char *path, Error **err) {
    g_auto(yaml_parser_t) parser;
    start_parser(&parser, text);
    yaml_event_t event;
    for (int depth = 0; yaml_parser_parse(&parser, &event);) {
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        if (depth > JOB_FILE_DEEPEST)
            return FAIL(err, ERROR_CONFIG, "%s:%zu: this is nested deeper than the limit of %d",
                        path, line, JOB_FILE_DEEPEST);
        if (type == YAML_STREAM_END_EVENT)
            return true;
    }
    return fail_syntax(&parser, text, path, err);
}

static bool load_only_document(Loader *loader, Bytes text, Error **err) {
    g_auto(yaml_parser_t) parser;
    start_parser(&parser, text);
    g_auto(yaml_document_t) document = {0};
    g_auto(yaml_document_t) following = {0};
    if (!yaml_parser_load(&parser, &document) || !yaml_parser_load(&parser, &following))
        return fail_syntax(&parser, text, loader->path, err);
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    const yaml_node_t *more = yaml_document_get_root_node(&following);
    if (!root) {
        error_set(err, ERROR_CONFIG, "%s:1: the file is empty", loader->path);
        return HINT(err, "A job needs at least `source` and `target`");
    }
    if (more && !is_blank(more))
        return fail_at(loader, more, "a second job", "starts here", "Keep one job in each file",
                       err);
    Loader reading = *loader;
    reading.document = &document;
    return load_job(&reading, root, err);
}

Job *job_file_parse(Bytes text, const char *path, Error **err) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute);
    g_autoptr(Job) job = job_new();
    return check_depth(text, path, err) &&
                   load_only_document(&(Loader){path, directory, NULL, job}, text, err)
               ? g_steal_pointer(&job)
               : NULL;
}

Job *job_file_load(const char *path, Error **err) {
    g_auto(Buffer) text = {0};
    return read_small_file(path, JOB_FILE_LARGEST, &text, err)
               ? job_file_parse(buffer_bytes(&text), path, err)
               : NULL;
}
