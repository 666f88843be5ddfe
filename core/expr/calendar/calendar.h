/* Times as people write them, and as seconds since 1970 in UTC. No time zone file is read. */
#pragma once

#include "base/str.h"

#include <time.h>

struct instant {
    int64_t seconds;
    double fraction; /* from 0, and below 1 */
};

enum {
    DAY = 86400,
    ERA_DAYS = 146097,   /* in the 400 years after which the calendar repeats */
    EPOCH_DAYS = 719468, /* from 1 March of year 0 to 1970 */
};

/* Years 1 to 9999. */
#define EARLIEST_SECOND INT64_C(-62135596800)
#define LATEST_SECOND INT64_C(253402300799)

enum time_reading { TIME_READ, TIME_UNKNOWN, TIME_AMBIGUOUS /* as 03/04/2024 is */ };

/* Padded text: ISO 8601, web logs, mail headers, and dates in which day and month can be told
 * apart. */
enum time_reading time_read(struct str text, struct instant *instant);

/* As strptime, where %f is also the digits of a fraction. All of the padded text must be used. */
bool time_read_as(struct str text, struct str format, struct instant *instant);

extern const char month_names[12][16];

/* Years start in March here, which puts the leap day last. */
static inline int64_t days_since_epoch(int year, int month, int day)
{
    unsigned y = (unsigned)(year + 400 - (month <= 2)), m = (unsigned)(month + 9) % 12;

    return (int64_t)(y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5) + day - 1 -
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

/* As strftime, with %f for microseconds, into room for time_print_size bytes. Returns the end. */
char *time_print(char *to, struct instant instant, struct str format);

static inline size_t time_print_size(struct str format)
{
    return 32 * format.len;
}
