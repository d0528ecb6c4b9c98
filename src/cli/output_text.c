#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"

// Columns of text. A heading that starts with a space is aligned to the right.
typedef struct {
    const char *const *headings;
    size_t width;
    GPtrArray *cells;
} Grid;

static void grid_add_take(Grid *grid, char *text) {
    g_ptr_array_add(grid->cells, terminal_safe(text));
    g_free(text);
}

static Grid grid_new(const char *const *headings) {
    Grid grid = {headings, g_strv_length((char **)headings),
                 g_ptr_array_new_with_free_func(g_free)};
    for (; *headings; headings++)
        grid_add_take(&grid, g_strchug(g_strdup(*headings)));
    return grid;
}

static void grid_print_and_clear(Grid *grid) {
    g_autofree long *widths = g_new0(long, grid->width);
    for (size_t i = 0; i < grid->cells->len; i++)
        widths[i % grid->width] =
            MAX(widths[i % grid->width], g_utf8_strlen(grid->cells->pdata[i], -1));
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < grid->cells->len; i++) {
        size_t column = i % grid->width;
        const char *cell = grid->cells->pdata[i];
        int padding = (int)(widths[column] - g_utf8_strlen(cell, -1));
        bool right = *grid->headings[column] == ' ';
        g_string_append_printf(line, "%*s%s%*s  ", right ? padding : 0, "", cell,
                               right ? 0 : padding, "");
        if (column + 1 == grid->width) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_ptr_array_unref(grid->cells);
}

static void print_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void print_line(FILE *stream, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = terminal_safe(text);
    fprintf(stream, "%s\n", safe);
}

void print_findings(FILE *stream, const Findings *findings, FindingLevel least) {
    for (int level = FINDING_PROBLEM; level >= (int)least; level--) {
        for (size_t i = 0; i < findings->len; i++) {
            const Finding *finding = findings->pdata[i];
            if ((int)finding->level != level)
                continue;
            print_line(stream, "%s: %s%s%s", finding_level_names[level],
                       finding->table ? finding->table : "", finding->table ? ": " : "",
                       finding->message);
            if (finding->fix)
                print_line(stream, "    %s", finding->fix);
        }
    }
}

static char *key_text(const Schema *schema) {
    GString *text = g_string_new(schema && schema->key_count == 0 ? "(none)" : "");
    for (size_t i = 0; schema && i < schema->key_count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", schema->fields[schema->key[i]].name);
    return g_string_free(text, false);
}

static const char *action_text(const PlannedTable *table, Purpose purpose) {
    if (table->continues)
        return "go on following";
    if (!table->info)
        return "gone from the source";
    if (!table->verdict.schema)
        return "refused";
    if (!table->facts.id)
        return "create and copy";
    Strategy strategy = table_strategy(&table->entry->options);
    if (table->verdict.pours && purpose == PURPOSE_COPY && strategy != STRATEGY_REPLACE)
        return strategy == STRATEGY_UPSERT   ? "upsert"
               : strategy == STRATEGY_APPEND ? "append"
                                             : "empty and load";
    if (!table->verdict.made)
        return table->facts.has_rows ? "replace the rows of your table" : "copy into your table";
    return purpose == PURPOSE_COPY ? "replace" : "rebuild";
}

static void print_planned_tables(const Plan *plan, Purpose purpose) {
    Grid grid =
        grid_new((const char *[]){"TABLE", "TARGET", " ABOUT ROWS", " SIZE", "KEY", "WILL", NULL});
    for (size_t i = 0; i < plan->tables->len; i++) {
        const PlannedTable *table = plan->tables->pdata[i];
        grid_add_take(&grid, g_strdup(table->source->name));
        grid_add_take(&grid, g_strdup(table->target));
        grid_add_take(&grid, text_count(table->info ? table->info->rows : 0));
        g_autofree char *size = g_format_size(table->info ? table->info->bytes : 0);
        grid_add_take(&grid, g_str_to_ascii(size, "C"));
        grid_add_take(&grid, key_text(table->verdict.schema));
        grid_add_take(&grid, g_strdup(action_text(table, purpose)));
    }
    grid_print_and_clear(&grid);
}

void print_plan(const Job *job, const Plan *plan, Purpose purpose) {
    print_line(stdout, "Job     %s", job->options.name);
    print_line(stdout, "Source  %s (%s)", job->source->display, plan->source_version);
    print_line(stdout, "Target  %s (%s)", job->target->display, plan->target_version);
    puts("");
    if (plan->tables->len)
        print_planned_tables(plan, purpose);
    for (size_t i = 0; i < plan->tables->len; i++) {
        const char *ddl = ((PlannedTable *)plan->tables->pdata[i])->ddl;
        g_auto(GStrv) lines = g_strsplit(ddl ? ddl : "", "\n", -1);
        for (char **line = lines; *line; line++) {
            fputs(line == lines ? "\n" : "", stdout);
            print_line(stdout, "%s%s", *line, line[1] ? "" : ";");
        }
    }
    fputs(plan->findings->len ? "\n" : "", stdout);
    print_findings(stdout, plan->findings, FINDING_NOTE);
    const char *command = purpose == PURPOSE_COPY ? "copy" : "sync";
    printf(findings_problem(plan->findings, 0)
               ? "\nNot ready: `tailrace %s` would refuse this job.\n"
               : "\nReady for `tailrace %s`.\n",
           command);
}

static char *remarks(const TableReport *table) {
    GString *text = g_string_new(NULL);
    if (table->phase == PHASE_LOADING && table->rows_expected)
        g_string_append_printf(text, "about %d%% copied; ",
                               (int)MIN(table->tally.rows_copied * 100 / table->rows_expected, 99));
    if (table->tally.unfit)
        g_string_append_printf(text, "unfit values replaced: %" G_GUINT64_FORMAT "; ",
                               table->tally.unfit);
    if (table->tally.zero_dates)
        g_string_append_printf(text, "zero dates as NULL: %" G_GUINT64_FORMAT "; ",
                               table->tally.zero_dates);
    if (table->reason)
        g_string_append_printf(text, "%s; ", table->reason);
    return g_string_free(g_string_truncate(text, MAX(text->len, 2) - 2), false);
}

static void print_tables(const Report *report) {
    Grid grid = grid_new((const char *[]){"TABLE", "PHASE", " ROWS COPIED", " CHANGES", "", NULL});
    for (size_t i = 0; i < report->tables->len; i++) {
        const TableReport *table = report_table(report, i);
        grid_add_take(&grid, g_strdup(table->name));
        grid_add_take(&grid, g_strdelimit(g_strdup(phase_names[table->phase]), "_", ' '));
        grid_add_take(&grid, text_count(table->tally.rows_copied));
        grid_add_take(&grid, text_count(table->tally.changes));
        grid_add_take(&grid, remarks(table));
    }
    grid_print_and_clear(&grid);
}

void print_status(const Report *report) {
    if (!report->known) {
        print_line(stdout, "The job %s has not run in this target.", report->job);
        return;
    }
    g_autofree char *saved =
        text_duration((double)MAX(g_get_real_time() / SECONDS - report->saved_at, 0));
    print_line(stdout, "Job       %s: %s, last saved %s ago", report->job,
               report->running ? "running" : "not running", saved);
    if (report->running && report->waiting)
        print_line(stdout, "Waiting   for %s", report->waiting);
    if (report->position)
        print_line(stdout, "Position  %s", report->position);
    g_autofree char *lag = text_duration((double)report->lag);
    if (report->lag >= 0)
        print_line(stdout, "Lag       %s", lag);
    puts("");
    print_tables(report);
}

void print_result(const Report *report, double seconds) {
    print_tables(report);
    g_autofree char *duration = text_duration(seconds);
    size_t aside = report_count(report, PHASE_SET_ASIDE);
    printf("\n%u %s in %s", report->tables->len, report->tables->len == 1 ? "table" : "tables",
           duration);
    printf(aside ? ", %zu set aside.\n" : ".\n", aside);
}
