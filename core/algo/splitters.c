#include "algo/splitters.h"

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
    builder->levels[builder->count++] =
        (struct level){ .first = first, .end = end, .depth = depth };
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
    level.branches = ARENA_ARRAY(builder->arena, struct branch, words);
    if (!level.words || !level.branches)
        return false;
    for (uint32_t i = level.first, end; i < level.end; i = end) {
        uint64_t word = word_of(builder, i, level.depth);
        struct branch branch = { 2 * i, 2 * i, 0 };

        end = same_word_end(builder, &level, i);
        if (end - i > 1 && word_goes_on(word, builder->order)) {
            branch.deeper = builder->count;
            if (!add_level(builder, i, end, level.depth + WORD_BYTES))
                return false;
        } else if (end - i > 1) {
            branch.equal++;
        }
        level.words[level.count] = word;
        level.branches[level.count++] = branch;
    }
    level.words[level.count] = UINT64_MAX;
    level.branches[level.count++] = (struct branch){ 2 * level.end, 2 * level.end, 0 };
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
    *splitters = (struct splitters){ builder.levels, 2 * count + 1, order };
    return true;
}
