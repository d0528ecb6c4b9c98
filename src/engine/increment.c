#include "engine/increment.h"

#include "model/value.h"
#include "model/wide.h"

#define DEFAULT_NUMBER_LOOKBACK "1000"
#define DEFAULT_TIME_LOOKBACK "5m"
#define MICROSECOND_DIGITS 6

static int cursor_field(const Schema *schema, const TableOptions *options) {
    if (options->cursor)
        return schema_find(schema, options->cursor);
    return schema->key_count == 1 ? (int)schema->key[0] : -1;
}

static bool is_exact_number(Type type) {
    return type_is_integer(type) || type.kind == TYPE_DECIMAL || type.kind == TYPE_NUMERIC;
}

// A number less another, in the one spelling that a source may put into SQL; or NULL.
static char *number_before(Type type, const char *text, const char *distance) {
    Wide value, back;
    if (wide_parse(bytes_of(text), type.scale, &value) != WIDE_EXACT ||
        wide_parse(bytes_of(distance), type.scale, &back) != WIDE_EXACT)
        return NULL;
    wide_negate(&back);
    wide_add(&value, &back);
    g_auto(Buffer) padded = {0};
    g_auto(Buffer) plain = {0};
    Digits digits;
    wide_format(&padded, value, type.scale);
    digits_parse(buffer_bytes(&padded), &digits);
    digits_put(&plain, &digits);
    return g_strdup(buffer_string(&plain));
}

// The same for a time, which is rounded down to the type.
static char *time_before(Type type, const char *text, int64_t milliseconds) {
    g_autofree char *whole = g_strconcat(text, strchr(text, ':') ? "" : "T00:00:00", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, utc);
    if (!time)
        return NULL;
    int64_t microseconds = g_date_time_to_unix(time) * SECONDS + g_date_time_get_microsecond(time) -
                           milliseconds * MILLISECONDS;
    int64_t seconds = floor_divide(microseconds, SECONDS);
    Moment moment = moment_of_seconds(seconds);
    moment.fraction = (uint32_t)((microseconds - seconds * SECONDS) * powers_of_ten[type.scale] /
                                 powers_of_ten[MICROSECOND_DIGITS]);
    g_auto(Buffer) out = {0};
    value_put_moment(&out, &moment, type.kind != TYPE_DATE, type.scale);
    return moment.year > 0 ? g_strdup(buffer_string(&out)) : NULL;
}

static char *normal_form(Type type, const char *text) {
    return type_has_date(type) ? time_before(type, text, 0) : number_before(type, text, "0");
}

static bool parse_duration(const char *text, int64_t *milliseconds) {
    g_autoptr(Error) error = NULL;
    return option_set(
        &(Option){"lookback", OPTION_DURATION, .max = (int64_t)3650 * SECONDS_PER_DAY * 1000},
        milliseconds, text, &error);
}

// NULL when there is no such value: then all rows are read again.
static char *look_back(Type type, const char *saved, const char *lookback) {
    int64_t milliseconds;
    if (!type_has_date(type))
        return number_before(type, saved, lookback ? lookback : DEFAULT_NUMBER_LOOKBACK);
    return parse_duration(lookback ? lookback : DEFAULT_TIME_LOOKBACK, &milliseconds)
               ? time_before(type, saved, milliseconds)
               : NULL;
}

static void vet_values(const Field *field, const TableOptions *options, Findings *findings) {
    bool dated = type_has_date(field->type);
    g_autofree char *start =
        options->start_after ? normal_form(field->type, options->start_after) : NULL;
    if (options->start_after && !start)
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "`start_after` is '%s', which is no value of the cursor %s (%s)",
                         options->start_after, field->name, field->source_type),
            dated ? "Write 2024-05-01, or 2024-05-01 09:00:00" : "Write a plain number");
    g_autofree char *back = look_back(field->type, dated ? "2000-01-01" : "0", options->lookback);
    if (!back || (options->lookback && *options->lookback == '-'))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "`lookback` is '%s', which does not suit the cursor %s (%s)",
                                     options->lookback, field->name, field->source_type),
                        dated ? "Write a time with its unit, such as 30s, 2h or 7d"
                              : "Write a plain number");
}

void increment_vet(const Schema *schema, const TableOptions *options, Findings *findings) {
    int index = cursor_field(schema, options);
    const Field *field = index < 0 ? NULL : &schema->fields[index];
    if (!field && options->cursor) {
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "`cursor` names the column %s, which the job does not take from the table",
                         options->cursor),
            "Check its spelling, and `columns`");
    } else if (!field || !(is_exact_number(field->type) || type_has_date(field->type))) {
        finding_set_fix(
            findings_add(
                findings, FINDING_PROBLEM,
                "an incremental copy needs a cursor that is an exact number or a time%s%s%s",
                field ? ", and " : "", field ? field->name : "", field ? " is neither" : ""),
            "Name such a column in `cursor`");
    } else if (schema->key_count == 0 && options->unfit != UNFIT_STOP) {
        finding_set_fix(
            findings_add(
                findings, FINDING_PROBLEM,
                "without a key, rows are found again by their cursor, which `unfit` could change"),
            "Name a `key`, or set `unfit: stop`");
    } else {
        vet_values(field, options, findings);
    }
}

static void add_condition(GString *sql, const Source *source, const Schema *schema, size_t field,
                          Comparison comparison, const char *value) {
    if (!value)
        return;
    g_autofree char *condition = source->ops->condition(schema, field, comparison, value);
    g_string_append_printf(sql, "%s%s", sql->len ? " AND " : "", condition);
}

// The cursor of the `limit`th new row, or else of the last. Leaves NULL when there is no new row.
static bool find_end(Source *source, const Schema *schema, size_t field, const char *after,
                     uint64_t limit, char **end, Error **err) {
    g_autofree char *present = source->ops->condition(schema, field, COMPARE_NOT_NULL, NULL);
    GString *filter = g_string_new(present);
    add_condition(filter, source, schema, field, COMPARE_ABOVE, after);
    g_autoptr(Schema) alone = schema_new_like(schema);
    schema_add_field(alone, &schema->fields[field]);
    g_free(alone->filter);
    alone->filter = g_string_free(filter, false);
    g_autoptr(Batch) batch = batch_new(alone);
    if ((limit && !source->ops->find_end(source, limit, batch, err)) ||
        (!batch->rows && !source->ops->find_end(source, 0, batch, err)))
        return false;
    g_auto(Buffer) text = {0};
    if (batch->rows && batch->columns->cells[0] == CELL_VALUE)
        value_put_text(&text, batch->columns, 0, alone->fields->type);
    *end = text.size ? g_strdup(buffer_string(&text)) : NULL;
    return true;
}

// Reading from the last run's value itself, not from above it, is what keeps ties.
bool increment_choose(Source *source, Schema *schema, const TableOptions *options,
                      const char *saved, bool by_span, Increment *increment, Error **err) {
    size_t field = (size_t)cursor_field(schema, options);
    Type type = schema->fields[field].type;
    Span *span = &increment->span;
    span->field = (uint32_t)field;
    span->above = options->start_after ? normal_form(type, options->start_after) : NULL;
    span->from = saved ? look_back(type, saved, options->lookback) : NULL;
    if (!find_end(source, schema, field, saved ? saved : span->above, (uint64_t)options->limit,
                  &increment->end, err))
        return false;
    if (!increment->end)
        increment->end = g_strdup(saved);
    g_autoptr(GString) sql = g_string_new(NULL);
    add_condition(sql, source, schema, field, COMPARE_ABOVE, span->above);
    add_condition(sql, source, schema, field, COMPARE_AT_LEAST, span->from);
    add_condition(sql, source, schema, field, COMPARE_AT_MOST,
                  options->limit ? increment->end : NULL);
    // A date that is none arrives as NULL, whatever the column allows.
    bool may_be_null = schema->fields[field].nullable || (by_span && type_has_date(type));
    g_autofree char *missing =
        may_be_null ? source->ops->condition(schema, field,
                                             by_span ? COMPARE_ARRIVES_NULL : COMPARE_NULL, NULL)
                    : NULL;
    if (sql->len)
        schema->filter =
            missing ? g_strdup_printf("(%s) OR %s", sql->str, missing) : g_strdup(sql->str);
    return true;
}

bool increment_narrow(Source *source, const Schema *schema, Span *span, Error **err) {
    if (!find_end(source, schema, span->field, span->above, 1, &span->from, err))
        return false;
    span->only_nulls = !span->from;
    return true;
}

char *increment_look_back(const Schema *schema, const TableOptions *options, const Span *span) {
    return span->from ? look_back(schema->fields[span->field].type, span->from, options->lookback)
                      : NULL;
}
