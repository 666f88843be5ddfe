/* Reading times. */
#include "expr/calendar.h"

enum { TIME_TEXT_MAX = 255 }; /* for strptime */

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

        while (same < len && (words[i][same] | 0x20) == (r->next[same] | 0x20))
            same++;
        if (same == len) {
            r->next += len;
            return i + 1;
        }
    }
    return 0;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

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

static bool take_month(struct reader *r)
{
    r->month = peek_month(r);
    return r->month && take_word(r, WORDS(month_names[r->month - 1]), 3);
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

/* Whether eight bytes are digits where the shape has 0, and elsewhere its own. Gives each pair. */
static inline bool read_pairs(const char *bytes, const char shape[static 8],
                              uint8_t pairs[static 8])
{
    uint64_t others = (load_u64(shape) ^ EACH_BYTE('0')) + EACH_BYTE(0x7f);
    uint64_t digits = load_u64(bytes) ^ load_u64(shape), joined = digits * 10 + (digits >> 8);
    uint64_t limits = EACH_BYTE(0x76) + (others >> 7 & EACH_BYTE(1)) * 9;

    memcpy(pairs, &joined, sizeof joined);
    return !(((digits + limits) | digits) & EACH_BYTE(0x80));
}

/* Most times are 2024-01-05 or 2024-01-05T10:00:00Z, which need no scanning. */
static bool read_common(struct str text, struct instant *instant)
{
    bool clocked = (text.len == 19 || (text.len == 20 && text.bytes[19] == 'Z')) &&
                   (text.bytes[10] == 'T' || text.bytes[10] == ' ');
    uint8_t year[8], date[8], clock[8] = { 0 };

    if ((text.len != 10 && !clocked) || !read_pairs(text.bytes, "0000-00-", year) ||
        !read_pairs(text.bytes + 2, "00-00-00", date) ||
        (clocked && !read_pairs(text.bytes + 11, "00:00:00", clock)))
        return false;
    return finish(
        &(struct reader){
            .year = year[0] * 100 + year[2], date[3], date[6], clock[0], clock[3], clock[6] },
        instant);
}

enum time_reading time_read(struct str text, struct instant *instant)
{
    if (read_common(text, instant))
        return TIME_READ;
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

static ALWAYS_INLINE bool take_exactly(struct reader *r, int digits, int *number)
{
    bool all = r->end - r->next >= digits;

    *number = 0;
#pragma GCC unroll 4
    for (int i = 0; i < digits; i++) {
        all &= is_digit(r->next[i]);
        *number = *number * 10 + r->next[i] - '0';
    }
    r->next += digits;
    return all;
}

static ALWAYS_INLINE bool take_conversion(struct reader *r, char conversion)
{
    switch (conversion) {
    case 'Y':
        return take_exactly(r, 4, &r->year);
    case 'y':
        if (!take_exactly(r, 2, &r->year))
            return false;
        r->year += r->year < 69 ? 2000 : 1900;
        return true;
    case 'm':
        return take_exactly(r, 2, &r->month);
    case 'b':
        r->next += (r->month = peek_month(r)) ? 3 : 0;
        return r->month && !is_letter(peek(r));
    case 'd':
        return take_exactly(r, 2, &r->day);
    case 'H':
        return take_exactly(r, 2, &r->hour) && r->hour < 24;
    case 'M':
        return take_exactly(r, 2, &r->minute);
    case 'S':
        return take_exactly(r, 2, &r->second);
    case 'f':
        take_fraction(r);
        return true;
    case 'z':
        return (peek(r) == '+' || peek(r) == '-') && r->end - r->next == 5 && take_zone(r);
    default:
        return false;
    }
}

/* The usual conversions at their full width, several times as fast as strptime. False for all else.
 */
static bool read_usual(struct str text, struct str format, struct instant *instant)
{
    struct reader r = { text.bytes, text.bytes + text.len, 1970, 1, 1 };

    for (size_t at = 0; at < format.len; at++) {
        bool converts = format.bytes[at] == '%' && at + 1 < format.len;

        if (converts ? !take_conversion(&r, format.bytes[++at])
                     : r.next == r.end || *r.next++ != format.bytes[at])
            return false;
    }
    return r.next == r.end && finish(&r, instant);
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

    if (read_usual(text, format, instant))
        return true;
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
