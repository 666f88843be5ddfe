#include "batch/meaning.h"

#include <math.h>
#include <stdio.h>

#define EXACT_INTEGERS 0x1p53 /* below this, every integer has a double of its own */

enum {
    NUMERAL_MAX = 400, /* bytes of a number with groups or a comma; a double has 309 digits */
};

static inline char decimal_mark(struct value v)
{
    return v.flags & VALUE_DECIMAL_COMMA && v.kind != VALUE_NUMERAL ? ',' : '.';
}

static inline bool may_be_number(struct value v)
{
    return v.kind >= VALUE_CELL && v.kind <= VALUE_NUMERAL;
}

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

    *n = word.mark == 1 ? (struct number){ NUMBER_REAL, .real = (double)digits }
                        : number_of_form(digits, max_size(word.mark, 1));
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
    if (mark) {
        double real = number_of_decimal(digits, 1 - (int64_t)mark);

        *n = (struct number){ NUMBER_REAL, .real = negative ? -real : real };
    } else {
        *n = (struct number){ NUMBER_INT, .integer = (int64_t)(negative ? -digits : digits) };
    }
    return mark || digits <= INT64_MAX;
}

static size_t count_digits(struct str text)
{
    size_t count = 0;

    while (count < text.len && is_digit(text.bytes[count]))
        count++;
    return count;
}

static size_t sign_length(struct str text)
{
    return text.len && (text.bytes[0] == '-' || text.bytes[0] == '+');
}

/* The group separator that text starts with, or nothing. */
static struct str separator_at(struct str text, char mark)
{
    const struct str separators[] = {
        mark == '.' ? STR(",") : STR("."), STR(" "), STR("\u00a0"), STR("\u202f"), STR("'"),
    };

    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (str_starts_with(text, separators[i]))
            return separators[i];
    return STR("");
}

static char *move_bytes(char *to, struct str *from, size_t count)
{
    memcpy(to, from->bytes, count);
    *from = str_after(*from, count);
    return to + count;
}

/* Spell a number without groups, and with a point. Gives nothing if text is none by that mark. */
static struct str make_plain(struct str text, char mark, char room[static NUMERAL_MAX + PADDING])
{
    if (text.len > NUMERAL_MAX)
        return STR("");

    char *to = move_bytes(room, &text, sign_length(text));
    size_t whole = count_digits(text), fraction = 0;
    struct str separator = separator_at(str_after(text, whole), mark);

    if (separator.len && (!whole || whole > 3 || text.bytes[0] == '0'))
        return STR("");
    if (!whole)
        *to++ = '0';
    to = move_bytes(to, &text, whole);
    while (separator.len && str_starts_with(text, separator)) {
        text = str_after(text, separator.len);
        if (count_digits(text) != 3)
            return STR("");
        to = move_bytes(to, &text, 3);
    }
    if (text.len && text.bytes[0] == mark) {
        text = str_after(text, 1);
        fraction = count_digits(text);
        *to++ = '.';
        to = move_bytes(to, &text, fraction);
        *to++ = '0';
    }
    if (!(whole + fraction) || (text.len && (text.bytes[0] | 0x20) != 'e'))
        return STR("");
    return str_between(room, move_bytes(to, &text, text.len));
}

static struct number read_plain(struct str text)
{
    struct number n = number_read(text);

    if (n.kind == NUMBER_REAL && fabs(n.real) >= 0x1p63) {
        text = str_after(text, sign_length(text));
        if (count_digits(text) == text.len)
            n.kind = NUMBER_HUGE;
    }
    return n;
}

static struct number read_by_mark(struct str text, char mark)
{
    char room[NUMERAL_MAX + PADDING];

    return read_plain(make_plain(text, mark, room));
}

static size_t count_byte(struct str text, char byte)
{
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++)
        count += text.bytes[i] == byte;
    return count;
}

/* As 192.168.100.200 or 1.234.567 may well be no number at all, they are not held against one. */
static bool is_dotted(struct str text)
{
    return count_byte(text, '.') > 1 && !count_byte(text, ',');
}

static inline bool starts_like_number(struct str text)
{
    return text.len && (is_digit(text.bytes[0]) || (text.bytes[0] >= '+' && text.bytes[0] <= '.'));
}

unsigned decimal_evidence(struct str cell)
{
    cell = str_trim(cell);
    if (!starts_like_number(cell) || is_dotted(cell))
        return 0;

    bool by_point = read_by_mark(cell, '.').kind, by_comma = read_by_mark(cell, ',').kind;

    if (by_point == by_comma)
        return 0;
    return by_point ? VALUE_DECIMAL_POINT : VALUE_DECIMAL_COMMA;
}

static bool spells_nil(struct str text)
{
    return !text.len ||
           (text.len <= 4 && text.bytes[0] == 'N' && str_in_list(text, "NA N/A NULL NaN"));
}

/* Text with groups or a comma, or that is no number after all. */
static enum reading read_local(struct value v, struct str text, struct number *n)
{
    bool settled = v.flags & (VALUE_DECIMAL_POINT | VALUE_DECIMAL_COMMA);
    char mark = decimal_mark(v);
    struct number ours = read_by_mark(text, mark);

    if (ours.kind && (settled || !count_byte(text, ','))) {
        *n = ours;
        return READING_NUMBER;
    }

    struct number theirs = read_by_mark(text, mark == '.' ? ',' : '.');

    if (!theirs.kind || is_dotted(text)) {
        *n = ours;
        return ours.kind ? READING_NUMBER : READING_TEXT;
    }
    /* A string belongs to no column with a mark, so it may show its own. */
    if (!settled && !ours.kind && v.kind == VALUE_STRING) {
        *n = theirs;
        return READING_NUMBER;
    }
    return READING_UNCLEAR;
}

static __attribute__((noinline)) enum reading read_text(struct value v, struct number *n)
{
    struct str text = str_trim(value_str(v));

    *n = (struct number){ NUMBER_NONE };
    if (!starts_like_number(text))
        return spells_nil(text) ? READING_NIL : READING_TEXT;

    struct number plain = read_plain(text);

    if (!plain.kind || (plain.kind == NUMBER_REAL && decimal_mark(v) == ','))
        return read_local(v, text, n);
    *n = plain;
    return READING_NUMBER;
}

static __attribute__((noinline)) enum reading read_long(const struct value *v, struct number *n)
{
    if (may_be_number(*v) && v->len && (v->bytes[0] <= '9' || v->bytes[0] == 'N'))
        return read_words(*v, n) ? READING_NUMBER : read_text(*v, n);
    *n = (struct number){ NUMBER_NONE };
    if (value_has_text(*v))
        return !v->len ? READING_NIL : READING_TEXT;
    if (isnan(v->real))
        return READING_NIL;
    *n = (struct number){ NUMBER_REAL, .real = v->real };
    return READING_NUMBER;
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
        memset(block->forms, 0, sizeof block->forms);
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

bool error_not_number(struct error *err, const struct batch *batch, size_t row, struct str what,
                      struct value v)
{
    struct number n;

    if (value_number(v, &n) == READING_UNCLEAR) {
        error_value(err, batch, row, what, v,
                    !decimal_evidence(value_str(v)) ? "whose comma may mark decimals or thousands"
                    : decimal_mark(v) == ','        ? "but its decimal mark is the comma"
                                                    : "but its decimal mark is the point");
        return error_hint(err, "give open or from the right mark: --decimal , or --decimal .");
    }
    error_value(err, batch, row, what, v, "which is not a number");
    if (may_be_number(v) && read_by_mark(value_str(v), ',').kind)
        return error_hint(err, "if its points group thousands, open it with --decimal ,");
    return error_hint(err, "num(x) gives nil for such values");
}

/* The digits of a whole number, without its sign or leading zeros. */
static struct str whole_digits(struct value v, struct number n,
                               char room[static NUMERAL_MAX + PADDING])
{
    struct str text = { room, 0 };

    if (n.kind == NUMBER_INT)
        text = str_between(room, print_int(room, n.integer));
    else if (n.kind == NUMBER_REAL)
        text.len = (size_t)snprintf(room, NUMERAL_MAX, "%.0f", n.real);
    else if (v.len > NUMERAL_MAX)
        text = str_trim(value_str(v));
    else
        text = make_plain(str_trim(value_str(v)), decimal_mark(v), room);
    text = str_after(text, sign_length(text));
    while (text.len && text.bytes[0] == '0')
        text = str_after(text, 1);
    return text;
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
    if (x.kind == NUMBER_INT && y.kind == NUMBER_INT)
        return (x.integer > y.integer) - (x.integer < y.integer);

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

static inline struct rank rank_of(struct value v, struct number *n)
{
    enum reading reading = read_value(&v, n);

    if (reading != READING_NUMBER)
        return (struct rank){ .class = value_is_nil(v) || !value_has_text(v) ? RANK_NIL : RANK_TEXT,
                              .unclear = reading == READING_UNCLEAR };

    double real = number_real(*n) + 0.0; /* which turns -0 into 0 */
    uint64_t bits = load_u64(&real);

    return (struct rank){ .key = bits >> 63 ? ~bits : bits | UINT64_C(1) << 63,
                          .class = RANK_NUMBER,
                          .inexact = fabs(real) >= EXACT_INTEGERS };
}

struct rank value_rank(struct value v)
{
    struct number n;

    return rank_of(v, &n);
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
