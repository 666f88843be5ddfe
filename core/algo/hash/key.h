/*
 * A key is one or more values, matched by text, in sixteen bytes. All nils are one key, and the
 * empty string is another. Most keys are short, and are then compared as two integers:
 *
 *   short   up to 15 bytes of text, zero filled                   | length
 *   nil     zeros                                                 | 0x40
 *   long    a pointer to the text | 32 bits of hash | 31 of length | 1
 *
 * The text of a key of several columns is a varstr of each in turn.
 */
#pragma once

#include "algo/spill/varstr.h"
#include "base/buf.h"

enum { KEY_SHORT_MAX = 15 };

struct key {
    union {
        uint64_t head;
        const char *bytes; /* of a long key; padded */
    };
    uint64_t tail;
};

#define KEY_EMPTY ((struct key){ .tail = 0 })
#define KEY_NIL ((struct key){ .tail = UINT64_C(0x40) << 56 })

enum key_matching {
    KEYS_BY_TEXT,  /* as verbs match: a fraction of only zeros does not count, so 7 meets 7.0 */
    KEYS_BY_BYTES, /* as ni's operators do */
};

/* The part of a value with text that counts in KEYS_BY_TEXT. */
struct value key_part(struct value value);

/*
 * One test of a text's last two bytes, at the top of a word: for ,0 .0 and 00, and for two more
 * endings that lie between those in ASCII.
 */
static inline bool may_be_zero_fraction(uint64_t ending)
{
    return ending - ((uint64_t)('0' << 8 | ',') << 48) < (uint64_t)('0' - ',' + 1) << 48;
}

/* If not, all of the value's text is its key_part. */
static inline bool may_end_in_zero_fraction(struct value value)
{
    uint16_t ending;

    memcpy(&ending, value.bytes + (value.len < 2 ? 0 : value.len - 2), sizeof ending);
    return may_be_zero_fraction((uint64_t)ending << 48);
}

/* A column as the text that counts; values itself if that is all of it. NULL without memory. */
const struct value *key_parts(struct arena *arena, const struct value *values, size_t count);

/* The keys of count rows, which may point into the columns. NULL where memory runs out. */
const struct key *keys_of(struct arena *arena, const struct value *const *columns, size_t width,
                          size_t count, enum key_matching matching);

/* keys[selection[0 … count)], likewise. */
const struct key *keys_pick(struct arena *arena, const struct key *keys, const uint32_t *selection,
                            size_t count);

struct key key_of_text(struct str text); /* which must be padded */

/* Take a key of width columns apart again, into strings and nils that point into it. */
void key_split(const struct key *key, size_t width, struct value *out);

static inline bool key_is_long(struct key key)
{
    return key.tail >> 63;
}

static inline bool key_is_nil(struct key key)
{
    return key.tail == KEY_NIL.tail;
}

static inline struct str key_text(const struct key *key)
{
    if (key_is_long(*key))
        return (struct str){ key->bytes, key->tail >> 32 & INT32_MAX };
    return (struct str){ (const char *)key, key->tail >> 56 & KEY_SHORT_MAX };
}

/* One column of a key of `width`, as key_split would give it. */
static inline struct value key_column(const struct key *key, size_t width, size_t column)
{
    const char *from = key_text(key).bytes;

    if (width == 1)
        return key_is_nil(*key) ? value_nil() : value_of_text(VALUE_STRING, key_text(key));
    while (column--)
        varstr_take(&from);
    return varstr_take(&from);
}

/* The same on every run. Tables take the low bits first, so partition by the high ones. */
static inline uint32_t key_hash(struct key key)
{
    uint64_t head = key_is_long(key) ? 0 : key.head;
    unsigned __int128 product =
        (unsigned __int128)(head ^ 0x9e3779b97f4a7c15) * (key.tail ^ 0xd6e8feb86659fd93);
    uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);

    return (uint32_t)(folded ^ folded >> 32);
}

/* Ids of 64 bits are just too long for a short key, and two blocks that overlap cover them. */
static inline bool long_texts_equal(const char *a, const char *b, size_t len)
{
    enum { BLOCK_BYTES = KEY_SHORT_MAX + 1 };
    size_t last = len - BLOCK_BYTES;

    if (last > BLOCK_BYTES)
        return !memcmp(a, b, len);
    return !memcmp(a, b, BLOCK_BYTES) && !memcmp(a + last, b + last, BLOCK_BYTES);
}

static inline bool key_equal(struct key a, struct key b)
{
    return a.tail == b.tail &&
           (a.head == b.head ||
            (key_is_long(a) && long_texts_equal(a.bytes, b.bytes, key_text(&a).len)));
}

/* Write a key as a varstr, and give the end. */
static inline char *key_put_varstr(char *to, const struct key *key)
{
    if (key_is_long(*key))
        return varstr_put(to, key_text(key));
    *to = (char)(key_is_nil(*key) ? VARSTR_NIL : key_text(key).len);
    memcpy(to + 1, key, sizeof *key);
    return to + 1 + key_text(key).len;
}

/*
 * Copy a long key's text to the arena, so that it outlasts its batch. False where memory runs out.
 */
bool key_keep(struct key *key, struct arena *arena);

/* Append bytes that are equal only for equal keys, start with a hash, and start no other key's. */
void key_serialize(const struct key *key, struct buf *out);

/* Take such bytes, which must be padded, from the front. The key may point into them. */
struct key key_deserialize(struct str *bytes);
