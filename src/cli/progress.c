#include "cli/progress.h"

#include "base/text.h"
#include "cli/terminal.h"

#define MOST_BARS 8
#define NAME_WIDTH 22
#define BAR_WIDTH 24
#define SMOOTHING_SECONDS 2.0
#define COPY_LOG_INTERVAL (5 * SECONDS)
#define FOLLOW_LOG_INTERVAL (60 * SECONDS)

static void update_rate(Rate *rate, uint64_t count, double seconds) {
    double now = count > rate->last ? (double)(count - rate->last) / seconds : 0;
    double weight = rate->value > 0 ? MIN(seconds / SMOOTHING_SECONDS, 1) : 1;
    rate->value += (now - rate->value) * weight;
    rate->last = count;
}

static uint64_t rows_left(const Report *report) {
    uint64_t left = 0;
    for (size_t i = 0; i < report->tables->len; i++) {
        const TableReport *table = report_table(report, i);
        uint64_t copied = table->phase == PHASE_LOADING ? table->tally.rows_copied : 0;
        if (table->phase <= PHASE_LOADING)
            left += table->rows_expected - MIN(copied, table->rows_expected);
    }
    return left;
}

static size_t tables_under_way(const Report *report) {
    return report_count(report, PHASE_STALE) + report_count(report, PHASE_LOADING) +
           report_count(report, PHASE_DRAINING);
}

static char *copy_line(const Progress *progress, const Report *report) {
    g_autofree char *rows = text_count(report_total(report).rows_copied);
    g_autofree char *rate = text_count((uint64_t)progress->rows.value);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "copying: %zu of %u tables done, %s rows, %s rows/s",
                    report->tables->len - tables_under_way(report), report->tables->len, rows,
                    rate);
    if (progress->rows.value >= 1 && rows_left(report)) {
        g_autofree char *left = text_duration((double)rows_left(report) / progress->rows.value);
        g_string_append_printf(line, ", about %s left", left);
    }
    return g_string_free(line, false);
}

static char *follow_line(const Progress *progress, const Report *report) {
    g_autofree char *changes = text_count(report_total(report).changes);
    g_autofree char *rate = text_count((uint64_t)progress->changes.value);
    g_autofree char *lag = report->lag > 1 ? text_duration((double)report->lag) : NULL;
    return g_strdup_printf("following: %zu of %u tables live, %s changes, %s/s, %s%s",
                           report_count(report, PHASE_LIVE), report->tables->len, changes, rate,
                           lag               ? lag
                           : report->lag < 0 ? "catching up"
                                             : "up to date",
                           lag ? " behind" : "");
}

static void add_line(GString *block, const char *line) {
    g_autofree char *safe = terminal_safe(line);
    int room = terminal_width() - 1;
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if ((room -= g_unichar_iswide(character) ? 2 : 1) >= 0)
            g_string_append_unichar(block, character);
    }
    g_string_append_c(block, '\n');
}

// The source's row count is an estimate, so a bar stops short of the end until the table is done.
static void add_bar(GString *block, const TableReport *table) {
    double done =
        MIN((double)table->tally.rows_copied / (double)MAX(table->rows_expected, 1), 0.99);
    g_autofree char *rows = text_count(table->tally.rows_copied);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  %-*.*s ", NAME_WIDTH, NAME_WIDTH, table->name);
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        g_string_append(line, cell < done * BAR_WIDTH ? "█" : "░");
    g_string_append_printf(line, " %2d%%  %s rows", (int)(done * 100), rows);
    add_line(block, line->str);
}

static void draw(const Report *report, const char *summary) {
    g_autoptr(GString) block = g_string_new(NULL);
    for (size_t i = 0, bars = 0; i < report->tables->len && bars < MOST_BARS; i++) {
        if (report_table(report, i)->phase == PHASE_LOADING) {
            add_bar(block, report_table(report, i));
            bars++;
        }
    }
    add_line(block, summary);
    if (report->waiting) {
        g_autofree char *waiting = g_strconcat("waiting for ", report->waiting, NULL);
        add_line(block, waiting);
    }
    terminal_show(block->str);
}

void progress_observe(void *context, const Report *report) {
    Progress *progress = context;
    gint64 now = g_get_monotonic_time();
    Tally total = report_total(report);
    if (!progress->looked_at)
        *progress = (Progress){now - 1,       now,  {0, total.rows_copied}, {0, total.changes},
                               total.changes, false};
    double seconds = (double)(now - progress->looked_at) / SECONDS;
    update_rate(&progress->rows, total.rows_copied, seconds);
    update_rate(&progress->changes, total.changes, seconds);
    progress->looked_at = now;

    bool copying = tables_under_way(report) > 0 || report_count(report, PHASE_LIVE) == 0;
    g_autofree char *summary =
        copying ? copy_line(progress, report) : follow_line(progress, report);
    if (terminal_is_live()) {
        draw(report, summary);
        return;
    }
    bool due = copying ? now - progress->logged_at > COPY_LOG_INTERVAL
                       : !progress->announced || (now - progress->logged_at > FOLLOW_LOG_INTERVAL &&
                                                  total.changes != progress->changes_logged);
    if (!due)
        return;
    g_info("%s", summary);
    progress->logged_at = now;
    progress->changes_logged = total.changes;
    progress->announced = !copying;
}
