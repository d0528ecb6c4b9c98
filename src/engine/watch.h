// Inserts go by a table's name, so they do not show that someone has put another table there.
#pragma once

#include "engine/links.h"

// Has each live table rebuilt whose target is no longer the one that the job filled.
void watch_live_tables(Links *links);
