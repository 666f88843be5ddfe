/* Numbers to text and back, in no locale. */
#pragma once

#include "base/str.h"

enum { NUMBER_TEXT_MAX = 40 }; /* room that a printer needs */

enum { EXACT_POWER = 22 }; /* of ten that a double holds exactly */

extern const double powers_of_ten[EXACT_POWER + 1];

enum { DECIMAL_SCALE_MAX = 18, TIME_SCALE_MAX = 9 };

extern const int64_t integer_powers_of_ten[DECIMAL_SCALE_MAX + 1];

/*
 * A time is a decimal of seconds since 1970, so the two share their arithmetic and their order.
 * With a scale of 9 it counts nanoseconds, from 1678 to 2261; with up to 7 it reaches year 9999.
 */
enum number_kind {
    NUMBER_NONE,
    NUMBER_INT,
    NUMBER_REAL,
    NUMBER_DECIMAL,    /* integer / 10^scale, exactly */
    NUMBER_DATE,       /* the seconds of its midnight in UTC, with a scale of 0 */
    NUMBER_TIME,       /* an instant, which prints with a Z */
    NUMBER_LOCAL_TIME, /* a time in no stated zone, which counts as one in UTC */
    NUMBER_HUGE,       /* only from batch/coerce.h: an integer past 64 bits; real is the nearest */
};

struct number {
    enum number_kind kind;
    unsigned scale; /* of a decimal or a time, else 0 */
    union {
        int64_t integer;
        double real;
    };
};

static inline bool number_is_time(struct number n)
{
    return n.kind >= NUMBER_DATE && n.kind <= NUMBER_LOCAL_TIME;
}

/* Whether n is an integer or a decimal. */
static inline bool number_is_plain(struct number n)
{
    return (n.kind | (NUMBER_INT ^ NUMBER_DECIMAL)) == NUMBER_DECIMAL;
}

/* Whether n, which is not NUMBER_NONE, is integer / 10^scale. */
static inline bool number_is_exact(struct number n)
{
    return n.kind != NUMBER_REAL && n.kind != NUMBER_HUGE;
}

/*
 * Read the longest [+-]digits[.digits][e[+-]digits] at the start of text, correctly rounded, and
 * set *used to its length. Digits alone give an integer where they fit 64 bits.
 */
struct number number_read_prefix(struct str text, size_t *used);

/* The same, where all of text is the number; else NUMBER_NONE. */
struct number number_read(struct str text);

/* The same, but a decimal in place of a double wherever 18 digits hold it. */
struct number number_read_exactly(struct str text);

/* Read text as Perl does: after blanks comes a number's prefix, inf or nan; anything else is 0. */
struct number number_read_loosely(struct str text);

/* digits × 10^exponent, correctly rounded. */
double number_of_decimal(uint64_t digits, int64_t exponent);

/* The double nearest to digits / 10^scale. */
static inline double decimal_real(int64_t digits, unsigned scale)
{
    if (LIKELY((uint64_t)digits + (UINT64_C(1) << 53) < UINT64_C(1) << 54))
        return (double)digits / powers_of_ten[scale];
    return digits < 0 ? -number_of_decimal(-(uint64_t)digits, -(int64_t)scale)
                      : number_of_decimal((uint64_t)digits, -(int64_t)scale);
}

static inline double number_real(struct number n)
{
    if (n.kind == NUMBER_INT)
        return (double)n.integer;
    return number_is_exact(n) ? decimal_real(n.integer, n.scale) : n.real;
}

/* digits / 10^(form - 1), for a form from 1 to 19. */
static inline struct number number_of_form(int64_t digits, size_t form)
{
    return (struct number){ form == 1 ? NUMBER_INT : NUMBER_DECIMAL, (unsigned)form - 1,
                            .integer = digits };
}

#define DECIMAL_LIMIT INT64_C(1000000000000000000) /* a decimal has up to 18 digits */

/* Make digits / 10^scale a decimal, without trailing zeros if need be. False if none holds it. */
bool decimal_fit(__int128 digits, unsigned scale, struct number *n);

/* The digits of an exact number, at a scale that is no less than its own. */
static inline __int128 digits_at_scale(struct number n, unsigned scale)
{
    return (__int128)n.integer * integer_powers_of_ten[scale - n.scale];
}

/* The order of two exact numbers: -1, 0 or 1. */
static inline int exact_compare(struct number x, struct number y)
{
    __int128 p = (__int128)x.integer * integer_powers_of_ten[y.scale];
    __int128 q = (__int128)y.integer * integer_powers_of_ten[x.scale];

    return (p > q) - (p < q);
}

/* Whether a decimal has over 15 digits, so that another may have the same nearest double. */
static inline bool decimal_is_long(struct number n)
{
    return n.kind >= NUMBER_DECIMAL && n.kind != NUMBER_HUGE &&
           (n.integer >= DECIMAL_LIMIT / 1000 || n.integer <= -DECIMAL_LIMIT / 1000);
}

/* Up to eight bytes of a number. */
struct word_digits {
    uint64_t value;
    unsigned mark; /* how far from the end the decimal mark is, from 1; 0 if there is none */
};

/* Read one to eight padded bytes with no loop. They must be digits and at most one decimal mark. */
static ALWAYS_INLINE bool read_word_digits(const char *bytes, unsigned len, char mark,
                                           struct word_digits *read)
{
    uint64_t digits = (load_u64(bytes) ^ EACH_BYTE('0')) << (64 - 8 * len);
    uint64_t others = ((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80);

    read->mark = 0;
    if (others) {
        uint64_t low_bit = others >> 7, before = low_bit - 1;

        digits ^= low_bit * (uint8_t)(mark ^ '0');
        if ((low_bit & before) | (digits & low_bit * 0xff))
            return false;
        digits += (digits & before) * 0xff; /* those before it move up, into its place */
        read->mark = 8 - (unsigned)__builtin_ctzll(others) / 8;
    }
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    read->value = (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
    return true;
}

/* A size such as 64K, 4MB or 2G, in powers of 1024. */
bool number_read_size(struct str text, uint64_t *size);

/*
 * Spread the digits of n < 10^8 over the bytes of a word, the first digit lowest. The number is
 * split in halves three times, with all the parts of each round divided at once.
 */
static inline uint64_t eight_digits(uint64_t n)
{
    uint64_t fours = n / 10000 | n % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

    return tens | (twos - tens * 10) << 8;
}

/* The power of ten of a positive number's first digit, or one less. */
static inline int magnitude_of(double size)
{
    return ((int)(load_u64(&size) >> 52) - 1023) * 1233 >> 12;
}

/* Printers write no NUL, may clobber NUMBER_TEXT_MAX bytes, and return the end of the text. */

char *print_unsigned(char *to, uint64_t n);
char *print_int(char *to, int64_t n);
char *print_real(char *to, double n);       /* as %.15g; Inf, -Inf and NaN */
char *print_round_trip(char *to, double n); /* the same, with more digits if n needs them */

/* Any but NUMBER_NONE. A fraction has no trailing zeros, and a time is in ISO 8601. */
char *print_number(char *to, struct number n);

/* n times a fraction, rounded down, with no overflow on the way. */
static inline uint64_t scale_by(uint64_t n, uint64_t numerator, uint64_t denominator)
{
    return (uint64_t)((unsigned __int128)n * numerator / denominator);
}
