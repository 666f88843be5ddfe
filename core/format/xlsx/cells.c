/* How a cell's stored value is spelled in delimited text. */
#include "format/xlsx/xlsx.h"

#include "base/civil.h"
#include "batch/typed_value.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum {
    ESCAPE_LENGTH = 7,
    EXACT_DIGITS = 15,
    DAY_MILLISECONDS = DAY * 1000,
    YEAR_DAYS = 366,
    LAST_SERIAL = 2958465, /* 31 December 9999 */
};

/* Text */

size_t xlsx_escape_length(struct str text)
{
    if (text.len < ESCAPE_LENGTH || !str_starts_with(text, STR("_x")) || text.bytes[6] != '_')
        return 0;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)text.bytes[i]))
            return 0;
    return ESCAPE_LENGTH;
}

static int32_t escaped_unit(struct str text)
{
    return xlsx_escape_length(text) ? (int32_t)strtol(text.bytes + 2, NULL, 16) : -1;
}

/* Pass a byte, or the escapes of one character, which are of UTF-16 units. Gives its UTF-8. */
static struct str take_character(struct str *text, char room[static 4])
{
    int32_t unit = escaped_unit(*text), low = -1;

    if (unit >> 10 == 0xd800 >> 10)
        low = escaped_unit(str_after(*text, ESCAPE_LENGTH));
    if (low >> 10 == 0xdc00 >> 10) {
        unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
        *text = str_after(*text, ESCAPE_LENGTH);
    }
    if (!utf8proc_codepoint_valid(unit)) {
        *text = str_after(*text, 1);
        return (struct str){ text->bytes - 1, 1 };
    }
    *text = str_after(*text, ESCAPE_LENGTH);
    return (struct str){ room, (size_t)utf8proc_encode_char(unit, (uint8_t *)room) };
}

/* A cell that starts with # is quoted, as its row is no comment. */
static bool is_plain(struct str text)
{
    static const bool special[UINT8_MAX + 1] = {
        ['\t'] = true, ['\n'] = true, ['\r'] = true, ['"'] = true, [','] = true
    };
    bool found = text.len && *text.bytes == '#';

    for (size_t i = 0; i < text.len; i++)
        found |= special[(uint8_t)text.bytes[i]] |
                 (text.bytes[i] == '_' && xlsx_escape_length(str_after(text, i)));
    return !found;
}

void xlsx_add_text(struct buf *out, struct str text, struct spelling spelling)
{
    char room[4];

    if (is_plain(text)) {
        buf_add_str(out, text);
        return;
    }
    buf_add(out, "\"", spelling.is_csv);
    while (text.len) {
        struct str character = take_character(&text, room);
        char first = *character.bytes;

        if (spelling.is_csv && first == '"')
            character = STR("\"\"");
        else if (!spelling.is_csv && (first == '\t' || first == '\n'))
            character = first == '\t' ? STR("\\t") : STR("\\n");
        buf_add_str(out, character);
    }
    buf_add(out, "\"", spelling.is_csv);
}

/* Times */

static void add_clock(struct buf *out, int64_t milliseconds)
{
    long long size = llabs(milliseconds);

    buf_printf(out, "%s%02lld:%02lld:%02lld", milliseconds < 0 ? "-" : "", size / 3600000,
               size / 60000 % 60, size / 1000 % 60);
    if (size % 1000) {
        buf_printf(out, ".%03lld", size % 1000);
        while (!out->failed && out->bytes[out->len - 1] == '0')
            out->len--;
    }
}

/* A time of day that the format hides is kept. False if the serial number is no time. */
static bool add_time(struct buf *out, double serial, enum shown shown, bool from_1904)
{
    if (!(fabs(serial) < LAST_SERIAL + 1))
        return false;

    int64_t milliseconds = llround(serial * DAY_MILLISECONDS);
    int64_t days = milliseconds / DAY_MILLISECONDS;
    bool has_day = days > 0 || milliseconds < 0 || (from_1904 && shown & SHOWS_DATE);

    /* A sum of hours often keeps the format of a clock, and is no time in 1900. */
    if (shown == SHOWS_DURATION || !has_day || (shown == SHOWS_CLOCK && days < YEAR_DAYS)) {
        add_clock(out, milliseconds);
        return true;
    }

    /* LibreOffice and Google Sheets count back from 30 December 1899 for earlier dates. */
    int64_t epoch = from_1904 ? SERIAL_1970_FROM_1904
                              : SERIAL_1970 - (milliseconds > 0 && days < SERIAL_LEAP_DAY);
    struct number time = { NUMBER_LOCAL_TIME, 3,
                           .integer = milliseconds - epoch * DAY_MILLISECONDS };
    char *room = buf_reserve(out, NUMBER_TEXT_MAX);

    if (time.integer / 1000 <= EARLIEST_SECOND || time.integer / 1000 > LATEST_SECOND)
        return false;
    if (shown == SHOWS_DATE && milliseconds % DAY_MILLISECONDS == 0)
        time = (struct number){ NUMBER_DATE, .integer = time.integer / 1000 };
    if (room)
        out->len += (size_t)(print_number(room, time) - room);
    return true;
}

/* Numbers */

/* Whether no shorter spelling has the same value. Excel stores 1.1 as 1.1000000000000001. */
static bool is_shortest(struct str number)
{
    bool has_point = false;

    for (size_t i = *number.bytes == '-'; i < number.len; i++) {
        if (!is_digit(number.bytes[i]) && number.bytes[i] != '.')
            return false;
        has_point |= number.bytes[i] == '.';
    }
    return !has_point || (number.len <= EXACT_DIGITS && number.bytes[number.len - 1] != '0');
}

static void add_decimal(struct buf *out, struct str number, struct spelling spelling)
{
    const char *point = spelling.decimal_comma ? memchr(number.bytes, '.', number.len) : NULL;

    if (point)
        buf_printf(out, "\"%.*s,%.*s\"", STR_ARG(str_between(number.bytes, point)),
                   STR_ARG(str_between(point + 1, number.bytes + number.len)));
    else
        buf_add_padded(out, number);
}

void xlsx_add_number(struct buf *out, struct str number, enum shown shown, bool from_1904,
                     struct spelling spelling)
{
    if (!shown && is_shortest(number)) {
        add_decimal(out, number, spelling);
        return;
    }

    struct number read = number_read(str_trim(number));
    struct number_text room;

    if (read.kind == NUMBER_NONE)
        xlsx_add_text(out, number, spelling);
    else if (!shown || !add_time(out, number_real(read), shown, from_1904))
        add_decimal(out, value_text(value_of_double(number_real(read)), &room), spelling);
}
