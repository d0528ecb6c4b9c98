// Text in a column's character set, as UTF-8.
//
// The tables come from the server itself. iconv lacks several of MySQL's sets and disagrees with
// it in corners of others, and a value must read the same here as it does to any client.
#pragma once

#include "base/buffer.h"

typedef enum {
    CHARSET_MAPPED,
    CHARSET_GB18030, // mapped, but for the planes above the first
    CHARSET_UCS2,
    CHARSET_UTF16,
    CHARSET_UTF16LE,
    CHARSET_UTF32,
} CharsetForm;

// Immutable once its characters are added.
typedef struct {
    CharsetForm form;
    bool keeps_ascii;
    gunichar singles[256]; // each plus one; 0 for a byte that is no character by itself
    GHashTable *sequences; // longer codes, big-endian, to the same
} Charset;

// Whether text in this set is UTF-8, or bytes, already.
bool charset_is_verbatim(const char *name);
Charset *charset_new(const char *name);
void charset_free(Charset *charset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Charset, charset_free)
void charset_add(Charset *charset, Bytes code, gunichar character);
void charset_convert(const Charset *charset, Bytes text, Buffer *out);

static inline bool charset_leaves_alone(const Charset *charset, Bytes text) {
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        bits |= word;
    }
    for (; i < text.size; i++)
        bits |= text.data[i];
    return charset->keeps_ascii && !(bits & 0x8080808080808080);
}
