/* Reading times in the spellings that need no format. */
#include "base/calendar/iso.h"
#include "base/calendar/reader.h"

#include <strings.h>

bool iso_read_tail(struct str tail, struct instant *instant)
{
    struct reader r = { tail.bytes, tail.bytes + tail.len };

    if (take(&r, '.') && !take_fraction(&r))
        return false;
    instant->nanos = r.nanos;
    if (r.next == r.end) {
        instant->form = TIME_ISO;
        return true;
    }
    if (r.end - r.next == 1)
        return *r.next == 'Z';

    char zone[8] = "00"; /* which make a whole word of the offset */
    bool west = *r.next == '-';
    uint64_t wrong = r.end - r.next != 6;

    memcpy(zone + 2, r.next, 6);

    uint64_t pairs = read_pairs(zone, west ? "00-00:00" : "00+00:00", &wrong);
    int hours = (uint8_t)(pairs >> 24), minutes = (uint8_t)(pairs >> 48);

    instant->seconds += (west ? 60 : -60) * (hours * 60 + minutes);
    return !wrong && hours < 24 && minutes < 60 && is_in_calendar(instant->seconds);
}

static inline void skip_gap(struct reader *r)
{
    while (peek(r) == ' ' || peek(r) == ',')
        r->next++;
}

/* Gives the -, / or . that was there, or 0. */
static inline char take_separator(struct reader *r)
{
    char c = peek(r);
    bool found = c == '-' || c == '/' || c == '.';

    r->next += found;
    skip_gap(r);
    return found ? c : '\0';
}

/* Skip one of some words of two letters, which are written with nothing between them. */
static void skip_pair(struct reader *r, const char *pairs)
{
    for (; *pairs && r->end - r->next >= 2 && is_letter(*r->next); pairs += 2)
        if (!strncasecmp(r->next, pairs, 2)) {
            r->next += 2;
            return;
        }
}

static void skip_ordinal(struct reader *r)
{
    skip_pair(r, "stndrdth");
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
    r->form &= ~TIME_DATE;

    int half = reader_take_half(r);

    if (!half)
        return colon || basic;
    if (r->hour < 1 || r->hour > 12)
        return false;
    r->hour = r->hour % 12 + 12 * (half - 1);
    r->form &= ~TIME_ISO;
    return true;
}

/* An offset, if there is one. A name after it, as in +0100 (CET) or Z[Europe/Paris], adds nothing.
 */
static void take_zone(struct reader *r)
{
    skip_gap(r);
    if (!reader_take_offset(r) || r->next == r->end)
        return;

    bool numeric = is_digit(r->next[-1]);

    skip_gap(r);
    if ((peek(r) == '(' && r->end[-1] == ')') || (peek(r) == '[' && r->end[-1] == ']'))
        r->next = r->end;
    for (int i = 0; numeric && i < 5 && peek(r) >= 'A' && peek(r) <= 'Z'; i++)
        r->next++;
}

/* After the W of 2024-W05-3 or 2024-W05. */
static bool take_week_date(struct reader *r)
{
    int week, weekday = 1;

    if (take_digits(r, 2, &week) != 2)
        return false;
    if ((take(r, '-') || is_digit(peek(r))) && !take_digits(r, 1, &weekday))
        return false;
    r->form |= TIME_LOOSE;
    return set_week_date(r, week, weekday);
}

/* After the year: 2024-01-05, 2024/1/5, 2024-Jan-05, 20240105, 2024-01, 2024-123, 2024-W05-3. */
static bool take_month_and_day(struct reader *r)
{
    if (is_digit(peek(r))) {
        bool whole = take_digits(r, 2, &r->month) == 2 && take_digits(r, 2, &r->day) == 2;

        r->form |= peek(r) == 'T' ? TIME_ISO : TIME_ISO | TIME_LOOSE;
        return whole;
    }

    char separator = take_separator(r);

    if (take(r, 'W'))
        return take_week_date(r);

    int digits = take_digits(r, 3, &r->month);

    if (digits == 3) {
        r->form |= TIME_LOOSE;
        return separator == '-' && set_ordinal_date(r, r->month);
    }
    if (!digits)
        r->month = reader_take_month(r);
    if (digits ? !separator : !r->month)
        return false;
    r->day = 1;
    r->form |= digits == 2 && separator == '-' ? TIME_ISO : 0;
    if (r->next == r->end) {
        r->form |= digits ? TIME_LOOSE : 0;
        return true;
    }
    return (take_separator(r) == separator || !digits) && take_digits(r, 2, &r->day);
}

/* The two numbers before the year have been read as the day and then the month. */
static enum time_reading order_day_and_month(struct reader *r, enum date_order order)
{
    int first = r->day, second = r->month;
    enum date_order shown = first > 12    ? ORDER_DAY_FIRST
                            : second > 12 ? ORDER_MONTH_FIRST
                                          : ORDER_UNSETTLED;

    if ((shown ? shown : order) == ORDER_MONTH_FIRST) {
        r->day = second;
        r->month = first;
    }
    if (shown)
        return order && order != shown ? TIME_UNCLEAR : TIME_READ;
    return order || first == second ? TIME_READ : TIME_UNCLEAR;
}

/* As spreadsheets write them: 5-Jan-24, 12/25/24. With points, such digits are rather a version. */
static enum time_reading settle_short_date(struct reader *r, char separator, bool named,
                                           enum date_order order)
{
    r->year = year_of_two_digits(r->year);
    if (named)
        return separator == '-' || separator == '/' ? TIME_READ : TIME_UNKNOWN;
    if (separator != '/')
        return TIME_UNKNOWN;

    /* 24/12/25 may start with its year, so only a second number past 12 shows an order. */
    bool is_settled = order || r->month > 12;
    enum time_reading reading = order_day_and_month(r, order);

    return is_settled ? reading : TIME_UNCLEAR;
}

/* After the first number: 5 Jan 2024, 10/Oct/2023, 25/12/2024, 12/25/2024, 05.01.2024. */
static enum time_reading take_local_date(struct reader *r, int first, enum date_order order)
{
    skip_ordinal(r);

    char separator = take_separator(r);
    bool named = !take_digits(r, 2, &r->month);

    r->day = first;
    if (named)
        r->month = reader_take_month(r);
    if (!r->month || ((take_separator(r) != separator || !separator) && !named))
        return TIME_UNKNOWN;

    int digits = take_digits(r, 4, &r->year);

    if (digits == 2 && (r->next == r->end || peek(r) == ' ' || peek(r) == ','))
        return settle_short_date(r, separator, named, order);
    if (digits != 4)
        return TIME_UNKNOWN;
    if (named)
        return TIME_READ;
    /* Those who write dates with points put the day first. */
    return order_day_and_month(r, !order && separator == '.' ? ORDER_DAY_FIRST : order);
}

/* After the month's name: Jan 5, 2024; Jan 2024; and, as from date(1), Jan 5 10:00:00 UTC 2024. */
static bool take_day_and_year(struct reader *r)
{
    take_separator(r);
    if (take_digits(r, 4, &r->day) == 4) {
        r->year = r->day;
        r->day = 1;
        return true;
    }
    skip_ordinal(r);
    take_separator(r);

    const char *start = r->next;

    if (take_digits(r, 4, &r->year) == 4)
        return true;
    r->next = start;
    if (!take_clock(r, false))
        return false;
    take_zone(r);
    skip_gap(r);
    return take_digits(r, 4, &r->year) == 4;
}

static enum time_reading take_date(struct reader *r, enum date_order order)
{
    int first;

    if (is_letter(peek(r))) {
        if (reader_take_weekday(r))
            take_separator(r);
        r->month = reader_take_month(r);
        if (r->month)
            return take_day_and_year(r) ? TIME_READ : TIME_UNKNOWN;
    }

    int digits = take_digits(r, 4, &first);

    if (digits == 1 || digits == 2)
        return take_local_date(r, first, order);
    r->year = first;
    return digits == 4 && take_month_and_day(r) ? TIME_READ : TIME_UNKNOWN;
}

static bool take_time_of_day(struct reader *r)
{
    bool basic = take(r, 'T') || take(r, 't');

    if (!basic && !take(r, ':') && !take(r, '_')) {
        skip_gap(r);
        skip_pair(r, "at");
        skip_gap(r);
    }
    /* With no clock, the -1 of 2024-01-05-1 is more likely a serial number than an offset. */
    if (!is_digit(peek(r)))
        r->form |= r->next < r->end ? TIME_LOOSE : 0;
    else if (!take_clock(r, basic))
        return false;
    take_zone(r);
    return true;
}

enum time_reading time_read(struct str text, enum date_order order, struct instant *instant)
{
    if (iso_read(text, instant))
        return TIME_READ;
    text = str_trim(text);

    struct reader r = { text.bytes, text.bytes + text.len, .form = TIME_DATE };

    /* A web server's time is in brackets, which a split at spaces parts from their mates. */
    if (take(&r, '[') && text.bytes[text.len - 1] == ']')
        r.end--;

    enum time_reading date = take_date(&r, order);

    if (date == TIME_UNKNOWN || (r.next < r.end && !take_time_of_day(&r)))
        return TIME_UNKNOWN;

    enum time_reading whole = finish(&r, instant);

    return whole == TIME_READ ? date : whole;
}

enum date_order date_order_shown(struct str text)
{
    struct instant instant;

    if (!may_spell_time(text))
        return ORDER_UNSETTLED;
    if (time_read(text, ORDER_MONTH_FIRST, &instant) == TIME_UNCLEAR)
        return time_read(text, ORDER_UNSETTLED, &instant) == TIME_READ ? ORDER_DAY_FIRST
                                                                       : ORDER_UNSETTLED;
    return time_read(text, ORDER_DAY_FIRST, &instant) == TIME_UNCLEAR ? ORDER_MONTH_FIRST
                                                                      : ORDER_UNSETTLED;
}
