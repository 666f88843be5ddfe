/* Reading times by a format. */
#include "expr/calendar/reader.h"

enum { TIME_TEXT_MAX = 255 }; /* for strptime */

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

/* +0130. */
static bool take_offset(struct reader *r)
{
    int sign = take(r, '+') ? 1 : take(r, '-') ? -1 : 0, hours, minutes;

    if (!sign || !take_exactly(r, 2, &hours) || !take_exactly(r, 2, &minutes))
        return false;
    r->offset = sign * (hours * 3600L + minutes * 60L);
    return hours < 24 && minutes < 60;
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
        return take_offset(r);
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
