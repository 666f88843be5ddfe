/*
 * Reading times by a format. The C library's strptime will not do, as it reads %Z, %G and %V and
 * then drops them. Here each conversion either sets part of the time or is checked against it.
 */
#include "base/calendar/reader.h"

enum { UNREAD = -1 };

/* The year of a month that has none, as in syslog. It is a leap year, so that all days exist. */
enum { UNSTATED_YEAR = 1972 };

/* Parts that say nothing until all is read. */
struct parts {
    struct reader r;
    int century, ordinal, weekday, half;
    int iso_year, iso_week, week, week_start; /* the last is the weekday on which %U or %W starts */
    bool has_day, has_month, twelve_hours;
    struct str zone;
};

static inline void skip_spaces(struct reader *r)
{
    while (is_space(peek(r)))
        r->next++;
}

static ALWAYS_INLINE bool take_number(struct reader *r, int most, int *number)
{
    skip_spaces(r);
    return take_digits(r, most, number);
}

static bool take_short_year(struct reader *r, int *year)
{
    bool found = take_number(r, 2, year);

    *year = year_of_two_digits(*year);
    return found;
}

static bool take_epoch(struct reader *r)
{
    bool negative = take(r, '-'), found = is_digit(peek(r));
    int64_t seconds = 0;

    while (is_digit(peek(r)) && seconds <= LATEST_SECOND)
        seconds = seconds * 10 + *r->next++ - '0';
    seconds = negative ? -seconds : seconds;
    if (!found || !is_in_calendar(seconds))
        return false;

    int64_t midnight = floor_multiple(seconds, DAY);

    set_date(r, midnight / DAY);
    r->offset = (int32_t)(midnight - seconds);
    r->form |= TIME_ZONED;
    return true;
}

/* %Z. After a %z, a name only repeats what is known. */
static bool take_zone(struct parts *p)
{
    struct reader *r = &p->r;
    const char *end = r->next;

    while (end < r->end && is_letter(*end))
        end++;
    if (end > r->next && end < r->end && *end == '/') {
        while (end < r->end && (is_word_byte(*end) || *end == '/' || *end == '-' || *end == '+'))
            end++;
        p->zone = str_between(r->next, end);
    } else if (end == r->next || !(r->form & TIME_ZONED)) {
        return reader_take_offset(r);
    }
    r->next = end;
    return true;
}

/* The format that a conversion is short for, or NULL. */
static const char *expansion(char conversion)
{
    switch (conversion) {
    case 'F':
        return "%Y-%m-%d";
    case 'T':
    case 'X':
        return "%H:%M:%S";
    case 'R':
        return "%H:%M";
    case 'r':
        return "%I:%M:%S %p";
    case 'D':
    case 'x':
        return "%m/%d/%y";
    case 'c':
        return "%a %b %e %T %Y";
    case 'n':
    case 't':
        return " ";
    default:
        return NULL;
    }
}

static bool take_format(struct parts *p, struct str format);

static ALWAYS_INLINE bool take_conversion(struct parts *p, char conversion)
{
    struct reader *r = &p->r;

    switch (conversion) {
    case 'Y':
        return take_number(r, 4, &r->year);
    case 'y':
        return take_short_year(r, &r->year);
    case 'C':
        return take_number(r, 2, &p->century);
    case 'm':
        p->has_month = true;
        return take_number(r, 2, &r->month);
    case 'b':
    case 'B':
    case 'h':
        p->has_month = true;
        r->month = reader_take_month(r);
        return r->month;
    case 'd':
    case 'e':
        p->has_day = true;
        return take_number(r, 2, &r->day);
    case 'j':
        return take_number(r, 3, &p->ordinal);
    case 'G':
        return take_number(r, 4, &p->iso_year);
    case 'g':
        return take_short_year(r, &p->iso_year);
    case 'V':
        return take_number(r, 2, &p->iso_week);
    case 'U':
    case 'W':
        p->week_start = conversion == 'U' ? 7 : 1;
        return take_number(r, 2, &p->week);
    case 'a':
    case 'A':
        p->weekday = reader_take_weekday(r);
        return p->weekday;
    case 'u':
        return take_number(r, 1, &p->weekday) && p->weekday >= 1 && p->weekday <= 7;
    case 'w':
        if (!take_number(r, 1, &p->weekday) || p->weekday > 6)
            return false;
        p->weekday += p->weekday ? 0 : 7;
        return true;
    case 'H':
    case 'k':
        return take_number(r, 2, &r->hour) && r->hour < 24;
    case 'I':
    case 'l':
        p->twelve_hours = true;
        return take_number(r, 2, &r->hour) && r->hour >= 1 && r->hour <= 12;
    case 'p':
    case 'P':
        p->half = reader_take_half(r);
        return p->half;
    case 'M':
        return take_number(r, 2, &r->minute);
    case 'S':
        return take_number(r, 2, &r->second);
    case 'f':
        return take_fraction(r);
    case 's':
        return take_epoch(r);
    case 'z':
        skip_spaces(r);
        return reader_take_offset(r);
    case 'Z':
        skip_spaces(r);
        return take_zone(p);
    case '%':
        return take(r, '%');
    default:
        return expansion(conversion) && take_format(p, str_of(expansion(conversion)));
    }
}

static bool take_format(struct parts *p, struct str format)
{
    for (const char *at = format.bytes, *end = at + format.len; at < end; at++) {
        if (*at == '%' && at + 1 < end) {
            at += 1 + (at + 2 < end && is_conversion_flag(at[1]));
            if (!take_conversion(p, *at))
                return false;
        } else if (is_space(*at)) {
            skip_spaces(&p->r);
        } else if (p->r.next == p->r.end || *p->r.next++ != *at) {
            return false;
        }
    }
    return true;
}

/* The number of a day's week, where week 1 starts on the year's first Sunday or Monday. */
static int week_of_year(int64_t days, int year, int week_start)
{
    return (int)(days - days_since_epoch(year, 1, 1) + 7 -
                 (weekday_of(days) + 7 - week_start) % 7) /
           7;
}

/* Find the date of a format with no month or day. A week with no weekday is its first day. */
static bool derive_date(struct parts *p)
{
    struct reader *r = &p->r;

    if (p->ordinal != UNREAD)
        return set_ordinal_date(r, p->ordinal);
    if (p->iso_week != UNREAD || p->iso_year != UNREAD) {
        r->year = p->iso_year != UNREAD ? p->iso_year : r->year;
        return set_week_date(r, p->iso_week != UNREAD ? p->iso_week : 1,
                             p->weekday ? p->weekday : 1);
    }
    if (p->week == UNREAD)
        return true;

    int first = 1 + (p->week_start + 7 - weekday_of(days_since_epoch(r->year, 1, 1))) % 7;
    int start = first + (p->week - 1) * 7;

    if (!p->weekday)
        return set_ordinal_date(r, start < 1 ? 1 : start);
    return set_ordinal_date(r, start + (p->weekday + 7 - p->week_start) % 7);
}

/* Whether all else that was read agrees with the date. */
static bool is_consistent(const struct parts *p)
{
    int year = p->r.year;
    int64_t days = days_since_epoch(year, p->r.month, p->r.day);

    return (!p->weekday || p->weekday == weekday_of(days)) &&
           (p->ordinal == UNREAD || days == days_since_epoch(year, 1, p->ordinal)) &&
           (p->week == UNREAD || p->week == week_of_year(days, year, p->week_start)) &&
           (p->iso_week == UNREAD || p->iso_week == iso_week_of(days)) &&
           (p->iso_year == UNREAD ||
            (days >= first_iso_monday(p->iso_year) && days < first_iso_monday(p->iso_year + 1)));
}

enum time_reading time_read_as(struct str text, struct str format, struct instant *instant,
                               struct str *zone)
{
    text = str_trim(text);

    struct parts p = { { text.bytes, text.bytes + text.len, UNREAD, 1, 1 },
                       .century = UNREAD,
                       .ordinal = UNREAD,
                       .iso_year = UNREAD,
                       .iso_week = UNREAD,
                       .week = UNREAD };
    struct reader *r = &p.r;

    if (!take_format(&p, format) || r->next != r->end)
        return TIME_UNKNOWN;
    *zone = p.zone;
    if (p.century != UNREAD)
        r->year = p.century * 100 + (r->year == UNREAD ? 0 : r->year % 100);
    if (r->year == UNREAD && p.has_day)
        p.weekday = 0; /* With no year, any weekday may be right. */
    if (r->year == UNREAD)
        r->year = p.iso_year != UNREAD ? p.iso_year : p.has_month ? UNSTATED_YEAR : 1970;
    if (p.half == 1 && r->hour > 12)
        return TIME_IMPOSSIBLE;
    if (p.half || p.twelve_hours)
        r->hour = r->hour % 12 + (p.half == 2 ? 12 : 0);
    if (!p.has_day && !p.has_month && !derive_date(&p))
        return TIME_IMPOSSIBLE;

    enum time_reading reading = finish(r, instant);

    return reading == TIME_READ && !is_consistent(&p) ? TIME_IMPOSSIBLE : reading;
}
