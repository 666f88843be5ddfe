/* What the ways of reading and printing a time share. The text is padded. */
#pragma once

#include "base/calendar/calendar.h"

/* What has been read of a time. */
struct reader {
    const char *next, *end;
    int year, month, day, hour, minute, second;
    int32_t offset; /* seconds east */
    uint32_t nanos, form;
};

static inline enum time_reading finish(const struct reader *r, struct instant *instant)
{
    bool midnight = r->hour == 24 && !r->minute && !r->second;

    if (r->next != r->end)
        return TIME_UNKNOWN;
    if (r->year < 1 || r->year > 9999 || r->month < 1 || r->month > 12 || r->day < 1 ||
        r->day > days_in_month(r->year, r->month) || (r->hour > 23 && !midnight) ||
        r->minute > 59 || r->second > 60)
        return TIME_IMPOSSIBLE;
    *instant = (struct instant){ days_since_epoch(r->year, r->month, r->day) * DAY +
                                     r->hour * 3600 + r->minute * 60 + r->second - r->offset,
                                 r->nanos, r->form };
    return is_in_calendar(instant->seconds) ? TIME_READ : TIME_IMPOSSIBLE;
}

/* Set the date from days since 1970. */
static inline void set_date(struct reader *r, int64_t days)
{
    struct tm tm = time_split(days * DAY);

    r->year = tm.tm_year + 1900;
    r->month = tm.tm_mon + 1;
    r->day = tm.tm_mday;
}

/* These two set the date within r->year. They are false where that has no such day. */

static inline bool set_ordinal_date(struct reader *r, int ordinal)
{
    int year = r->year;

    if (year < 1 || ordinal < 1)
        return false;
    set_date(r, days_since_epoch(year, 1, ordinal));
    return r->year == year;
}

static inline bool set_week_date(struct reader *r, int week, int weekday)
{
    int64_t days = first_iso_monday(r->year) + (week - 1) * 7 + weekday - 1;

    if (r->year < 1 || weekday < 1 || weekday > 7 || iso_week_of(days) != week)
        return false;
    set_date(r, days);
    return true;
}

/* Whether the byte may stand between a % and its letter. */
static inline bool is_conversion_flag(char c)
{
    return c == '-' || c == '_' || c == '0' || c == '^' || c == ':' || c == 'E' || c == 'O';
}

static inline char peek(const struct reader *r)
{
    return r->next < r->end ? *r->next : '\0';
}

static inline bool take(struct reader *r, char c)
{
    bool found = peek(r) == c;

    r->next += found;
    return found;
}

/* Up to `most` digits; gives how many there were. */
static inline int take_digits(struct reader *r, int most, int *number)
{
    const char *start = r->next, *next = start;
    int value = 0;

    while (next - start < most && next < r->end && is_digit(*next))
        value = value * 10 + *next++ - '0';
    *number = value;
    r->next = next;
    return (int)(next - start);
}

static inline bool take_fraction(struct reader *r)
{
    static const uint32_t scales[] = { 0, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 10, 1 };
    int digits, count = take_digits(r, 9, &digits);

    r->nanos = (uint32_t)digits * scales[count];
    while (is_digit(peek(r)))
        r->next++;
    return count;
}

/* A name, or at least its first three letters, in any case. Each gives its number from 1, or 0. */
int reader_take_month(struct reader *r);
int reader_take_weekday(struct reader *r);

/* AM is 1, PM is 2, and anything else is 0. */
int reader_take_half(struct reader *r);

/* Z, UTC, +02:00, -0700, GMT+1, or an abbreviation with one meaning. It takes nothing if false. */
bool reader_take_offset(struct reader *r);

/* As POSIX has it: from 1969 to 2068. */
static inline int year_of_two_digits(int digits)
{
    return digits + (digits < 69 ? 2000 : 1900);
}
