// The checksum of a compressed frame: CityHash128 as it was in version 1.0.2.
#pragma once

#include "base/buffer.h"

typedef struct {
    uint64_t low, high;
} ChChecksum;

// For at least 8 bytes, which every frame has.
ChChecksum ch_checksum(Bytes bytes);
