/* Reading plain numbers, and putting values in order. */
#include "batch/locale_number.h"
#include "batch/rank.h"
#include "batch/times.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Most numbers are a sign and one word. */
static ALWAYS_INLINE bool read_short(const struct value *v, struct number *n)
{
    if (!may_be_number(*v))
        return false;

    int negative = v->bytes[0] == '-';
    unsigned len = v->len - negative;
    struct word_digits word;

    if (len - 1 >= 8 || !read_word_digits(v->bytes + negative, len, decimal_mark(*v), &word))
        return false;

    int64_t digits = ((int64_t)word.value ^ -negative) + negative;

    *n = (struct number){ word.mark ? NUMBER_DECIMAL : NUMBER_INT, word.mark - (word.mark > 0),
                          .integer = digits };
    return len > 1 || !word.mark;
}

/* Nearly all others are a few words, with digits that fit 64 bits. */
static inline bool read_words(struct value v, struct number *n)
{
    bool negative = v.bytes[0] == '-';
    unsigned left = v.len - negative, mark = 0;
    const char *next = v.bytes + negative;
    uint64_t digits = 0;

    if (left <= 8 || left > 19)
        return false;
    for (unsigned len = (left - 1) % 8 + 1; left; next += len, len = 8) {
        struct word_digits word;

        if (!read_word_digits(next, len, decimal_mark(v), &word) || (mark && word.mark))
            return false;
        left -= len;
        digits = digits * (word.mark ? 10000000 : 100000000) + word.value;
        mark = word.mark ? word.mark + left : mark;
    }
    *n = (struct number){ mark ? NUMBER_DECIMAL : NUMBER_INT, mark - (mark > 0),
                          .integer = (int64_t)(negative ? -digits : digits) };
    return mark || digits <= INT64_MAX;
}

static inline enum reading read_long_number(const struct value *v, struct number *n)
{
    if (may_be_number(*v) && v->len && ((uint8_t)(v->bytes[0] - 'A') > 'z' - 'A' || v->len <= 4))
        return read_words(*v, n) ? READING_NUMBER : read_spelled(*v, n);
    *n = (struct number){ NUMBER_NONE };
    if (value_has_text(*v))
        return !v->len || value_is_nil(*v) ? READING_NIL : READING_TEXT;
    if (v->kind == VALUE_REAL && isnan(v->real))
        return READING_NIL;
    *n = value_computed(*v);
    return READING_NUMBER;
}

static enum reading read_time(struct value v, struct number *n)
{
    struct instant instant;
    enum time_reading reading = value_time(v, &instant);

    if (reading != TIME_READ)
        return reading == TIME_UNCLEAR ? READING_UNCLEAR : READING_TEXT;
    *n = number_of_instant(instant);
    return READING_NUMBER;
}

static __attribute__((noinline)) enum reading read_long(const struct value *v, struct number *n)
{
    struct instant instant;

    if (v->len >= 10 && v->bytes[4] == '-' && iso_read(value_str(*v), &instant)) {
        *n = number_of_instant(instant);
        return READING_NUMBER;
    }

    enum reading reading = read_long_number(v, n);

    return reading == READING_TEXT && value_may_spell_time(*v) ? read_time(*v, n) : reading;
}

static ALWAYS_INLINE enum reading read_value(const struct value *v, struct number *n)
{
    if (v->kind == VALUE_INT)
        *n = (struct number){ NUMBER_INT, .integer = v->integer };
    else if (UNLIKELY(!read_short(v, n)))
        return read_long(v, n);
    return READING_NUMBER;
}

enum reading value_number(struct value v, struct number *n)
{
    return read_value(&v, n);
}

/* Leave form 0 for each value that needs a closer look. */
static void read_decimals(const struct simd *simd, const struct value *values, size_t count,
                          struct decimals *block)
{
    const struct value model = values[0];

    if (!may_be_number(model) || !values_are_alike(values, count)) {
        memset(block, 0, offsetof(struct decimals, bytes));
        return;
    }
    for (size_t i = 0; i < count; i++)
        decimals_put(block, i, value_str(values[i]));
    simd->decimals(block, count, decimal_mark(model));
}

size_t values_read_numbers(const struct simd *simd, const struct value *values, size_t count,
                           struct number *restrict out)
{
    size_t first_bad = count;
    struct decimals block;

    for (size_t first = 0; first < count; first += DECIMALS) {
        size_t some = min_size(DECIMALS, count - first);

        read_decimals(simd, values + first, some, &block);
        for (size_t i = 0, row = first; i < some; i++, row++) {
            if (LIKELY(block.forms[i]))
                out[row] = number_of_form((int64_t)block.digits[i], block.forms[i]);
            else if (read_value(&values[row], &out[row]) > READING_NIL)
                first_bad = min_size(first_bad, row);
        }
    }
    return first_bad;
}

struct str value_whole_digits(struct arena *arena, struct value v)
{
    char room[NUMERAL_MAX + PADDING];
    struct number n;

    value_number(v, &n);
    return arena_str(arena, whole_digits(v, n, room));
}

int numbers_compare(struct value a, struct number x, struct value b, struct number y)
{
    if (number_is_exact(x) && number_is_exact(y))
        return exact_compare(x, y);

    double p = number_real(x), q = number_real(y);

    if (p != q || fabs(p) < EXACT_INTEGERS || (x.kind == NUMBER_REAL && y.kind == NUMBER_REAL))
        return (p > q) - (p < q);

    /* They are whole, of one sign, and so near that only their digits tell them apart. */
    char rooms[2][NUMERAL_MAX + PADDING];
    struct str s = whole_digits(a, x, rooms[0]), t = whole_digits(b, y, rooms[1]);
    int order = s.len != t.len ? (s.len > t.len) - (s.len < t.len) : str_compare(s, t);

    if (isinf(p) && x.kind != y.kind)
        order = x.kind == NUMBER_REAL ? 1 : -1;
    return (p < 0 ? -1 : 1) * ((order > 0) - (order < 0));
}

static ALWAYS_INLINE struct rank rank_of(struct value v, struct number *n)
{
    enum reading reading = read_value(&v, n);

    if (reading != READING_NUMBER)
        return (struct rank){ .class = value_is_nil(v) || !value_has_text(v) ? RANK_NIL : RANK_TEXT,
                              .unclear = reading == READING_UNCLEAR };
    return rank_of_number(*n);
}

void values_rank(const struct value *values, size_t count, struct rank *out)
{
    struct number n;

    for (size_t i = 0; i < count; i++)
        out[i] = rank_of(values[i], &n);
}

int value_order(struct value a, struct value b)
{
    struct number x, y;
    int first = rank_of(a, &x).class, second = rank_of(b, &y).class;

    if (first != second || first == RANK_NIL)
        return first - second;
    if (first == RANK_TEXT)
        return str_compare(value_str(a), value_str(b));
    return numbers_compare(a, x, b, y);
}

bool value_truth(struct value v, bool *truth)
{
    *truth = v.len == 4;
    if (v.kind != VALUE_CELL)
        return v.kind == VALUE_BOOL;
    return (v.len == 4 || v.len == 5) && !strncasecmp(v.bytes, *truth ? "true" : "false", v.len);
}

struct value value_export(struct value v)
{
    struct number n;

    if (value_is_nil(v))
        return value_nil();
    if (v.kind != VALUE_CELL && v.kind != VALUE_NUMERAL)
        return v;

    enum reading reading = value_number(v, &n);

    if (reading == READING_NUMBER && !number_is_time(n) && !spells_identifier(v, n))
        return value_of_number(n);
    if (reading == READING_UNCLEAR)
        v.kind = VALUE_STRING;
    return v;
}
