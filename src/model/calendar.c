#include "model/calendar.h"

const int64_t powers_of_ten[19] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

// An odd date is stored as if every year had 16 months of 32 days.
enum { ODD_MONTHS = 16, ODD_DAYS = 32 };

void column_set_unusual_moment(Column *column, size_t row, Type type, const Moment *moment) {
    bool odd = !calendar_has(moment->year, moment->month, moment->day);
    __int128 value =
        odd ? ((int64_t)moment->year * ODD_MONTHS + moment->month % ODD_MONTHS) * ODD_DAYS +
                  moment->day % ODD_DAYS
            : calendar_days(moment->year, moment->month, moment->day);
    if (type.kind != TYPE_DATE) {
        value =
            value * SECONDS_PER_DAY + (moment->hour * 3600 + moment->minute * 60 + moment->second);
        value = value * powers_of_ten[type.scale] + moment->fraction;
    }
    memcpy(column_slot(column, row), &value, column->width);
    if (odd)
        column_mark(column, row, CELL_ODD_DATE);
}

__int128 column_ticks(const Column *column, size_t row, Type type) {
    __int128 ticks;
    if (column->width < sizeof ticks)
        return column_number(column, row, type);
    memcpy(&ticks, column_slot(column, row), sizeof ticks);
    return ticks;
}

static void set_date(Moment *moment, int64_t days) {
    moment->year = (int)(1970 + floor_divide(days * 400, 146097)) + 1;
    while (calendar_days(moment->year, 1, 1) > days)
        moment->year--;
    moment->month = (unsigned)MIN((days - calendar_days(moment->year, 1, 1)) / 28 + 1, 12);
    while (calendar_days(moment->year, moment->month, 1) > days)
        moment->month--;
    moment->day = (unsigned)(days - calendar_days(moment->year, moment->month, 1)) + 1;
}

static void set_clock(Moment *moment, int64_t seconds_of_day) {
    moment->hour = (unsigned)seconds_of_day / 3600;
    moment->minute = (unsigned)seconds_of_day / 60 % 60;
    moment->second = (unsigned)seconds_of_day % 60;
}

Moment moment_of_seconds(int64_t seconds) {
    Moment moment = {0};
    int64_t days = floor_divide(seconds, SECONDS_PER_DAY);
    set_date(&moment, days);
    set_clock(&moment, seconds - days * SECONDS_PER_DAY);
    return moment;
}

Moment column_moment(const Column *column, size_t row, Type type) {
    Moment moment = {0};
    __int128 ticks = column_ticks(column, row, type);
    int64_t days = (int64_t)ticks;
    if (type.kind != TYPE_DATE) {
        int64_t per_second = powers_of_ten[type.scale];
        int64_t seconds = (int64_t)(ticks / per_second) - (ticks % per_second < 0);
        days = floor_divide(seconds, SECONDS_PER_DAY);
        moment.fraction = (uint32_t)(ticks - (__int128)seconds * per_second);
        set_clock(&moment, seconds - days * SECONDS_PER_DAY);
    }
    if (column->cells[row] == CELL_ODD_DATE) {
        moment.year = (int)floor_divide(days, ODD_MONTHS * ODD_DAYS);
        days -= (int64_t)moment.year * ODD_MONTHS * ODD_DAYS;
        moment.month = (unsigned)(days / ODD_DAYS);
        moment.day = (unsigned)(days % ODD_DAYS);
    } else {
        set_date(&moment, days);
    }
    return moment;
}
