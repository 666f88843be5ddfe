/*
 * Choosing which bytes of each literal the prefilter tests. A fixed table of byte frequencies would
 * not know that every row of this file contains `https`, so each window of the literal is tried on
 * a sample, and the one that passes the fewest lines wins.
 */
#include "base/regex/prefilter.h"

enum { SAMPLE_BYTES = 16 << 10, BUCKETS = 8 };

/* Consecutive byte classes of a literal, with no gap among them. */
struct window {
    const struct byte_class *classes;
    size_t len;
};

static void add_window(struct prefilter *prefilter, struct window window, size_t bucket)
{
    for (size_t i = 0; i < PREFILTER_PLACES; i++) {
        struct byte_class set =
            i < window.len ? window.classes[i] : (struct byte_class){ UINT16_MAX, UINT16_MAX };

        for (size_t half = 0; half < 16; half++) {
            prefilter->high[i][half] |= (uint8_t)((set.high >> half & 1U) << bucket);
            prefilter->low[i][half] |= (uint8_t)((set.low >> half & 1U) << bucket);
        }
    }
}

static struct prefilter prefilter_of(struct window window)
{
    struct prefilter prefilter = { .text_len = window.len };

    add_window(&prefilter, window, 0);
    for (size_t i = 0; i < window.len; i++) {
        prefilter.text[i] = (char)class_byte(window.classes[i]);
        prefilter.text_len = class_byte(window.classes[i]) < 0 ? 0 : prefilter.text_len;
    }
    return prefilter;
}

static size_t lines_passing(const struct prefilter *prefilter, const struct simd *simd,
                            struct str text)
{
    size_t passing = 0, lines = 0;

    for (const char *end = text.bytes + text.len; text.len; passing++) {
        const char *hit = simd->prefilter_scan(text, prefilter, &lines);

        text = str_between((const char *)rawmemchr(hit, '\n') + 1, end);
    }
    return passing;
}

/* The log2 of how many strings would pass. It breaks ties where the sample shows no difference. */
static size_t looseness(struct window window)
{
    size_t bits = 8 * (PREFILTER_PLACES - window.len);

    for (size_t i = 0; i < window.len; i++)
        bits += 31 - (size_t)__builtin_clz((unsigned)(__builtin_popcount(window.classes[i].high) *
                                                      __builtin_popcount(window.classes[i].low)));
    return bits;
}

static struct window best_window(const struct regex_literal *literal, const struct simd *simd,
                                 struct str sample)
{
    struct window best = { 0 };
    size_t best_cost = SIZE_MAX;

    for (size_t first = 0; first < literal->len; first++) {
        struct window window = { literal->classes + first };

        while (window.len < min_size(PREFILTER_PLACES, literal->len - first) &&
               !class_is_gap(window.classes[window.len]))
            window.len++;
        if (!window.len)
            continue;

        struct prefilter prefilter = prefilter_of(window);
        size_t cost = 8 * lines_passing(&prefilter, simd, sample) + looseness(window);

        if (cost < best_cost) {
            best = window;
            best_cost = cost;
        }
    }
    return best;
}

bool prefilter_choose(struct prefilter *prefilter, const struct regex_literals *literals,
                      const struct simd *simd, struct str sample)
{
    const char *last = rawmemchr(sample.bytes + min_size(sample.len - 1, SAMPLE_BYTES), '\n');

    sample = str_between(sample.bytes, last + 1);
    *prefilter = prefilter_of(best_window(literals->list, simd, sample));
    for (size_t i = 1; i < literals->count; i++) {
        add_window(prefilter, best_window(&literals->list[i], simd, sample), i % BUCKETS);
        prefilter->text_len = 0;
    }
    return lines_passing(prefilter, simd, sample) - 1 <= simd->count(sample, '\n') * 2 / 3;
}
