/* What the two ways of reading a time share. The text is padded. */
#pragma once

#include "expr/calendar/calendar.h"

/* What has been read of a time. */
struct reader {
    const char *next, *end;
    int year, month, day, hour, minute, second;
    long offset; /* seconds east */
    double fraction;
};

static inline bool finish(const struct reader *r, struct instant *instant)
{
    static const uint8_t lengths[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    bool leap = !(r->year & (r->year % 25 ? 3 : 15)); /* of centuries, those that 16 divides */
    bool midnight = r->hour == 24 && !r->minute && !r->second;

    if (r->year < 1 || r->year > 9999 || r->month < 1 || r->month > 12 || r->day < 1 ||
        r->day > lengths[r->month - 1] - ((r->month == 2) & !leap) || (r->hour > 23 && !midnight) ||
        r->minute > 59 || r->second > 60)
        return false;
    instant->seconds = days_since_epoch(r->year, r->month, r->day) * DAY + r->hour * 3600 +
                       r->minute * 60 + r->second - r->offset;
    instant->fraction = r->fraction;
    return true;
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
    int count = 0;

    for (*number = 0; count < most && is_digit(peek(r)); count++)
        *number = *number * 10 + *r->next++ - '0';
    return count;
}

/* The month whose name starts with the next three letters, or 0. */
static inline int peek_month(const struct reader *r)
{
    uint32_t letters = ((uint32_t)load_u64(r->next) & 0xffffff) | 0x202020;
    int month = 0;

#pragma GCC unroll 12
    for (int i = 0; i < 12; i++)
        month += (i + 1) * (((load_u64(month_names[i]) & 0xffffff) | 0x20) == letters);
    return r->end - r->next >= 3 ? month : 0;
}

static inline void take_fraction(struct reader *r)
{
    static const double scales[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };
    int digits, count = take_digits(r, 9, &digits);

    r->fraction = digits / scales[count];
    while (is_digit(peek(r)))
        r->next++;
}
