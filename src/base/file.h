// Files that people write by hand.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Refuses a file of more than `limit` bytes without reading the rest.
bool read_small_file(const char *path, size_t limit, Buffer *contents, Error **err);
