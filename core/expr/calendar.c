#include "expr/calendar.h"

#include "base/number.h"

enum {
    DAY = 86400,
    ERA_DAYS = 146097,   /* in the 400 years after which the calendar repeats */
    EPOCH_DAYS = 719468, /* from 1 March of year 0 to 1970 */
    TIME_TEXT_MAX = 255, /* for strptime */
    CONVERSION_MAX = 64, /* bytes that one % prints */
};

/* Years start in March here, which puts the leap day last. */
static int64_t days_since_epoch(int year, int month, int day)
{
    unsigned y = (unsigned)(year + 400 - (month <= 2)), m = (unsigned)(month + 9) % 12;

    return (int64_t)(y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5) + day - 1 -
           EPOCH_DAYS - ERA_DAYS;
}

struct tm time_split(int64_t seconds)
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

/* What has been read of a time. */
struct reader {
    const char *next, *end;
    int year, month, day, hour, minute, second;
    long offset; /* seconds east */
    double fraction;
};

static bool finish(const struct reader *r, struct instant *instant)
{
    static const uint8_t lengths[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    bool leap = r->year % 4 == 0 && (r->year % 100 || r->year % 400 == 0);
    bool midnight = r->hour == 24 && !r->minute && !r->second;

    if (r->year < 1 || r->year > 9999 || r->month < 1 || r->month > 12 || r->day < 1 ||
        r->day > lengths[r->month - 1] - (r->month == 2 && !leap) || (r->hour > 23 && !midnight) ||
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

static inline void skip_gap(struct reader *r)
{
    while (peek(r) == ' ' || peek(r) == ',')
        r->next++;
}

static inline void skip_separator(struct reader *r)
{
    r->next += peek(r) == '-' || peek(r) == '/' || peek(r) == '.';
    skip_gap(r);
}

/* One of the words, or a start of it at least so long, in any case. Gives its place from 1, or 0.
 */
static int take_word(struct reader *r, const char *const *words, size_t least)
{
    size_t len = 0;

    while (r->next + len < r->end && is_letter(r->next[len]))
        len++;
    for (int i = 0; len >= least && words[i]; i++) {
        size_t same = 0;

        while (same < len && words[i][same] == (r->next[same] | 0x20))
            same++;
        if (same == len) {
            r->next += len;
            return i + 1;
        }
    }
    return 0;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool take_month(struct reader *r)
{
    static const char *const months[] = { "january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL };

    return (r->month = take_word(r, months, 3));
}

static void take_fraction(struct reader *r)
{
    static const double scales[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };
    int digits, count = take_digits(r, 9, &digits);

    r->fraction = digits / scales[count];
    while (is_digit(peek(r)))
        r->next++;
}

/* 13:55, 13:55:36.25, 1:55 PM; after a T, also 135536 and 13. */
static bool take_clock(struct reader *r, bool basic)
{
    if (!take_digits(r, 2, &r->hour))
        return false;

    bool colon = take(r, ':');

    if ((colon || (basic && is_digit(peek(r)))) && take_digits(r, 2, &r->minute) != 2)
        return false;
    if (colon ? take(r, ':') : basic && is_digit(peek(r))) {
        if (take_digits(r, 2, &r->second) != 2)
            return false;
        if (take(r, '.') || take(r, ','))
            take_fraction(r);
    }
    skip_gap(r);

    int half = (peek(r) | 0x20) == 'z' ? 0 : take_word(r, WORDS("am", "pm"), 2);

    if (half && (r->hour < 1 || r->hour > 12))
        return false;
    if (half)
        r->hour = r->hour % 12 + 12 * (half - 1);
    return colon || basic || half;
}

/* Z, UTC, +02:00, -0700, GMT+1, or nothing. Other names stand for several zones each. */
static bool take_zone(struct reader *r)
{
    int hours, minutes = 0;

    skip_gap(r);
    if (!take(r, 'Z') && !take(r, 'z'))
        take_word(r, WORDS("utc", "gmt"), 3);

    int sign = take(r, '+') ? 1 : take(r, '-') ? -1 : 0;

    if (!sign)
        return true;
    if (!take_digits(r, 2, &hours))
        return false;
    if ((take(r, ':') || is_digit(peek(r))) && take_digits(r, 2, &minutes) != 2)
        return false;
    r->offset = sign * (hours * 3600L + minutes * 60L);
    skip_gap(r);
    take_word(r, WORDS("utc"), 3);
    return hours < 24 && minutes < 60;
}

static void skip_ordinal(struct reader *r)
{
    take_word(r, WORDS("st", "nd", "rd", "th"), 2);
}

/* After the year: 2024-01-05, 2024/1/5, 2024-Jan-05, 2024-01, 20240105. */
static bool take_month_and_day(struct reader *r)
{
    if (is_digit(peek(r)))
        return take_digits(r, 2, &r->month) == 2 && take_digits(r, 2, &r->day) == 2;
    skip_separator(r);
    if (!take_digits(r, 2, &r->month) && !take_month(r))
        return false;
    r->day = 1;
    if (r->next == r->end)
        return true;
    skip_separator(r);
    return take_digits(r, 2, &r->day);
}

/* After the first number: 5 Jan 2024, 10/Oct/2023, 25/12/2024, 12/25/2024, 05.01.2024. */
static enum time_reading take_local_date(struct reader *r, int first)
{
    bool dotted = peek(r) == '.', named;

    skip_ordinal(r);
    skip_separator(r);
    r->day = first;
    if (!(named = take_month(r)) && !take_digits(r, 2, &r->month))
        return TIME_UNKNOWN;
    skip_separator(r);
    if (take_digits(r, 4, &r->year) != 4)
        return TIME_UNKNOWN;
    if (named || dotted || r->day > 12 || r->day == r->month)
        return TIME_READ;
    if (r->month <= 12)
        return TIME_AMBIGUOUS;
    r->day = r->month;
    r->month = first;
    return TIME_READ;
}

/* After the month's name: Jan 5, 2024; Jan 2024; and, as date(1) has it, Jan 5 10:00:00 UTC 2024.
 */
static bool take_day_and_year(struct reader *r)
{
    skip_separator(r);
    if (take_digits(r, 4, &r->day) == 4) {
        r->year = r->day;
        r->day = 1;
        return true;
    }
    skip_ordinal(r);
    skip_separator(r);

    const char *start = r->next;

    if (take_digits(r, 4, &r->year) == 4)
        return true;
    r->next = start;
    if (!take_clock(r, false) || !take_zone(r))
        return false;
    skip_gap(r);
    return take_digits(r, 4, &r->year) == 4;
}

static enum time_reading take_date(struct reader *r)
{
    int first;

    if (is_letter(peek(r))) {
        take_word(
            r, WORDS("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
            3);
        skip_separator(r);
        if (take_month(r))
            return take_day_and_year(r) ? TIME_READ : TIME_UNKNOWN;
    }

    int digits = take_digits(r, 4, &first);

    if (digits == 1 || digits == 2)
        return take_local_date(r, first);
    r->year = first;
    return digits == 4 && take_month_and_day(r) ? TIME_READ : TIME_UNKNOWN;
}

enum time_reading time_read(struct str text, struct instant *instant)
{
    text = str_trim(text);

    struct reader r = { text.bytes, text.bytes + text.len };

    /* A web server's time is in brackets, which a split at spaces parts from their mates. */
    if (take(&r, '[') && text.bytes[text.len - 1] == ']')
        r.end--;

    enum time_reading reading = take_date(&r);

    if (reading != TIME_READ)
        return reading;
    if (r.next < r.end) {
        bool basic = take(&r, 'T') || take(&r, 't');

        if (!basic && !take(&r, ':') && !take(&r, '_')) {
            skip_gap(&r);
            take_word(&r, WORDS("at"), 2);
            skip_gap(&r);
        }
        if ((is_digit(peek(&r)) && !take_clock(&r, basic)) || !take_zone(&r))
            return TIME_UNKNOWN;
    }
    return r.next == r.end && finish(&r, instant) ? TIME_READ : TIME_UNKNOWN;
}

static char *copy_ended(char to[static TIME_TEXT_MAX + 1], struct str text)
{
    memcpy(to, text.bytes, text.len);
    to[text.len] = '\0';
    return to;
}

bool time_read_as(struct str text, struct str format, struct instant *instant)
{
    char subject[TIME_TEXT_MAX + 1], pattern[TIME_TEXT_MAX + 1];
    struct tm tm = { .tm_year = 70, .tm_mday = 1 };

    text = str_trim(text);
    if (text.len > TIME_TEXT_MAX || format.len > TIME_TEXT_MAX)
        return false;

    char *fraction = strstr(copy_ended(pattern, format), "%f");

    if (fraction)
        *fraction = '\0';

    struct reader r = { strptime(copy_ended(subject, text), pattern, &tm), subject + text.len };

    if (r.next && fraction) {
        take_fraction(&r);

        /* strptime forgets between calls that the hour is of a clock of twelve. */
        if (strstr(fraction + 2, " %p") && strcasestr(r.next, "pm"))
            tm.tm_hour = tm.tm_hour % 12 + 12;
        r.next = strptime(r.next, fraction + 2, &tm);
    }
    r = (struct reader){ r.next,     r.end,     tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday,
                         tm.tm_hour, tm.tm_min, tm.tm_sec,         tm.tm_gmtoff,  r.fraction };
    return r.next == r.end && finish(&r, instant);
}

static inline char *print_padded(char *to, unsigned n, int width)
{
    for (int i = width; i--; n /= 10)
        to[i] = (char)('0' + n % 10);
    return to + width;
}

/* What is rarely asked for is left to the library: a flag, perhaps, and a letter. */
static char *print_conversion(char *to, struct tm tm, struct str conversion)
{
    char format[TIME_TEXT_MAX + 1];
    int year = tm.tm_year + 1900;

    tm.tm_yday =
        (int)(days_since_epoch(year, tm.tm_mon + 1, tm.tm_mday) - days_since_epoch(year, 1, 1));
    return to + strftime(to, CONVERSION_MAX, copy_ended(format, conversion), &tm);
}

char *time_print(char *to, struct instant instant, struct str format)
{
    struct tm tm = time_split(instant.seconds);

    for (size_t at = 0; at < format.len; at++) {
        if (format.bytes[at] != '%' || at + 1 == format.len) {
            *to++ = format.bytes[at];
            continue;
        }

        const char *start = format.bytes + at++;

        switch (format.bytes[at]) {
        case 'Y':
            to = print_padded(to, (unsigned)tm.tm_year + 1900, 4);
            break;
        case 'm':
            to = print_padded(to, (unsigned)tm.tm_mon + 1, 2);
            break;
        case 'd':
            to = print_padded(to, (unsigned)tm.tm_mday, 2);
            break;
        case 'H':
            to = print_padded(to, (unsigned)tm.tm_hour, 2);
            break;
        case 'M':
            to = print_padded(to, (unsigned)tm.tm_min, 2);
            break;
        case 'S':
            to = print_padded(to, (unsigned)tm.tm_sec, 2);
            break;
        case 'f':
            to = print_padded(
                to, (unsigned)min_size((size_t)(instant.fraction * 1e6 + 0.5), 999999), 6);
            break;
        case 's': /* which the library would take as local time */
            to = print_int(to, instant.seconds);
            break;
        default:
            at += at + 1 < format.len && strchr("-_0^EO", format.bytes[at]);
            to = print_conversion(to, tm, str_between(start, format.bytes + at + 1));
        }
    }
    return to;
}
