/*
 * Choosing and writing the encoding of a column. Numbers, a dictionary, times and a pattern are
 * tried in that order, and the first that suits the values is used. Otherwise the column is stored
 * as text, with FSST if there is enough of it.
 */
#include "algo/hash/key.h"
#include "store/fsst.h"
#include "store/times.h"

#include <stdlib.h>

enum { DICTIONARY_MAX = 1 << 14 };

#define RELEARN_YOUNG 1.2
#define RELEARN_OLD 1.08

static void encode_tags(struct encoder *e)
{
    const struct value *values = e->values;

    e->alike = values_are_alike(values, e->count);

    size_t count = e->alike ? 1 : e->count;

    for (size_t i = 0; i < count; i++) {
        e->first[i] = value_tag(values[i]);
        e->computed |= !value_has_text(values[i]);
        e->computed_times |= values[i].kind >= VALUE_DATE;
        e->twins |= (values[i].flags & VALUE_EDN_TWIN) != 0;
    }
    pack_integers(e->out, e->simd, e->first, count);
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

/* A time packs into a few bytes, so it must repeat far more than text to be worth an entry. */
static size_t most_entries(const struct encoder *e)
{
    struct number n;
    bool has_times =
        e->count && value_number(*e->values, &n) == READING_NUMBER && number_is_time(n);

    return min_size(e->count / (has_times ? 16 : 2), DICTIONARY_MAX);
}

static bool encode_dictionary(struct encoder *e)
{
    size_t count = e->count, most = most_entries(e), used = 0;

    if (e->computed || e->twins || !most)
        return false;

    /* The table is kept sparse, so that probes seldom collide. */
    size_t last_slot = ((size_t)1 << (67 - __builtin_clzll(most))) - 1;
    uint16_t *slots = ARENA_ZEROS(e->scratch, uint16_t, last_slot + 1); /* 1 + a code */
    struct value *entries = ARENA_ARRAY(e->scratch, struct value, most);
    struct key *known = ARENA_ARRAY(e->scratch, struct key, most);
    const struct key *keys = keys_of(e->scratch, &e->values, 1, count, KEYS_BY_BYTES);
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
    if (e->range && e->alike) {
        *e->range = column_range_of(e->simd, entries, used);
        e->range = NULL;
    }
    pack_word(e->out, used);
    pack_up_to(e->out, codes, count, (uint32_t)used - 1);
    pack_values(e->out, entries, used, pack_lengths(e, entries, used));
    return true;
}

/* Gives the share of the text's bytes that its codes take. */
static double pack_with(struct encoder *e, const struct symbols *symbols, struct str text)
{
    size_t start = e->out->len;

    pack_symbols(e->out, symbols, text);
    return (double)(e->out->len - start) / (double)text.len;
}

/*
 * A symbol table is reused until it compresses much worse than it first did, or, once it is old,
 * slightly worse.
 */
static void pack_as_symbols(struct encoder *e, struct encoder_stats *stats, size_t total)
{
    char *joined = arena_alloc(e->scratch, total);
    struct str text = { joined, total };
    double tolerance = stats->symbols_age++ < BACKOFF_GROUPS ? RELEARN_YOUNG : RELEARN_OLD;
    size_t start = e->out->len;

    if (!joined) {
        e->out->failed = true;
        return;
    }
    join_values(joined, e->values, e->count);
    if (stats->symbols && pack_with(e, stats->symbols, text) <= stats->symbols_ratio * tolerance)
        return;
    e->out->len = start;
    free(stats->symbols);
    stats->symbols = fsst_learn(text, e->scratch);
    stats->symbols_age = 0;
    if (stats->symbols)
        stats->symbols_ratio = pack_with(e, stats->symbols, text);
    else
        e->out->failed = true;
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
    pack_as_symbols(e, job.stats, total);
    return ENCODING_SYMBOLS;
}

static enum encoding encode_values(struct encoder *e, struct encoding_job job)
{
    static const struct {
        enum encoding encoding;
        bool (*encode)(struct encoder *);
    } choices[] = {
        { ENCODING_NUMBERS, encode_numbers },
        { ENCODING_DICTIONARY, encode_dictionary },
        { ENCODING_TIMES, encode_times },
        { ENCODING_PATTERN, encode_pattern },
    };
    uint8_t *backoff = job.stats->backoff;
    size_t start = e->out->len;

    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        enum encoding encoding = choices[i].encoding;

        if (in_backoff(&backoff[encoding]))
            continue;
        buf_add_byte(e->out, (char)encoding);
        if (choices[i].encode(e))
            return encoding;
        e->out->len = start;
        /* These never back off: they save the most, and other text fails in its first rows. */
        if (encoding != ENCODING_NUMBERS && encoding != ENCODING_TIMES)
            backoff[encoding] = BACKOFF_GROUPS;
    }
    return encode_text(e, job);
}

enum encoding column_encode(struct buf *out, struct encoding_job job)
{
    struct encoder e = { out, job.scratch, job.simd, job.values, job.count, .range = job.range };

    e.first = ARENA_ARRAY(job.scratch, uint64_t, job.count + PADDING / 8);
    e.second = ARENA_ARRAY(job.scratch, uint64_t, job.count);
    if (!e.first || !e.second) {
        out->failed = true;
        return ENCODING_TEXT;
    }
    encode_tags(&e);

    enum encoding encoding = encode_values(&e, job);

    if (e.range)
        *e.range = column_range_of(e.simd, e.values, e.count);
    return encoding;
}

void pack_range(struct buf *out, const struct column_range *range)
{
    buf_add_byte(out, (char)(2 * range->kind + range->has_nil));
    buf_add(out, &range->text, range_bytes(range->kind));
}
