#include "algo/sort/splitters.h"

#include "base/simd/lanes.h"

enum { INTERLEAVE = 8 };

/* Where a comparison sends a record. */
struct outcome {
    uint32_t bucket;
    uint32_t deeper; /* the level to go on to instead, or 0 */
};

/* The distinct words, at some depth, of the splitters that are the same up to there. */
struct level {
    uint64_t *words;          /* rising; the last is UINT64_MAX */
    struct outcome *outcomes; /* for each word: of one that is less, and of one that is equal */
    uint32_t count;
    uint32_t first, end; /* the splitters */
    size_t depth;
    size_t
        skipped;  /* how many bytes before the depth they share, which no level above has tested */
    lanes prefix; /* those bytes */
};

struct builder {
    const struct entry *sorted;
    struct order order;
    struct arena *arena;
    struct level *levels;
    uint32_t count;
};

static bool add_level(struct builder *builder, uint32_t first, uint32_t end, size_t depth)
{
    builder->levels =
        arena_grow(builder->arena, builder->levels, builder->count, sizeof *builder->levels);
    if (!builder->levels)
        return false;

    struct level level = { .first = first, .end = end, .depth = depth };

    if (end - first > 1) {
        level.skipped = entries_shared(builder->sorted + first, end - first, depth, builder->order);
        level.prefix = lanes_load(builder->sorted[first].record->bytes + depth);
        level.depth += level.skipped;
    }
    builder->levels[builder->count++] = level;
    return true;
}

static uint64_t word_of(const struct builder *builder, uint32_t splitter, size_t depth)
{
    return record_word(builder->sorted[splitter].record, depth, builder->order);
}

/* Where the splitters that have the same word as this one end. */
static uint32_t same_word_end(const struct builder *builder, const struct level *level, uint32_t i)
{
    uint64_t word = word_of(builder, i, level->depth);

    while (++i < level->end && word_of(builder, i, level->depth) == word)
        continue;
    return i;
}

static bool fill_level(struct builder *builder, uint32_t nth)
{
    struct level level = builder->levels[nth];
    size_t words = 1;

    for (uint32_t i = level.first; i < level.end; i = same_word_end(builder, &level, i))
        words++;
    level.words = ARENA_ARRAY(builder->arena, uint64_t, words);
    level.outcomes = ARENA_ARRAY(builder->arena, struct outcome, 2 * words);
    if (!level.words || !level.outcomes)
        return false;
    for (uint32_t i = level.first, end; i < level.end; i = end) {
        uint64_t word = word_of(builder, i, level.depth);
        struct outcome *below = &level.outcomes[2 * level.count], *equal = below + 1;

        end = same_word_end(builder, &level, i);
        *below = *equal = (struct outcome){ 2 * i };
        if (end - i > 1 && word_goes_on(word, builder->order)) {
            equal->deeper = builder->count;
            if (!add_level(builder, i, end, level.depth + WORD_BYTES))
                return false;
        } else if (end - i > 1) {
            equal->bucket++;
        }
        level.words[level.count++] = word;
    }
    level.outcomes[2 * level.count] = level.outcomes[2 * level.count + 1] =
        (struct outcome){ 2 * level.end };
    level.words[level.count++] = UINT64_MAX;
    builder->levels[nth] = level;
    return true;
}

bool splitters_build(struct splitters *splitters, const struct entry *sorted, size_t count,
                     struct order order, struct arena *arena)
{
    struct builder builder = { sorted, order, arena };

    if (!add_level(&builder, 0, count, 0))
        return false;
    for (uint32_t nth = 0; nth < builder.count; nth++)
        if (!fill_level(&builder, nth))
            return false;
    *splitters = (struct splitters){ builder.levels, builder.count, 2 * count + 1, order };
    return true;
}

/*
 * Branchless binary search. Each word is replaced with twice the index of its lower bound in the
 * level, plus one if the two are equal. A search is a chain of dependent loads, so several are
 * interleaved; the array must have room for a whole last group.
 */
static void search(const struct level *level, uint64_t *words, size_t count)
{
    const uint64_t *sorted = level->words;

    memset(words + count, 0, INTERLEAVE * sizeof *words);
    for (uint64_t *group = words; group < words + count; group += INTERLEAVE) {
        size_t found[INTERLEAVE] = { 0 };

        for (size_t left = level->count, half; (half = left / 2); left -= half) {
#pragma GCC unroll 8
            for (size_t k = 0; k < INTERLEAVE; k++)
                found[k] += half & -(size_t)((sorted + half - 1)[found[k]] < group[k]);
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < INTERLEAVE; k++)
            group[k] = 2 * found[k] + (sorted[found[k]] == group[k]);
    }
}

static inline bool has_prefix(const struct record *record, const struct level *level,
                              struct order order)
{
    lanes bytes = lanes_load(record->bytes + level->depth - level->skipped);

    return !lanes_bits_before((lanes)(bytes != level->prefix), level->skipped) &&
           record_compared(record, order).len >= level->depth;
}

/* A record without a level's prefix lies before all its splitters, or after them all. */
static uint32_t bucket_beside(const struct record *record, struct level level, struct order order)
{
    struct str rest = str_after(record_compared(record, order), level.depth - level.skipped);
    bool less = str_compare(rest, (struct str){ (const char *)&level.prefix, level.skipped }) < 0;

    return 2 * (less != (bool)order.reversed ? level.first : level.end);
}

/*
 * Records wait at each level in a list, linked by 1 + their numbers. Taking a level at a time
 * leaves hardly a branch that depends on a record.
 */
bool splitters_classify(const struct splitters *splitters, const struct record *const *records,
                        size_t count, uint32_t *buckets, uint32_t *waiting, struct arena *arena)
{
    uint64_t *words = ARENA_ARRAY(arena, uint64_t, count + INTERLEAVE);
    uint32_t *links = ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *here = ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *pending = ARENA_ARRAY(arena, uint32_t, count + 1); /* levels whose lists have some */
    struct order order = splitters->order;

    if (!words || !links || !here || !pending)
        return false;
    for (size_t i = 0; i < count; i++)
        links[i] = i;
    waiting[0] = count;
    pending[0] = 0;
    for (size_t top = 1; top;) {
        const struct level level = splitters->levels[pending[--top]];
        size_t present = 0;

        for (uint32_t next = waiting[pending[top]]; next; next = links[next - 1]) {
            const struct record *record = records[next - 1];

            if (UNLIKELY(!has_prefix(record, &level, order))) {
                buckets[next - 1] = bucket_beside(record, level, order);
                continue;
            }
            here[present] = next - 1;
            words[present++] = record_word(record, level.depth, order);
        }
        waiting[pending[top]] = 0;
        search(&level, words, present);
        for (size_t k = 0; k < present; k++) {
            struct outcome outcome = level.outcomes[words[k]];
            uint32_t others = waiting[outcome.deeper];

            buckets[here[k]] = outcome.bucket;
            links[here[k]] = others;
            waiting[outcome.deeper] = here[k] + 1; /* level 0's list takes those that are done */
            pending[top] = outcome.deeper;
            top += (outcome.deeper != 0) & !others;
        }
    }
    waiting[0] = 0;
    return true;
}
