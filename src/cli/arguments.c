#include "cli/arguments.h"

#include "base/text.h"

#define AT(member) .offset = offsetof(Arguments, member)
const Option common_flags[] = {
    {"table", OPTION_LIST, AT(tables),
     "Take these tables: a name, a glob or /a regex/. Repeatable"},
    {"exclude", OPTION_LIST, AT(excludes), "Leave these tables out. Repeatable"},
    {"json", OPTION_FLAG, AT(json), "Print the result as JSON"},
    {"quiet", OPTION_FLAG, AT(quiet), "Log only warnings and errors"},
    {"verbose", OPTION_FLAG, AT(verbose), "Also log each statement"},
    {"help", OPTION_FLAG, AT(help), "Show this help"},
    {"version", OPTION_FLAG, AT(version), "Show the version"},
    {0},
};

static const Option plan_flags[] = {
    {"for", OPTION_CHOICE, AT(plan_for), "The command to check for. Default: sync",
     (const char *const[]){"sync", "copy", NULL}},
    {"save", OPTION_TEXT, AT(save), "Write the URLs and flags to this job file"},
    {0},
};

static const Option copy_flags[] = {
    {"schema_only", OPTION_FLAG, AT(schema_only), "Create the missing tables, and copy nothing"},
    {0},
};

static const Option sync_flags[] = {
    {"until_caught_up", OPTION_FLAG, AT(until_caught_up),
     "Exit once all that was committed before the start is in the target"},
    {"no_copy", OPTION_FLAG, AT(no_copy), "Copy nothing, and only follow the log. Needs --from"},
    {"from", OPTION_TEXT, AT(from),
     "Where --no-copy starts: now, an SCN, FILE:OFFSET or a GTID set"},
    {0},
};

static const Option status_flags[] = {
    {"max_lag", OPTION_DURATION, AT(max_lag),
     "Exit with 1 if the job is not running, is later than this, or has set a table aside",
     .max = INT32_MAX},
    {0},
};

const Command commands[COMMANDS] = {
    {"plan", "Check both servers and show what a run would do. Changes nothing", plan_flags, true},
    {"copy", "Create the tables, copy their rows, and exit", copy_flags, true},
    {"sync", "Create and copy the tables, then follow the source's log", sync_flags, true},
    {"status", "Show each table's phase and progress, and the lag", status_flags, false},
    {"reset", "Forget the job's positions. The data stays", (const Option[]){{0}}, false},
};

static const Option operands_option = {"", OPTION_LIST, AT(operands)};
static const Option overrides_option = {"", OPTION_LIST, AT(overrides)};

// A word that is out of place may be a URL with its password.
static const char *safe_to_show(const char *word) {
    return strpbrk(word, ":@=") ? "..." : word;
}

static bool parse_command(Arguments *arguments, const char *word, Error **err) {
    const char *names[COMMANDS + 1] = {0};
    if (strcmp(word, "help") == 0)
        return arguments->help = true;
    for (CommandKind kind = 0; kind < COMMANDS; kind++) {
        names[kind] = commands[kind].name;
        if (g_ascii_strcasecmp(word, names[kind]) == 0) {
            arguments->command = kind;
            return true;
        }
    }
    const char *closest = text_closest(word, names);
    error_set(err, ERROR_CONFIG, "'%s' is not a command", safe_to_show(word));
    return closest ? HINT(err, "Did you mean '%s'?", closest) : HINT(err, "See `tailrace --help`");
}

static bool fail_flag(const char *name, const Option *const *tables, Error **err) {
    for (CommandKind kind = 0; kind < COMMANDS; kind++) {
        if (option_find(commands[kind].flags, name))
            return FAIL(err, ERROR_CONFIG, "--%s belongs after `tailrace %s`", name,
                        commands[kind].name);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *tables; tables++) {
        for (const Option *option = *tables; option->name; option++) {
            if (!option->file_only)
                g_ptr_array_add(names, g_strdelimit(g_strdup(option->name), "_", '-'));
        }
    }
    g_ptr_array_add(names, NULL);
    const char *closest = text_closest(name, (const char *const *)names->pdata);
    error_set(err, ERROR_CONFIG, "unknown flag --%s", safe_to_show(name));
    return closest ? HINT(err, "Did you mean --%s?", closest) : HINT(err, "See `tailrace --help`");
}

// Takes the next word too, where that is the flag's value.
static bool parse_flag(Arguments *arguments, char ***word, Error **err) {
    const char *text = strcmp(**word, "-h") == 0 ? "help" : **word + strspn(**word, "-");
    const char *value = strchr(text, '=');
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    const Option *own =
        arguments->command < COMMANDS ? commands[arguments->command].flags : common_flags;
    const Option *const tables[] = {common_flags, own, job_options, table_options, NULL};
    const Option *option = NULL;
    size_t table = 0;
    while (tables[table] && !(option = option_find(tables[table], name)))
        table++;
    if (!option)
        return fail_flag(name, tables, err);
    if (option->file_only)
        return FAIL(err, ERROR_CONFIG, "`%s` can only be set in a job file", option->name);
    if (value)
        value++;
    else if (option->kind == OPTION_FLAG)
        value = "true";
    else if (!(*word)[1] || g_str_has_prefix((*word)[1], "--"))
        return FAIL(err, ERROR_CONFIG, "--%s needs a value", name);
    else
        value = *++*word;
    if (tables[table] == job_options || tables[table] == table_options)
        return option_set(&overrides_option, arguments, option->name, err) &&
               option_set(&overrides_option, arguments, value, err);
    return option_set(option, arguments, value, err);
}

bool arguments_parse(Arguments *arguments, char **words, Error **err) {
    *arguments = (Arguments){.command = COMMANDS, .max_lag = -1};
    for (char **word = words; *word; word++) {
        bool parsed = **word == '-' && (*word)[1] ? parse_flag(arguments, &word, err)
                      : arguments->command == COMMANDS
                          ? parse_command(arguments, *word, err)
                          : option_set(&operands_option, arguments, *word, err);
        if (!parsed)
            return false;
    }
    if (arguments->no_copy == !arguments->from) {
        error_set(err, ERROR_CONFIG, "--no-copy and --from go together");
        return HINT(err, "Write `--no-copy --from now`, or give a position");
    }
    return true;
}

void arguments_clear(Arguments *arguments) {
    options_clear(common_flags, arguments);
    for (CommandKind kind = 0; kind < COMMANDS; kind++)
        options_clear(commands[kind].flags, arguments);
    g_strfreev(arguments->operands);
    g_strfreev(arguments->overrides);
}
