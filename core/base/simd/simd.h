/*
 * The few kernels that use vector instructions. Readers are written once, on their bitmaps: bit i
 * of word i / 64 stands for byte i, and bits past the end are clear. All input must be padded.
 */
#pragma once

#include "base/str.h"

/* A set holds some ASCII bytes, and either all other bytes or none of them. */
struct byte_set {
    uint8_t rows[16]; /* bit h of rows[l] is set where byte 16h + l is a member */
    bool beyond_ascii;
};

/* Scanners take text a strip at a time, so that it stays in the nearest cache for every pass. */
enum { STRIP_WORDS = 64, STRIP_BYTES = STRIP_WORDS * 64 };

/* Bitmaps of delimited text, each with room for a whole number of BITMAP_STEP words. */
struct csv_bitmaps {
    uint64_t *ends, *newlines, *odd; /* an odd byte follows a closing quote in its field */
    size_t fields, rows;
};

enum { BITMAP_STEP = 8 };

/* A strip's quotes and returns. It starts zeroed, and carries state from one strip to the next. */
struct csv_quotes {
    uint64_t quotes[STRIP_WORDS], returns[STRIP_WORDS];
    uint64_t inside, closers; /* all ones or none; the last word of closing quotes */
    bool mid_field;           /* so that a quote is text */
    bool has_odd, has_junk;   /* junk is an odd byte that is no quote */
};

/* The state of JSON between two words of a bitmap. Zeroed, it is outside any string. */
struct json_quoting {
    uint64_t escaped, inside;
    uint64_t recent; /* a bit for each of the last words that had a backslash */
};

enum { JSON_CARRIES = 9, JSON_DOTTED_KEY_MAX = 62 };

/* The tokens of a strip of JSON. It starts zeroed, and carries state from one strip to the next. */
struct json_strip {
    uint64_t tokens[STRIP_WORDS];   /* {}[]:, and newlines, outside strings */
    uint64_t escapes[STRIP_WORDS];  /* the backslashes that start them */
    uint64_t flaws[STRIP_WORDS];    /* control codes in strings, and values that touch another */
    uint64_t suspects[STRIP_WORDS]; /* in or just past each bare word that may be no decimal */
    bool has_blanks, has_escapes, has_flaws, has_suspects;
    bool has_dotted_keys; /* with a dot or a token in them, and at most JSON_DOTTED_KEY_MAX long */

    struct json_quoting quoting;
    uint64_t carries[JSON_CARRIES];
};

enum { PREFILTER_PLACES = 5 };

/*
 * A prefilter in the manner of Teddy. Each of five positions has a table for a byte's high nibble
 * and one for its low nibble, and five bytes pass if their ten entries have a bit in common.
 */
struct prefilter {
    uint8_t high[PREFILTER_PLACES][16], low[PREFILTER_PLACES][16];
    char text[PREFILTER_PLACES]; /* where that comes to starting with one text, which is quicker */
    size_t text_len;
};

struct range {
    int64_t least, most;
};

static inline void range_add(struct range *range, uint64_t integer)
{
    int64_t n = (int64_t)integer;

    range->least = n < range->least ? n : range->least;
    range->most = n > range->most ? n : range->most;
}

/* A run of set bits in a mask, and where it goes once the gaps are closed. */
struct bit_run {
    uint64_t mask; /* at the bottom of a word */
    unsigned spread, dense;
};

/* Step to the next run of *mask, which it uses up; start with a zeroed run. */
static inline bool bit_run_next(struct bit_run *run, uint64_t *mask)
{
    if (!*mask)
        return false;
    run->dense += (unsigned)__builtin_popcountll(run->mask);
    run->spread = (unsigned)__builtin_ctzll(*mask);
    run->mask = *mask >> run->spread;
    run->mask &= ~(run->mask + 1);
    *mask ^= run->mask << run->spread;
    return true;
}

enum { DECIMALS = 128, DECIMAL_BYTES = 16 };

/*
 * The kernel reads these texts as decimals. It takes only those that print back the same, so not
 * 007, .5, 5., +5 or -0. A form is 1 + the number of digits after the mark, or 0 for any other
 * text.
 */
struct decimals {
    uint64_t digits[DECIMALS], forms[DECIMALS]; /* until then, the first bytes and the length */
    const char *bytes[DECIMALS];
};

static inline void decimals_put(struct decimals *block, size_t i, struct str text)
{
    block->digits[i] = load_u64(text.bytes);
    block->forms[i] = text.len;
    block->bytes[i] = text.bytes;
}

struct simd {
    const char *name;

    size_t (*count)(struct str text, char byte);

    /* Fill bitmap_words(text.len) words with where text holds a or b; return how often it does. */
    size_t (*match)(struct str text, char a, char b, uint64_t *bits);
    size_t (*match_set)(struct str text, const struct byte_set *set, uint64_t *bits);

    /* Write the offset of each set bit, clobbering 64 more entries; return how many there are. */
    size_t (*offsets)(const uint64_t *bits, size_t words, uint32_t *out);

    /* Copy the bytes marked in keep, with `with` for those marked in swap; return the length. */
    size_t (*squeeze)(struct str text, const uint64_t *keep, const uint64_t *swap, char with,
                      char *out);

    /* The first place of needle, which is not empty, in text; or NULL. */
    const char *(*find)(struct str text, struct str needle);

    /*
     * Find the first position in text, which is not empty, that passes the prefilter or is too near
     * the end to tell. The newlines before it are added to *lines.
     */
    const char *(*prefilter_scan)(struct str text, const struct prefilter *prefilter,
                                  size_t *lines);

    struct range (*range)(const uint64_t *integers, size_t count); /* of one or more, as signed */

    /* Keep only the bits of each word that are in the mask, moved together. The array is padded. */
    void (*close_gaps)(uint64_t *array, size_t count, uint64_t mask);

    /* Read one or more texts; give whether every one has a form. */
    bool (*decimals)(struct decimals *block, size_t count, char mark);

    /* Mark and count the ends and newlines of some text. Give whether it has a quote or a return.
     */
    bool (*lex_csv)(struct str text, char separator, struct csv_bitmaps *maps);

    /*
     * In `count` words from `first`, a multiple of BITMAP_STEP, drop the ends that are inside
     * quotes, and keep only the newlines that are. A field may start after any of `leads`. If a
     * quote opens anywhere else, this changes nothing and gives false.
     */
    bool (*hide_quoted)(struct csv_quotes *strip, const uint64_t *leads, size_t first, size_t count,
                        struct csv_bitmaps *maps);

    void (*lex_json)(struct str strip, struct json_strip *out); /* of 1 to STRIP_BYTES bytes */
};

/* The kernels of that name, or the fastest if it is NULL. NULL if this processor lacks them. */
const struct simd *simd_choose(const char *name);

/* The nth set that this processor can run, fastest first, or NULL. The last is "portable". */
const struct simd *simd_available(size_t nth);

static inline size_t bitmap_words(size_t bytes)
{
    return (bytes + 63) / 64;
}

/* Bit i of the result is the parity of bits 0 to i: set from an opening quote to its mate. */
static inline uint64_t bits_prefix_xor(uint64_t bits)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Leave only the quotes of a word that count, and only the backslashes that start an escape. */
static inline void json_pass_escapes(struct json_quoting *state, uint64_t *quotes,
                                     uint64_t *backslashes)
{
    const uint64_t even = 0x5555555555555555;

    /* Backslashes come in no pattern, so the branch goes by whether recent words had any. */
    if (LIKELY(!(*backslashes | state->recent)))
        return;
    state->recent = state->recent << 1 | (*backslashes != 0);

    /*
     * Every other backslash of a run starts an escape. A sum clears the runs that start at an odd
     * bit.
     */
    uint64_t runs = *backslashes & ~state->escaped;
    uint64_t odd_runs = runs & ~(runs + (runs & ~(runs << 1) & ~even));
    uint64_t starts = runs & (even ^ odd_runs);

    *quotes &= ~(starts << 1 | state->escaped);
    *backslashes = starts;
    state->escaped = starts >> 63;
}

struct byte_set byte_set_of(struct str ascii);
struct byte_set byte_set_inverse(struct byte_set set);
