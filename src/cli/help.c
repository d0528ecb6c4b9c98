// --help, from the same tables that parse the flags.
#include "cli/arguments.h"

#include <stdio.h>

static char *value_name(const Option *option) {
    static const char *const names[] = {
        [OPTION_TEXT] = "TEXT",     [OPTION_FLAG] = "",     [OPTION_NUMBER] = "N",
        [OPTION_DURATION] = "TIME", [OPTION_SIZE] = "SIZE", [OPTION_LIST] = "PATTERN"};
    return option->kind == OPTION_CHOICE ? g_strjoinv("|", (char **)option->choices)
                                         : g_strdup(names[option->kind]);
}

static void print_flags(const Option *option) {
    for (; option->name; option++) {
        if (option->file_only)
            continue;
        g_autofree char *name = g_strdelimit(g_strdup(option->name), "_", '-');
        g_autofree char *value = value_name(option);
        g_autofree char *usage = g_strdup_printf("--%s %s", name, value);
        printf("  %-24s %s\n", usage, option->help);
    }
}

static void print_overview(void) {
    puts("Tailrace copies tables between databases, and keeps them in step from the source's "
         "log.\n\n"
         "Usage: tailrace COMMAND JOB_FILE [FLAGS]\n"
         "       tailrace COMMAND SOURCE_URL TARGET_URL [FLAGS]\n\nCommands:");
    for (CommandKind kind = 0; kind < COMMANDS; kind++)
        printf("  %-8s %s\n", commands[kind].name, commands[kind].summary);
    puts("\nExample:\n  tailrace sync 'mysql://repl:${MYSQL_PASSWORD}@db/shop' "
         "clickhouse://default@warehouse/shop\n\n`tailrace COMMAND --help` lists a command's "
         "flags.");
}

void arguments_print_help(const Arguments *arguments) {
    if (arguments->command == COMMANDS) {
        print_overview();
        return;
    }
    const Command *command = &commands[arguments->command];
    printf("%s.\n\nUsage: tailrace %s JOB_FILE [FLAGS]\n       tailrace %s SOURCE_URL TARGET_URL "
           "[FLAGS]\n\nFlags:\n",
           command->summary, command->name, command->name);
    print_flags(command->flags);
    if (command->shapes_tables) {
        print_flags(job_options);
        print_flags(table_options);
    } else {
        print_flags((const Option[]){*option_find(job_options, "name"), {0}});
    }
    print_flags(common_flags);
}
