#include "algo/hash/range_index.h"

#include "algo/sort/radix.h"
#include "base/os/parallel.h"

#include <stdlib.h>

enum {
    BYTES_PER_ROW = 80, /* the entry, its link, and the records and entries that sort it */
    PARTS = 64,         /* of the keys, for threads to share */
    LANES = 16,         /* binary searches that run abreast, so that their cache misses overlap */
    FEW_ROWS = 24,      /* which an insertion sort is quickest for */
};

#define NO_ENTRY UINT32_MAX

struct link {
    uint64_t word;   /* the start of the entry's second operand */
    uint32_t lesser; /* the last entry before it that has a lesser one */
    uint32_t jump;   /* an entry further along that chain */
};

/* Operands */

static struct str operand_at(const char *bounds, size_t nth)
{
    while (nth--)
        operand_take(&bounds);
    return operand_take(&bounds);
}

/* A key that fits in its word starts all with the same word: its equals, and long decimals. */
static inline uint64_t word_of(struct str key)
{
    uint64_t word = be64toh(load_u64(key.bytes));

    return key.len >= sizeof word ? word : word & ~(UINT64_MAX >> 8 * key.len);
}

static inline bool is_comparable(const struct range_index *index, const char *bounds)
{
    for (size_t i = 0; i < index->inequalities->count; i++, operand_take(&bounds))
        if ((uint8_t)*bounds != index->classes[i])
            return false;
    return true;
}

bool bounds_are_as_near(const char *bounds, const char *other)
{
    return str_compare(operand_take(&bounds), operand_take(&other)) >= 0;
}

static struct str row_operand(const struct range_index *index, uint32_t row, size_t nth)
{
    return operand_at(join_table_row(index->table, row).bytes, nth);
}

/* What an entry's operand must come before. */
struct bound {
    struct str key;
    uint64_t word;
    size_t nth;
    bool strict;
};

static inline struct bound bound_of(const struct range_index *index, const char *bounds, size_t nth)
{
    struct str key = operand_at(bounds, nth);

    return (struct bound){ key, word_of(key), nth, index->inequalities->items[nth].strict };
}

static bool meets_slowly(const struct range_index *index, uint32_t entry, const struct bound *bound)
{
    uint32_t row = ((const uint32_t *)index->rows.items)[entry];

    return str_compare(row_operand(index, row, bound->nth), bound->key) < !bound->strict;
}

static inline bool meets(const struct range_index *index, uint32_t entry, uint64_t word,
                         const struct bound *bound)
{
    if (word != bound->word)
        return word < bound->word;
    if (bound->strict && bound->key.len <= sizeof word)
        return false;
    return meets_slowly(index, entry, bound);
}

/* Building */

size_t range_index_bytes(size_t rows)
{
    return rows * BYTES_PER_ROW;
}

static bool is_in_order(const struct range_index *index, const uint32_t *rows, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (str_compare(row_operand(index, rows[i - 1], 0), row_operand(index, rows[i], 0)) > 0)
            return false;
    return true;
}

/*
 * Sort rows by their first operands, and equals by their numbers. Up to 2^30, a number sorts before
 * the tag that follows the word of a long decimal.
 */
static bool sort_rows(const struct range_index *index, uint32_t *rows, size_t count,
                      struct arena *arena)
{
    struct entry *entries = ARENA_ARRAY(arena, struct entry, count);
    size_t room = count * (sizeof(struct record) + sizeof *rows);

    for (size_t i = 0; i < count; i++)
        room += row_operand(index, rows[i], 0).len;

    char *to = arena_alloc(arena, room);

    if (!entries || !to)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct record *record = (struct record *)to;
        struct str key = row_operand(index, rows[i], 0);

        record->key_len = key.len + sizeof *rows;
        record->row_len = 0;
        to = copy_padded(record->bytes, key.bytes, key.len);
        to = mempcpy(to, &(uint32_t){ htobe32(rows[i]) }, sizeof *rows);
        entries[i].record = record;
    }
    if (!entries_sort(entries, count, (struct order){ 0 }, arena))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct record *record = entries[i].record;

        memcpy(&rows[i], record->bytes + record->key_len - sizeof *rows, sizeof *rows);
        rows[i] = be32toh(rows[i]);
    }
    return true;
}

/* Follow the links from an entry to the first that meets a bound on the second operand. */
static inline uint32_t follow_links(const struct range_index *index, uint32_t entry,
                                    const struct bound *bound)
{
    const struct link *links = index->links.items;

    while (entry != NO_ENTRY && !meets(index, entry, links[entry].word, bound)) {
        uint32_t jump = links[entry].jump;

        entry = jump != NO_ENTRY && !meets(index, jump, links[jump].word, bound)
                    ? jump
                    : links[entry].lesser;
    }
    return entry;
}

/* An entry jumps over its parent's two jumps where those are equally long (Myers, 1983). */
static bool link_entries(struct range_index *index, struct matches span, struct arena *arena)
{
    const uint32_t *rows = index->rows.items;
    struct link *links = index->links.items;
    uint32_t *lengths = ARENA_ARRAY(arena, uint32_t, span.end - span.first); /* of the jumps */

    for (uint32_t entry = span.first; lengths && entry < span.end; entry++) {
        struct bound own = bound_of(index, join_table_row(index->table, rows[entry]).bytes, 1);

        own.strict = true;

        uint32_t parent = entry == span.first ? NO_ENTRY : follow_links(index, entry - 1, &own);
        uint32_t next = parent == NO_ENTRY ? NO_ENTRY : links[parent].jump;
        bool doubles =
            next != NO_ENTRY && lengths[parent - span.first] == lengths[next - span.first];

        links[entry] = (struct link){ own.word, parent, doubles ? links[next].jump : parent };
        lengths[entry - span.first] = doubles ? 2 * lengths[next - span.first] + 1 : 1;
    }
    return lengths;
}

static bool index_key(struct range_index *index, uint32_t id, struct arena *arena)
{
    struct matches members = join_table_matches(index->table, id);
    struct matches span = { members.first, members.first };
    uint32_t *rows = index->rows.items;
    uint64_t *words = index->words.items;

    for (uint32_t nth = members.first; nth < members.end; nth++) {
        rows[span.end] = join_table_member(index->table, nth);
        span.end += is_comparable(index, join_table_row(index->table, rows[span.end]).bytes);
    }
    ((struct matches *)index->spans.items)[id] = span;
    if (!is_in_order(index, rows + span.first, span.end - span.first) &&
        !sort_rows(index, rows + span.first, span.end - span.first, arena))
        return false;
    for (uint32_t entry = span.first; entry < span.end; entry++)
        words[entry] = word_of(row_operand(index, rows[entry], 0));
    return !index->links.items || link_entries(index, span, arena);
}

static bool index_part(void *arg, size_t part, UNUSED unsigned worker, struct error *err)
{
    struct range_index *index = arg;
    size_t keys = index->table->keys.count;
    struct arena arena = { 0 };
    bool ok = true;

    for (size_t id = keys * part / PARTS; ok && id < keys * (part + 1) / PARTS; id++) {
        ok = index_key(index, id, &arena);
        arena_reset(&arena);
    }
    arena_release(&arena);
    return ok || error_memory(err);
}

bool range_index_build(struct range_index *index, struct context *context, bool alone,
                       struct error *err)
{
    size_t rows = index->table->count;

    if (!slab_reserve(&index->spans, index->table->keys.count * sizeof(struct matches)) ||
        !slab_reserve(&index->rows, rows * sizeof(uint32_t)) ||
        !slab_reserve(&index->words, rows * sizeof(uint64_t)) ||
        !slab_reserve(&index->found, rows * sizeof(atomic_bool)) ||
        (index->inequalities->count > 1 &&
         !slab_reserve(&index->links, rows * sizeof(struct link))))
        return error_memory(err);
    if (!alone)
        return parallel_for(context, PARTS, index_part, index, err);
    for (size_t part = 0; part < PARTS; part++)
        if (!context_check(context, err) || !index_part(index, part, 0, err))
            return false;
    return true;
}

void range_index_release(struct range_index *index)
{
    slab_release(&index->spans);
    slab_release(&index->rows);
    slab_release(&index->words);
    slab_release(&index->links);
    slab_release(&index->found);
    *index = (struct range_index){ index->inequalities, index->classes, index->table };
}

bool range_index_was_found(const struct range_index *index, uint32_t row)
{
    return ((atomic_bool *)index->found.items)[row];
}

/* Searching by the first inequality */

/* Cut each span after its last word that is not above the probe's. No branch depends on a word. */
static void search_abreast(const uint64_t *words, const struct bound *bounds, struct matches *spans,
                           size_t count)
{
    uint32_t bases[LANES], sizes[LANES], longest = 0;

    for (size_t i = 0; i < count; i++) {
        bases[i] = spans[i].first;
        sizes[i] = spans[i].end - spans[i].first;
        longest = sizes[i] > longest ? sizes[i] : longest;
    }
    for (; longest > 1; longest -= longest / 2) {
        for (size_t i = 0; i < count; i++) {
            uint32_t half = sizes[i] / 2;

            bases[i] += half & -(uint32_t)(words[bases[i] + half] <= bounds[i].word);
            sizes[i] -= half;
        }
    }
    for (size_t i = 0; i < count; i++)
        spans[i].end = bases[i] + (sizes[i] & (words[bases[i]] <= bounds[i].word));
}

/* Cut off the entries that share the probe's word, but do not meet it. */
static uint32_t settle_ties(const struct range_index *index, struct matches span,
                            const struct bound *bound)
{
    const uint64_t *words = index->words.items;

    if (span.first == span.end || meets(index, span.end - 1, words[span.end - 1], bound))
        return span.end;
    while (span.first < span.end) {
        uint32_t middle = span.first + (span.end - span.first) / 2;

        if (meets(index, middle, words[middle], bound))
            span.first = middle + 1;
        else
            span.end = middle;
    }
    return span.end;
}

bool range_search_start(struct range_search *search, const uint32_t *ids, size_t count,
                        struct arena *arena)
{
    const struct range_index *index = search->index;
    const struct matches *spans = index->spans.items;

    search->prefixes = ARENA_ARRAY(arena, struct matches, count);
    for (size_t first = 0; search->prefixes && first < count; first += LANES) {
        struct matches *prefixes = search->prefixes + first;
        size_t lanes = min_size(LANES, count - first);
        struct bound bounds[LANES];

        for (size_t i = 0; i < lanes; i++) {
            const char *own = search->bounds[first + i].bytes;
            bool may_match = ids[first + i] != KEY_ABSENT && is_comparable(index, own);

            prefixes[i] = may_match ? spans[ids[first + i]] : (struct matches){ 0 };
            bounds[i] = bound_of(index, own, 0);
        }
        search_abreast(index->words.items, bounds, prefixes, lanes);
        for (size_t i = 0; i < lanes; i++) {
            prefixes[i].end = settle_ties(index, prefixes[i], &bounds[i]);
            __builtin_prefetch((const uint32_t *)index->rows.items + prefixes[i].end);
        }
    }
    return search->prefixes;
}

/* Listing the matches */

static bool meets_the_rest(const struct range_index *index, uint32_t entry, const char *bounds)
{
    for (size_t nth = 2; nth < index->inequalities->count; nth++) {
        struct bound bound = bound_of(index, bounds, nth);

        if (!meets_slowly(index, entry, &bound))
            return false;
    }
    return true;
}

static void list_linked(struct range_search *search, struct matches prefix, const char *bounds)
{
    const struct range_index *index = search->index;
    const uint32_t *rows = index->rows.items;
    struct bound second = bound_of(index, bounds, 1);

    while (prefix.end > prefix.first && !(search->any && search->rows.len)) {
        prefix.end = follow_links(index, prefix.end - 1, &second);
        if (prefix.end == NO_ENTRY)
            return;
        if (meets_the_rest(index, prefix.end, bounds))
            buf_add(&search->rows, &rows[prefix.end], sizeof *rows);
    }
}

static int compare_rows(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

    return (x > y) - (x < y);
}

/* The rows of a table that came sorted are found in its order, or in the reverse. */
static void order_rows(uint32_t *rows, size_t count)
{
    size_t sorted = 1;

    for (size_t i = 0, reverses = rows[0] > rows[count - 1]; reverses && i < count / 2; i++) {
        uint32_t row = rows[i];

        rows[i] = rows[count - 1 - i];
        rows[count - 1 - i] = row;
    }
    while (sorted < count && rows[sorted - 1] < rows[sorted])
        sorted++;
    if (count - sorted > FEW_ROWS) {
        qsort(rows, count, sizeof *rows, compare_rows);
        return;
    }
    for (; sorted < count; sorted++) {
        uint32_t row = rows[sorted];
        size_t at = sorted;

        for (; at && rows[at - 1] > row; at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
}

static void mark_rows(const struct range_search *search)
{
    atomic_bool *found = search->index->found.items;

    for (size_t i = 0; i < range_search_count(search); i++)
        if (!atomic_load_explicit(&found[range_search_row(search, i)], memory_order_relaxed))
            atomic_store_explicit(&found[range_search_row(search, i)], true, memory_order_relaxed);
}

static ALWAYS_INLINE bool find_matches(struct range_search *search, size_t probe)
{
    const struct range_index *index = search->index;
    const uint32_t *rows = index->rows.items;
    struct matches prefix = search->prefixes[probe];

    search->rows.len = 0;
    if (prefix.first == prefix.end)
        return true;
    if (index->inequalities->count > 1)
        list_linked(search, prefix, search->bounds[probe].bytes);
    else if (search->any || index->inequalities->nearest)
        buf_add(&search->rows, &rows[prefix.end - 1], sizeof *rows);
    else
        buf_add(&search->rows, &rows[prefix.first], (prefix.end - prefix.first) * sizeof *rows);
    if (range_search_count(search) > 1)
        order_rows((uint32_t *)search->rows.bytes, range_search_count(search));
    if (search->marks)
        mark_rows(search);
    search->has_matched |= search->rows.len != 0;
    return !search->rows.failed;
}

bool range_search_find(struct range_search *search, size_t probe)
{
    return find_matches(search, probe);
}

void range_search_release(struct range_search *search)
{
    buf_release(&search->rows);
}

bool range_probe_next(struct probe *probe, struct range_search *search, struct context *context,
                      size_t most, uint32_t *ours, uint32_t *theirs, size_t *count,
                      struct error *err)
{
    size_t pairs = 0;

    while (probe->row < probe->count && pairs < most) {
        if (!context_check(context, err))
            return false;
        if (!probe->taken && !find_matches(search, probe->row))
            return error_memory(err);

        size_t wanted = probe->matched ? range_search_count(search) : 0;

        if (!search->rows.len && probe->unmatched) {
            ours[pairs] = probe->row;
            theirs[pairs++] = NO_ROW;
        }
        for (; probe->taken < wanted && pairs < most; probe->taken++) {
            ours[pairs] = probe->row;
            theirs[pairs++] = range_search_row(search, probe->taken);
        }
        if (probe->taken == wanted) {
            probe->row++;
            probe->taken = 0;
        }
    }
    *count = pairs;
    return true;
}
