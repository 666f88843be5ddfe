/* Choosing and writing the encoding of a column. Each is tried in turn, and gives up early. */
#include "store/column.h"

#include "algo/key.h"
#include "store/symbols.h"

#include <stdlib.h>

enum {
    BLOCK = 8,
    REST_GROUPS = 15,
    DICTIONARY_MAX = 1 << 14,
    PATTERN_BITS_PER_BYTE = 4, /* past this, a compressor does better */
};

#define DRIFT_MOST 1.08

struct encoder {
    struct buf *out;
    struct arena *scratch;
    const struct simd *simd;
    const struct value *values;
    size_t count;
    bool computed, twins;     /* whether any value is, or has one */
    uint64_t *first, *second; /* room for an integer a value, and a block more */
};

static inline uint32_t tag_of(struct value v)
{
    return v.kind | (uint32_t)v.flags << TAG_FLAGS_SHIFT;
}

static void encode_tags(struct encoder *e)
{
    const struct value *values = e->values;
    size_t count = values_are_alike(values, e->count) ? 1 : e->count;

    for (size_t i = 0; i < count; i++) {
        e->first[i] = tag_of(values[i]);
        e->computed |= !value_has_text(values[i]);
        e->twins |= (values[i].flags & VALUE_EDN_TWIN) != 0;
    }
    pack_integers(e->out, e->simd, e->first, count);
}

/* digits / 10^scale, spelled with `scale` digits after the mark. */
struct decimal {
    uint64_t digits;
    size_t scale;
};

static bool read_digits(struct str text, char mark, struct decimal *d)
{
    *d = (struct decimal){ 0 };
    if (text.len > DECIMAL_DIGITS_MAX + 1)
        return false;
    for (size_t i = 0; i < text.len; i++) {
        if (is_digit(text.bytes[i]))
            d->digits = d->digits * 10 + (uint64_t)(text.bytes[i] - '0');
        else if (text.bytes[i] == mark && !d->scale && i + 1 < text.len)
            d->scale = text.len - i - 1;
        else
            return false;
    }
    return d->scale || text.len <= DECIMAL_DIGITS_MAX;
}

/* As the kernel does, for text that is too long for it. */
static bool read_long_decimal(struct str text, char mark, struct decimal *d)
{
    size_t negative = text.bytes[0] == '-';

    text = str_after(text, negative);
    if (!read_digits(text, mark, d))
        return false;

    size_t whole = text.len - d->scale - (d->scale > 0);

    if (!whole || (text.bytes[0] == '0' && (whole > 1 || (negative && !d->digits))))
        return false;
    d->digits = (d->digits ^ -negative) + negative;
    return true;
}

/* What stands before the number in a value such as user42 or $9.50; else nothing. */
static struct str prefix_of(struct value v)
{
    for (size_t len = 0; len < v.len && len <= PREFIX_BYTES_MAX; len++)
        if (is_digit(v.bytes[len]))
            return (struct str){ v.bytes, len == 1 && v.bytes[0] == '-' ? 0 : len };
    return (struct str){ value_no_text, 0 };
}

/* How a column spells its numbers. One text that is none, such as NA, may fill the gaps. */
struct spelling {
    char mark;
    struct str prefix, filler;
};

/* Write the form and the digits of some values, or form 0 and false where they need a closer look.
 */
static bool read_decimals(struct encoder *e, const struct spelling *spelling, size_t first,
                          size_t count)
{
    const struct value *values = e->values + first;
    size_t skip = spelling->prefix.len;
    uint64_t mask = low_bytes(UINT64_MAX, skip), prefix = load_u64(spelling->prefix.bytes);
    struct decimals block;

    for (size_t i = 0; !skip && !e->computed && i < count; i++)
        decimals_put(&block, i, value_str(values[i]));
    for (size_t i = 0; (skip || e->computed) && i < count; i++) {
        bool fits = values[i].len > skip && !((load_u64(values[i].bytes) ^ prefix) & mask);

        decimals_put(&block, i,
                     fits ? str_after(value_str(values[i]), skip) : (struct str){ value_no_text });
    }

    bool all = e->simd->decimals(&block, count, spelling->mark);

    memcpy(e->first + first, block.forms, count * sizeof *e->first);
    memcpy(e->second + first, block.digits, count * sizeof *e->second);
    return all;
}

/* A computed number, a long decimal or the filler; false if it is none of those. */
static bool read_unusual(struct encoder *e, struct spelling *spelling, size_t row)
{
    struct value v = e->values[row];
    struct decimal d = { .digits = (uint64_t)v.integer };
    size_t skip = spelling->prefix.len;

    if (!value_has_text(v) ||
        (v.len > skip + DECIMAL_BYTES && str_starts_with(value_str(v), spelling->prefix) &&
         read_long_decimal(str_after(value_str(v), skip), spelling->mark, &d))) {
        e->first[row] = 1 + d.scale;
        e->second[row] = d.digits;
        return true;
    }
    if (!spelling->filler.bytes)
        spelling->filler = value_str(v);
    return str_equal(spelling->filler, value_str(v));
}

/* Fillers take a neighbour's digits, so as not to widen the range. */
static void fill_gaps(const uint64_t *forms, uint64_t *digits, size_t count)
{
    size_t first = 0;

    while (first < count && !forms[first])
        first++;

    uint64_t last = first < count ? digits[first] : 0;

    for (size_t i = 0; i < count; i++)
        digits[i] = last = forms[i] ? digits[i] : last;
}

static bool encode_numbers(struct encoder *e)
{
    struct spelling spelling = { e->values->flags & VALUE_DECIMAL_COMMA ? ',' : '.',
                                 prefix_of(e->values[0]) };

    if (e->twins)
        return false;
    for (size_t first = 0; first < e->count; first += DECIMALS) {
        size_t count = min_size(DECIMALS, e->count - first);

        if (read_decimals(e, &spelling, first, count))
            continue;
        for (size_t row = first; row < first + count; row++)
            if (!e->first[row] && !read_unusual(e, &spelling, row))
                return false;
    }
    if (spelling.filler.bytes)
        fill_gaps(e->first, e->second, e->count);
    buf_add_byte(e->out, spelling.mark);
    pack_text(e->out, spelling.prefix);
    pack_text(e->out, spelling.filler);
    pack_integers(e->out, e->simd, e->first, e->count);
    pack_integers(e->out, e->simd, e->second, e->count);
    return true;
}

/* Gives how many bytes the values take. A computed number is its eight. */
static size_t pack_lengths(struct encoder *e, const struct value *values, size_t count)
{
    uint64_t *restrict lengths = e->second;
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        lengths[i] = values[i].len;
        total += value_has_text(values[i]) ? value_extent(values[i]) : sizeof(int64_t);
    }
    pack_integers(e->out, e->simd, lengths, count);
    return total;
}

static void join_values(char *to, const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(value_has_text(values[i])))
            to = copy_padded(to, values[i].bytes, value_extent(values[i]));
        else
            to = mempcpy(to, &values[i].integer, sizeof(int64_t));
    }
}

static void pack_values(struct buf *out, const struct value *values, size_t count, size_t total)
{
    char *to = buf_reserve(out, total);

    if (to) {
        join_values(to, values, count);
        out->len += total;
    }
}

static bool encode_dictionary(struct encoder *e)
{
    size_t count = e->count, most = min_size(count / 2, DICTIONARY_MAX), used = 0;

    if (e->computed || e->twins || !most)
        return false;

    /* Few slots are ever taken, so that a probe seldom needs a second look. */
    size_t last_slot = ((size_t)1 << (67 - __builtin_clzll(most))) - 1;
    uint16_t *slots = ARENA_ZEROS(e->scratch, uint16_t, last_slot + 1); /* 1 + a code */
    struct value *entries = ARENA_ARRAY(e->scratch, struct value, most);
    struct key *known = ARENA_ARRAY(e->scratch, struct key, most);
    const struct key *keys = keys_of(e->scratch, &e->values, 1, count);
    uint64_t *restrict codes = e->first;

    if (!slots || !entries || !known || !keys)
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t slot = key_hash(keys[i]) & last_slot;

        while (UNLIKELY(slots[slot] && !key_equal(known[slots[slot] - 1], keys[i])))
            slot = (slot + 1) & last_slot;
        if (UNLIKELY(!slots[slot])) {
            if (used == most)
                return false;
            entries[used] = e->values[i];
            known[used] = keys[i];
            slots[slot] = (uint16_t)++used;
        }
        codes[i] = slots[slot] - 1U;
    }
    pack_word(e->out, used);
    pack_up_to(e->out, codes, count, (uint32_t)used - 1);
    pack_values(e->out, entries, used, pack_lengths(e, entries, used));
    return true;
}

/* Big-endian, so that the words of sorted text rise in small steps. */
static inline uint64_t pattern_word(struct value v, size_t offset)
{
    return __builtin_bswap64(load_u64(v.bytes + offset));
}

/* Whole blocks, which the arrays have room for, so that the compiler may use vectors. */
static void close_gaps(uint64_t *restrict dense, const uint64_t *restrict words, size_t count,
                       uint64_t mask)
{
    struct bit_run runs[32], run = { 0 };
    size_t run_count = 0;

    while (bit_run_next(&run, &mask))
        runs[run_count++] = run;
    for (size_t i = 0; i < count; i += BLOCK) {
        uint64_t block[BLOCK] = { 0 };

        for (size_t r = 0; r < run_count; r++)
#pragma GCC unroll BLOCK
            for (size_t k = 0; k < BLOCK; k++)
                block[k] |= (words[i + k] >> runs[r].spread & runs[r].mask) << runs[r].dense;
        memcpy(dense + i, block, sizeof block);
    }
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
    memset(words + count, 0, BLOCK * sizeof *words);
    pack_word(e->out, usual & within & ~mask);
    pack_word(e->out, mask);
    close_gaps(e->second, words, count, mask);
    pack_integers(e->out, e->simd, e->second, count);
    return (size_t)__builtin_popcountll(mask);
}

/* Empty values may be among them. */
static bool encode_pattern(struct encoder *e)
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

/* Symbols serve group after group, until the text has drifted away from them. */
static void pack_as_symbols(struct encoder *e, struct column_habits *habits, size_t total)
{
    char *joined = arena_alloc(e->scratch, total);
    size_t start = e->out->len;

    if (joined)
        join_values(joined, e->values, e->count);
    if (joined && !habits->symbols) {
        habits->symbols = symbols_learn((struct str){ joined, total }, e->scratch);
        habits->symbols_age = 0;
    }
    if (!joined || !habits->symbols) {
        e->out->failed = true;
        return;
    }
    pack_symbols(e->out, habits->symbols, (struct str){ joined, total });

    double ratio = (double)(e->out->len - start) / (double)total;

    if (!habits->symbols_age++)
        habits->symbols_ratio = ratio;
    if (habits->symbols_age > REST_GROUPS && ratio > habits->symbols_ratio * DRIFT_MOST) {
        free(habits->symbols);
        habits->symbols = NULL;
    }
}

static enum encoding encode_text(struct encoder *e, struct encoding_job job)
{
    size_t start = e->out->len;

    buf_add_byte(e->out, ENCODING_TEXT);

    size_t total = pack_lengths(e, e->values, e->count);

    if (total < job.text_least || e->out->failed) {
        pack_values(e->out, e->values, e->count, total);
        return ENCODING_TEXT;
    }
    e->out->bytes[start] = ENCODING_SYMBOLS;
    pack_as_symbols(e, job.habits, total);
    return ENCODING_SYMBOLS;
}

enum encoding column_encode(struct buf *out, struct encoding_job job)
{
    static bool (*const encoders[ENCODING_TEXT])(struct encoder *) = {
        encode_numbers,
        encode_dictionary,
        encode_pattern,
    };
    struct encoder e = { out, job.scratch, job.simd, job.values, job.count };
    uint8_t *rests = job.habits->rests;

    e.first = ARENA_ARRAY(job.scratch, uint64_t, job.count + BLOCK);
    e.second = ARENA_ARRAY(job.scratch, uint64_t, job.count + BLOCK);
    if (!e.first || !e.second) {
        out->failed = true;
        return ENCODING_TEXT;
    }
    encode_tags(&e);
    for (size_t start = out->len, encoding = 0; encoding < ENCODING_TEXT; encoding++) {
        if (rests[encoding]) {
            rests[encoding]--;
            continue;
        }
        buf_add_byte(out, (char)encoding);
        if (encoders[encoding](&e))
            return (enum encoding)encoding;
        out->len = start;
        /* Numbers are worth most, and text shows within its first rows that it is not them. */
        rests[encoding] = encoding == ENCODING_NUMBERS ? 0 : REST_GROUPS;
    }
    return encode_text(&e, job);
}
