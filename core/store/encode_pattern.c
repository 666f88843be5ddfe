/*
 * The pattern encoding, for texts of one length such as codes. For each eight bytes it stores the
 * bits that all values share once, and then only the bits that vary, packed as integers.
 */
#include "store/encoder.h"

enum { PATTERN_BITS_PER_BYTE = 4 }; /* past this, a compressor does better */

/* Big-endian, so that the words of sorted text rise in small steps. */
static inline uint64_t pattern_word(struct value v, size_t offset)
{
    return __builtin_bswap64(load_u64(v.bytes + offset));
}

/* Gives how many bits vary in these eight bytes of each value. */
static size_t pack_pattern_word(struct encoder *e, struct value model, size_t offset)
{
    const struct value *values = e->values;
    uint64_t *restrict words = e->first, usual = pattern_word(model, offset), word = usual,
                       mask = 0;
    uint64_t within = __builtin_bswap64(low_bytes(UINT64_MAX, min_size(model.len - offset, 8)));
    size_t count = e->count;

    for (size_t i = 0; i < count; i++) {
        word = values[i].len ? pattern_word(values[i], offset) : word;
        words[i] = word;
        mask |= word ^ usual;
    }
    mask &= within;
    pack_word(e->out, usual & within & ~mask);
    pack_word(e->out, mask);
    e->simd->close_gaps(words, count, mask);
    pack_integers(e->out, e->simd, words, count);
    return (size_t)__builtin_popcountll(mask);
}

/* Some of the values may be empty. */
bool encode_pattern(struct encoder *e)
{
    const struct value *values = e->values, *model = values;
    uint64_t *restrict filled = e->first;
    size_t count = e->count, bits = 0;

    while (!model->len && model < values + count - 1)
        model++;

    size_t len = model->len;

    if (e->computed || e->twins || len > PATTERN_BYTES_MAX)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (values[i].len && values[i].len != len)
            return false;
        filled[i] = values[i].len > 0;
    }
    pack_word(e->out, len);
    pack_integers(e->out, e->simd, filled, count);
    for (size_t offset = 0; offset < len; offset += 8)
        bits += pack_pattern_word(e, *model, offset);
    return bits <= len * PATTERN_BITS_PER_BYTE;
}
