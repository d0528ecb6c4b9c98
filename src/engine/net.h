// A row target applies changes as sets, so it gets only each key's net change.
#pragma once

#include "model/batch.h"

// Fills `net` with each key's last row. That is an OP_INSERT only if the key's first change was.
void net_changes(const Batch *changes, Batch *net);
