/* The Gregorian calendar: days and seconds since 1970, to years, months and days and back. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    DAY = 86400,
    ERA_DAYS = 146097,   /* in the 400 years after which the calendar repeats */
    EPOCH_DAYS = 719468, /* from 1 March of year 0 to 1970 */
};

/* Years 1 to 9999. */
#define EARLIEST_SECOND INT64_C(-62135596800)
#define LATEST_SECOND INT64_C(253402300799)

/* Years start in March here, which puts the leap day last. */
static inline int64_t days_since_epoch(int year, int month, int day)
{
    unsigned y = (unsigned)(year + 400 - (month <= 2)), century = y / 100;
    unsigned m = (unsigned)(month - 3 + 12 * (month <= 2));

    return (int64_t)(y * 1461 / 4 - century + century / 4 + (979 * m + 15) / 32) + day - 1 -
           EPOCH_DAYS - ERA_DAYS;
}

static inline struct tm time_split(int64_t seconds)
{
    uint64_t since = (uint64_t)(seconds + (int64_t)EPOCH_DAYS * DAY);
    unsigned days = (unsigned)(since / DAY), clock = (unsigned)(since % DAY);
    unsigned century = (4 * days + 3) / ERA_DAYS, in_century = (4 * days + 3) % ERA_DAYS | 3;
    unsigned in_year = in_century % 1461 / 4, month = (5 * in_year + 2) / 153;
    int year = (int)(century * 100 + in_century / 1461 + (month >= 10));

    return (struct tm){ .tm_year = year - 1900,
                        .tm_mon = (int)(month + 2) % 12,
                        .tm_mday = (int)(in_year - (153 * month + 2) / 5 + 1),
                        .tm_hour = (int)clock / 3600,
                        .tm_min = (int)clock / 60 % 60,
                        .tm_sec = (int)clock % 60,
                        .tm_wday = (int)(days + 3) % 7,
                        .tm_zone = "UTC" };
}
