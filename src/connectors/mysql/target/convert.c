#include "connectors/mysql/target/convert.h"

#include "base/text.h"
#include "model/value.h"

#include <float.h>
#include <math.h>

#define LAST_YEAR 9999
#define LONGEST_TIME_SECONDS (839 * 3600 - 1)

static Bytes text_of(MyConverter *converter, const Column *column, size_t row) {
    if (!column->width)
        return column_value(column, row);
    if (converter->from.kind == TYPE_BOOL && converter->spelling == SPELLED_BARE)
        return bytes_of(*column_slot(column, row) ? "1" : "0");
    converter->text.size = 0;
    value_put_text(&converter->text, column, row, converter->from);
    return buffer_bytes(&converter->text);
}

static Fit as_it_is(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    value_put_text(out, column, row, converter->from);
    return FIT_EXACT;
}

static Fit to_exact_number(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    Wide value;
    WideParse parsed = wide_parse(text_of(converter, column, row), converter->to.scale, &value);
    if (parsed == WIDE_NOT_A_NUMBER)
        return FIT_NONE;
    bool low =
        wide_compare(&value, &converter->least)<0, high = wide_compare(&value, &converter->most)> 0;
    wide_format(out, low ? converter->least : high ? converter->most : value, converter->to.scale);
    return parsed == WIDE_EXACT && !low && !high ? FIT_EXACT : FIT_NEAREST;
}

static bool spells(Bytes text, double value, bool single) {
    char shortest[FLOAT_TEXT_SIZE];
    if (single)
        text_from_float(shortest, (float)value);
    else
        text_from_double(shortest, value, false);
    Digits given, held;
    return digits_parse(text, &given) && digits_parse(bytes_of(shortest), &held) &&
           digits_equal(&given, &held);
}

// The server reads every float as a double, and a literal without an exponent as a decimal.
static Fit to_float(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    bool is_float = converter->from.kind == TYPE_FLOAT,
         single = converter->to.width == sizeof(float);
    Bytes text = is_float ? (Bytes){0} : text_of(converter, column, row);
    g_autofree char *string = is_float ? NULL : bytes_to_string(text);
    double given = is_float ? value_float(column_value(column, row)) : g_ascii_strtod(string, NULL);
    if (isnan(given))
        return FIT_NONE;
    double most = single ? FLT_MAX : DBL_MAX, held = CLAMP(given, -most, most);
    held = single ? (float)held : held;
    char spelled[FLOAT_TEXT_SIZE];
    text_from_double(spelled, held, true);
    buffer_put_text(out, spelled);
    return (is_float ? held == given : spells(text, held, single)) ? FIT_EXACT : FIT_NEAREST;
}

// Dates that are in no calendar go as they are.
static Fit to_moment(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    Moment moment = column_moment(column, row, converter->from);
    unsigned scale = MIN(converter->from.scale, converter->to.scale);
    uint32_t step = (uint32_t)powers_of_ten[converter->from.scale - scale];
    bool with_time = converter->to.kind != TYPE_DATE;
    bool exact = moment.fraction % step == 0 && moment.year >= 0 && moment.year <= LAST_YEAR &&
                 (with_time || !(moment.hour || moment.minute || moment.second));
    moment.fraction /= step;
    if (moment.year < 0)
        moment = (Moment){0, 1, 1};
    if (moment.year > LAST_YEAR)
        moment = (Moment){LAST_YEAR, 12, 31, 23, 59, 59};
    value_put_moment(out, &moment, with_time, scale);
    return exact ? FIT_EXACT : FIT_NEAREST;
}

// The server would take 24 for 2024, and a zero of fewer digits for 2000.
static Fit to_year(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    int64_t given = column_number(column, row, converter->from);
    int64_t held = given ? CLAMP(given, 1901, 2155) : 0;
    buffer_printf(out, "%04d", (int)held);
    return held == given ? FIT_EXACT : FIT_NEAREST;
}

static Fit to_time(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    unsigned scale = MIN(converter->from.scale, converter->to.scale);
    int64_t step = powers_of_ten[converter->from.scale - scale];
    int64_t given = column_number(column, row, converter->from);
    // Only MariaDB has a fraction after the last second; MySQL warns of one.
    int64_t most = (LONGEST_TIME_SECONDS + 1) * powers_of_ten[scale] - 1, held = given / step;
    if (held > most || held < -most)
        held = (held < 0 ? -LONGEST_TIME_SECONDS : LONGEST_TIME_SECONDS) * powers_of_ten[scale];
    value_put_duration(out, held, scale);
    return held * step == given ? FIT_EXACT : FIT_NEAREST;
}

static Fit to_text(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    Bytes text = text_of(converter, column, row);
    bool unchecked = converter->from.unchecked || converter->from.kind == TYPE_BYTES;
    g_autofree char *mended = unchecked && !text_is_utf8(text)
                                  ? g_utf8_make_valid((const char *)text.data, (gssize)text.size)
                                  : NULL;
    text = mended ? bytes_of(mended) : text;
    size_t size = converter->length ? text_prefix_size(text, converter->length) : text.size;
    myt_put_escaped(out, (Bytes){text.data, size});
    bool loses_blanks = converter->is_padded && size && text.data[size - 1] == ' ';
    return mended || loses_blanks || size < text.size ? FIT_NEAREST : FIT_EXACT;
}

// The server would take a number for a label's place, and another letter case for the label.
static bool is_label(const MyConverter *converter, Bytes text) {
    for (size_t i = 0; converter->labels && i < converter->labels->len; i++) {
        const GString *label = converter->labels->pdata[i];
        if (label && bytes_equal(text, (Bytes){(const uint8_t *)label->str, label->len}))
            return true;
    }
    return false;
}

static Fit to_enum(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    return is_label(converter, text_of(converter, column, row))
               ? to_text(converter, column, row, out)
               : FIT_NONE;
}

static Fit to_set(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    Bytes text = text_of(converter, column, row);
    for (size_t start = 0, end = 0; text.size && end <= text.size; end++) {
        if (end < text.size && text.data[end] != ',')
            continue;
        if (!is_label(converter, (Bytes){text.data + start, end - start}))
            return FIT_NONE;
        start = end + 1;
    }
    return to_text(converter, column, row, out);
}

static Fit to_bytes(MyConverter *converter, const Column *column, size_t row, Buffer *out) {
    Bytes value = converter->from.kind == TYPE_UUID ? column_value(column, row)
                                                    : text_of(converter, column, row);
    size_t size = converter->length ? MIN(value.size, converter->length) : value.size;
    text_put_hex(out, (Bytes){value.data, size});
    return size < value.size || (converter->is_padded && size < converter->length) ? FIT_NEAREST
                                                                                   : FIT_EXACT;
}

static void set_range(MyConverter *converter, const MyTargetColumn *to) {
    bool is_decimal = to->kind == MY_DECIMAL, is_signed = to->type.kind != TYPE_UINT;
    Wide minus_one = {{1}}, limit = {{1}};
    wide_negate(&minus_one);
    for (unsigned i = 0; i < (is_decimal ? to->type.precision : 8 * to->size - is_signed); i++)
        wide_multiply_add(&limit, is_decimal ? 10 : 2, 0);
    converter->most = limit;
    wide_add(&converter->most, &minus_one);
    converter->least = !is_signed ? (Wide){0} : is_decimal ? converter->most : limit;
    wide_negate(&converter->least);
}

bool myt_converter_init(MyConverter *converter, const Field *field, const MyTargetColumn *to) {
    Type from = field->type;
    *converter = (MyConverter){from,
                               to->type,
                               to_text,
                               SPELLED_QUOTED,
                               to->kind == MY_STRING ? to->length : 0,
                               .labels = to->labels};
    // The blanks of Oracle's CHAR are padding too.
    converter->is_padded = g_str_has_prefix(to->type_text, "binary(") ||
                           (g_str_has_prefix(to->type_text, "char(") &&
                            !g_str_has_prefix(field->source_type, "CHAR") &&
                            !g_str_has_prefix(field->source_type, "NCHAR"));
    bool is_number = type_is_integer(from) || from.kind == TYPE_BOOL || from.kind == TYPE_FLOAT ||
                     from.kind == TYPE_DECIMAL || from.kind == TYPE_NUMERIC;
    switch (to->kind) {
    case MY_INT:
    case MY_DECIMAL:
        set_range(converter, to);
        converter->spelling = SPELLED_BARE;
        converter->convert = type_equal(from, to->type) && (!to->size || to->size == from.width)
                                 ? as_it_is
                                 : to_exact_number;
        return is_number || from.kind == TYPE_TEXT;
    case MY_FLOAT:
        converter->spelling = SPELLED_BARE;
        converter->convert = to_float;
        return is_number && !strchr(to->type_text, '('); // FLOAT(M, D) rounds
    case MY_DATE:
    case MY_DATETIME:
    case MY_TIMESTAMP:
        converter->convert = to_moment;
        return type_has_date(from);
    case MY_TIME:
        converter->convert = to_time;
        return from.kind == TYPE_DURATION;
    case MY_YEAR:
        converter->spelling = SPELLED_BARE;
        converter->convert = to_year;
        return type_is_integer(from) && from.width <= sizeof(int32_t);
    case MY_ENUM:
    case MY_SET:
        converter->convert = to->kind == MY_ENUM ? to_enum : to_set;
        return true;
    case MY_UNKNOWN:
    case MY_BIT:
        return false;
    default:
        if (to->type.kind == TYPE_BYTES) {
            converter->spelling = SPELLED_IN_HEX;
            converter->convert = to_bytes;
        }
        return true;
    }
}

void myt_converter_clear(MyConverter *converter) {
    buffer_clear(&converter->text);
}
