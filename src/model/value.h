// The one spelling of each value as text.
#pragma once

#include "model/calendar.h"

// Appends a cell that is not NULL or absent. Text and bytes go as they are.
void value_put_text(Buffer *out, const Column *column, size_t row, Type type);
// The same as a JSON value: bare for a boolean or a finite number of fixed width, else a string.
void value_put_json(Buffer *out, const Column *column, size_t row, Type type);
// "2024-05-01", or "2024-05-01 09:00:00.250" with `scale` digits.
void value_put_moment(Buffer *out, const Moment *moment, bool with_time, unsigned scale);
// "-838:59:58.999999"
void value_put_duration(Buffer *out, int64_t ticks, unsigned scale);
// From four bytes or eight.
double value_float(Bytes value);
void value_put_uuid(Buffer *out, const uint8_t uuid[16]);
bool value_parse_uuid(const char *text, uint8_t uuid[16]);

// For messages: the value, quoted and shortened.
char *value_describe(const Batch *batch, size_t row, size_t field);
// For messages: "id = 7, region = 'eu'".
char *value_describe_key(const Batch *batch, size_t row);
