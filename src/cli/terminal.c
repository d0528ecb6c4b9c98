#include "cli/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct {
    GMutex mutex;
    GLogLevelFlags least;
    bool live;
    char *block;
} terminal;

char *terminal_safe(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(safe, "\\x%02x", character);
        else
            g_string_append_unichar(safe, character);
    }
    return g_string_free(safe, false);
}

// In one write, so that it does not flicker.
static void redraw(const char *line, const char *block) {
    g_mutex_lock(&terminal.mutex);
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = terminal.block; at && (at = strchr(at, '\n')); at++)
        g_string_append(out, "\033[A\033[2K");
    if (block) {
        g_free(terminal.block);
        terminal.block = g_strdup(block);
    }
    g_string_append_printf(out, "%s%s", line, terminal.block ? terminal.block : "");
    fputs(out->str, stderr);
    g_mutex_unlock(&terminal.mutex);
}

static void write_log(const char *domain, GLogLevelFlags flags, const char *message, void *unused) {
    (void)domain, (void)unused;
    GLogLevelFlags level = flags & G_LOG_LEVEL_MASK;
    if (level > terminal.least)
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, terminal.live ? "%T" : "%FT%T%z");
    g_autofree char *text = terminal_safe(message);
    g_autofree char *line =
        g_strdup_printf("%s %s%s\n", time, level <= G_LOG_LEVEL_WARNING ? "warning: " : "", text);
    redraw(line, NULL);
}

void terminal_start(GLogLevelFlags least) {
    terminal.least = least;
    terminal.live = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    g_log_set_default_handler(write_log, NULL);
}

bool terminal_is_live(void) {
    return terminal.live;
}

int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void terminal_show(const char *block) {
    if (terminal.live)
        redraw("", block);
}
