#include "algo/sort/sample_partition.h"

#include "base/os/parallel.h"

enum {
    SPLITTERS_MAX = 4096, /* past this, parts grow instead, or their stretches would be too short */
    CLASSIFIED_AT_ONCE = 2048,
    CACHE_LINE = 64,
};

/* What is one worker's alone. */
struct hand {
    struct arena arena;
    struct slab buckets; /* of uint32_t, for each record of a block */
    struct slab spare;   /* a block */
    uint32_t *waiting;
    size_t *counts;
};

struct dealer {
    struct deal *deal;
    struct context *context;
    struct splitters splitters;
    struct hand *hands;
};

static bool choose_splitters(struct dealer *dealer, const struct pile *piles, size_t count)
{
    struct deal *deal = dealer->deal;
    size_t total = 0, chosen = 0;

    for (size_t p = 0; p < count; p++) {
        if (piles[p].samples.failed)
            return false;
        total += piles[p].samples.len / sizeof(struct record *);
    }
    struct entry *samples = ARENA_ARRAY(&deal->arena, struct entry, total), *next = samples;
    size_t gap = max_size(SAMPLES_PER_PART, total / SPLITTERS_MAX);

    if (!samples)
        return false;
    for (size_t p = 0; p < count; p++)
        for (size_t at = 0; at < piles[p].samples.len; at += sizeof(struct record *))
            memcpy(&next++->record, piles[p].samples.bytes + at, sizeof(struct record *));
    if (!entries_sort(samples, total, deal->order, &deal->arena))
        return false;
    for (size_t i = gap; i < total; i += gap)
        samples[chosen++] = samples[i];
    return splitters_build(&dealer->splitters, samples, chosen, deal->order, &deal->arena);
}

static bool list_blocks(struct deal *deal, const struct pile *piles, size_t count)
{
    for (size_t p = 0; p < count; p++)
        for (size_t b = 0; b < piles[p].used; b++) {
            deal->blocks =
                arena_grow(&deal->arena, deal->blocks, deal->block_count, sizeof *deal->blocks);
            if (!deal->blocks)
                return false;
            deal->blocks[deal->block_count++] = piles[p].blocks[b];
        }
    deal->starts = ARENA_ZEROS(&deal->arena, uint32_t, deal->block_count * (deal->buckets + 1));
    return deal->starts;
}

static uint32_t *starts_of(const struct deal *deal, size_t block)
{
    return deal->starts + block * (deal->buckets + 1);
}

/* Find the bucket of each of a block's records, and add up the sizes in each bucket. */
static bool classify(const struct dealer *dealer, struct hand *hand, struct str block,
                     uint32_t *sizes)
{
    const struct record *records[CLASSIFIED_AT_ONCE];
    const char *at = block.bytes, *end = at + block.len;

    for (size_t done = 0, count; at < end; done += count) {
        for (count = 0; count < CLASSIFIED_AT_ONCE && at < end; at += record_size(record_at(at))) {
            __builtin_prefetch(at + 32 * CACHE_LINE);
            __builtin_prefetch(at + 33 * CACHE_LINE);
            records[count++] = record_at(at);
        }
        if (!slab_reserve(&hand->buckets, (done + count) * sizeof(uint32_t)))
            return false;
        uint32_t *buckets = (uint32_t *)hand->buckets.items + done;

        arena_reset(&hand->arena);
        if (!splitters_classify(&dealer->splitters, records, count, buckets, hand->waiting,
                                &hand->arena))
            return false;
        for (size_t i = 0; i < count; i++) {
            sizes[buckets[i]] += record_size(records[i]);
            hand->counts[buckets[i]]++;
        }
    }
    return true;
}

/* Copy a record exactly, as its neighbours may be there already. */
static inline void copy_record(char *to, const char *from, size_t size)
{
    enum { STEP = 16 };

    if (size < STEP) {
        memcpy(to, from, sizeof(struct record));
        memcpy(to + size - sizeof(struct record), from + size - sizeof(struct record),
               sizeof(struct record));
        return;
    }
    for (size_t done = 0; done < size - STEP; done += STEP)
        memcpy(to + done, from + done, STEP);
    memcpy(to + size - STEP, from + size - STEP, STEP);
}

static bool deal_block(void *arg, size_t task, unsigned worker, struct error *err)
{
    const struct dealer *dealer = arg;
    struct hand *hand = &dealer->hands[worker];
    const struct pile_block *block = &dealer->deal->blocks[task];
    char *bytes = block->slab.items;
    uint32_t *places = starts_of(dealer->deal, task) + 1, place = 0;

    if (!classify(dealer, hand, (struct str){ bytes, block->len }, places) ||
        !slab_reserve(&hand->spare, block->len))
        return error_memory(err);
    for (size_t b = 0; b < dealer->deal->buckets; b++) {
        place += places[b];
        places[b] = place - places[b];
    }
    const uint32_t *bucket = hand->buckets.items;
    char *spare = hand->spare.items;

    /* Each place moves on to where its bucket ends, which is where the next one starts. */
    for (size_t at = 0, size; at < block->len; at += size) {
        size = record_size(record_at(bytes + at));
        copy_record(spare + places[*bucket], bytes + at, size);
        places[*bucket++] += size;
    }
    memcpy(bytes, spare, block->len);
    return context_check(dealer->context, err);
}

static bool deal_blocks(struct dealer *dealer, unsigned hands, struct error *err)
{
    struct deal *deal = dealer->deal;
    bool ok = (dealer->hands = ARENA_ZEROS(&deal->arena, struct hand, hands));

    for (struct hand *hand = dealer->hands; ok && hand < dealer->hands + hands; hand++)
        ok = (hand->waiting = ARENA_ZEROS(&deal->arena, uint32_t, dealer->splitters.level_count)) &&
             (hand->counts = ARENA_ZEROS(&deal->arena, size_t, deal->buckets));
    if (!ok)
        return error_memory(err);
    if (hands > 1)
        ok = parallel_for(dealer->context, deal->block_count, deal_block, dealer, err);
    for (size_t b = 0; ok && hands == 1 && b < deal->block_count; b++)
        ok = deal_block(dealer, b, 0, err);
    for (struct hand *hand = dealer->hands; hand < dealer->hands + hands; hand++) {
        for (size_t b = 0; b < deal->buckets; b++)
            deal->counts[b] += hand->counts[b];
        arena_release(&hand->arena);
        slab_release(&hand->buckets);
        slab_release(&hand->spare);
    }
    return ok;
}

bool deal_piles(struct deal *deal, const struct pile *piles, size_t count, struct order order,
                struct error *err)
{
    struct dealer dealer = { deal, piles->context };

    *deal = (struct deal){ .order = order, .weight = part_weight(piles->context) };
    if (!choose_splitters(&dealer, piles, count))
        return error_memory(err);
    deal->buckets = dealer.splitters.buckets;
    deal->counts = ARENA_ZEROS(&deal->arena, size_t, deal->buckets);
    if (!deal->counts || !list_blocks(deal, piles, count))
        return error_memory(err);
    if (deal->buckets > 1)
        return deal_blocks(&dealer, count > 1 ? dealer.context->threads : 1, err);
    for (size_t p = 0; p < count; p++)
        deal->counts[0] += piles[p].count;
    for (size_t b = 0; b < deal->block_count; b++)
        starts_of(deal, b)[1] = deal->blocks[b].len;
    return true;
}

void deal_release(struct deal *deal)
{
    arena_release(&deal->arena);
    *deal = (struct deal){ 0 };
}

static struct str stretch_of(const struct deal *deal, size_t block, size_t bucket)
{
    const uint32_t *start = starts_of(deal, block) + bucket;

    return (struct str){ (char *)deal->blocks[block].slab.items + start[0], start[1] - start[0] };
}

/* The bucket has some. */
static const struct record *first_record(const struct deal *deal, size_t bucket)
{
    size_t block = 0;

    while (!stretch_of(deal, block, bucket).len)
        block++;
    return record_at(stretch_of(deal, block, bucket).bytes);
}

bool deal_next(struct deal *deal, struct part *part)
{
    while (deal->next < deal->buckets && !deal->counts[deal->next])
        deal->next++;
    if (deal->next == deal->buckets)
        return false;
    *part = (struct part){ deal->next, deal->counts[deal->next] };
    if (bucket_is_uniform(part->bucket)) {
        size_t weight = record_size(first_record(deal, part->bucket)) + RECORD_OVERHEAD;

        part->count = min_size(part->count, deal->weight / weight + 1);
    }
    deal->counts[part->bucket] -= part->count;
    return true;
}

/* Copied side by side, the stretches come at the speed of memory, and then lie on few pages. */
static bool gather(const struct deal *deal, size_t bucket, struct arena *arena,
                   struct entry *entries)
{
    size_t len = 0;

    for (size_t block = 0; block < deal->block_count; block++) {
        len += stretch_of(deal, block, bucket).len;
        __builtin_prefetch(stretch_of(deal, block, bucket).bytes);
    }
    char *at = arena_alloc(arena, len), *end = at;

    if (!at)
        return false;
    for (size_t block = 0; block < deal->block_count; block++) {
        struct str stretch = stretch_of(deal, block, bucket);

        end = mempcpy(end, stretch.bytes, stretch.len);
    }
    for (; at < end; at += record_size(record_at(at)))
        entries++->record = record_at(at);
    return true;
}

struct entry *part_sort(const struct deal *deal, const struct part *part, struct arena *arena)
{
    struct entry *entries = ARENA_ARRAY(arena, struct entry, part->count);

    if (entries && bucket_is_uniform(part->bucket)) {
        const struct record *record = first_record(deal, part->bucket);

        for (size_t i = 0; i < part->count; i++)
            entries[i].record = record;
        return entries;
    }
    return entries && gather(deal, part->bucket, arena, entries) &&
                   entries_sort(entries, part->count, deal->order, arena)
               ? entries
               : NULL;
}
