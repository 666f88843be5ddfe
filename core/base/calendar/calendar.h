/* Times as people write them, and as seconds since 1970 in UTC. Time zones are in zone.h. */
#pragma once

#include "base/civil.h"
#include "base/str.h"

/* How a time was spelled. */
enum time_form {
    TIME_DATE = 1,  /* as only a day */
    TIME_ZONED = 2, /* with an offset, so it is no local time */
    TIME_ISO = 4,   /* in ISO 8601 */
    TIME_LOOSE = 8, /* as 2024-01, 2024-123 or 20240105, which are times only where one is needed */
    TIME_NIL = 16,  /* there is no time */
};

struct instant {
    int64_t seconds;
    uint32_t nanos;
    uint32_t form;
};

enum { WEEK = 7 * DAY, NANOS = 1000000000 /* in a second */ };

static inline bool is_in_calendar(int64_t seconds)
{
    return seconds >= EARLIEST_SECOND && seconds <= LATEST_SECOND;
}

static inline int instants_compare(struct instant a, struct instant b)
{
    if (a.seconds != b.seconds)
        return a.seconds < b.seconds ? -1 : 1;
    return (a.nanos > b.nanos) - (a.nanos < b.nanos);
}

/* The greatest multiple of a positive step that is not above n. */
static inline int64_t floor_multiple(int64_t n, int64_t step)
{
    int64_t rest = n % step;

    return n - rest - (rest < 0 ? step : 0);
}

/* The calendar */

extern const char month_names[12][16];

static inline int days_in_month(int year, int month)
{
    bool leap = !(year & (year % 25 ? 3 : 15)); /* of centuries, those that 16 divides */

    return 28 + (0x3bbeecc >> 2 * (month & 15) & 3) + ((month == 2) & leap);
}

/* Of days since 1970. Monday is 1, and Sunday 7. */
static inline int weekday_of(int64_t days)
{
    return (int)((uint64_t)(days + EPOCH_DAYS + ERA_DAYS + 2) % 7) + 1;
}

/* The day on which week 1 of an ISO year starts. That week holds 4 January. */
static inline int64_t first_iso_monday(int year)
{
    int64_t fourth = days_since_epoch(year, 1, 4);

    return fourth - weekday_of(fourth) + 1;
}

/* An ISO week belongs to the year of its Thursday. */
static inline int iso_week_of(int64_t days)
{
    int year = time_split((days - weekday_of(days) + 4) * DAY).tm_year + 1900;

    return (int)(days - first_iso_monday(year)) / 7 + 1;
}

/* Reading. All text is padded. */

/* Which comes first in 03/04/2024. */
enum date_order { ORDER_UNSETTLED, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

enum time_reading {
    TIME_READ,
    TIME_UNKNOWN,
    TIME_IMPOSSIBLE, /* as 2024-02-30 is */
    TIME_UNCLEAR,    /* 03/04/2024 with no order, or 25/12/2024 where the month is first */
};

/* A bit for each of some letters, at its place in the alphabet. */
static ALWAYS_INLINE uint32_t letter_set(const char *letters)
{
    uint32_t set = 0;

#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(letters); i++)
        set |= 1U << (letters[i] & 31);
    return set;
}

/*
 * A test with no branches that most text fails. A time starts with a digit, `[` or a space, or
 * with three letters that could be those of a month or a weekday.
 */
static inline bool may_spell_time(struct str text)
{
    uint64_t start = load_u64(text.bytes);
    char first = (char)start;
    unsigned named =
        (letter_set("adfjmnostw") >> (start & 31)) & (letter_set("acehopru") >> (start >> 8 & 31)) &
        (letter_set("bcdegilnprtuvy") >> (start >> 16 & 31)) & ((start & 0xc0c0c0) == 0x404040);

    return (text.len - 6 <= 64) & (named | is_digit(first) | (first == '[') | (first == ' '));
}

/* ISO 8601, web logs, mail headers, and dates with the month as a name or a number. */
enum time_reading time_read(struct str text, enum date_order order, struct instant *instant);

/* The order that a date such as 25/12/2024 shows by having only one meaning. */
enum date_order date_order_shown(struct str text);

/*
 * As strptime, but every conversion counts, %f is the digits of a fraction, and all of the text
 * must be used. Where %Z meets a name such as Europe/Oslo, that is *zone and the time is local.
 */
enum time_reading time_read_as(struct str text, struct str format, struct instant *instant,
                               struct str *zone);

/* Seconds east, of all of a text such as UTC, +02:00 or CEST. */
bool time_read_offset(struct str text, int32_t *offset);

/* Printing */

/* What a clock is set to. */
struct utc_offset {
    int32_t seconds; /* east */
    char name[12];   /* CEST */
};

#define OFFSET_UTC ((struct utc_offset){ 0, "UTC" })

/* As strftime, with %f for microseconds, into room for time_print_size bytes. Returns the end. */
char *time_print(char *to, struct instant instant, const struct utc_offset *offset,
                 struct str format);

static inline size_t time_print_size(struct str format)
{
    return 32 * format.len;
}
