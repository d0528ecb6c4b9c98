#include "connectors/oracle/syntax.h"

#include "base/text.h"
#include "connectors/oracle/values.h"
#include "model/value.h"

#include <inttypes.h>

bool ora_is_name(const char *name) {
    return *name && !strchr(name, '"');
}

void ora_put_name(Buffer *sql, const char *name) {
    g_assert(ora_is_name(name));
    buffer_printf(sql, "\"%s\"", name);
}

void ora_put_table(Buffer *sql, const TableName *table) {
    ora_put_name(sql, table->space);
    buffer_put_byte(sql, '.');
    ora_put_name(sql, table->name);
}

Sql sql_new(const char *start) {
    Sql sql = {{0}, g_ptr_array_new_null_terminated(1, g_free, true)};
    sql_add(&sql, start);
    return sql;
}

void sql_clear(Sql *sql) {
    buffer_clear(&sql->text);
    g_ptr_array_unref(sql->binds);
}

void sql_add(Sql *sql, const char *text) {
    buffer_put_text(&sql->text, text);
}

void sql_bind(Sql *sql, const char *value) {
    g_ptr_array_add(sql->binds, g_strdup(value));
    buffer_printf(&sql->text, ":b%u", sql->binds->len);
}

void sql_bind_number(Sql *sql, uint64_t value) {
    g_autofree char *text = g_strdup_printf("%" PRIu64, value);
    sql_bind_as(sql, ORA_NUMBER, text);
}

// Text that a C string or the database's character set cannot hold goes through UNISTR.
void sql_bind_as(Sql *sql, OraKind kind, const char *value) {
    static const struct {
        const char *before, *after;
    } conversions[ORA_OTHER + 1] = {
        [ORA_NUMBER] = {"TO_NUMBER(", ")"},
        [ORA_BOOLEAN] = {"TO_NUMBER(", ")"},
        [ORA_BINARY_FLOAT] = {"TO_BINARY_FLOAT(", ")"},
        [ORA_BINARY_DOUBLE] = {"TO_BINARY_DOUBLE(", ")"},
        [ORA_DATE] = {"TO_DATE(", ", '" DATE_MASK "')"},
        [ORA_TIMESTAMP] = {"TO_TIMESTAMP(", ", '" TIMESTAMP_MASK "')"},
        [ORA_ZONED] = {"TO_TIMESTAMP_TZ(", ", '" ZONED_MASK "')"},
        [ORA_LOCAL] = {"TO_TIMESTAMP_TZ(", ", '" ZONED_MASK "')"},
        [ORA_YEARS] = {"TO_YMINTERVAL(", ")"},
        [ORA_DAYS] = {"TO_DSINTERVAL(", ")"},
        [ORA_TEXT] = {"TO_CHAR(UNISTR(", "))"},
        [ORA_NTEXT] = {"UNISTR(", ")"},
        [ORA_RAW] = {"HEXTORAW(", ")"},
    };
    bool plain = !conversions[kind].before || (kind == ORA_TEXT && !strchr(value, '\\'));
    sql_add(sql, plain ? "" : conversions[kind].before);
    sql_bind(sql, value);
    sql_add(sql, plain ? "" : conversions[kind].after);
}

static void put_escaped(Buffer *out, Bytes text, bool national) {
    for (const char *at = (const char *)text.data, *end = at + text.size; at < end;) {
        gunichar code = *at ? g_utf8_get_char_validated(at, end - at) : 0;
        if (!g_unichar_validate(code) || (code && code != '\\' && (code < 0x80 || !national))) {
            const char *next = g_unichar_validate(code) ? g_utf8_next_char(at) : at + 1;
            buffer_append(out, at, (size_t)(next - at));
            at = next;
            continue;
        }
        if (code > 0xFFFF)
            buffer_printf(out, "\\%04X", 0xD800 + ((code - 0x10000) >> 10));
        buffer_printf(out, "\\%04X", code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
        at = g_utf8_next_char(at);
    }
}

static void put_moment(Buffer *out, const OraColumn *source, const Column *column, size_t row) {
    Moment moment = column_moment(column, row, source->type);
    moment.year -= moment.year <= 0;
    moment.fraction *= (uint32_t)powers_of_ten[NANOSECOND_DIGITS - source->type.scale];
    value_put_moment(out, &moment, true, source->kind == ORA_DATE ? 0 : NANOSECOND_DIGITS);
    buffer_put_text(out, source->type.kind == TYPE_TIMESTAMP ? " +00:00" : "");
}

// Oracle takes one sign, before the whole.
static void put_interval(Buffer *out, Bytes text) {
    buffer_put_text(out, memchr(text.data, '-', text.size) ? "-" : "");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '-')
            buffer_put_byte(out, text.data[i]);
    }
}

char *ora_bind_text(const OraColumn *source, const Column *column, size_t row) {
    g_auto(Buffer) out = {0};
    if (source->kind == ORA_TEXT || source->kind == ORA_NTEXT)
        put_escaped(&out, column_value(column, row), source->kind == ORA_NTEXT);
    else if (source->type.kind == TYPE_BYTES)
        text_put_hex(&out, column_value(column, row));
    else if (source->type.kind == TYPE_INTERVAL)
        put_interval(&out, column_value(column, row));
    else if (type_has_date(source->type))
        put_moment(&out, source, column, row);
    else
        value_put_text(&out, column, row, source->type);
    return g_strdup(buffer_string(&out));
}
