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

void column_set_odd_date(Column *column, size_t row, Type type, const Moment *moment) {
    uint64_t value = ((uint64_t)moment->year * ODD_MONTHS + moment->month % ODD_MONTHS) * ODD_DAYS +
                     moment->day % ODD_DAYS;
    if (type.kind != TYPE_DATE) {
        value =
            value * SECONDS_PER_DAY + (moment->hour * 3600 + moment->minute * 60 + moment->second);
        value = value * (uint64_t)powers_of_ten[type.scale] + moment->fraction;
    }
    column_set_number(column, row, value);
    column_mark(column, row, CELL_ODD_DATE);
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

Moment column_moment(const Column *column, size_t row, Type type) {
    Moment moment = {0};
    int64_t days = column_number(column, row, type);
    if (type.kind != TYPE_DATE) {
        int64_t ticks = days, seconds = floor_divide(ticks, powers_of_ten[type.scale]);
        days = floor_divide(seconds, SECONDS_PER_DAY);
        unsigned of_day = (unsigned)(seconds - days * SECONDS_PER_DAY);
        moment.fraction = (uint32_t)(ticks - seconds * powers_of_ten[type.scale]);
        moment.hour = of_day / 3600;
        moment.minute = of_day / 60 % 60;
        moment.second = of_day % 60;
    }
    if (column->cells[row] == CELL_ODD_DATE) {
        moment.year = (int)(days / ODD_DAYS / ODD_MONTHS);
        moment.month = (unsigned)(days / ODD_DAYS % ODD_MONTHS);
        moment.day = (unsigned)(days % ODD_DAYS);
    } else {
        set_date(&moment, days);
    }
    return moment;
}
