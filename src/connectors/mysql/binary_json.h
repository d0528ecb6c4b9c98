// MySQL's binary JSON, printed exactly as the server prints it.
#pragma once

#include "base/buffer.h"

// False when the document is damaged, or nested deeper than the server allows.
bool binary_json_put_text(Buffer *out, Bytes document);
