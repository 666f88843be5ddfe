/* The words in a time: months, weekdays, AM and PM, and offsets from UTC. */
#include "base/calendar/reader.h"

const char month_names[12][16] = { "January",   "February", "March",    "April",
                                   "May",       "June",     "July",     "August",
                                   "September", "October",  "November", "December" };

static const char weekday_names[7][16] = { "Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday" };

/* Those with several meanings in common use, such as CST, IST, BST and AST, are left out. */
static const struct {
    char name[6];
    int16_t minutes;
} abbreviations[] = {
    { "Z", 0 },      { "UTC", 0 },    { "GMT", 0 },    { "UT", 0 },      { "EST", -300 },
    { "EDT", -240 }, { "CDT", -300 }, { "MST", -420 }, { "MDT", -360 },  { "PST", -480 },
    { "PDT", -420 }, { "HST", -600 }, { "HDT", -540 }, { "AKST", -540 }, { "AKDT", -480 },
    { "ADT", -180 }, { "NST", -210 }, { "NDT", -150 }, { "BRT", -180 },  { "ART", -180 },
    { "WET", 0 },    { "WEST", 60 },  { "CET", 60 },   { "CEST", 120 },  { "EET", 120 },
    { "EEST", 180 }, { "MSK", 180 },  { "WAT", 60 },   { "CAT", 120 },   { "SAST", 120 },
    { "EAT", 180 },  { "PKT", 300 },  { "ICT", 420 },  { "WIB", 420 },   { "HKT", 480 },
    { "SGT", 480 },  { "JST", 540 },  { "KST", 540 },  { "AWST", 480 },  { "ACST", 570 },
    { "ACDT", 630 }, { "AEST", 600 }, { "AEDT", 660 }, { "NZST", 720 },  { "NZDT", 780 },
};

static size_t count_letters(const struct reader *r)
{
    size_t len = 0;

    while (r->next + len < r->end && is_letter(r->next[len]))
        len++;
    return len;
}

/* Whether the next len letters, in any case, are the start of the name. */
static bool starts_name(const struct reader *r, size_t len, const char *name)
{
    size_t same = 0;

    while (same < len && (name[same] | 0x20) == (r->next[same] | 0x20))
        same++;
    return same == len;
}

static ALWAYS_INLINE int take_name(struct reader *r, const char (*names)[16], int count)
{
    uint64_t letters = (load_u64(r->next) & 0xffffff) | 0x202020;
    int found = 0;

#pragma GCC unroll 12
    for (int i = 0; i < count; i++)
        found += (i + 1) * (((load_u64(names[i]) & 0xffffff) | 0x20) == letters);

    size_t len = found ? count_letters(r) : 0;

    if (len < 3 || !starts_name(r, len, names[found - 1]))
        return 0;
    r->next += len;
    return found;
}

int reader_take_month(struct reader *r)
{
    return take_name(r, month_names, 12);
}

int reader_take_weekday(struct reader *r)
{
    return take_name(r, weekday_names, 7);
}

int reader_take_half(struct reader *r)
{
    int half = count_letters(r) != 2 ? 0 : starts_name(r, 2, "am") + 2 * starts_name(r, 2, "pm");

    r->next += half ? 2 : 0;
    return half;
}

static bool take_abbreviation(struct reader *r)
{
    size_t len = count_letters(r);

    for (size_t i = 0; len && i < COUNT_OF(abbreviations); i++)
        if (starts_name(r, len, abbreviations[i].name) && !abbreviations[i].name[len]) {
            r->offset = abbreviations[i].minutes * 60;
            r->next += len;
            return true;
        }
    return false;
}

static bool take_signed_offset(struct reader *r)
{
    int sign = *r->next++ == '-' ? -1 : 1, hours, minutes = 0;

    if (!take_digits(r, 2, &hours))
        return false;
    if ((take(r, ':') || is_digit(peek(r))) && take_digits(r, 2, &minutes) != 2)
        return false;
    r->offset = sign * (hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
}

bool reader_take_offset(struct reader *r)
{
    struct reader after = *r;

    after.offset = 0;

    bool found = take_abbreviation(&after);

    if (!after.offset && (peek(&after) == '+' || peek(&after) == '-'))
        found = take_signed_offset(&after);
    after.form = (after.form | TIME_ZONED) & ~TIME_DATE;
    if (found)
        *r = after;
    return found;
}

bool time_read_offset(struct str text, int32_t *offset)
{
    struct reader r = { text.bytes, text.bytes + text.len };
    bool found = reader_take_offset(&r);

    *offset = r.offset;
    return found && r.next == r.end;
}
