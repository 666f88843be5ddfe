/*
 * A key is a piece for each column. A descending one has all its bits flipped, unless it is nil.
 *
 *   number   tag, then its rank's key and a bit for whether a rest follows; the top one of these
 *            65 bits is in the tag. If it is inexact, a count of digits, the digits and hundredths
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
    TAG_NEGATIVE = 0x40,
    TAG_POSITIVE = 0x41, /* or zero */
    TAG_TIME = 0x42,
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

struct piece {
    uint64_t key;
    struct str text; /* or the digits of an inexact number */
    uint32_t rest;   /* as in its rank; of an inexact number, its hundredths */
    uint8_t tag;     /* 0 for none */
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

static bool rank_pieces(struct arena *arena, struct key_column *column, const struct value *values,
                        size_t count, struct piece *pieces)
{
    struct rank *ranks = ARENA_ARRAY(arena, struct rank, count);

    if (!ranks)
        return false;
    values_rank(values, count, ranks);
    for (size_t i = 0; i < count; i++) {
        struct piece *piece = &pieces[i];

        *piece = (struct piece){ ranks[i].key << 1 | (ranks[i].rest != 0), .rest = ranks[i].rest,
                                 .tag = TAG_NEGATIVE + (uint8_t)(ranks[i].key >> 63) };
        if (ranks[i].class == RANK_TEXT) {
            piece->text = value_str(values[i]);
            piece->tag = TAG_TEXT;
        } else if (ranks[i].class == RANK_TIME) {
            piece->tag = TAG_TIME;
            piece->key = ranks[i].key;
        } else if (ranks[i].class == RANK_NIL && column->collation == COLLATE_VALUE) {
            piece->tag = TAG_NIL;
        } else if (ranks[i].class == RANK_NIL) {
            piece->tag = value_has_text(values[i]) ? TAG_NO_NUMBER : TAG_NAN;
        } else if (ranks[i].inexact) {
            piece->text = value_whole_digits(arena, values[i]);
            piece->rest = hundredths_of(values[i]);
            if (!piece->text.bytes)
                return false;
        }
        if (ranks[i].unclear && !column->unclear)
            column->unclear = i + 1;
    }
    return true;
}

static bool make_pieces(struct arena *arena, struct key_column *column, size_t count,
                        struct piece *pieces)
{
    column->unclear = 0;
    if (column->collation == COLLATE_VALUE)
        return rank_pieces(arena, column, column->values, count, pieces);
    if (column->collation == COLLATE_BYTES) {
        const struct value *texts = values_as_text(arena, column->values, count);

        for (size_t i = 0; texts && i < count; i++)
            pieces[i] = (struct piece){ .text = value_str(texts[i]) };
        return texts;
    }
    struct value *numbers = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = number_by(column->collation, column->values[i]);
    return numbers && rank_pieces(arena, column, numbers, count, pieces);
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

static char *put_digits(char *to, const struct piece *piece)
{
    struct str digits = piece->text;
    uint32_t count = htobe32(is_digit(digits.bytes[0]) ? digits.len : UINT32_MAX);
    char *end = mempcpy(mempcpy(to, &count, sizeof count), digits.bytes, digits.len);

    *end++ = (char)piece->rest;
    if (piece->tag == TAG_NEGATIVE)
        flip(to, end);
    return end;
}

static inline char *put_piece(char *to, const struct piece *piece)
{
    *to = (char)piece->tag;
    to += piece->tag != 0;
    if (piece->tag < TAG_NEGATIVE || piece->tag > TAG_TIME)
        return piece->text.bytes ? put_text(to, piece->text) : to;
    uint64_t key = htobe64(piece->key);

    to = mempcpy(to, &key, sizeof key);
    if (UNLIKELY(piece->text.bytes != NULL))
        return put_digits(to, piece);
    if (LIKELY(!piece->rest))
        return to;
    uint32_t rest = htobe32(piece->rest);

    return mempcpy(to, &rest, sizeof rest);
}

const struct value *sort_keys(struct arena *arena, struct key_column *columns, size_t width,
                              size_t count)
{
    struct value *keys = ARENA_ARRAY(arena, struct value, count);
    struct piece *pieces = ARENA_ARRAY(arena, struct piece, width * count);
    size_t room = width * count * PIECE_BYTES;

    if (!keys || !pieces)
        return NULL;
    for (size_t c = 0; c < width; c++)
        if (!make_pieces(arena, &columns[c], count, pieces + c * count))
            return NULL;
    for (size_t i = 0; i < width * count; i++)
        room += 2 * pieces[i].text.len;
    char *to = arena_alloc(arena, room);

    if (!to)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const char *key = to;

        for (size_t c = 0; c < width; c++) {
            const struct piece *piece = &pieces[c * count + i];
            char *start = to;

            to = put_piece(to, piece);
            if (columns[c].descending && piece->tag != TAG_NIL)
                flip(start, to);
        }
        keys[i] = value_cell(str_between(key, to));
    }
    arena_trim(arena, to);
    return keys;
}
