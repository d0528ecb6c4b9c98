#include "connectors/mysql/charset.h"

#include "base/cursor.h"

#define LONGEST_CODE 4

bool charset_is_verbatim(const char *name) {
    return g_str_has_prefix(name, "utf8") || strcmp(name, "binary") == 0;
}

Charset *charset_new(const char *name) {
    static const char *const form_names[] = {[CHARSET_GB18030] = "gb18030",
                                             [CHARSET_UCS2] = "ucs2",
                                             [CHARSET_UTF16] = "utf16",
                                             [CHARSET_UTF16LE] = "utf16le",
                                             [CHARSET_UTF32] = "utf32"};
    Charset *charset = g_new0(Charset, 1);
    for (size_t form = 0; form < G_N_ELEMENTS(form_names); form++) {
        if (g_strcmp0(form_names[form], name) == 0)
            charset->form = (CharsetForm)form;
    }
    charset->keeps_ascii = charset->form <= CHARSET_GB18030;
    charset->sequences = g_hash_table_new(NULL, NULL);
    return charset;
}

void charset_free(Charset *charset) {
    g_hash_table_unref(charset->sequences);
    g_free(charset);
}

void charset_add(Charset *charset, Bytes code, gunichar character) {
    Cursor in = cursor_over(code);
    uint64_t number = cursor_be(&in, code.size);
    if (code.size > 1) {
        g_hash_table_insert(charset->sequences, GSIZE_TO_POINTER(number),
                            GUINT_TO_POINTER(character + 1));
        return;
    }
    charset->singles[number] = character + 1;
    if (number < 0x80 && character != number)
        charset->keeps_ascii = false;
}

// Four bytes with a digit second. From 0x90308130 they count up through the higher planes.
static gunichar next_gb18030_beyond_table(Cursor *in) {
    const uint8_t *code = cursor_take(in, LONGEST_CODE).data;
    int index =
        (((code[0] - 0x90) * 10 + code[1] - '0') * 126 + code[2] - 0x81) * 10 + code[3] - '0';
    return index >= 0 && index < 0x100000 ? 0x10000 + (gunichar)index : '?';
}

// A code without a character is a question mark, as it is in the server's own conversion.
static gunichar next_mapped(const Charset *charset, Cursor *in) {
    if (charset->singles[*in->at])
        return charset->singles[cursor_byte(in)] - 1;
    for (size_t size = 2; size <= MIN(cursor_left(in), LONGEST_CODE); size++) {
        Cursor ahead = *in;
        void *found =
            g_hash_table_lookup(charset->sequences, GSIZE_TO_POINTER(cursor_be(&ahead, size)));
        if (found) {
            *in = ahead;
            return GPOINTER_TO_UINT(found) - 1;
        }
    }
    if (charset->form == CHARSET_GB18030 && cursor_left(in) >= LONGEST_CODE &&
        g_ascii_isdigit(in->at[1]))
        return next_gb18030_beyond_table(in);
    cursor_byte(in);
    return '?';
}

static gunichar next_unicode(CharsetForm form, Cursor *in) {
    if (form == CHARSET_UTF32) {
        gunichar character = (gunichar)cursor_be(in, 4);
        return character <= 0x10ffff ? character : '?';
    }
    bool little = form == CHARSET_UTF16LE;
    gunichar unit = (gunichar)(little ? cursor_le(in, 2) : cursor_be(in, 2));
    if (form == CHARSET_UCS2 || (unit & 0xfc00) != 0xd800)
        return unit;
    gunichar low = (gunichar)(little ? cursor_le(in, 2) : cursor_be(in, 2));
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

void charset_convert(const Charset *charset, Bytes text, Buffer *out) {
    for (Cursor in = cursor_over(text); cursor_left(&in);) {
        gunichar character = charset->form <= CHARSET_GB18030 ? next_mapped(charset, &in)
                                                              : next_unicode(charset->form, &in);
        if (character < 0x80)
            buffer_put_byte(out, (uint8_t)character);
        else
            out->size += (size_t)g_unichar_to_utf8(character, (char *)buffer_reserve(out, 6));
    }
}
