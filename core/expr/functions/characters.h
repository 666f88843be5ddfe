/* Padded text as characters of UTF-8. A stray continuation byte goes with the character before it.
 */
#pragma once

#include "base/simd/lanes.h"

static inline bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* A bit for each of the LANES bytes from an offset that starts a character. */
static inline unsigned character_starts(struct str text, size_t at)
{
    return lanes_bits_before(~lanes_within(lanes_load(text.bytes + at), 0x80, 0xbf), text.len - at);
}

static inline size_t count_characters(struct str text)
{
    size_t count = 0;

    for (size_t at = 0; at < text.len; at += LANES)
        count += (size_t)__builtin_popcount(character_starts(text, at));
    return count;
}

static inline struct str first_characters(struct str text, uint64_t count)
{
    for (size_t at = 0; count < text.len && at < text.len; at += LANES) {
        unsigned starts = character_starts(text, at) | !at;

        if (count < (uint64_t)__builtin_ctz(~starts)) /* they are of a byte each */
            return (struct str){ text.bytes, at + count };
        if (count < (uint64_t)__builtin_popcount(starts)) {
            for (; count; count--)
                starts &= starts - 1;
            return (struct str){ text.bytes, at + (size_t)__builtin_ctz(starts) };
        }
        count -= (uint64_t)__builtin_popcount(starts);
    }
    return text;
}

static inline bool is_ascii(struct str text)
{
    unsigned seen = 0;

    for (size_t at = 0; !seen && at < text.len; at += LANES)
        seen = lanes_bits_before(lanes_load(text.bytes + at), text.len - at);
    return !seen;
}

/* The first place of a needle that is not empty, or NULL. Three of its bytes pick the candidates.
 */
static inline const char *text_find(struct str text, struct str needle)
{
    if (UNLIKELY(needle.len > 4 * LANES)) /* many candidates might each take long to fail */
        return memmem(text.bytes, text.len, needle.bytes, needle.len);
    for (size_t at = 0, last = needle.len - 1; at + last < text.len; at += LANES) {
        const char *from = text.bytes + at;
        lanes ends = lanes_equal(lanes_load(from), needle.bytes[0]) &
                     lanes_equal(lanes_load(from + last), needle.bytes[last]) &
                     lanes_equal(lanes_load(from + last / 2), needle.bytes[last / 2]);

        for (unsigned hits = lanes_bits_before(ends, text.len - last - at); hits; hits &= hits - 1)
            if (needle.len <= 3 || !memcmp(from + __builtin_ctz(hits), needle.bytes, needle.len))
                return from + __builtin_ctz(hits);
    }
    return NULL;
}
