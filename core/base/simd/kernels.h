/*
 * The loops of the kernels, written once. A file that includes this first defines, for its
 * instruction set, TARGET, KERNELS, NAME, the types `block` (64 bytes) and `set_tables`, and:
 *
 *   load(at)  same(block, byte)  tables_of(set)  member(block, tables)  passing(at, prefilter)
 *   put_offsets(bits, base, out)  put_kept(at, keep, swap, with, out)
 *
 * `same` gives `marks`, which either(a, b) and both(a, b) join before bits_of(marks) pays for
 * making a bitmap of them.
 */
#include "base/simd/words.h"

#ifdef MARKS_ARE_BITS
typedef uint64_t marks;

#define either(a, b) ((a) | (b))
#define both(a, b) ((a) & (b))
#define bits_of(hits) (hits)
#endif

TARGET static inline uint64_t equal(block bytes, char byte)
{
    return bits_of(same(bytes, byte));
}

static inline uint64_t bytes_left(size_t len, size_t at)
{
    return len - at >= 64 ? ~0ULL : (1ULL << (len - at)) - 1;
}

TARGET static size_t count(struct str text, char byte)
{
    enum { STEP = 2 * sizeof(byte_lanes), STRETCH = 64 * STEP }; /* so that no lane overflows */
    size_t found = 0, at = 0;

    for (; at + STRETCH <= text.len; at += STRETCH) {
        const byte_lanes *bytes = (const byte_lanes *)(text.bytes + at);
        byte_lanes tally = { 0 };

#pragma GCC unroll 4
        for (size_t i = 0; i < STRETCH / sizeof *bytes; i += 2)
            tally -= (byte_lanes)((bytes[i] == (uint8_t)byte) + (bytes[i + 1] == (uint8_t)byte));
        found += sum_of_bytes(tally);
    }
    for (; at < text.len; at += 64)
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
        uint64_t hits = bits_of(either(same(bytes, a), same(bytes, b)));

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

TARGET static size_t offsets(const uint64_t *bits, size_t word_count, uint32_t *out)
{
    uint32_t *end = out;
    size_t word = 0;

#ifdef put_many_offsets
    for (; word + WORD_LANES <= word_count; word += WORD_LANES)
        end = put_many_offsets(bits + word, (uint32_t)word * 64, end);
#endif
    for (; word < word_count; word++) {
        uint64_t these = bits[word];

        put_offsets(these, (uint32_t)word * 64, end);
        end += __builtin_popcountll(these);
    }
    return (size_t)(end - out);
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

/* Five of a needle's bytes select the candidates, as two or three match too much of a table. */
enum { PROBES = 5 };

struct probes {
    size_t places[PROBES];
    char bytes[PROBES];
};

static inline struct probes probes_of(struct str needle)
{
    struct probes probes;

#pragma GCC unroll PROBES
    for (size_t i = 0; i < PROBES; i++) {
        probes.places[i] = i * (needle.len - 1) / (PROBES - 1);
        probes.bytes[i] = needle.bytes[probes.places[i]];
    }
    return probes;
}

TARGET static ALWAYS_INLINE uint64_t probe(const char *at, const struct probes *probes)
{
    marks hits = same(load(at), probes->bytes[0]);

#pragma GCC unroll PROBES
    for (size_t i = 1; i < PROBES; i++)
        hits = both(hits, same(load(at + probes->places[i]), probes->bytes[i]));
    return bits_of(hits);
}

TARGET static const char *find(struct str text, struct str needle)
{
    if (text.len < needle.len)
        return NULL;

    size_t starts = text.len - needle.len + 1;
    const struct probes probes = probes_of(needle);

    for (size_t at = 0; at < starts; at += 64) {
        const char *from = text.bytes + at;

        for (uint64_t hits = probe(from, &probes); UNLIKELY(hits); hits &= hits - 1) {
            size_t offset = (size_t)__builtin_ctzll(hits);

            if (at + offset >= starts)
                return NULL;
            if (needle.len <= PROBES || !memcmp(from + offset, needle.bytes, needle.len))
                return from + offset;
        }
    }
    return NULL;
}

TARGET static ALWAYS_INLINE const char *
prefilter_by(bool by_text, struct str text, const struct prefilter *prefilter, size_t *lines)
{
    const struct probes probes =
        probes_of((struct str){ prefilter->text, by_text ? prefilter->text_len : 1 });
    size_t last = text.len - PREFILTER_PLACES, passed = 0;

    for (size_t at = 0;; at += 64) {
        const char *from = text.bytes + at;
        uint64_t hits = by_text ? probe(from, &probes) : passing(from, prefilter);
        uint64_t newlines = equal(load(from), '\n');

        if (UNLIKELY(hits || last - at < 64)) {
            hits |= last - at < 64 ? 1ULL << (last - at) : 0;
            *lines += passed + (size_t)__builtin_popcountll(newlines & ~hits & (hits - 1));
            return from + __builtin_ctzll(hits);
        }
        passed += (size_t)__builtin_popcountll(newlines);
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

#include "base/simd/csv_kernels.h"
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
    .lex_csv = lex_csv,
    .hide_quoted = hide_quoted,
    .lex_json = lex_json,
};
