/*
 * A key is a piece for each column. A descending one has all its bits flipped, unless it is nil.
 *
 *   number   tag, with the top 4 bits of its rank's key; the next 31, and a bit for whether more
 *            follow, which whole numbers up to 2^24 lack; the last 29, and a bit for whether a rest
 *            follows. If it is inexact, a count of digits, the digits and hundredths
 *   time     tag, then its rank's key; if that is odd, then its rest
 *   text     tag, then its bytes with 0 and 1 escaped, then 0. By COLLATE_BYTES it has no tag
 *   others   only a tag
 */
#include "algo/sort/sort_key.h"

#include "batch/coerce.h"
#include "batch/rank.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>

enum {
    TAG_NO_NUMBER = 0x10,
    TAG_NAN = 0x20,
    TAG_NUMBER = 0x40, /* the first of sixteen */
    TAG_TIME = 0x50,
    TAG_TEXT = 0x80,
    TAG_NIL = SORT_KEY_NIL,
    ESCAPE = 1,
    PIECE_BYTES = 2 + sizeof(uint64_t) + sizeof(uint32_t), /* the most, beside its text */
    SPELLED_MAX = 64,                                      /* of a hexadecimal number */
};

/* The number that text starts with, as a value */

static struct value leading_number(struct str text)
{
    size_t used;
    struct number n = number_read_prefix(text, &used);

    /* A long integer stays text, so that all its digits count. */
    if (n.kind == NUMBER_REAL && fabs(n.real) >= 0x1p63)
        return value_of_text(VALUE_NUMERAL, (struct str){ text.bytes, used });
    return value_of_number(n);
}

static struct str skip_blanks(struct str text)
{
    while (text.len && is_space(text.bytes[0]))
        text = str_after(text, 1);
    return text;
}

/* As strtod reads it; nil if there is none. */
static struct value general_number(struct str text)
{
    text = skip_blanks(text);
    size_t sign = text.len && (text.bytes[0] == '-' || text.bytes[0] == '+');
    char first = text.bytes[sign] | 0x20, second = text.bytes[sign + 1] | 0x20;

    if (LIKELY(first != 'i' && first != 'n' && (first != '0' || second != 'x')))
        return leading_number(text);
    char spelled[SPELLED_MAX + 1] = { 0 }, *end;
    double real = strtod(memcpy(spelled, text.bytes, min_size(text.len, SPELLED_MAX)), &end);

    return end == spelled ? value_nil() : value_real(real);
}

static struct value decimal_number(struct str text)
{
    text = skip_blanks(text);
    size_t len = text.len && text.bytes[0] == '-';

    while (len < text.len && (is_digit(text.bytes[len]) || text.bytes[len] == '.'))
        len++;
    struct value n = leading_number((struct str){ text.bytes, len });

    return value_is_nil(n) ? value_int(0) : n;
}

static struct value number_by(enum collation collation, struct value v)
{
    struct number_text room;
    struct word_digits word;

    if (v.kind == VALUE_INT)
        return v;
    if (v.len - 1 < 8 && read_word_digits(v.bytes, v.len, '.', &word) && !word.mark)
        return value_int((int64_t)word.value); /* as every collation reads it */
    /* A real is taken as it prints, and no printed one is so long as to stay text. */
    struct str text = value_text(v, &room);
    struct value n = collation == COLLATE_GENERAL   ? general_number(text)
                     : collation == COLLATE_DECIMAL ? decimal_number(text)
                                                    : value_of_number(number_read_loosely(text));

    return v.kind == VALUE_REAL && n.kind == VALUE_NUMERAL ? v : n;
}

/* Columns, made ready */

struct ranked {
    const struct value *values;
    const struct rank *ranks; /* NULL by COLLATE_BYTES */
    struct str *digits;       /* of each inexact number; NULL if there is none */
    size_t room;              /* enough for the pieces of all rows */
    bool descending, nil_is_last;
};

/* An inexact number has 16 digits before its point, so an exact one has at most two after it. */
static uint32_t hundredths_of(struct value v)
{
    struct number n;

    value_number(v, &n);
    if (n.kind != NUMBER_DECIMAL)
        return 0;

    int64_t unit = integer_powers_of_ten[n.scale];

    return (uint32_t)(llabs(n.integer % unit) * 100 / unit);
}

static bool spell_inexact(struct arena *arena, struct ranked *column, size_t count)
{
    column->digits = ARENA_ARRAY(arena, struct str, count);
    for (size_t i = 0; column->digits && i < count; i++) {
        if (!column->ranks[i].inexact)
            continue;
        column->digits[i] = value_whole_digits(arena, column->values[i]);
        if (!column->digits[i].bytes)
            return false;
        column->room += column->digits[i].len;
    }
    return column->digits;
}

static const struct value *collated_values(struct arena *arena, const struct key_column *column,
                                           size_t count)
{
    if (column->collation == COLLATE_VALUE)
        return column->values;
    if (column->collation == COLLATE_BYTES)
        return values_as_text(arena, column->values, count);

    struct value *numbers = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = number_by(column->collation, column->values[i]);
    return numbers;
}

static bool rank_column(struct arena *arena, struct key_column *column, size_t count,
                        struct ranked *out)
{
    const struct value *values = collated_values(arena, column, count);
    size_t room = count * PIECE_BYTES;
    bool inexact = false, unclear = false;

    for (size_t i = 0; values && i < count; i++)
        room += 2 * (size_t)values[i].len;
    *out = (struct ranked){ values, .room = room, column->descending,
                            column->collation == COLLATE_VALUE };
    column->unclear = 0;
    if (!values || column->collation == COLLATE_BYTES)
        return values;

    struct rank *ranks = ARENA_ARRAY(arena, struct rank, count);

    if (!ranks)
        return false;
    values_rank(values, count, ranks);
    out->ranks = ranks;
    for (size_t i = 0; i < count; i++) {
        inexact |= ranks[i].inexact;
        unclear |= ranks[i].unclear;
    }
    while (unclear && !ranks[column->unclear++].unclear)
        continue;
    return !inexact || spell_inexact(arena, out, count);
}

/* Writing */

typedef uint8_t block __attribute__((vector_size(16), aligned(1), may_alias));

static inline void flip(char *from, const char *to)
{
    for (; from < to; from += sizeof(block))
        *(block *)from = ~*(block *)from;
}

/* Copy padded text, and tell whether it has any byte to escape. */
static inline bool copy_checking(char *to, struct str text)
{
    const block places = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    block low = { 0 };
    uint64_t halves[2];

    for (size_t at = 0; at < text.len; at += sizeof(block)) {
        block bytes = *(const block *)(text.bytes + at);

        *(block *)(to + at) = bytes;
        low |= (block)((bytes <= ESCAPE) & (places < (uint8_t)min_size(text.len - at, 16)));
    }
    memcpy(halves, &low, sizeof halves);
    return halves[0] | halves[1];
}

static inline char *put_text(char *to, struct str text)
{
    if (LIKELY(!copy_checking(to, text))) {
        to += text.len;
    } else {
        for (size_t i = 0; i < text.len; i++) {
            bool low = (uint8_t)text.bytes[i] <= ESCAPE;

            *to = ESCAPE;
            to += low;
            *to++ = (char)(text.bytes[i] + low);
        }
    }
    *to = 0;
    return to + 1;
}

static char *put_digits(char *to, const struct ranked *column, size_t row)
{
    struct str digits = column->digits[row];
    uint32_t count = htobe32(is_digit(digits.bytes[0]) ? digits.len : UINT32_MAX);
    char *end = mempcpy(mempcpy(to, &count, sizeof count), digits.bytes, digits.len);

    *end++ = (char)hundredths_of(column->values[row]);
    if (column->ranks[row].key < key_of_real(0))
        flip(to, end);
    return end;
}

static inline char *put_rest(char *to, uint32_t rest)
{
    return LIKELY(!rest) ? to : mempcpy(to, &(uint32_t){ htobe32(rest) }, sizeof rest);
}

static inline char *put_number(char *to, const struct ranked *column, size_t row)
{
    const struct rank *rank = &column->ranks[row];
    uint32_t low = (uint32_t)rank->key << 3 | (rank->rest != 0);
    uint32_t high = (uint32_t)(rank->key >> 29) << 1 | (low != 0);

    *to++ = (char)(TAG_NUMBER + (rank->key >> 60));
    memcpy(to, &(uint64_t){ htobe64((uint64_t)high << 32 | low) }, sizeof(uint64_t));
    to += sizeof high + (low != 0) * sizeof low;
    return UNLIKELY(rank->inexact) ? put_digits(to, column, row) : put_rest(to, rank->rest);
}

static inline char *put_ascending(char *to, const struct ranked *column, size_t row)
{
    if (!column->ranks)
        return put_text(to, value_str(column->values[row]));

    const struct rank *rank = &column->ranks[row];

    switch (rank->class) {
    case RANK_NUMBER:
        return put_number(to, column, row);
    case RANK_TIME:
        *to = TAG_TIME;
        return put_rest(mempcpy(to + 1, &(uint64_t){ htobe64(rank->key) }, sizeof rank->key),
                        rank->rest);
    case RANK_TEXT:
        *to = (char)TAG_TEXT;
        return put_text(to + 1, value_str(column->values[row]));
    default:
        *to = value_has_text(column->values[row]) ? TAG_NO_NUMBER : TAG_NAN;
        return to + 1;
    }
}

static inline char *put_piece(char *to, const struct ranked *column, size_t row)
{
    if (column->nil_is_last && UNLIKELY(column->ranks[row].class == RANK_NIL)) {
        *to = (char)TAG_NIL;
        return to + 1;
    }

    char *end = put_ascending(to, column, row);

    if (column->descending)
        flip(to, end);
    return end;
}

const struct value *sort_keys(struct arena *arena, struct key_column *columns, size_t width,
                              size_t count)
{
    struct value *keys = ARENA_ARRAY(arena, struct value, count);
    struct ranked *ranked = ARENA_ARRAY(arena, struct ranked, width);
    size_t room = 0;

    if (!keys || !ranked)
        return NULL;
    for (size_t c = 0; c < width; room += ranked[c++].room)
        if (!rank_column(arena, &columns[c], count, &ranked[c]))
            return NULL;

    char *to = arena_alloc(arena, room);

    if (!to)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const char *key = to;

        for (size_t c = 0; c < width; c++)
            to = put_piece(to, &ranked[c], i);
        keys[i] = value_cell(str_between(key, to));
    }
    arena_trim(arena, to);
    return keys;
}
