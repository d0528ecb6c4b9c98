#include "connectors/postgres/convert.h"

#include "model/value.h"

#define MICROSECONDS_PER_DAY ((int64_t)SECONDS_PER_DAY * 1000000)
#define EPOCH_DAYS 10957 // of 2000-01-01, from which the server counts
#define MODIFIER_HEADER 4

static char *integer_type(Type type) {
    unsigned bits = 8 * type.width + (type.kind == TYPE_UINT);
    if (bits > 64)
        return g_strdup_printf("numeric(%d)", type.width == 8 ? 20 : type.width == 16 ? 39 : 78);
    return g_strdup(bits <= 16 ? "smallint" : bits <= 32 ? "integer" : "bigint");
}

static char *default_type(Type type) {
    static const char *const plain[TYPE_KINDS] = {
        [TYPE_BOOL] = "boolean",      [TYPE_NUMERIC] = "numeric",   [TYPE_DATE] = "date",
        [TYPE_DURATION] = "interval", [TYPE_INTERVAL] = "interval", [TYPE_UUID] = "uuid",
        [TYPE_JSON] = "jsonb",        [TYPE_INET] = "inet",         [TYPE_BYTES] = "bytea"};
    if (type_is_integer(type))
        return integer_type(type);
    if (type.kind == TYPE_FLOAT)
        return g_strdup(type.width == sizeof(float) ? "real" : "double precision");
    if (type.kind == TYPE_DECIMAL)
        return g_strdup_printf("numeric(%d,%d)", type.precision, type.scale);
    if (type.kind == TYPE_DATETIME || type.kind == TYPE_TIMESTAMP)
        return g_strdup_printf("%s(%d)", type.kind == TYPE_DATETIME ? "timestamp" : "timestamptz",
                               MIN(type.scale, PG_FINEST_SCALE));
    return g_strdup(plain[type.kind] ? plain[type.kind] : "text");
}

char *pg_type_for_field(const Field *field) {
    if (field->target_type)
        return g_strdup(field->target_type);
    if (field->type.kind != TYPE_ARRAY)
        return default_type(field->type);
    g_autofree char *element = default_type(field->element);
    return g_strconcat(element, "[]", NULL);
}

Bytes pg_text_of(PgConverter *converter, const Column *column, size_t row) {
    if (!column->width)
        return column_value(column, row);
    converter->text.size = 0;
    value_put_text(&converter->text, column, row, converter->from);
    return buffer_bytes(&converter->text);
}

static Fit to_bytes(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    Bytes value = converter->from.kind == TYPE_UUID ? column_value(column, row)
                                                    : pg_text_of(converter, column, row);
    buffer_append(out, value.data, value.size);
    return FIT_EXACT;
}

static Fit to_boolean(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t value = column_number(column, row, converter->from);
    buffer_put_byte(out, value != 0);
    return value == 0 || value == 1 ? FIT_EXACT : FIT_NEAREST;
}

// Rounded down to the column's scale.
static Fit take_microseconds(const PgConverter *converter, const Column *column, size_t row,
                             int64_t *microseconds) {
    Type from = converter->from;
    if (G_UNLIKELY(column->cells[row] == CELL_ODD_DATE))
        return FIT_NONE;
    int scale = converter->scale < 0 ? PG_FINEST_SCALE : converter->scale;
    if (from.kind == TYPE_DATE || from.scale <= scale) {
        *microseconds = column_number(column, row, from) *
                        (from.kind == TYPE_DATE ? MICROSECONDS_PER_DAY
                                                : powers_of_ten[PG_FINEST_SCALE - from.scale]);
        return FIT_EXACT;
    }
    __int128 ticks = column_ticks(column, row, from),
             rest = ticks % powers_of_ten[from.scale - scale];
    *microseconds = (int64_t)(ticks / powers_of_ten[from.scale - scale] - (rest < 0)) *
                    powers_of_ten[PG_FINEST_SCALE - scale];
    return rest ? FIT_NEAREST : FIT_EXACT;
}

static Fit to_timestamp(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t microseconds = 0;
    Fit fit = take_microseconds(converter, column, row, &microseconds);
    pg_put_be(out, (uint64_t)(microseconds - EPOCH_DAYS * MICROSECONDS_PER_DAY), sizeof(int64_t));
    return fit;
}

static Fit to_date(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t microseconds = 0;
    Fit fit = take_microseconds(converter, column, row, &microseconds);
    pg_put_be(out, (uint64_t)(floor_divide(microseconds, MICROSECONDS_PER_DAY) - EPOCH_DAYS),
              sizeof(int32_t));
    return MAX(fit, microseconds % MICROSECONDS_PER_DAY ? FIT_NEAREST : FIT_EXACT);
}

static Fit to_time(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t microseconds = 0;
    Fit fit = take_microseconds(converter, column, row, &microseconds);
    int64_t nearest = CLAMP(microseconds, 0, MICROSECONDS_PER_DAY);
    pg_put_be(out, (uint64_t)nearest, sizeof(int64_t));
    return MAX(fit, nearest != microseconds ? FIT_NEAREST : FIT_EXACT);
}

// Microseconds, then days and months.
static Fit to_interval(PgConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t microseconds = 0;
    Fit fit = take_microseconds(converter, column, row, &microseconds);
    pg_put_be(out, (uint64_t)microseconds, sizeof(int64_t));
    pg_put_be(out, 0, 2 * sizeof(int32_t));
    return fit;
}

#define KIND(name) (1U << TYPE_##name)
#define WHOLE (KIND(INT) | KIND(UINT) | KIND(BOOL))
#define NUMBERS (WHOLE | KIND(FLOAT) | KIND(DECIMAL) | KIND(NUMERIC))
#define DATED (KIND(DATE) | KIND(DATETIME) | KIND(TIMESTAMP))
#define ANY (~0U)

typedef enum { NO_MODIFIER, HAS_LENGTH, HAS_PRECISION, HAS_SCALE } ModifierKind;

// The first that takes the field counts. A type that is not listed is left to the server's parser.
static const struct {
    unsigned oid, array_oid, kinds;
    __typeof__(to_bytes) *convert;
    ModifierKind modifier;
    unsigned width;
} forms[] = {
    {16, 1000, WHOLE, to_boolean},
    {17, 1001, ANY, to_bytes},
    {20, 1016, NUMBERS, pg_to_integer, .width = 8},
    {21, 1005, NUMBERS, pg_to_integer, .width = 2},
    {23, 1007, NUMBERS, pg_to_integer, .width = 4},
    {PG_TEXT, PG_TEXT_ARRAY, ANY, pg_to_text},
    {700, 1021, NUMBERS & ~KIND(BOOL), pg_to_float, .width = 4},
    {701, 1022, NUMBERS & ~KIND(BOOL), pg_to_float, .width = 8},
    {1042, 1014, ANY, pg_to_text, HAS_LENGTH},
    {1043, 1015, ANY, pg_to_text, HAS_LENGTH},
    {1082, 1182, DATED, to_date},
    {1083, 1183, KIND(DURATION), to_time, HAS_SCALE},
    {1114, 1115, DATED, to_timestamp, HAS_SCALE},
    {1184, 1185, DATED, to_timestamp, HAS_SCALE},
    {1186, 1187, KIND(DURATION), to_interval, HAS_SCALE},
    {1186, 0, KIND(INTERVAL), pg_to_iso_interval, HAS_SCALE},
    {1700, 1231, NUMBERS & ~KIND(BOOL), pg_to_numeric, HAS_PRECISION},
    {2950, 2951, KIND(UUID), to_bytes},
    {2950, 0, KIND(TEXT), pg_to_text},
    {3802, 3807, KIND(JSON) | KIND(ARRAY) | KIND(TEXT), pg_to_jsonb},
};

static void read_modifier(PgConverter *converter, ModifierKind kind, int modifier) {
    if (modifier < 0)
        return;
    if (kind == HAS_LENGTH)
        converter->precision = modifier - MODIFIER_HEADER;
    if (kind == HAS_SCALE) // an interval's fields come above its scale
        converter->scale = MIN(modifier & 0xFFFF, PG_FINEST_SCALE);
    if (kind == HAS_PRECISION) {
        converter->precision = (modifier - MODIFIER_HEADER) >> 16;
        converter->scale = (modifier - MODIFIER_HEADER) & 0x7FF;
    }
}

// The server parses an array, and would round its elements to the column's scale.
static bool keeps_fractions(Type element, PgType to) {
    for (size_t i = 0; to.modifier >= 0 && i < G_N_ELEMENTS(forms); i++) {
        if (forms[i].array_oid != to.oid || forms[i].modifier < HAS_PRECISION)
            continue;
        PgConverter limits = {0};
        read_modifier(&limits, forms[i].modifier, to.modifier);
        int needed =
            forms[i].modifier == HAS_SCALE ? MIN(element.scale, PG_FINEST_SCALE) : element.scale;
        return element.width && element.kind != TYPE_FLOAT && needed <= limits.scale;
    }
    return true;
}

bool pg_converter_init(PgConverter *converter, const Field *field, PgType to) {
    *converter =
        (PgConverter){field->type,
                      field->element,
                      to.is_array && field->type.kind == TYPE_ARRAY ? pg_to_array : pg_to_text,
                      PG_TEXT,
                      PG_TEXT_ARRAY,
                      true,
                      .precision = -1,
                      .scale = -1};
    bool listed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        listed |= forms[i].oid == to.oid;
        if (forms[i].oid != to.oid || !(forms[i].kinds & 1U << field->type.kind))
            continue;
        converter->convert = forms[i].convert;
        converter->width = forms[i].width;
        read_modifier(converter, forms[i].modifier, to.modifier);
        if (!(converter->needs_cast = !forms[i].array_oid)) {
            converter->oid = to.oid;
            converter->array_oid = forms[i].array_oid;
        }
        // A negative scale reads as a large one here.
        return converter->scale <= MAX(converter->precision, PG_FINEST_SCALE) &&
               (converter->convert != to_boolean || field->type.width <= sizeof(int64_t));
    }
    return !listed && keeps_fractions(field->element, to);
}

void pg_converter_clear(PgConverter *converter) {
    buffer_clear(&converter->text);
}
