#include "model/value.h"

#include "base/json_string.h"
#include "base/text.h"
#include "model/wide.h"

#include <math.h>

#define DESCRIBED_BYTES 80

static void put_padded(Buffer *out, char before, uint64_t value, size_t width) {
    if (before)
        buffer_put_byte(out, before);
    buffer_put_number(out, value, 10, width);
}

static void put_clock(Buffer *out, uint64_t seconds, uint64_t fraction, unsigned scale) {
    put_padded(out, 0, seconds / 3600, 2);
    put_padded(out, ':', seconds / 60 % 60, 2);
    put_padded(out, ':', seconds % 60, 2);
    if (scale)
        put_padded(out, '.', fraction, scale);
}

void value_put_moment(Buffer *out, const Moment *moment, bool with_time, unsigned scale) {
    put_padded(out, moment->year < 0 ? '-' : 0, (uint64_t)ABS(moment->year), 4);
    put_padded(out, '-', moment->month, 2);
    put_padded(out, '-', moment->day, 2);
    if (with_time) {
        buffer_put_byte(out, ' ');
        put_clock(out, moment->hour * 3600 + moment->minute * 60 + moment->second, moment->fraction,
                  scale);
    }
}

void value_put_duration(Buffer *out, int64_t ticks, unsigned scale) {
    uint64_t size = ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks;
    uint64_t per_second = (uint64_t)powers_of_ten[scale];
    if (ticks < 0)
        buffer_put_byte(out, '-');
    put_clock(out, size / per_second, size % per_second, scale);
}

double value_float(Bytes value) {
    union {
        float single;
        double full;
    } number;
    memcpy(&number, value.data, value.size);
    return value.size == sizeof(float) ? number.single : number.full;
}

static void put_float(Buffer *out, Bytes value) {
    char text[FLOAT_TEXT_SIZE];
    if (value.size == sizeof(float))
        text_from_float(text, (float)value_float(value));
    else
        text_from_double(text, value_float(value), false);
    buffer_put_text(out, text);
}

bool value_parse_uuid(const char *text, uint8_t uuid[16]) {
    if (!g_uuid_string_is_valid(text))
        return false;
    for (size_t i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        uuid[i] = text_hex_byte(text);
    }
    return true;
}

void value_put_uuid(Buffer *out, const uint8_t uuid[16]) {
    static const size_t groups[] = {4, 2, 2, 2, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); uuid += groups[i++]) {
        if (i)
            buffer_put_byte(out, '-');
        text_put_hex(out, (Bytes){uuid, groups[i]});
    }
}

void value_put_text(Buffer *out, const Column *column, size_t row, Type type) {
    Bytes value = column_value(column, row);
    if (type.kind == TYPE_UINT) {
        wide_format_unsigned(out, wide_load(value, false), 0);
    } else if (type.kind == TYPE_INT || type.kind == TYPE_DECIMAL) {
        wide_format(out, wide_load(value, true), type.scale);
    } else if (type.kind == TYPE_BOOL) {
        buffer_put_text(out, *value.data ? "true" : "false");
    } else if (type_has_date(type)) {
        Moment moment = column_moment(column, row, type);
        value_put_moment(out, &moment, type.kind != TYPE_DATE, type.scale);
    } else if (type.kind == TYPE_DURATION) {
        value_put_duration(out, column_number(column, row, type), type.scale);
    } else if (type.kind == TYPE_FLOAT) {
        put_float(out, value);
    } else if (type.kind == TYPE_UUID) {
        value_put_uuid(out, value.data);
    } else {
        buffer_append(out, value.data, value.size);
    }
}

void value_put_json(Buffer *out, const Column *column, size_t row, Type type) {
    if (type.width == 0) {
        json_string_put(out, column_value(column, row));
        return;
    }
    bool bare = type.kind == TYPE_BOOL || type_is_integer(type) || type.kind == TYPE_DECIMAL ||
                (type.kind == TYPE_FLOAT && isfinite(value_float(column_value(column, row))));
    buffer_put_text(out, bare ? "" : "\"");
    value_put_text(out, column, row, type);
    buffer_put_text(out, bare ? "" : "\"");
}

static char *describe_text(Bytes value, Type type) {
    Bytes shown = {value.data, MIN(value.size, DESCRIBED_BYTES)};
    const char *more = shown.size < value.size ? "..." : "";
    if (type.kind == TYPE_BYTES) {
        g_auto(Buffer) hex = {0};
        text_put_hex(&hex, shown);
        return g_strdup_printf("0x%s%s", buffer_string(&hex), more);
    }
    g_autofree char *text = g_utf8_make_valid((const char *)shown.data, (gssize)shown.size);
    return g_strdup_printf("'%s%s'", text, more);
}

char *value_describe(const Batch *batch, size_t row, size_t field) {
    const Column *column = &batch->columns[field];
    Type type = batch->schema->fields[field].type;
    if (column->cells[row] & (CELL_NULL | CELL_ABSENT))
        return g_strdup("NULL");
    if (type.width == 0)
        return describe_text(column_value(column, row), type);
    g_auto(Buffer) text = {0};
    value_put_text(&text, column, row, type);
    return bytes_to_string(buffer_bytes(&text));
}

char *value_describe_key(const Batch *batch, size_t row) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        size_t field = batch->schema->key[i];
        g_autofree char *value = value_describe(batch, row, field);
        g_string_append_printf(text, "%s%s = %s", i ? ", " : "", batch->schema->fields[field].name,
                               value);
    }
    return g_string_free(text, false);
}
