/* Printing times. */
#include "base/calendar/reader.h"
#include "base/number.h"

enum { CONVERSION_MAX = 64 }; /* bytes that one % prints */

static inline char *print_padded(char *to, unsigned n, int width)
{
#pragma GCC unroll 6
    for (int i = width - 1; i >= 0; i--, n /= 10)
        to[i] = (char)('0' + n % 10);
    return to + width;
}

/* What is rarely asked for is left to the library: a flag, perhaps, and a letter. */
static char *print_conversion(char *to, struct tm tm, struct str conversion)
{
    char format[sizeof "%-d"] = { 0 };
    int year = tm.tm_year + 1900;

    if (str_is(conversion, "%:z")) {
        to += strftime(to, CONVERSION_MAX, "%z", &tm);
        memmove(to - 1, to - 2, 2);
        to[-2] = ':';
        return to + 1;
    }
    tm.tm_yday =
        (int)(days_since_epoch(year, tm.tm_mon + 1, tm.tm_mday) - days_since_epoch(year, 1, 1));
    return to + strftime(to, CONVERSION_MAX, memcpy(format, conversion.bytes, conversion.len), &tm);
}

static char *print_time(char *to, struct instant instant, const struct tm *split, struct str format)
{
    const struct tm tm = *split;

    for (size_t at = 0; at < format.len; at++) {
        if (format.bytes[at] != '%' || at + 1 == format.len) {
            *to++ = format.bytes[at];
            continue;
        }

        const char *start = format.bytes + at++;

        switch (format.bytes[at]) {
        case 'F':
        case 'T':
            to = print_time(to, instant, split,
                            format.bytes[at] == 'F' ? STR("%Y-%m-%d") : STR("%H:%M:%S"));
            break;
        case 'Y':
            to = print_padded(to, (unsigned)tm.tm_year + 1900, 4);
            break;
        case 'm':
            to = print_padded(to, (unsigned)tm.tm_mon + 1, 2);
            break;
        case 'b':
            to = mempcpy(to, month_names[tm.tm_mon], 3);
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
            to = print_padded(to, instant.nanos / 1000, 6);
            break;
        case 's': /* which the library would take as local time */
            to = print_int(to, instant.seconds);
            break;
        default:
            at += at + 1 < format.len && is_conversion_flag(format.bytes[at]);
            to = print_conversion(to, tm, str_between(start, format.bytes + at + 1));
        }
    }
    return to;
}

char *time_print(char *to, struct instant instant, const struct utc_offset *offset,
                 struct str format)
{
    struct tm tm = time_split(instant.seconds + offset->seconds);

    tm.tm_gmtoff = offset->seconds;
    tm.tm_zone = offset->name;
    return print_time(to, instant, &tm, format);
}
