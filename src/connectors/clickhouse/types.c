#include "connectors/clickhouse/types.h"

#include "base/text.h"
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
    {"Array", CH_ARRAY, 0, 0},
    {"Map", CH_MAP, 0, 0},
    {"Tuple", CH_TUPLE, 0, 0},
    {"Nested", CH_ARRAY, 0, 0},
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
    if (!g_hash_table_replace(type->labels, label, GINT_TO_POINTER(number)))
        return false;
    g_hash_table_insert(type->numbers, GINT_TO_POINTER(number), label);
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
        type->numbers = g_hash_table_new(NULL, NULL);
        while (take_label(&arguments, type)) {
        }
        valid = g_hash_table_size(type->labels) > 0;
    }
    return valid && !*arguments;
}

static ChType parse(const char *text, unsigned depth);

// From "Int8", "id Int8" or "`a b` Int8".
// NOLINTNEXTLINE(misc-no-recursion): CH_DEEPEST bounds it
static ChType parse_member(const char *text, unsigned depth) {
    size_t length = *text == '`' ? ch_quoted_length(text) : strcspn(text, "( ");
    if (text[length] != ' ')
        return parse(text, depth);
    ChType type = parse(text + length, depth);
    g_autofree char *name = g_strndup(text, length);
    if (!(type.member = ch_unquote(name)))
        type.base = CH_OTHER;
    return type;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool take_parts(ChType *type, char **arguments, unsigned depth) {
    size_t count = g_strv_length(arguments);
    if (depth >= CH_DEEPEST || count == 0 ||
        (type->base != CH_TUPLE && count != (type->base == CH_MAP ? 2 : 1)))
        return false;
    type->parts = g_new(ChType, count);
    for (size_t i = 0; i < count; i++) {
        type->parts[type->part_count++] = type->base == CH_TUPLE
                                              ? parse_member(arguments[i], depth + 1)
                                              : parse(arguments[i], depth + 1);
        if (type->parts[i].base == CH_OTHER || !type->parts[i].member != !type->parts[0].member)
            return false;
    }
    return true;
}

static const Family *family_of(const char *name, size_t length) {
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (strlen(families[i].name) == length &&
            g_ascii_strncasecmp(families[i].name, name, length) == 0)
            return &families[i];
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void parse_plain(ChType *type, unsigned depth) {
    size_t length = strcspn(type->name, "(");
    const Family *family = family_of(type->name, length);
    const char *end = ")";
    g_auto(GStrv) arguments =
        type->name[length] ? ch_split_list(type->name + length + 1, &end) : g_new0(char *, 1);
    if (!family || strcmp(end, ")") != 0)
        return;
    memcpy(type->name, family->name, length);
    type->base = family->base;
    type->width = family->width;
    type->precision = family->precision;
    g_autofree char *tuple = strcmp(family->name, "Nested") == 0
                                 ? g_strconcat("Tuple", type->name + length, NULL)
                                 : NULL;
    if (ch_type_is_composite(type)
            ? !take_parts(type, tuple ? (char *[]){tuple, NULL} : arguments, depth)
            : !take_arguments(type, arguments))
        type->base = CH_OTHER;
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

static void unwrap_aggregate(ChType *type) {
    g_autofree char *inside = g_strdup(type->name);
    if (!unwrap(inside, "SimpleAggregateFunction("))
        return;
    g_auto(GStrv) arguments = ch_split_list(inside, NULL);
    if (g_strv_length(arguments) == 2) {
        type->aggregate = g_strdup(arguments[0]);
        text_replace(&type->name, arguments[1]);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static ChType parse(const char *text, unsigned depth) {
    ChType type = {.name = g_strstrip(g_strdup(text))};
    unwrap_aggregate(&type);
    type.low_cardinality = unwrap(type.name, "LowCardinality(");
    type.nullable = unwrap(type.name, "Nullable(");
    parse_plain(&type, depth);
    return type;
}

ChType ch_type_parse(const char *text) {
    return parse(text, 0);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool holds_strings(const ChType *type) {
    bool found = type->base == CH_STRING || type->base == CH_FIXED_STRING;
    for (size_t i = 0; i < type->part_count; i++)
        found |= holds_strings(&type->parts[i]);
    return found;
}

Type ch_type_in_model(const ChType *type) {
    static const TypeKind same_width[] = {[CH_INT] = TYPE_INT,
                                          [CH_UINT] = TYPE_UINT,
                                          [CH_BOOL] = TYPE_BOOL,
                                          [CH_FLOAT] = TYPE_FLOAT,
                                          [CH_UUID] = TYPE_UUID};
    switch (type->base) {
    case CH_DECIMAL:
        return type_decimal(type->precision, type->scale);
    case CH_DATE:
    case CH_DATE32:
        return (Type){TYPE_DATE, sizeof(int32_t)};
    case CH_DATETIME:
    case CH_DATETIME64:
        return type_moment(TYPE_TIMESTAMP, type->scale);
    case CH_OTHER:
    case CH_STRING:
        return (Type){TYPE_TEXT, .unchecked = true};
    case CH_FIXED_STRING:
        return (Type){TYPE_BYTES};
    case CH_ENUM:
        return (Type){TYPE_LABEL};
    case CH_IP:
        return (Type){TYPE_INET};
    case CH_ARRAY:
    case CH_MAP:
    case CH_TUPLE:
        return (Type){type->base == CH_ARRAY && !ch_type_is_composite(type->parts) ? TYPE_ARRAY
                                                                                   : TYPE_JSON,
                      .unchecked = holds_strings(type)};
    default:
        return (Type){same_width[type->base], (uint8_t)type->width};
    }
}

static char *default_type(Type type) {
    switch (type.kind) {
    case TYPE_INT:
        return g_strdup_printf("Int%d", type.width * 8);
    case TYPE_UINT:
        return g_strdup_printf("UInt%d", type.width * 8);
    case TYPE_BOOL:
        return g_strdup("Bool");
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
    bool own = !field->target_type && g_strcmp0(field->dialect, CH_DIALECT) == 0;
    g_autofree char *usual = own ? g_strdup(field->source_type) : default_type(field->type);
    ChType type = ch_type_parse(field->target_type ? field->target_type : usual);
    type.nullable = field->nullable || (type.nullable && !own);
    return type;
}

// NOLINTNEXTLINE(misc-no-recursion)
void ch_type_clear(ChType *type) {
    for (size_t i = 0; i < type->part_count; i++)
        ch_type_clear(&type->parts[i]);
    g_free(type->parts);
    g_free(type->name);
    g_free(type->aggregate);
    g_free(type->member);
    g_free(type->zone);
    g_clear_pointer(&type->labels, g_hash_table_unref);
    g_clear_pointer(&type->numbers, g_hash_table_unref);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_block_type(Buffer *out, const ChType *type) {
    static const char *const openings[] = {
        [CH_ARRAY] = "Array(", [CH_MAP] = "Map(", [CH_TUPLE] = "Tuple("};
    bool composite = ch_type_is_composite(type);
    if (type->member) {
        ch_put_name(out, type->member);
        buffer_put_byte(out, ' ');
    }
    buffer_put_text(out, type->nullable ? "Nullable(" : "");
    buffer_put_text(out, composite ? openings[type->base] : type->name);
    for (size_t i = 0; composite && i < type->part_count; i++) {
        put_block_type(out, &type->parts[i]);
        buffer_put_text(out, i + 1 < type->part_count ? ", " : ")");
    }
    buffer_put_text(out, type->nullable ? ")" : "");
}

char *ch_type_text(const ChType *type, bool for_block) {
    g_auto(Buffer) text = {0};
    if (for_block) {
        put_block_type(&text, type);
        return bytes_to_string(buffer_bytes(&text));
    }
    if (type->aggregate)
        buffer_printf(&text, "SimpleAggregateFunction(%s, ", type->aggregate);
    return g_strconcat(buffer_string(&text), type->low_cardinality ? "LowCardinality(" : "",
                       type->nullable ? "Nullable(" : "", type->name, type->nullable ? ")" : "",
                       type->low_cardinality ? ")" : "", type->aggregate ? ")" : "", NULL);
}

bool ch_type_same(const ChType *a, const ChType *b) {
    return a->base == b->base && a->width == b->width && a->precision == b->precision &&
           a->scale == b->scale && a->low_cardinality == b->low_cardinality &&
           g_strcmp0(a->zone, b->zone) == 0 && g_strcmp0(a->aggregate, b->aggregate) == 0 &&
           (!(a->labels || a->parts) || strcmp(a->name, b->name) == 0);
}
