// Standard error: log lines, and below them, on a terminal, a block that is redrawn in place.
// Thread-safe.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Takes GLib's log over. Levels below `least` are dropped.
void terminal_start(GLogLevelFlags least);
bool terminal_is_live(void);
int terminal_width(void);
// Lines that each end in a newline and fit the width; "" removes the block.
void terminal_show(const char *block);
// Text from a database could hold a terminal's control sequences.
char *terminal_safe(const char *text);
