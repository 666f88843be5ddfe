/* Choosing and writing the encoding of a column. Each is tried in turn, and gives up early. */
#include "store/column.h"

#include "algo/key.h"

enum {
    BLOCK = 8,
    REST_GROUPS = 15,
    DICTIONARY_MAX = 1 << 14,
    PATTERN_BITS_PER_BYTE = 4, /* past this, a compressor does better */
};

struct encoder {
    struct buf *out;
    struct arena *scratch;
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
    size_t same = 1;

    while (same < e->count && !memcmp(&values[same].kind, &values->kind, 2 * sizeof values->kind))
        same++;

    size_t count = same == e->count ? 1 : e->count;

    for (size_t i = 0; i < count; i++) {
        e->first[i] = tag_of(values[i]);
        e->computed |= !value_has_text(values[i]);
        e->twins |= (values[i].flags & VALUE_EDN_TWIN) != 0;
    }
    pack_integers(e->out, e->first, count);
}

/* digits / 10^scale, spelled with `scale` digits after the mark. */
struct decimal {
    uint64_t digits;
    size_t scale;
};

static ALWAYS_INLINE bool read_short_decimal(struct str text, char mark, struct decimal *d)
{
    struct word_digits word;

    if (!read_word_digits(text.bytes, (unsigned)text.len, mark, &word) || word.mark == 1)
        return false;
    *d = (struct decimal){ word.value, word.mark - (word.mark > 0) };
    return true;
}

static bool read_long_decimal(struct str text, char mark, struct decimal *d)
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

/* Of text that is not empty, only what prints back the same: not 007, .5, 5., +5 or -0. */
static ALWAYS_INLINE bool read_decimal(struct str text, char mark, struct decimal *d)
{
    size_t negative = text.bytes[0] == '-';

    text = str_after(text, negative);
    if (!(text.len - 1 < 8 ? read_short_decimal(text, mark, d) : read_long_decimal(text, mark, d)))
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

/* One spelling that is no number, such as an empty cell or NA, may fill the gaps. */
static bool encode_numbers(struct encoder *e)
{
    const struct value *values = e->values;
    uint64_t *restrict forms = e->first, *restrict digits = e->second, last = 0;
    size_t count = e->count;
    char mark = e->values->flags & VALUE_DECIMAL_COMMA ? ',' : '.';
    struct str filler = { 0 }, prefix = prefix_of(values[0]);
    uint64_t prefix_mask = low_bytes(UINT64_MAX, prefix.len), prefix_word = load_u64(prefix.bytes);
    size_t leading = 0; /* fillers, which take a neighbour's digits so as not to widen the range */

    if (e->twins)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct value v = values[i];
        struct decimal d = { .digits = (uint64_t)v.integer };

        if (LIKELY(!value_has_text(v) ||
                   (v.len > prefix.len && !((load_u64(v.bytes) ^ prefix_word) & prefix_mask) &&
                    read_decimal(str_after(value_str(v), prefix.len), mark, &d)))) {
            forms[i] = 1 + d.scale;
            last = d.digits;
        } else if (!filler.bytes || str_equal(filler, value_str(v))) {
            filler = value_str(v);
            forms[i] = 0;
            leading += leading == i;
        } else {
            return false;
        }
        digits[i] = last;
    }
    for (size_t i = 0; i < leading && leading < e->count; i++)
        digits[i] = digits[leading];
    buf_add_byte(e->out, mark);
    pack_text(e->out, prefix);
    pack_text(e->out, filler);
    pack_integers(e->out, forms, e->count);
    pack_integers(e->out, digits, e->count);
    return true;
}

/* Lengths, then all the bytes. A computed number is its eight. */
static void pack_values(struct buf *out, const struct value *values, size_t count,
                        uint64_t *lengths)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        lengths[i] = values[i].len;
        total += value_has_text(values[i]) ? value_extent(values[i]) : sizeof(int64_t);
    }
    pack_integers(out, lengths, count);

    char *to = buf_reserve(out, total);

    if (!to)
        return;
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(value_has_text(values[i])))
            to = copy_padded(to, values[i].bytes, value_extent(values[i]));
        else
            to = mempcpy(to, &values[i].integer, sizeof(int64_t));
    }
    out->len += total;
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
    pack_values(e->out, entries, used, e->second);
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
    pack_integers(e->out, e->second, count);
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
    pack_integers(e->out, filled, count);
    for (size_t offset = 0; offset < len; offset += 8)
        bits += pack_pattern_word(e, *model, offset);
    return bits <= len * PATTERN_BITS_PER_BYTE;
}

static bool encode_text(struct encoder *e)
{
    pack_values(e->out, e->values, e->count, e->first);
    return true;
}

enum encoding column_encode(struct buf *out, const struct value *values, size_t count,
                            struct column_habits *habits, struct arena *scratch)
{
    static bool (*const encoders[ENCODINGS])(struct encoder *) = {
        encode_numbers,
        encode_dictionary,
        encode_pattern,
        encode_text,
    };
    struct encoder e = { .out = out, .scratch = scratch, .values = values, .count = count };
    enum encoding encoding = 0;

    e.first = ARENA_ARRAY(scratch, uint64_t, count + BLOCK);
    e.second = ARENA_ARRAY(scratch, uint64_t, count + BLOCK);
    if (!e.first || !e.second) {
        out->failed = true;
        return ENCODING_TEXT;
    }
    encode_tags(&e);
    for (size_t start = out->len;; encoding++, out->len = start) {
        if (habits->rests[encoding]) {
            habits->rests[encoding]--;
            continue;
        }
        buf_add_byte(out, (char)encoding);
        if (encoders[encoding](&e))
            return encoding;
        /* Numbers are worth most, and text shows within a row or two that it is not them. */
        habits->rests[encoding] = encoding == ENCODING_NUMBERS ? 0 : REST_GROUPS;
    }
}
