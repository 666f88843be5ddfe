#include "algo/sort/radix.h"

#include "base/simd/lanes.h"

enum { FEW = 16, DIGIT_BITS_MAX = 12 };

/* Entries whose records are the same up to a depth. */
struct tie {
    struct entry *entries;
    size_t count, depth;
};

static unsigned bit_width(uint64_t n)
{
    return 64 - __builtin_clzll(n);
}

/* Insertion sort, which is quick if no entry is far from its place. `to` may be `from`. */
static inline void insert_all(struct entry *to, const struct entry *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct entry entry = from[i];
        size_t at = i;

        for (; at && to[at - 1].word > entry.word; at--)
            to[at] = to[at - 1];
        to[at] = entry;
    }
}

/*
 * Counting sort on one digit: the top bits of each word's distance from the least word. The digit
 * has about as many values as there are entries, so most buckets are tiny, and one insertion sort
 * finishes them all. Larger buckets recurse first.
 */
static void sort_by_word(struct entry *entries, struct entry *spare, size_t count)
{
    uint64_t least = entries[0].word, most = least;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        uint64_t word = entries[i].word;

        sorted &= word >= most;
        least = word < least ? word : least;
        most = word > most ? word : most;
    }
    if (sorted)
        return;

    unsigned bits = min_size(bit_width(count) + 1, DIGIT_BITS_MAX);
    unsigned shift = max_size(bit_width(most - least), bits) - bits;
    size_t buckets = ((most - least) >> shift) + 1;
    uint32_t offsets[1 << DIGIT_BITS_MAX], at = 0, largest = 0;

    memset(offsets, 0, buckets * sizeof *offsets);
    for (size_t i = 0; i < count; i++)
        offsets[(entries[i].word - least) >> shift]++;
    for (size_t b = 0; b < buckets; b++) {
        uint32_t size = offsets[b];

        offsets[b] = at;
        at += size;
        largest = size > largest ? size : largest;
    }
    for (size_t i = 0; i < count; i++)
        spare[offsets[(entries[i].word - least) >> shift]++] = entries[i];
    if (largest > FEW)
        for (size_t b = 0, start = 0; b < buckets; start = offsets[b++])
            if (offsets[b] - start > FEW)
                sort_by_word(spare + start, entries + start, offsets[b] - start);
    insert_all(entries, spare, count);
}

size_t entries_shared(const struct entry *entries, size_t count, size_t depth, struct order order)
{
    lanes first = lanes_load(entries->record->bytes + depth), differ = { 0 };
    size_t shortest = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        differ |= lanes_load(entries[i].record->bytes + depth) ^ first;
        shortest = min_size(shortest, record_compared(entries[i].record, order).len);
    }
    return min_size(lanes_first(~lanes_equal(differ, 0)), shortest - depth);
}

/* Load the words from the first byte where some records differ, or one ends. */
static void load_words(struct tie *tie, struct order order)
{
    struct entry *restrict entries = tie->entries;
    size_t depth = tie->depth, count = tie->count, shared;

    do {
        shared = entries_shared(entries, count, depth, order);
        depth += shared;
    } while (shared == LANES);
    for (size_t i = 0; i < count; i++)
        entries[i].word = record_word(entries[i].record, depth, order);
    tie->depth = depth;
}

/* Push each range of equal words whose records continue, and give the new top of the stack. */
static struct tie *push_ties(struct tie *top, struct tie tie, struct order order)
{
    for (size_t start = 0, end; start < tie.count; start = end) {
        uint64_t word = tie.entries[start].word;

        for (end = start + 1; end < tie.count && tie.entries[end].word == word;)
            end++;
        if (end - start > 1 && word_goes_on(word, order))
            *top++ = (struct tie){ tie.entries + start, end - start, tie.depth + WORD_BYTES };
    }
    return top;
}

bool entries_sort(struct entry *entries, size_t count, struct order order, struct arena *arena)
{
    if (count < 2)
        return true;
    struct arena_mark mark = arena_mark(arena);
    struct entry *spare = ARENA_ARRAY(arena, struct entry, count);
    /* Ties never overlap, and keys can be far too long to recurse on. */
    struct tie *ties = ARENA_ARRAY(arena, struct tie, count / 2), *top = ties;

    if (!spare || !ties)
        return false;
    *top++ = (struct tie){ entries, count, 0 };
    while (top > ties) {
        struct tie tie = *--top;

        load_words(&tie, order);
        if (tie.count > FEW)
            sort_by_word(tie.entries, spare, tie.count);
        else
            insert_all(tie.entries, tie.entries, tie.count);
        top = push_ties(top, tie, order);
    }
    arena_rewind(arena, mark);
    return true;
}
