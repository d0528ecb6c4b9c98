#include "connectors/oracle/types.h"

#include "model/wide.h"

#define MOST_DIGITS 38
// A quotient has 40 digits after any leading zeros, so this holds one down to 0.00001.
#define FLOATING_SCALE 44

static const struct {
    const char *pattern;
    OraKind kind;
} kinds[] = {
    {"NUMBER", ORA_NUMBER},
    {"FLOAT", ORA_NUMBER},
    {"BINARY_FLOAT", ORA_BINARY_FLOAT},
    {"BINARY_DOUBLE", ORA_BINARY_DOUBLE},
    {"DATE", ORA_DATE},
    {"TIMESTAMP(?)", ORA_TIMESTAMP},
    {"TIMESTAMP(?) WITH TIME ZONE", ORA_ZONED},
    {"TIMESTAMP(?) WITH LOCAL TIME ZONE", ORA_LOCAL},
    {"INTERVAL YEAR*", ORA_YEARS},
    {"INTERVAL DAY*", ORA_DAYS},
    {"VARCHAR2", ORA_TEXT},
    {"CHAR", ORA_TEXT},
    {"NVARCHAR2", ORA_NTEXT},
    {"NCHAR", ORA_NTEXT},
    {"RAW", ORA_RAW},
    {"ROWID", ORA_ROWID},
    {"UROWID", ORA_ROWID},
    {"CLOB", ORA_CLOB},
    {"NCLOB", ORA_CLOB},
    {"BLOB", ORA_BLOB},
    {"XMLTYPE", ORA_XML},
    {"LONG", ORA_LONG},
    {"LONG RAW", ORA_LONG_RAW},
    {"BOOLEAN", ORA_BOOLEAN},
    {"JSON", ORA_JSON},
};

OraKind ora_kind_of(const char *type_name) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_pattern_match_simple(kinds[i].pattern, type_name))
            return kinds[i].kind;
    }
    return ORA_OTHER;
}

// A scale may be negative or above the precision: NUMBER(5,-2) has seven digits.
static Type number_type(const OraType *type) {
    bool floating = type->scale == ORA_UNSTATED;
    int precision = type->precision == ORA_UNSTATED ? MOST_DIGITS : type->precision;
    int scale = floating ? 0 : MAX(type->scale, 0);
    int digits = floating ? 0 : MAX(precision - MIN(type->scale, 0), scale);
    if (floating || digits > WIDE_DIGITS)
        return (Type){TYPE_NUMERIC, 0, WIDE_DIGITS, FLOATING_SCALE};
    if (scale > 0 || digits > 18)
        return type_decimal((unsigned)digits, (unsigned)scale);
    return (Type){TYPE_INT, digits <= 2 ? 1 : digits <= 4 ? 2 : digits <= 9 ? 4 : 8, 0, 0};
}

static unsigned fraction_digits(const OraType *type) {
    return (unsigned)g_ascii_digit_value(type->name[strlen("TIMESTAMP(")]) % 10;
}

Type ora_model_type(const OraType *type) {
    switch (ora_kind_of(type->name)) {
    case ORA_NUMBER:
        return number_type(type);
    case ORA_BINARY_FLOAT:
        return (Type){TYPE_FLOAT, sizeof(float)};
    case ORA_BINARY_DOUBLE:
        return (Type){TYPE_FLOAT, sizeof(double)};
    case ORA_DATE:
        return type_moment(TYPE_DATETIME, 0);
    case ORA_TIMESTAMP:
        return type_moment(TYPE_DATETIME, fraction_digits(type));
    case ORA_ZONED:
    case ORA_LOCAL:
        return type_moment(TYPE_TIMESTAMP, fraction_digits(type));
    case ORA_YEARS:
    case ORA_DAYS:
        return (Type){TYPE_INTERVAL};
    case ORA_RAW:
    case ORA_BLOB:
    case ORA_LONG_RAW:
        return (Type){TYPE_BYTES};
    case ORA_BOOLEAN:
        return (Type){TYPE_BOOL, 1};
    case ORA_JSON:
        return (Type){TYPE_JSON};
    case ORA_OTHER:
        return (Type){TYPE_UNKNOWN};
    default:
        return (Type){TYPE_TEXT};
    }
}

char *ora_type_text(const OraType *type) {
    OraKind kind = ora_kind_of(type->name);
    if (kind == ORA_TEXT || kind == ORA_NTEXT || kind == ORA_RAW)
        return g_strdup_printf("%s(%d)", type->name, type->length);
    if (kind != ORA_NUMBER || (type->precision == ORA_UNSTATED && type->scale == ORA_UNSTATED))
        return g_strdup(type->name);
    if (type->precision == ORA_UNSTATED)
        return g_strdup_printf("NUMBER(*,%d)", type->scale);
    if (type->scale == ORA_UNSTATED || type->scale == 0)
        return g_strdup_printf("%s(%d)", type->name, type->precision);
    return g_strdup_printf("NUMBER(%d,%d)", type->precision, type->scale);
}
