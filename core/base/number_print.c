/* Printing numbers. */
#include "base/number.h"

#include "base/calendar/iso_print.h"
#include "base/decimal.h"
#include "base/digits.h"

#include <math.h>
#include <stdio.h>

enum { SIGNIFICANT = 15, DOUBLE_DIGITS = 17 };

static char *print_eight(char *to, uint64_t n)
{
    uint64_t text = eight_digits(n) | EIGHT_ZEROS;

    memcpy(to, &text, 8);
    return to + 8;
}

static char *print_up_to_eight(char *to, uint64_t n)
{
    uint64_t len, text = up_to_eight_digits(n, &len);

    memcpy(to, &text, 8);
    return to + len;
}

char *print_unsigned(char *to, uint64_t n)
{
    const uint64_t e8 = 100000000;

    if (n < e8)
        return print_up_to_eight(to, n);
    if (n < e8 * e8)
        return print_eight(print_up_to_eight(to, n / e8), n % e8);
    return print_eight(print_eight(print_up_to_eight(to, n / e8 / e8), n / e8 % e8), n % e8);
}

char *print_int(char *to, int64_t n)
{
    *to = '-';
    return print_unsigned(to + (n < 0), n < 0 ? -(uint64_t)n : (uint64_t)n);
}

static uint64_t power_of_ten(unsigned exponent)
{
    return (uint64_t)integer_powers_of_ten[exponent];
}

/* mantissa * 10^places / 2^shift, exactly, with a tie rounded to even. */
static uint64_t scale(uint64_t mantissa, unsigned places, unsigned shift)
{
    unsigned __int128 product = (unsigned __int128)mantissa * power_of_ten(places);
    unsigned __int128 half = (unsigned __int128)1 << (shift - 1);

    return (uint64_t)((product + half - 1 + (uint64_t)(product >> shift & 1)) >> shift);
}

/* The first SIGNIFICANT digits of n, and how many of them stand before the point. */
static inline uint64_t leading_digits(double n, int *whole)
{
    static const double bounds[] = { 1e-4, 1e-3, 1e-2, 1e-1, 1,    1e1,  1e2,  1e3,  1e4, 1e5,
                                     1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14 };
    uint64_t bits = load_u64(&n);
    uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    int exponent = (int)(bits >> 52) - 1023;

    *whole = magnitude_of(n) + 1;
    *whole += n >= bounds[*whole + 4];

    uint64_t digits = scale(mantissa, (unsigned)(SIGNIFICANT - *whole), (unsigned)(52 - exponent));

    if (LIKELY(digits < power_of_ten(SIGNIFICANT)))
        return digits;
    ++*whole; /* it was rounded up */
    return digits / 10;
}

static inline char *put_wide(char *to, unsigned __int128 text)
{
    memcpy(to, &(uint64_t){ (uint64_t)text }, 8);
    memcpy(to + 8, &(uint64_t){ (uint64_t)(text >> 64) }, 8);
    return to;
}

/* Print n where 1e-4 <= n < 1e14, which is where %g uses no exponent. */
static char *print_fixed(char *to, double n)
{
    int whole;
    uint64_t digits = leading_digits(n, &whole);
    uint64_t high = eight_digits(digits / 100000000), low = eight_digits(digits % 100000000);
    int count = SIGNIFICANT - (low ? 0 : 8) - __builtin_clzll(low ? low : high) / 8;
    unsigned __int128 text =
        ((unsigned __int128)(low | EIGHT_ZEROS) << 64 | high | EIGHT_ZEROS) >> 8;

    if (whole <= 0) {
        memcpy(to, "0.000000", 8);
        return put_wide(to + 2 - whole, text) + count;
    }
    put_wide(to, text)[whole] = '.';
    put_wide(to + whole + 1, text >> 8 * whole);
    return to + (count > whole ? count + 1 : whole);
}

char *print_real(char *to, double n)
{
    double size = fabs(n);

    if (LIKELY(size >= 1e-4 && size < 1e14)) {
        *to = '-';
        return print_fixed(to + (n < 0), size);
    }
    if (n == 0)
        return print_unsigned(to, 0);
    if (isfinite(n))
        return to + snprintf(to, NUMBER_TEXT_MAX, "%.15g", n);
    return stpcpy(to, isnan(n) ? "NaN" : n < 0 ? "-Inf" : "Inf");
}

/*
 * Round a size from 0.01 to 10^15 to some decimal places, exactly. Gives whether those digits read
 * back as the size, which they do if they lie nearer to it than half of the way to its neighbour.
 */
static bool round_to_places(double size, unsigned places, uint64_t *digits)
{
    uint64_t bits = load_u64(&size), fraction = bits & ((UINT64_C(1) << 52) - 1);
    unsigned shift = 1075 - (unsigned)(bits >> 52);
    uint64_t unit = power_of_ten(places);
    unsigned __int128 scaled = (unsigned __int128)(fraction | UINT64_C(1) << 52) * unit;
    unsigned __int128 half = (unsigned __int128)1 << (shift - 1);
    unsigned __int128 rounded = (scaled + half - !(scaled >> shift & 1)) >> shift << shift;

    *digits = (uint64_t)(rounded >> shift);
    if (rounded >= scaled)
        return (rounded - scaled) * 2 < unit;
    return (scaled - rounded) * (fraction ? 2 : 4) < unit;
}

static char *print_by_trial(char *to, double n)
{
    for (int digits = isnormal(n) ? SIGNIFICANT : 1;; digits++) {
        char *end = to + snprintf(to, NUMBER_TEXT_MAX, "%.*g", digits, n);

        if (digits == DOUBLE_DIGITS || number_real(number_read(str_between(to, end))) == n)
            return end;
    }
}

char *print_round_trip(char *to, double n)
{
    double size = fabs(n);

    if (UNLIKELY(!(size >= 0.01 && size < 1e15)))
        return isfinite(n) && n != 0 ? print_by_trial(to, n) : print_real(to, n);

    int first = magnitude_of(size);

    first += size * 100 >= powers_of_ten[first + 3];

    unsigned places = (unsigned)(SIGNIFICANT - 1 - first);
    uint64_t digits;

    if (LIKELY(round_to_places(size, places, &digits)))
        return print_real(to, n);
    if (!round_to_places(size, ++places, &digits) && !round_to_places(size, ++places, &digits))
        return print_by_trial(to, n);
    return print_decimal(to, n < 0 ? -digits : digits, places, '.');
}

/* A point and the digits of fraction / 10^scale, with no trailing zeros; nothing for 0. */
static inline char *print_fraction(char *to, uint64_t fraction, unsigned scale)
{
    if (!fraction)
        return to;
    if (LIKELY(scale <= 8)) {
        uint64_t digits = eight_digits(fraction) >> 8 * (8 - scale), text = digits | EIGHT_ZEROS;

        *to = '.';
        memcpy(to + 1, &text, sizeof text);
        return to + 9 - __builtin_clzll(digits) / 8;
    }

    /* A leading 1 keeps the zeros after it, and gives way to the point. */
    char *end = print_unsigned(to, power_of_ten(scale) + fraction);

    *to = '.';
    while (end[-1] == '0')
        end--;
    return end;
}

static char *print_exact(char *to, struct number n)
{
    uint64_t size = n.integer < 0 ? -(uint64_t)n.integer : (uint64_t)n.integer;
    uint64_t unit = power_of_ten(n.scale);

    /* A tiny one, or a large and round one, has an exponent, as its double would. */
    if (UNLIKELY(n.scale > 4 && size < power_of_ten(n.scale - 4)) ||
        UNLIKELY(size / unit >= power_of_ten(SIGNIFICANT) && size % 1000 == 0))
        return print_real(to, number_real(n));
    *to = '-';
    return print_fraction(print_unsigned(to + (n.integer < 0), size / unit), size % unit, n.scale);
}

static char *print_iso_time(char *to, struct number n)
{
    uint32_t fraction;
    int64_t seconds = split_ticks(n.integer, n.scale, &fraction);

    to = print_iso_date(to, seconds);
    if (n.kind == NUMBER_DATE)
        return to;
    *to = 'T';
    to = print_fraction(print_iso_clock(to + 1, seconds), fraction, n.scale);
    *to = 'Z';
    return to + (n.kind == NUMBER_TIME);
}

char *print_number(char *to, struct number n)
{
    if (n.kind == NUMBER_INT)
        return print_int(to, n.integer);
    if (n.kind == NUMBER_DECIMAL)
        return print_exact(to, n);
    return number_is_time(n) ? print_iso_time(to, n) : print_real(to, n.real);
}
