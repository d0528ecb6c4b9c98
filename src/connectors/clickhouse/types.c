#include "connectors/clickhouse/types.h"

#include "connectors/clickhouse/syntax.h"

typedef struct {
    const char *name;
    ChBase base;
    size_t width;
    unsigned precision;
} Family;

static const Family families[] = {
    {"Int8", CH_INT, 1, 0},
    {"Int16", CH_INT, 2, 0},
    {"Int32", CH_INT, 4, 0},
    {"Int64", CH_INT, 8, 0},
    {"Int128", CH_INT, 16, 0},
    {"Int256", CH_INT, 32, 0},
    {"UInt8", CH_UINT, 1, 0},
    {"UInt16", CH_UINT, 2, 0},
    {"UInt32", CH_UINT, 4, 0},
    {"UInt64", CH_UINT, 8, 0},
    {"UInt128", CH_UINT, 16, 0},
    {"UInt256", CH_UINT, 32, 0},
    {"Bool", CH_BOOL, 1, 0},
    {"Float32", CH_FLOAT, 4, 0},
    {"Float64", CH_FLOAT, 8, 0},
    {"Decimal", CH_DECIMAL, 0, 0},
    {"Decimal32", CH_DECIMAL, 0, 9},
    {"Decimal64", CH_DECIMAL, 0, 18},
    {"Decimal128", CH_DECIMAL, 0, 38},
    {"Decimal256", CH_DECIMAL, 0, 76},
    {"Date", CH_DATE, 2, 0},
    {"Date32", CH_DATE32, 4, 0},
    {"DateTime", CH_DATETIME, 4, 0},
    {"DateTime64", CH_DATETIME64, 8, 0},
    {"String", CH_STRING, 0, 0},
    {"FixedString", CH_FIXED_STRING, 0, 0},
    {"Enum8", CH_ENUM, 1, 0},
    {"Enum16", CH_ENUM, 2, 0},
    {"UUID", CH_UUID, 16, 0},
    {"IPv4", CH_IP, 4, 0},
    {"IPv6", CH_IP, 16, 0},
};

// Each take_ function consumes the argument only when it is of its kind.
static bool take_number(char ***arguments, unsigned max, unsigned *out) {
    guint64 number;
    if (!**arguments || !g_ascii_string_to_unsigned(**arguments, 10, 0, max, &number, NULL))
        return false;
    *out = (unsigned)number;
    ++*arguments;
    return true;
}

static void take_zone(char ***arguments, ChType *type) {
    if (**arguments && ***arguments == '\'' && (type->zone = ch_unquote(**arguments)))
        ++*arguments;
}

static bool take_label(char ***arguments, ChType *type) {
    char *equals = **arguments ? strrchr(**arguments, '=') : NULL;
    gint64 number, most = type->width == 1 ? INT8_MAX : INT16_MAX;
    if (!equals ||
        !g_ascii_string_to_signed(g_strchug(equals + 1), 10, -most - 1, most, &number, NULL))
        return false;
    *equals = 0;
    char *label = ***arguments == '\'' ? ch_unquote(g_strchomp(**arguments)) : NULL;
    if (!label)
        return false;
    g_hash_table_insert(type->labels, label, GINT_TO_POINTER(number));
    ++*arguments;
    return true;
}

static bool take_arguments(ChType *type, char **arguments) {
    unsigned size = 0;
    bool valid = true;
    if (type->base == CH_DECIMAL) {
        if (!type->precision && !take_number(&arguments, 76, &type->precision))
            type->precision = 10;
        take_number(&arguments, type->precision, &type->scale);
        type->width = type_decimal(type->precision, type->scale).width;
        valid = type->precision > 0;
    } else if (type->base == CH_DATETIME || type->base == CH_DATETIME64) {
        valid = type->base == CH_DATETIME || take_number(&arguments, 9, &type->scale);
        take_zone(&arguments, type);
    } else if (type->base == CH_FIXED_STRING) {
        valid = take_number(&arguments, 1 << 24, &size) && size > 0;
        type->width = size;
    } else if (type->base == CH_ENUM) {
        type->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        while (take_label(&arguments, type)) {
        }
        valid = g_hash_table_size(type->labels) > 0;
    }
    return valid && !*arguments;
}

static void parse_plain(ChType *type) {
    size_t length = strcspn(type->name, "(");
    const char *end = ")";
    g_auto(GStrv) arguments =
        type->name[length] ? ch_split_list(type->name + length + 1, &end) : g_new0(char *, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(families) && strcmp(end, ")") == 0; i++) {
        const Family *family = &families[i];
        if (strlen(family->name) != length ||
            g_ascii_strncasecmp(family->name, type->name, length) != 0)
            continue;
        memcpy(type->name, family->name, length);
        type->base = family->base;
        type->width = family->width;
        type->precision = family->precision;
        if (!take_arguments(type, arguments))
            type->base = CH_OTHER;
    }
}

static bool unwrap(char *text, const char *opening) {
    size_t length = strlen(opening);
    if (g_ascii_strncasecmp(text, opening, length) != 0 || !g_str_has_suffix(text, ")"))
        return false;
    memset(text, ' ', length);
    text[strlen(text) - 1] = 0;
    g_strstrip(text);
    return true;
}

ChType ch_type_parse(const char *text) {
    ChType type = {.name = g_strstrip(g_strdup(text))};
    type.low_cardinality = unwrap(type.name, "LowCardinality(");
    type.nullable = unwrap(type.name, "Nullable(");
    parse_plain(&type);
    return type;
}

static char *default_type(Type type) {
    switch (type.kind) {
    case TYPE_INT:
        return g_strdup_printf("Int%d", type.width * 8);
    case TYPE_UINT:
        return g_strdup_printf("UInt%d", type.width * 8);
    case TYPE_FLOAT:
        return g_strdup_printf("Float%d", type.width * 8);
    case TYPE_DECIMAL:
    case TYPE_NUMERIC:
        return g_strdup_printf("Decimal(%d, %d)", type.precision, type.scale);
    case TYPE_DATE:
        return g_strdup("Date32");
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return g_strdup_printf("DateTime64(%d, 'UTC')", type.scale);
    case TYPE_UUID:
        return g_strdup("UUID");
    case TYPE_LABEL:
        return g_strdup("LowCardinality(String)");
    default:
        return g_strdup("String");
    }
}

ChType ch_type_for_field(const Field *field) {
    g_autofree char *usual = default_type(field->type);
    ChType type = ch_type_parse(field->target_type ? field->target_type : usual);
    type.nullable |= field->nullable;
    return type;
}

void ch_type_clear(ChType *type) {
    g_free(type->name);
    g_free(type->zone);
    g_clear_pointer(&type->labels, g_hash_table_unref);
}

char *ch_type_text(const ChType *type, bool for_block) {
    bool dictionary = type->low_cardinality && !for_block;
    return g_strconcat(dictionary ? "LowCardinality(" : "", type->nullable ? "Nullable(" : "",
                       type->name, type->nullable ? ")" : "", dictionary ? ")" : "", NULL);
}

bool ch_type_same(const ChType *a, const ChType *b) {
    return a->base == b->base && a->width == b->width && a->precision == b->precision &&
           a->scale == b->scale && a->low_cardinality == b->low_cardinality &&
           g_strcmp0(a->zone, b->zone) == 0 && (!a->labels || strcmp(a->name, b->name) == 0);
}
