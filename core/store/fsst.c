#include "store/fsst.h"

#include <stdlib.h>

enum {
    ESCAPE = 255, /* the code before a byte that no symbol covers; also the most symbols */
    SYMBOL_BYTES = 8,
    SLOT_BITS = 10,
    LANES = 5, /* parts of a text that are interleaved, as each step depends on the last */
};

struct symbol {
    uint64_t text; /* zeros above its bytes */
    size_t len;
};

/* A step has the length of a match in its low byte, and its code above. ESCAPE matches one byte. */
enum { STEP_CODE = 8, STEP_ESCAPE = ESCAPE << STEP_CODE | 1 };

struct slot {
    uint64_t text, mask;
};

struct symbols {
    size_t count;
    struct symbol list[ESCAPE];
    struct slot slots[1 << SLOT_BITS]; /* symbols of three bytes or more, by the first three */
    uint16_t slot_steps[1 << SLOT_BITS];
    uint16_t pairs[1 << 16]; /* for each two bytes, the best step of at most that length */
};

static inline size_t slot_of(uint64_t word)
{
    return (uint32_t)word * (0x9e3779U << 8) >> (32 - SLOT_BITS);
}

static inline size_t step_at(const struct symbols *symbols, uint64_t word)
{
    size_t at = slot_of(word), slot = symbols->slot_steps[at],
           pair = symbols->pairs[(uint16_t)word];

    __asm__("" : "+r"(slot), "+r"(pair)); /* both are loaded, so that the choice needs no jump */
    return (word & symbols->slots[at].mask) == symbols->slots[at].text ? slot : pair;
}

static inline size_t step_passes(size_t step)
{
    return step & 255;
}

/* Learning: code a sample, count symbols and neighbours, keep those that cover most, and repeat. */

enum {
    ROUNDS = 8,
    STRIPES = 64,
    STRIPE_BYTES = 384,
    UNITS = 512,     /* what is counted: symbols by their codes, then plain bytes */
    COUNT_LEAST = 4, /* for two neighbours to be joined */
    BYTE_BONUS = 6,  /* since a byte that has no symbol costs two, and a wrong guess in reading */
};

struct candidate {
    struct symbol symbol;
    size_t gain;
};

struct counts {
    uint16_t units[UNITS], neighbours[UNITS * UNITS];
    size_t common_count;
    uint32_t common[2 * STRIPES * STRIPE_BYTES / COUNT_LEAST]; /* places in neighbours */
    struct candidate candidates[UNITS + 2 * STRIPES * STRIPE_BYTES / COUNT_LEAST];
};

static void clear_symbols(struct symbols *symbols)
{
    symbols->count = 0;
    for (size_t i = 0; i < COUNT_OF(symbols->slots); i++)
        symbols->slots[i] = (struct slot){ .text = 1 }; /* which no word matches */
    for (size_t i = 0; i < COUNT_OF(symbols->pairs); i++)
        symbols->pairs[i] = STEP_ESCAPE;
}

/* A symbol is dropped if an earlier one has its slot. */
static void add_symbol(struct symbols *symbols, struct symbol symbol)
{
    uint16_t step = (uint16_t)(symbols->count << STEP_CODE | symbol.len);
    struct slot *slot = &symbols->slots[slot_of(symbol.text)];
    bool placed = false;

    if (symbol.len > 2 && !slot->mask) {
        placed = true;
        *slot = (struct slot){ symbol.text, low_bytes(UINT64_MAX, symbol.len) };
        symbols->slot_steps[slot_of(symbol.text)] = step;
    }
    if (symbol.len == 2 && step_passes(symbols->pairs[symbol.text]) < 2) {
        placed = true;
        symbols->pairs[symbol.text] = step;
    }
    for (size_t pair = symbol.text; symbol.len == 1 && pair < 1 << 16; pair += 256) {
        if (symbols->pairs[pair] == STEP_ESCAPE) {
            symbols->pairs[pair] = step;
            placed = true;
        }
    }
    if (placed)
        symbols->list[symbols->count++] = symbol;
}

static void count_unit(struct counts *counts, size_t before, size_t unit)
{
    size_t pair_index = before * UNITS + unit;

    counts->units[unit]++;
    if (before < UNITS && ++counts->neighbours[pair_index] == COUNT_LEAST)
        counts->common[counts->common_count++] = (uint32_t)pair_index;
}

/* The first byte of a longer symbol is counted too, so that symbols can grow a byte at a time. */
static void count_stripe(struct counts *counts, const struct symbols *symbols, struct str stripe)
{
    for (size_t at = 0, before = UNITS; at < stripe.len;) {
        size_t step = step_at(symbols, load_u64(stripe.bytes + at));
        size_t byte = 256 + (uint8_t)stripe.bytes[at];
        size_t unit = step_passes(step) > 1 ? step >> STEP_CODE : byte;

        if (unit != byte)
            count_unit(counts, before, byte);
        count_unit(counts, before, unit);
        before = unit;
        at += step_passes(step);
    }
}

static void count_sample(struct counts *counts, const struct symbols *symbols, struct str text)
{
    size_t stride = max_size(text.len / STRIPES + 1, STRIPE_BYTES);

    memset(counts, 0, offsetof(struct counts, common));
    for (size_t at = 0; at < text.len; at += stride)
        count_stripe(counts, symbols,
                     (struct str){ text.bytes + at, min_size(STRIPE_BYTES, text.len - at) });
}

static struct symbol symbol_of(const struct symbols *symbols, size_t unit)
{
    return unit < 256 ? symbols->list[unit] : (struct symbol){ unit - 256, 1 };
}

static size_t list_candidates(struct counts *counts, const struct symbols *symbols, bool joins)
{
    size_t count = 0;

    for (size_t unit = 0; unit < UNITS; unit++) {
        if (!counts->units[unit])
            continue;

        struct symbol symbol = symbol_of(symbols, unit);
        size_t worth = symbol.len > 1 ? symbol.len : BYTE_BONUS;

        counts->candidates[count++] = (struct candidate){ symbol, counts->units[unit] * worth };
    }
    for (size_t i = 0; joins && i < counts->common_count; i++) {
        size_t pair_index = counts->common[i];
        struct symbol both = symbol_of(symbols, pair_index / UNITS);
        struct symbol second = symbol_of(symbols, pair_index % UNITS);

        if (both.len == SYMBOL_BYTES)
            continue;
        both.text |= second.text << 8 * both.len;
        both.len = min_size(both.len + second.len, SYMBOL_BYTES);
        counts->candidates[count++] =
            (struct candidate){ both, counts->neighbours[pair_index] * both.len };
    }
    return count;
}

static int by_falling_gain(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;

    return (a->gain < b->gain) - (a->gain > b->gain);
}

struct symbols *fsst_learn(struct str text, struct arena *scratch)
{
    struct counts *counts = ARENA_ARRAY(scratch, struct counts, 1);
    struct symbols *symbols = counts ? malloc(sizeof *symbols) : NULL;

    if (!symbols)
        return NULL;
    clear_symbols(symbols);
    for (size_t round = 1; round <= ROUNDS; round++) {
        count_sample(counts, symbols, text);

        size_t count = list_candidates(counts, symbols, round < ROUNDS);

        qsort(counts->candidates, count, sizeof *counts->candidates, by_falling_gain);
        clear_symbols(symbols);
        for (size_t i = 0; i < count && symbols->count < ESCAPE; i++)
            add_symbol(symbols, counts->candidates[i].symbol);
    }
    return symbols;
}

/* Coding */

struct lane {
    const char *from, *end;
    char *to;
};

static ALWAYS_INLINE void code_one(const struct symbols *symbols, const char **from, char **to)
{
    uint64_t word = load_u64(*from);
    size_t step = step_at(symbols, word);

    *from += step_passes(step);
    *(*to)++ = (char)(step >> STEP_CODE);
    if (UNLIKELY(step == STEP_ESCAPE))
        *(*to)++ = (char)word;
}

/* Code until some lane is within a symbol of its end. */
static void code_lanes(const struct symbols *symbols, struct lane *restrict lanes)
{
    for (size_t steps = 1; steps;) {
        steps = SIZE_MAX;
        for (size_t i = 0; i < LANES; i++)
            steps = min_size(steps, (size_t)(lanes[i].end - lanes[i].from) / SYMBOL_BYTES);
        for (size_t done = 0; done < steps; done++)
#pragma GCC unroll LANES
            for (size_t i = 0; i < LANES; i++)
                code_one(symbols, &lanes[i].from, &lanes[i].to);
    }
}

/* Code the rest of a lane; give the end of its codes. */
static char *finish_lane(const struct symbols *symbols, struct lane lane)
{
    while (lane.end - lane.from >= SYMBOL_BYTES)
        code_one(symbols, &lane.from, &lane.to);
    while (lane.from < lane.end) {
        *lane.to++ = (char)ESCAPE;
        *lane.to++ = *lane.from++;
    }
    return lane.to;
}

/* `room` must be twice the size of the text. Gives the length of the codes. */
static size_t code_text(const struct symbols *symbols, struct str text, char *room)
{
    struct lane lanes[LANES];
    size_t len = 0;

    for (size_t i = 0; i < LANES; i++) {
        size_t start = i * text.len / LANES, end = (i + 1) * text.len / LANES;

        lanes[i] = (struct lane){ text.bytes + start, text.bytes + end, room + 2 * start };
    }
    code_lanes(symbols, lanes);
    for (size_t i = 0; i < LANES; i++) {
        const char *first = room + 2 * (i * text.len / LANES);
        struct str codes = str_between(first, finish_lane(symbols, lanes[i]));

        memmove(room + len, codes.bytes, codes.len);
        len += codes.len;
    }
    return len;
}

void pack_symbols(struct buf *out, const struct symbols *symbols, struct str text)
{
    buf_add_byte(out, (char)symbols->count);
    for (size_t i = 0; i < symbols->count; i++) {
        buf_add_byte(out, (char)symbols->list[i].len);
        buf_add(out, &symbols->list[i].text, symbols->list[i].len);
    }
    pack_word(out, text.len);

    uint64_t len;
    char *room = buf_reserve(out, sizeof len + 2 * text.len);

    if (!room)
        return;
    len = code_text(symbols, text, room + sizeof len);
    memcpy(room, &len, sizeof len);
    out->len += sizeof len + len;
}

/* Decoding */

struct code_book {
    uint64_t texts[ESCAPE + 1];
    uint8_t lens[ESCAPE + 1];
};

static inline bool has_escape(uint64_t codes)
{
    return (~codes - 0x0101010101010101) & codes & 0x8080808080808080;
}

static inline char *put_symbol(const struct code_book *book, uint8_t code, char *to)
{
    memcpy(to, &book->texts[code], SYMBOL_BYTES);
    return to + book->lens[code];
}

/* The places are all found first, as a load may wait for the addresses of earlier stores. */
static inline char *put_eight(const struct code_book *book, const uint8_t *codes, char *to)
{
    char *places[8];

#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        places[i] = to;
        to += book->lens[codes[i]];
    }
    __asm__ volatile("" ::: "memory"); /* so that the compiler keeps this order */
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        memcpy(places[i], &book->texts[codes[i]], SYMBOL_BYTES);
    return to;
}

/* Gives the end of what was written, which may be in the padding past `limit`. */
static char *decode_codes(const struct code_book *book, struct str codes, char *restrict to,
                          const char *limit)
{
    const uint8_t *from = (const uint8_t *)codes.bytes, *end = from + codes.len;

    _Static_assert(sizeof(uint64_t) * SYMBOL_BYTES <= PADDING, "eight symbols fit in the padding");
    while (from < end && to < limit) {
        if (end - from >= 8 && !has_escape(load_u64(from))) {
            to = put_eight(book, from, to);
            from += 8;
            continue;
        }
        for (size_t i = 0; i < 7 && from < end - 1 && *from != ESCAPE; i++)
            to = put_symbol(book, *from++, to);
        if (*from == ESCAPE)
            *to++ = (char)*++from;
        else
            to = put_symbol(book, *from, to);
        from++;
    }
    return to;
}

struct str unpack_symbols(struct unpacker *in)
{
    struct code_book book = { 0 };

    for (size_t i = 0, count = unpack_byte(in); i < count; i++) {
        struct str text = unpack_bytes(in, unpack_byte(in));

        in->failed |= text.len > SYMBOL_BYTES;
        book.texts[i] = load_u64(text.bytes);
        book.lens[i] = (uint8_t)text.len;
    }

    uint64_t len = unpack_word(in);
    struct str codes = unpack_text(in);

    in->failed |= len > codes.len * SYMBOL_BYTES;

    char *text = unpack_alloc(in, len, 1);

    in->failed |= text && decode_codes(&book, codes, text, text + len) != text + len;
    return in->failed ? (struct str){ codes.bytes, 0 } : (struct str){ text, len };
}
