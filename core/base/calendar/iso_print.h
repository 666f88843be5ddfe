/* Printing ISO 8601 a word at a time, for loops over columns to inline. */
#pragma once

#include "base/civil.h"
#include "base/number.h"

/*
 * Write eight bytes of a shape such as 00:00:00, with numbers below 100 in place of its pairs of
 * zeros. Each number is in the byte where its pair starts, and `starts` has 15 in those bytes.
 */
static ALWAYS_INLINE void print_pairs(char *to, const char shape[static 8], uint64_t numbers,
                                      uint64_t starts)
{
    uint64_t tens = numbers * 103 >> 10 & starts;
    uint64_t text = load_u64(shape) | tens | (numbers - 10 * tens) << 8;

    memcpy(to, &text, sizeof text);
}

/* 2024-01-05, from seconds since 1970. It may clobber 16 bytes. */
static ALWAYS_INLINE char *print_iso_date(char *to, int64_t seconds)
{
    struct tm tm = time_split(seconds);
    uint64_t year = (unsigned)tm.tm_year + 1900, month = (unsigned)tm.tm_mon + 1;

    print_pairs(to, "0000-00-", year / 100 | year % 100 << 16 | month << 40, 0x0f00000f000f);
    print_pairs(to + 8, "00000000", (unsigned)tm.tm_mday, 0x0f);
    return to + 10;
}

/* 10:30:00, likewise. */
static ALWAYS_INLINE char *print_iso_clock(char *to, int64_t seconds)
{
    struct tm tm = time_split(seconds);

    print_pairs(to, "00:00:00",
                (uint64_t)tm.tm_hour | (uint64_t)tm.tm_min << 24 | (uint64_t)tm.tm_sec << 48,
                0x0f00000f00000f);
    return to + 8;
}

static ALWAYS_INLINE int64_t floor_divide_ticks(int64_t ticks, int64_t unit, uint32_t *fraction)
{
    int64_t rest = ticks % unit;

    *fraction = (uint32_t)(rest < 0 ? rest + unit : rest);
    return ticks / unit - (rest < 0);
}

/*
 * The whole seconds of ticks / 10^scale, and the ticks that are left. The usual scales divide by a
 * constant, which is several times as fast.
 */
static ALWAYS_INLINE int64_t split_ticks(int64_t ticks, unsigned scale, uint32_t *fraction)
{
    return scale == 0   ? floor_divide_ticks(ticks, 1, fraction)
           : scale == 6 ? floor_divide_ticks(ticks, 1000000, fraction)
           : scale == 3 ? floor_divide_ticks(ticks, 1000, fraction)
           : scale == 9 ? floor_divide_ticks(ticks, 1000000000, fraction)
                        : floor_divide_ticks(ticks, integer_powers_of_ten[scale], fraction);
}
