// SIGINT and SIGTERM ask for a stop. A second one, or a stop that hangs, ends the process at once,
// which loses nothing: the next run starts from the last save.
#pragma once

#include "base/stop.h"

// Call it before any other thread starts. The Stop lasts as long as the process.
Stop *signals_start(void);
