// Compressed frames, as both the native protocol and HTTP carry them.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

typedef enum { CH_COMPRESS_AUTO, CH_COMPRESS_NONE, CH_COMPRESS_LZ4, CH_COMPRESS_ZSTD } ChCompress;

// Appends `plain` as frames of LZ4 or ZSTD.
void ch_frames_put(Buffer *out, Bytes plain, ChCompress method);
// Appends one frame's contents. A frame that is cut short only overruns the cursor.
bool ch_frame_read(Cursor *in, Buffer *plain, Error **err);
