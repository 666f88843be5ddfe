/* Reading times in the spellings that need no format. */
#include "expr/calendar/reader.h"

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

static bool take_month(struct reader *r)
{
    r->month = peek_month(r);
    return r->month && take_word(r, WORDS(month_names[r->month - 1]), 3);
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
