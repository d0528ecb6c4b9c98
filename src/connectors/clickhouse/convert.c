#include "connectors/clickhouse/convert.h"

#include "base/text.h"
#include "connectors/clickhouse/compose.h"
#include "model/value.h"

#include <arpa/inet.h>
#include <float.h>
#include <math.h>

#define NANOSECONDS 1000000000

static const char *text_of(ChConverter *converter, const Column *column, size_t row) {
    converter->text.size = 0;
    value_put_text(&converter->text, column, row, converter->from);
    return buffer_string(&converter->text);
}

static Fit to_number(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    Wide value;
    Fit fit = FIT_EXACT;
    bool numeric = converter->from.kind == TYPE_NUMERIC;
    if (!numeric && converter->from.kind != TYPE_FLOAT &&
        converter->from.scale == converter->to->scale) {
        value = wide_load(column_value(column, row), converter->from.kind != TYPE_UINT);
        if (converter->from.kind == TYPE_UINT && wide_is_negative(&value)) { // a UInt256's top bit
            memcpy(slot, converter->same_layout ? &value : &converter->most, converter->to->width);
            return converter->same_layout ? FIT_EXACT : FIT_NEAREST;
        }
    } else {
        Bytes text =
            numeric ? column_value(column, row) : bytes_of(text_of(converter, column, row));
        WideParse parsed = wide_parse(text, converter->to->scale, &value);
        if (parsed == WIDE_NOT_A_NUMBER)
            return FIT_NONE;
        fit = parsed == WIDE_EXACT ? FIT_EXACT : FIT_NEAREST;
    }
    const Wide *kept = wide_compare(&value, &converter->least) < 0  ? &converter->least
                       : wide_compare(&value, &converter->most) > 0 ? &converter->most
                                                                    : &value;
    memcpy(slot, kept, converter->to->width);
    return kept == &value ? fit : FIT_NEAREST;
}

static double store_float(const ChType *to, double value, uint8_t *slot) {
    if (to->width == sizeof value) {
        memcpy(slot, &value, sizeof value);
        return value;
    }
    float single = (float)(isfinite(value) ? CLAMP(value, -FLT_MAX, FLT_MAX) : value);
    memcpy(slot, &single, sizeof single);
    return single;
}

static Fit float_to_float(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    union {
        float single;
        double full;
    } stored;
    memcpy(&stored, column_slot(column, row), column->width);
    double value = column->width == sizeof(float) ? stored.single : stored.full;
    return store_float(converter->to, value, slot) == value || isnan(value) ? FIT_EXACT
                                                                            : FIT_NEAREST;
}

// It fits when the float prints as the same number.
static Fit exact_to_float(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    const char *text = text_of(converter, column, row);
    double stored = store_float(converter->to, g_ascii_strtod(text, NULL), slot);
    char printed[FLOAT_TEXT_SIZE];
    if (converter->to->width == sizeof(float))
        text_from_float(printed, (float)stored);
    else
        text_from_double(printed, stored, true);
    Digits wanted, got;
    bool same = digits_parse(bytes_of(text), &wanted) && digits_parse(bytes_of(printed), &got) &&
                digits_equal(&wanted, &got);
    return same ? FIT_EXACT : FIT_NEAREST;
}

static bool is_day_type(const ChType *type) {
    return type->base == CH_DATE || type->base == CH_DATE32;
}

static __int128 nanoseconds_per_unit(bool days, unsigned scale) {
    return days ? (__int128)SECONDS_PER_DAY * NANOSECONDS : powers_of_ten[9 - scale];
}

// The nearest day that the calendar has.
static __int128 nanoseconds_near(const Column *column, size_t row, Type type) {
    Moment moment = column_moment(column, row, type);
    moment.month = CLAMP(moment.month, 1, 12);
    for (moment.day = MAX(moment.day, 1); !calendar_has(moment.year, moment.month, moment.day);)
        moment.day--;
    return (__int128)moment_seconds(&moment) * NANOSECONDS +
           moment.fraction * nanoseconds_per_unit(false, type.scale);
}

// Moves a wall-clock reading so that the zone shows it. False when its clocks skip that reading.
static bool shift_into_zone(GTimeZone *zone, __int128 *nanoseconds) {
    gint64 reading = (gint64)(*nanoseconds / NANOSECONDS), shown = reading;
    int interval = g_time_zone_adjust_time(zone, G_TIME_TYPE_STANDARD, &shown);
    *nanoseconds +=
        (__int128)(shown - reading - g_time_zone_get_offset(zone, interval)) * NANOSECONDS;
    return shown == reading;
}

static Fit to_time(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    Type from = converter->from;
    bool exact = column->cells[row] != CELL_ODD_DATE;
    __int128 nanoseconds = exact ? column_ticks(column, row, from) *
                                       nanoseconds_per_unit(from.kind == TYPE_DATE, from.scale)
                                 : nanoseconds_near(column, row, from);
    if (converter->zone)
        exact &= shift_into_zone(converter->zone, &nanoseconds);
    __int128 unit = nanoseconds_per_unit(is_day_type(converter->to), converter->to->scale);
    __int128 units = nanoseconds / unit;
    units -= units * unit > nanoseconds;
    int64_t kept = (int64_t)CLAMP(units, converter->earliest, converter->latest);
    memcpy(slot, &kept, converter->to->width);
    return exact && kept * unit == nanoseconds ? FIT_EXACT : FIT_NEAREST;
}

static Fit to_fixed_string(ChConverter *converter, const Column *column, size_t row,
                           uint8_t *slot) {
    const char *text = text_of(converter, column, row);
    size_t width = converter->to->width, size = MIN(converter->text.size, width);
    while (converter->from.kind != TYPE_BYTES && size && (text[size] & 0xc0) == 0x80)
        size--; // not through the middle of a character
    memset(slot, 0, width);
    memcpy(slot, text, size);
    return converter->text.size <= width ? FIT_EXACT : FIT_NEAREST;
}

// NULL when the value holds a NUL, as no label, UUID or address does.
static const char *word_of(ChConverter *converter, const Column *column, size_t row) {
    const char *text = text_of(converter, column, row);
    return strlen(text) == converter->text.size ? text : NULL;
}

static Fit to_enum(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    const char *label = word_of(converter, column, row);
    void *found;
    if (!label || !g_hash_table_lookup_extended(converter->to->labels, label, NULL, &found))
        return FIT_NONE;
    memcpy(slot, &(int){GPOINTER_TO_INT(found)}, converter->to->width);
    return FIT_EXACT;
}

// ClickHouse keeps a UUID as two little-endian halves.
static Fit to_uuid(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    uint8_t parsed[16] = {0};
    Bytes value = column_value(column, row);
    if (converter->from.kind != TYPE_UUID && converter->from.kind != TYPE_BYTES) {
        const char *text = word_of(converter, column, row);
        if (!text || !value_parse_uuid(text, parsed))
            return FIT_NONE;
        value = (Bytes){parsed, sizeof parsed};
    }
    if (value.size != sizeof parsed)
        return FIT_NONE;
    for (size_t i = 0; i < sizeof parsed; i++)
        slot[i] = value.data[i ^ 7];
    return FIT_EXACT;
}

static Fit to_address(ChConverter *converter, const Column *column, size_t row, uint8_t *slot) {
    const char *text = word_of(converter, column, row);
    if (converter->to->width == sizeof(struct in6_addr))
        return text && inet_pton(AF_INET6, text, slot) == 1 ? FIT_EXACT : FIT_NONE;
    struct in_addr address;
    if (!text || inet_pton(AF_INET, text, &address) != 1)
        return FIT_NONE;
    memcpy(slot, &(uint32_t){ntohl(address.s_addr)}, sizeof(uint32_t));
    return FIT_EXACT;
}

static void set_number_range(ChConverter *converter) {
    const ChType *to = converter->to;
    bool decimal = to->base == CH_DECIMAL;
    size_t digits = decimal               ? to->precision
                    : to->base == CH_BOOL ? 1
                                          : MIN(to->width * 8 - (to->base == CH_INT), 255);
    for (size_t i = 0; i < digits; i++)
        wide_multiply_add(&converter->most, decimal ? 10 : 2, decimal ? 9 : 1);
    if (decimal || to->base == CH_INT) {
        converter->least = converter->most;
        wide_multiply_add(&converter->least, 1, !decimal);
        wide_negate(&converter->least);
    }
}

static void set_time_range(ChConverter *converter, const ChServer *server) {
    const ChType *to = converter->to;
    if (to->base == CH_DATE || to->base == CH_DATETIME) {
        converter->latest = to->base == CH_DATE ? UINT16_MAX : UINT32_MAX;
        return;
    }
    bool wide = to->base == CH_DATE32 ? server->wide_date32 : server->wide_datetime64;
    __int128 per_day =
        nanoseconds_per_unit(true, 0) / nanoseconds_per_unit(is_day_type(to), to->scale);
    converter->earliest = (int64_t)MAX(calendar_days(wide ? 0 : 1900, 1, 1) * per_day, INT64_MIN);
    converter->latest =
        (int64_t)MIN(calendar_days(wide ? 10000 : 2300, 1, 1) * per_day - 1, INT64_MAX);
}

static bool init_time(ChConverter *converter, const ChServer *server) {
    Type from = converter->from;
    const ChType *to = converter->to;
    const char *zone = to->zone ? to->zone : server->zone;
    if (!is_day_type(to) && from.kind != TYPE_TIMESTAMP && !g_str_has_suffix(zone, "UTC") &&
        !(converter->zone = g_time_zone_new_identifier(zone)))
        return false;
    set_time_range(converter, server);
    converter->convert = to_time;
    converter->same_layout = from.kind == TYPE_DATE
                                 ? to->base == CH_DATE32
                                 : to->base == CH_DATETIME64 && from.scale == to->scale &&
                                       from.width == to->width && !converter->zone;
    return type_has_date(from);
}

static bool init_number(ChConverter *converter) {
    bool truth = converter->from.kind == TYPE_BOOL;
    if (truth)
        converter->from.kind = TYPE_UINT;
    Type from = converter->from;
    const ChType *to = converter->to;
    bool alike;
    if (to->base == CH_FLOAT) {
        alike = from.kind == TYPE_FLOAT;
        converter->convert = alike ? float_to_float : exact_to_float;
    } else {
        alike = (truth && to->base == CH_BOOL) || (from.kind == TYPE_INT && to->base == CH_INT) ||
                (from.kind == TYPE_UINT && to->base == CH_UINT) ||
                (from.kind == TYPE_DECIMAL && to->base == CH_DECIMAL && from.scale == to->scale &&
                 from.precision <= to->precision);
        converter->convert = to_number;
        set_number_range(converter);
    }
    converter->same_layout = alike && from.width == to->width;
    return type_is_integer(from) || from.kind == TYPE_DECIMAL || from.kind == TYPE_NUMERIC ||
           from.kind == TYPE_FLOAT;
}

bool ch_converter_init(ChConverter *converter, Type from, const ChType *to,
                       const ChServer *server) {
    *converter = (ChConverter){.from = from, .to = to};
    bool text = from.kind == TYPE_TEXT || from.kind == TYPE_LABEL;
    switch (to->base) {
    case CH_INT:
    case CH_UINT:
    case CH_BOOL:
    case CH_DECIMAL:
    case CH_FLOAT:
        return init_number(converter);
    case CH_DATE:
    case CH_DATE32:
    case CH_DATETIME:
    case CH_DATETIME64:
        return init_time(converter, server);
    case CH_STRING:
        converter->same_layout = from.width == 0;
        return true;
    case CH_FIXED_STRING:
        converter->convert = to_fixed_string;
        return true;
    case CH_ENUM:
        converter->convert = to_enum;
        return text;
    case CH_UUID:
        converter->convert = to_uuid;
        return text || from.kind == TYPE_UUID || from.kind == TYPE_BYTES;
    case CH_IP:
        converter->convert = to_address;
        return text || from.kind == TYPE_INET;
    case CH_ARRAY:
    case CH_MAP:
    case CH_TUPLE:
        converter->composer = ch_composer_new(to, server);
        return (text || from.kind == TYPE_JSON || from.kind == TYPE_ARRAY) &&
               (!to->nullable || to->base == CH_TUPLE);
    default:
        return false;
    }
}

void ch_converter_clear(ChConverter *converter) {
    g_clear_pointer(&converter->zone, g_time_zone_unref);
    g_clear_pointer(&converter->composer, ch_composer_free);
    buffer_clear(&converter->text);
}

Fit ch_put_value(Buffer *out, ChConverter *converter, const Column *column, size_t row) {
    if (converter->convert)
        return converter->convert(converter, column, row, buffer_extend(out, converter->to->width));
    text_of(converter, column, row);
    buffer_put_varint(out, converter->text.size);
    buffer_append(out, converter->text.data, converter->text.size);
    return FIT_EXACT;
}

void ch_put_empty(Buffer *out, const ChType *type) {
    uint8_t *slot = buffer_extend(out, MAX(type->width, 1));
    memset(slot, 0, MAX(type->width, 1));
    if (type->labels) { // zero may be no label's number
        GHashTableIter labels;
        void *number;
        g_hash_table_iter_init(&labels, type->labels);
        g_hash_table_iter_next(&labels, NULL, &number);
        memcpy(slot, &(int){GPOINTER_TO_INT(number)}, type->width);
    }
}
