#include "base/json_string.h"

static const char escaped[] = "\"\\\b\f\n\r\t/", letters[] = "\"\\bfnrt/";

void json_string_put(Buffer *out, Bytes text) {
    buffer_put_byte(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_append(out, text.data + plain, i - plain);
        plain = i + 1;
        const char *known = byte ? strchr(escaped, byte) : NULL;
        if (known)
            buffer_printf(out, "\\%c", letters[known - escaped]);
        else
            buffer_printf(out, "\\u%04x", byte);
    }
    buffer_append(out, text.data + plain, text.size - plain);
    buffer_put_byte(out, '"');
}

static bool take_code_unit(Cursor *in, gunichar *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = g_ascii_xdigit_value((char)cursor_byte(in));
        if (digit < 0)
            return false;
        *unit = *unit << 4 | (gunichar)digit;
    }
    return true;
}

static bool take_code_point(Cursor *in, Buffer *out) {
    gunichar point, low;
    if (!take_code_unit(in, &point) || (point & 0xfc00) == 0xdc00)
        return false;
    if ((point & 0xfc00) == 0xd800) {
        if (!cursor_accept(in, '\\') || !cursor_accept(in, 'u') || !take_code_unit(in, &low) ||
            (low & 0xfc00) != 0xdc00)
            return false;
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
    }
    char utf8[6];
    buffer_append(out, utf8, (size_t)g_unichar_to_utf8(point, utf8));
    return true;
}

static bool take_escape(Cursor *in, Buffer *out) {
    uint8_t letter = cursor_byte(in);
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (known)
        buffer_put_byte(out, escaped[known - letters]);
    return known || (letter == 'u' && take_code_point(in, out));
}

bool json_string_take(Cursor *in, Buffer *out) {
    if (!cursor_accept(in, '"'))
        return false;
    for (;;) {
        Bytes plain = cursor_until(in, "\"\\");
        buffer_append(out, plain.data, plain.size);
        if (cursor_accept(in, '"'))
            return true;
        if (!cursor_accept(in, '\\') || !take_escape(in, out))
            return false;
    }
}
