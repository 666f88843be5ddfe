/*
 * The loops of the kernels, written once. A file that includes this first defines, for its
 * instruction set, TARGET, KERNELS, NAME, the types `block` (64 bytes) and `set_tables`, and:
 *
 *   load(at)  equal(block, byte)  tables_of(set)  member(block, tables)  passing(at, prefilter)
 *   put_offsets(bits, base, out)  put_kept(at, keep, swap, with, out)
 */

static inline uint64_t bytes_left(size_t len, size_t at)
{
    return len - at >= 64 ? ~0ULL : (1ULL << (len - at)) - 1;
}

TARGET static size_t count(struct str text, char byte)
{
    size_t found = 0, at = 0;

    for (; at + 64 <= text.len; at += 64)
        found += (size_t)__builtin_popcountll(equal(load(text.bytes + at), byte));
    if (at < text.len)
        found += (size_t)__builtin_popcountll(equal(load(text.bytes + at), byte) &
                                              bytes_left(text.len, at));
    return found;
}

/* Clear the bits past the end of the text, and give how many were set. */
TARGET static inline size_t clear_tail(uint64_t *bits, size_t len)
{
    if (len % 64 == 0)
        return 0;

    uint64_t excess = bits[len / 64] & ~0ULL << len % 64;

    bits[len / 64] ^= excess;
    return (size_t)__builtin_popcountll(excess);
}

TARGET static size_t match(struct str text, char a, char b, uint64_t *bits)
{
    size_t found = 0;

    for (size_t at = 0; at < text.len; at += 64) {
        block bytes = load(text.bytes + at);
        uint64_t hits = equal(bytes, a) | equal(bytes, b);

        bits[at / 64] = hits;
        found += (size_t)__builtin_popcountll(hits);
    }
    return found - clear_tail(bits, text.len);
}

TARGET static size_t match_set(struct str text, const struct byte_set *set, uint64_t *bits)
{
    set_tables tables = tables_of(set);
    size_t found = 0;

    for (size_t at = 0; at < text.len; at += 64) {
        uint64_t hits = member(load(text.bytes + at), &tables);

        bits[at / 64] = hits;
        found += (size_t)__builtin_popcountll(hits);
    }
    return found - clear_tail(bits, text.len);
}

TARGET static size_t offsets(const uint64_t *bits, size_t words, uint32_t *out)
{
    size_t found = 0;

    for (size_t word = 0; word < words; word++) {
        uint64_t these = bits[word];

        put_offsets(these, (uint32_t)word * 64, out + found);
        found += (size_t)__builtin_popcountll(these);
    }
    return found;
}

TARGET static size_t squeeze(struct str text, const uint64_t *keep, const uint64_t *swap, char with,
                             char *out)
{
    size_t len = 0;

    for (size_t at = 0; at < text.len; at += 64) {
        uint64_t kept = keep[at / 64] & bytes_left(text.len, at);

        put_kept(text.bytes + at, kept, swap[at / 64], with, out + len);
        len += (size_t)__builtin_popcountll(kept);
    }
    return len;
}

/* Five of the needle's bytes select the candidates, as two or three match too much of a table. */
TARGET static const char *find(struct str text, struct str needle)
{
    enum { PROBES = 5 };

    if (text.len < needle.len)
        return NULL;

    size_t starts = text.len - needle.len + 1, places[PROBES];
    char wanted[PROBES];

    for (size_t i = 0; i < PROBES; i++) {
        places[i] = i * (needle.len - 1) / (PROBES - 1);
        wanted[i] = needle.bytes[places[i]];
    }
    for (size_t at = 0; at < starts; at += 64) {
        const char *from = text.bytes + at;
        uint64_t hits = ~0ULL;

#pragma GCC unroll 5
        for (size_t i = 0; i < PROBES; i++)
            hits &= equal(load(from + places[i]), wanted[i]);
        for (; UNLIKELY(hits); hits &= hits - 1) {
            size_t offset = (size_t)__builtin_ctzll(hits);

            if (at + offset >= starts)
                return NULL;
            if (needle.len <= PROBES || !memcmp(from + offset, needle.bytes, needle.len))
                return from + offset;
        }
    }
    return NULL;
}

/*
 * Mark where the prefilter's text starts in a block. One load serves all its bytes, so the last few
 * positions are never marked.
 */
TARGET static ALWAYS_INLINE uint64_t starts_of_text(block bytes, const struct prefilter *prefilter)
{
    uint64_t hits = ~0ULL;

#pragma GCC unroll PREFILTER_PLACES
    for (size_t i = 0; i < PREFILTER_PLACES; i++) {
        size_t place = min_size(i, prefilter->text_len - 1);

        hits &= equal(bytes, prefilter->text[place]) >> place;
    }
    return hits;
}

TARGET static ALWAYS_INLINE const char *
prefilter_by(bool by_text, struct str text, const struct prefilter *prefilter, size_t *lines)
{
    size_t last = text.len - PREFILTER_PLACES, stride = by_text ? 65 - PREFILTER_PLACES : 64,
           passed = 0;

    for (size_t at = 0;; at += stride) {
        const char *from = text.bytes + at;
        uint64_t hits = by_text ? starts_of_text(load(from), prefilter) : passing(from, prefilter);
        uint64_t newlines = equal(load(from), '\n');

        if (UNLIKELY(hits || last - at < stride)) {
            hits |= last - at < 64 ? 1ULL << (last - at) : 0;
            *lines += passed + (size_t)__builtin_popcountll(newlines & ~hits & (hits - 1));
            return from + __builtin_ctzll(hits);
        }
        passed += (size_t)__builtin_popcountll(newlines << (64 - stride));
    }
}

TARGET static const char *prefilter_scan(struct str text, const struct prefilter *prefilter,
                                         size_t *lines)
{
    if (text.len < PREFILTER_PLACES)
        return text.bytes;
    return prefilter->text_len ? prefilter_by(true, text, prefilter, lines)
                               : prefilter_by(false, text, prefilter, lines);
}

#include "base/simd/words.h"

#include "base/simd/json_kernels.h"

const struct simd KERNELS = {
    .name = NAME,
    .count = count,
    .match = match,
    .match_set = match_set,
    .offsets = offsets,
    .squeeze = squeeze,
    .find = find,
    .prefilter_scan = prefilter_scan,
    .range = range,
    .close_gaps = close_gaps,
    .decimals = decimals,
    .lex_json = lex_json,
};
