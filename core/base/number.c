/* Reading numbers. */
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    EXACT_DIGITS = 19,     /* always fit 64 bits */
    WIDE_POWER = 27,       /* of five that 64 bits hold */
    DECIDING_DIGITS = 780, /* past these, it matters only whether any digit is not 0 */
};

const double powers_of_ten[EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

const int64_t integer_powers_of_ten[DECIMAL_SCALE_MAX + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

static const char *read_digits(const char *at, const char *end, uint64_t *sum)
{
    for (; at < end && is_digit(*at); at++)
        *sum = *sum * 10 + (uint64_t)(*at - '0');
    return at;
}

static const char *read_exponent(const char *at, const char *end, int64_t *exponent)
{
    if (end - at < 2 || (*at | 0x20) != 'e')
        return at;

    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    int64_t size = 0;

    if (digit == end || !is_digit(*digit))
        return at;
    for (; digit < end && is_digit(*digit); digit++)
        size = size < INT32_MAX ? size * 10 + (*digit - '0') : size;
    *exponent += at[1] == '-' ? -size : size;
    return digit;
}

/* The digits may hold a point, which the exponent already allows for. */
static double round_slowly(struct str digits, int64_t exponent)
{
    char text[DECIDING_DIGITS + NUMBER_TEXT_MAX];
    size_t len = 0;

    for (size_t i = 0; i < digits.len; i++) {
        char digit = digits.bytes[i];

        if (digit == '.' || (!len && digit == '0'))
            continue;
        if (len < DECIDING_DIGITS) {
            text[len++] = digit;
            continue;
        }
        exponent++;
        if (digit != '0')
            text[len - 1] = '1';
    }
    snprintf(text + len, sizeof text - len, "e%lld", (long long)exponent);
    return len ? strtod(text, NULL) : 0;
}

/* 2^exponent, within the range of normal doubles. */
static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;

    memcpy(&power, &bits, sizeof power);
    return power;
}

/*
 * Divide by 10^n with correct rounding. 10^n is 5^n × 2^n, and dividing by 2^n is exact. The
 * quotient by 5^n has over sixty bits, and its lowest is set for any remainder (a sticky bit), so
 * converting it to a double is the only rounding.
 */
static double divide_widely(uint64_t digits, int places)
{
    static const uint64_t fives[] = { 1, 5, 25, 125, 625, 3125, 15625, 78125 };
    static const uint64_t eight_fives[] = { 1, 390625, 152587890625, 59604644775390625 };
    uint64_t divisor = fives[places % 8] * eight_fives[places / 8];
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    unsigned __int128 dividend = (unsigned __int128)digits << (shift > 0 ? shift : 0);
    uint64_t quotient = (uint64_t)(dividend / divisor);

    quotient |= quotient * divisor != (uint64_t)dividend;
    return (double)quotient * power_of_two(-(shift > 0 ? shift : 0) - places);
}

double number_of_decimal(uint64_t digits, int64_t exponent)
{
    char text[NUMBER_TEXT_MAX];

    if (digits <= 1ULL << 53 && llabs(exponent) <= EXACT_POWER)
        return exponent < 0 ? (double)digits / powers_of_ten[-exponent]
                            : (double)digits * powers_of_ten[exponent];
    if (digits && exponent <= 0 && exponent >= -WIDE_POWER)
        return divide_widely(digits, (int)-exponent);
    return round_slowly(str_between(text, print_unsigned(text, digits)), exponent);
}

static size_t leading_zeros(struct str digits)
{
    size_t zeros = 0;

    for (size_t i = 0; i < digits.len && (digits.bytes[i] == '0' || digits.bytes[i] == '.'); i++)
        zeros += digits.bytes[i] == '0';
    return zeros;
}

bool decimal_fit(__int128 digits, unsigned scale, struct number *n)
{
    while (scale > DECIMAL_SCALE_MAX || digits >= DECIMAL_LIMIT || digits <= -DECIMAL_LIMIT) {
        if (!scale || digits % 10)
            return false;
        digits /= 10;
        scale--;
    }
    *n = (struct number){ NUMBER_DECIMAL, scale, .integer = (int64_t)digits };
    return true;
}

static bool decimal_of(__int128 digits, int64_t exponent, struct number *n)
{
    if (exponent > 0)
        return exponent <= DECIMAL_SCALE_MAX &&
               decimal_fit(digits * integer_powers_of_ten[exponent], 0, n);
    return exponent >= -2 * DECIMAL_SCALE_MAX && decimal_fit(digits, (unsigned)-exponent, n);
}

static ALWAYS_INLINE struct number read_prefix(struct str text, bool decimals, size_t *used)
{
    const char *at = text.bytes, *end = at + text.len;
    bool negative = at < end && *at == '-';
    const char *start = at + (at < end && (*at == '-' || *at == '+'));
    uint64_t mantissa = 0;
    const char *whole_end = read_digits(start, end, &mantissa);
    bool pointed = whole_end < end && *whole_end == '.';
    const char *digits_end = pointed ? read_digits(whole_end + 1, end, &mantissa) : whole_end;
    struct str digits = str_between(start, digits_end);
    size_t count = digits.len - pointed;
    int64_t exponent = pointed ? whole_end + 1 - digits_end : 0;

    *used = 0;
    if (!count)
        return (struct number){ NUMBER_NONE };
    at = read_exponent(digits_end, end, &exponent);
    *used = (size_t)(at - text.bytes);

    bool exact = LIKELY(count <= EXACT_DIGITS) || count - leading_zeros(digits) <= EXACT_DIGITS;
    struct number decimal;
    double real;

    if (at == whole_end && exact && mantissa <= (uint64_t)INT64_MAX + negative)
        return (struct number){ NUMBER_INT, .integer = (int64_t)(negative ? -mantissa : mantissa) };
    if (decimals && exact &&
        decimal_of(negative ? -(__int128)mantissa : mantissa, exponent, &decimal))
        return decimal;
    real = exact ? number_of_decimal(mantissa, exponent) : round_slowly(digits, exponent);
    return (struct number){ NUMBER_REAL, .real = negative ? -real : real };
}

struct number number_read_prefix(struct str text, size_t *used)
{
    return read_prefix(text, false, used);
}

struct number number_read_exactly(struct str text)
{
    size_t used;
    struct number n = read_prefix(text, true, &used);

    return used == text.len ? n : (struct number){ NUMBER_NONE };
}

struct number number_read(struct str text)
{
    size_t used;
    struct number n = number_read_prefix(text, &used);

    return used == text.len ? n : (struct number){ NUMBER_NONE };
}

struct number number_read_loosely(struct str text)
{
    size_t used;

    while (text.len && is_space(text.bytes[0]))
        text = str_after(text, 1);

    struct number n = number_read_prefix(text, &used);

    if (n.kind != NUMBER_NONE)
        return n;

    bool negative = text.len && text.bytes[0] == '-';
    struct str word = str_after(text, negative || (text.len && text.bytes[0] == '+'));

    if (word.len >= 3 && !strncasecmp(word.bytes, "inf", 3))
        return (struct number){ NUMBER_REAL, .real = negative ? -INFINITY : INFINITY };
    if (word.len >= 3 && !strncasecmp(word.bytes, "nan", 3))
        return (struct number){ NUMBER_REAL, .real = NAN };
    return (struct number){ NUMBER_INT, .integer = 0 };
}

bool number_read_size(struct str text, uint64_t *size)
{
    static const char units[] = "kmgtp";
    size_t used;
    struct number n = number_read_prefix(text, &used);
    struct str rest = str_after(text, used);
    const char *unit = rest.len ? memchr(units, rest.bytes[0] | 0x20, sizeof units - 1) : NULL;

    rest = str_after(rest, unit != NULL);
    if (n.kind == NUMBER_NONE || (rest.len && !str_in_list(rest, "B b iB")))
        return false;

    double bytes = ldexp(number_real(n), unit ? 10 * (int)(unit - units + 1) : 0);

    if (bytes < 0 || bytes >= 0x1p63)
        return false;
    *size = (uint64_t)bytes;
    return true;
}
