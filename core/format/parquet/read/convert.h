/* From the plain bytes of a leaf's value to what its logical type makes of them. */
#pragma once

#include "batch/typed_value.h"
#include "batch/vector.h"
#include "format/parquet/read/pages.h"

/* Any text that has to be made is put in the arena. */
bool convert_value(const struct page_window *window, struct str plain, struct arena *arena,
                   struct value *value);

/* Whether a leaf's values are strings of their own bytes. */
static inline bool leaf_is_text(const struct parquet_leaf *leaf)
{
    return (leaf->declared->kind == DECLARED_STRING || leaf->declared->kind == DECLARED_BINARY) &&
           !leaf->is_interval;
}

/* The type and scale of the vector that holds a leaf's values; a type of 0 if none does. */
struct vector leaf_vector(const struct parquet_leaf *leaf);

/* The digits of a decimal that is stored as padded big-endian bytes. False past 64 bits. */
static inline bool plain_digits(struct str plain, int64_t *digits)
{
    size_t extra = plain.len - min_size(plain.len, sizeof *digits);
    int64_t word = (int64_t)__builtin_bswap64(load_u64(plain.bytes + extra));
    char differs = 0;

    *digits = plain.len ? word >> (64 - 8 * (plain.len - extra)) : 0;
    if (extra == sizeof word)
        return (int64_t)load_u64(plain.bytes) == word >> 63;
    for (size_t i = 0; i < extra; i++)
        differs |= (char)(plain.bytes[i] ^ (word >> 63));
    return !differs;
}
