#include "lang/ni/cells/scalar.h"

#include <math.h>

#define DOUBLE_EXACT 0x1p53 /* below this, a double holds every whole number */

static struct scalar of_real(double real)
{
    return (struct scalar){ .real = real, .kind = SCALAR_REAL };
}

static struct scalar of_wide(__int128 n)
{
    if (n < INT64_MIN || n > UINT64_MAX)
        return of_real((double)n);
    return (struct scalar){ .high = (uint64_t)n, .kind = n > INT64_MAX ? SCALAR_HIGH : SCALAR_INT };
}

struct scalar scalar_whole(double real)
{
    if (real >= 0x1p63 && real < 0x1p64)
        return (struct scalar){ .high = (uint64_t)real, .kind = SCALAR_HIGH };
    if (fabs(real) < 0x1p63 && (double)(int64_t)real == real)
        return scalar_int((int64_t)real);
    return of_real(real);
}

/* Read an integer of 2^63 or more, which a double would round. */
static bool read_high(struct str text, struct scalar *n)
{
    *n = (struct scalar){ .kind = SCALAR_HIGH };
    for (size_t i = 0; i < text.len; i++)
        if (!is_digit(text.bytes[i]) || __builtin_mul_overflow(n->high, 10, &n->high) ||
            __builtin_add_overflow(n->high, text.bytes[i] - '0', &n->high))
            return false;
    return true;
}

static struct scalar read_text(struct str text)
{
    struct number number = number_read_loosely(text);
    struct scalar n;

    if (number.kind == NUMBER_INT)
        n = scalar_int(number.integer);
    else if (number.real < 0x1p63 || !read_high(text, &n))
        n = scalar_whole(number.real);
    n.digitless = !str_has_digit(text);
    return n;
}

struct scalar scalar_read_slowly(struct value value)
{
    struct number_text room;

    return read_text(value_text(value, &room));
}

const struct scalar *scalars_read(struct arena *arena, const struct value *values, size_t count)
{
    struct scalar *numbers = ARENA_ARRAY(arena, struct scalar, count);

    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = scalar_read(values[i]);
    return numbers;
}

double round_to_printed(double real)
{
    return scalar_real(scalar_read(value_real(real)));
}

static bool as_wide(struct scalar n, __int128 *wide)
{
    if (n.kind == SCALAR_REAL &&
        !(fabs(n.real) < DOUBLE_EXACT && (double)(int64_t)n.real == n.real))
        return false;
    *wide = n.kind == SCALAR_HIGH  ? (__int128)n.high
            : n.kind == SCALAR_INT ? n.integer
                                   : (int64_t)n.real;
    return true;
}

static bool combine_exactly(__int128 a, char sign, __int128 b, __int128 *result)
{
    if (sign == '*')
        return !__builtin_mul_overflow(a, b, result);
    if (sign != '/') {
        *result = sign == '+' ? a + b : a - b;
        return true;
    }
    if ((a <= (int64_t)DOUBLE_EXACT && -a <= (int64_t)DOUBLE_EXACT) || !b || a % b)
        return false;
    *result = a / b;
    return true;
}

struct scalar scalar_combine(struct scalar a, char sign, struct scalar b)
{
    double x = scalar_real(a), y = scalar_real(b);
    __int128 left, right, exact;

    if (as_wide(b, &right) && as_wide(a, &left) && combine_exactly(left, sign, right, &exact))
        return of_wide(exact);
    return of_real(sign == '+' ? x + y : sign == '-' ? x - y : sign == '*' ? x * y : x / y);
}

char *scalar_print(char *to, struct scalar n)
{
    if (n.kind == SCALAR_REAL)
        return print_real(to, n.real);
    return n.kind == SCALAR_INT ? print_int(to, n.integer) : print_unsigned(to, n.high);
}

bool scalar_store_as_text(struct value *value, struct scalar n, struct arena *arena)
{
    char *text = arena_alloc(arena, NUMBER_TEXT_MAX);

    if (text)
        *value = value_cell(str_between(text, scalar_print(text, n)));
    return text;
}
