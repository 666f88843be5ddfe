/* Reading the usual shapes of ISO 8601 a word at a time, for loops over columns to inline. */
#pragma once

#include "base/calendar/calendar.h"

/*
 * Gives in each byte the number that it spells with the next. Sets bits in *wrong unless the bytes
 * are digits where the shape has 0, and elsewhere its own.
 */
static ALWAYS_INLINE uint64_t read_pairs(const char *bytes, const char shape[static 8],
                                         uint64_t *wrong)
{
    uint64_t others = (load_u64(shape) ^ EACH_BYTE('0')) + EACH_BYTE(0x7f);
    uint64_t limits = EACH_BYTE(0x76) + (others >> 7 & EACH_BYTE(1)) * 9;
    uint64_t digits = load_u64(bytes) ^ load_u64(shape);

    *wrong |= ((digits + limits) | digits) & EACH_BYTE(0x80);
    return digits * 10 + (digits >> 8);
}

/* What follows the seconds: a fraction of up to nine digits, and then Z, +02:00 or nothing. */
bool iso_read_tail(struct str tail, struct instant *instant);

/*
 * 2024-01-05, and 2024-01-05T10:00:00 with a T or a space and any tail. The only branches are on
 * the length, which a column seldom changes. False leaves the text to time_read.
 */
static ALWAYS_INLINE bool iso_read(struct str text, struct instant *instant)
{
    if (text.len != 10 && text.len < 19)
        return false;

    uint64_t wrong = 0, head = read_pairs(text.bytes, "0000-00-", &wrong);
    uint64_t date = read_pairs(text.bytes + 2, "00-00-00", &wrong);
    int year = (uint8_t)head * 100 + (uint8_t)date;
    int month = (uint8_t)(date >> 24), day = (uint8_t)(date >> 48);

    wrong |= !year | ((unsigned)month - 1 > 11) |
             ((unsigned)day - 1 >= (unsigned)days_in_month(year, month));
    *instant =
        (struct instant){ days_since_epoch(year, month, day) * DAY, 0, TIME_ISO | TIME_DATE };
    if (text.len == 10)
        return !wrong;

    uint64_t clock = read_pairs(text.bytes + 11, "00:00:00", &wrong) & 0xff0000ff0000ff;

    /* An hour past 23, or a minute or a second past 59, carries into the top bit of its byte. */
    wrong |= (clock + 0x44000044000068) & 0x80000080000080;
    wrong |= (text.bytes[10] != 'T') & (text.bytes[10] != ' ');
    instant->seconds +=
        (uint8_t)clock * 3600 + (uint8_t)(clock >> 24) * 60 + (uint8_t)(clock >> 48);
    instant->form = text.len == 19 ? TIME_ISO : TIME_ISO | TIME_ZONED;
    if (text.len <= 20)
        return !wrong && (text.len == 19 || text.bytes[19] == 'Z');
    return !wrong && iso_read_tail(str_after(text, 19), instant);
}
