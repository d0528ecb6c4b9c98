// The proleptic Gregorian calendar, cheap enough for row loops.
#pragma once

#include "model/batch.h"

#define SECONDS_PER_DAY 86400

typedef struct {
    int year;
    unsigned month, day, hour, minute, second;
    uint32_t fraction; // in ticks of the column's scale
} Moment;

extern const int64_t powers_of_ten[19];

static inline bool calendar_has(int year, unsigned month, unsigned day) {
    if (G_UNLIKELY(month - 1 > 11 || day == 0))
        return false;
    static const uint8_t longest[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return G_LIKELY(day <= longest[month - 1]) ||
           (month == 2 && day == 29 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

// Years start in March here, which puts the leap day last. The shift, in whole 400-year cycles,
// keeps the divisions unsigned.
#define CALENDAR_SHIFT_YEARS 400000
#define CALENDAR_SHIFT_DAYS (146097000 + 719468)

static inline int32_t calendar_days(int year, unsigned month, unsigned day) {
    unsigned early = month < 3;
    unsigned years = (unsigned)(year + CALENDAR_SHIFT_YEARS) - early;
    unsigned months = month + 12 * early - 3;
    unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5;
    return (int32_t)(days + day - 1) - CALENDAR_SHIFT_DAYS;
}

static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

// Seconds from 1970-01-01, for a date that the calendar has.
static inline int64_t moment_seconds(const Moment *moment) {
    return (int64_t)calendar_days(moment->year, moment->month, moment->day) * SECONDS_PER_DAY +
           (moment->hour * 3600 + moment->minute * 60 + moment->second);
}

Moment moment_of_seconds(int64_t seconds);

// The rare cases of column_set_moment.
void column_set_unusual_moment(Column *column, size_t row, Type type, const Moment *moment);

// Sets a cell of a type with a date. A date that is in no calendar becomes CELL_ODD_DATE.
ALWAYS_INLINE void column_set_moment(Column *column, size_t row, Type type, const Moment *moment) {
    if (G_UNLIKELY(!calendar_has(moment->year, moment->month, moment->day) ||
                   type.width > sizeof(int64_t))) {
        Moment copy = *moment; // so that the caller's stays in registers
        column_set_unusual_moment(column, row, type, &copy);
        return;
    }
    int64_t value = type.kind == TYPE_DATE
                        ? calendar_days(moment->year, moment->month, moment->day)
                        : moment_seconds(moment) * powers_of_ten[type.scale] + moment->fraction;
    column_set_number(column, row, (uint64_t)value);
}

// The days or ticks of such a cell.
__int128 column_ticks(const Column *column, size_t row, Type type);
// Reads it back, odd or not.
Moment column_moment(const Column *column, size_t row, Type type);
