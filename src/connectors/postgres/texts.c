// Values that go to PostgreSQL as text, which there is UTF-8 without NUL.
#include "base/json_string.h"
#include "base/text.h"
#include "connectors/postgres/convert.h"

#define JSONB_VERSION 1

static bool is_sound(Bytes text, bool may_be_any_bytes) {
    return !text.size ||
           (may_be_any_bytes ? g_utf8_validate_len((const char *)text.data, text.size, NULL)
                             : !memchr(text.data, 0, text.size));
}

// The nearest text has U+FFFD for each such byte.
static Fit put_sound(Buffer *out, Bytes text, bool may_be_any_bytes) {
    if (G_LIKELY(is_sound(text, may_be_any_bytes))) {
        buffer_append(out, text.data, text.size);
        return FIT_EXACT;
    }
    g_autofree char *valid = g_utf8_make_valid((const char *)text.data, (gssize)text.size);
    buffer_put_text(out, valid);
    return FIT_NEAREST;
}

static bool is_unchecked(Type type) {
    return type.unchecked || type.kind == TYPE_BYTES;
}

Fit pg_to_text(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    size_t start = out->size;
    Fit fit = put_sound(out, pg_text_of(converter, column, row), is_unchecked(converter->from));
    if (converter->precision < 0)
        return fit;
    size_t size = out->size - start;
    out->size =
        start + text_prefix_size((Bytes){out->data + start, size}, (size_t)converter->precision);
    return out->size - start < size ? FIT_NEAREST : fit;
}

// jsonb holds its strings as text, so not even an escaped NUL fits.
Fit pg_to_jsonb(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    buffer_put_byte(out, JSONB_VERSION);
    size_t at = out->size;
    Fit fit = put_sound(out, column_value(column, row), is_unchecked(converter->from));
    for (uint8_t *escape; at < out->size && (escape = memchr(out->data + at, '\\', out->size - at));
         at += 2) {
        at = (size_t)(escape - out->data);
        if (out->size - at >= strlen("\\u0000") &&
            memcmp(escape, "\\u0000", strlen("\\u0000")) == 0) {
            memcpy(escape + 2, (const char[]){'f', 'f', 'f', 'd'}, 4);
            fit = FIT_NEAREST;
        }
    }
    return fit;
}

// Zeroes the digits of the last fraction in the buffer that lie past the scale.
static Fit cut_fraction(Buffer *text, size_t start, int scale) {
    uint8_t *point = memrchr(text->data + start, '.', text->size - start),
            *end = text->data + text->size;
    Fit fit = FIT_EXACT;
    for (uint8_t *at = point; point && ++at < end && g_ascii_isdigit(*at);) {
        if (at - point > scale && *at != '0') {
            *at = '0';
            fit = FIT_NEAREST;
        }
    }
    return fit;
}

Fit pg_to_iso_interval(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    size_t start = out->size;
    Bytes text = column_value(column, row);
    buffer_append(out, text.data, text.size);
    return cut_fraction(out, start, converter->scale < 0 ? PG_FINEST_SCALE : converter->scale);
}

static Fit put_element(PgConverter *converter, Buffer *out) {
    Type type = converter->element;
    g_auto(Buffer) text = {0};
    Fit fit = FIT_EXACT;
    if (type.kind == TYPE_BYTES) {
        buffer_put_text(&text, "\\x");
        text_put_hex(&text, buffer_bytes(&converter->text));
    } else {
        fit = put_sound(&text, buffer_bytes(&converter->text), true);
    }
    if (type_has_date(type) && text.size && cut_fraction(&text, 0, PG_FINEST_SCALE) != FIT_EXACT)
        fit = FIT_NEAREST;
    buffer_put_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_put_byte(out, '\\');
        buffer_put_byte(out, text.data[i]);
    }
    buffer_put_byte(out, '"');
    return fit;
}

// Outside its strings, a JSON list differs from an array only in its brackets.
Fit pg_to_array(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    Fit fit = FIT_EXACT;
    for (Cursor in = cursor_over(column_value(column, row)); cursor_left(&in);) {
        converter->text.size = 0;
        if (*in.at != '"') {
            uint8_t byte = cursor_byte(&in);
            buffer_put_byte(out, byte == '[' ? '{' : byte == ']' ? '}' : byte);
            continue;
        }
        if (!json_string_take(&in, &converter->text))
            return FIT_NONE;
        Fit element_fit = put_element(converter, out);
        fit = MAX(fit, element_fit);
    }
    return fit;
}
