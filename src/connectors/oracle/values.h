// Sets cells from Oracle's values. The copy and the redo both end here, so they agree.
// A function that returns false has found a value that the column's type cannot hold.
#pragma once

#include "base/error.h"
#include "connectors/oracle/table.h"
#include "model/calendar.h"

#define NANOSECOND_DIGITS 9

// Each field has the interval's sign.
typedef struct {
    int32_t days, hours, minutes, seconds, nanoseconds;
} DaySpan;

// From decimal text.
bool ora_set_number(Column *column, size_t row, Type type, Bytes text);
// `moment` has Oracle's year, in which -1 is 1 BC, and nanoseconds. It lies `offset` seconds east.
bool ora_set_moment(Column *column, size_t row, Type type, Moment moment, int offset);
void ora_set_years(Column *column, size_t row, int32_t years, int32_t months);
void ora_set_days(Column *column, size_t row, const DaySpan *span);

// From the text that a session with our NLS settings prints, for a column that is not a string.
bool ora_set_printed(Column *column, size_t row, const OraColumn *source, Bytes text);
// Appends big-endian UTF-16 as UTF-8. A lone surrogate becomes U+FFFD, as it does in a query.
void ora_put_utf16(Buffer *out, Bytes units);

// Fails with ERROR_SCHEMA.
bool ora_fail_value(const OraTable *table, const OraColumn *column, Bytes text, Error **err);
