#include "algo/deal.h"

#include "base/parallel.h"

enum { PAGE_RECORDS = 30, CACHE_LINE = 64, PREFETCH_LINES_MAX = 4 };

struct page {
    struct page *next;
    size_t count;
    const struct record *records[PAGE_RECORDS];
};

struct dealer {
    struct deal *deal;
    struct splitters splitters;
    struct pile_block *blocks;
    size_t block_count;
    struct part *hands; /* each worker's own part for each bucket */
    atomic_size_t pages_used;
    const struct context *context;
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
    struct entry *samples = ARENA_ARRAY(&deal->arena, struct entry, total + 1), *next = samples;

    if (!samples)
        return false;
    for (size_t p = 0; p < count; p++)
        for (size_t at = 0; at < piles[p].samples.len; at += sizeof(struct record *))
            memcpy(&next++->record, piles[p].samples.bytes + at, sizeof(struct record *));
    if (!entries_sort(samples, total, deal->order, &deal->arena))
        return false;
    for (size_t i = SAMPLES_PER_PART; i < total; i += SAMPLES_PER_PART)
        samples[chosen++] = samples[i];
    return splitters_build(&dealer->splitters, samples, chosen, deal->order, &deal->arena);
}

static bool list_blocks(struct dealer *dealer, const struct pile *piles, size_t count)
{
    for (size_t p = 0; p < count; p++)
        for (size_t b = 0; b < piles[p].used; b++) {
            dealer->blocks = arena_grow(&dealer->deal->arena, dealer->blocks, dealer->block_count,
                                        sizeof *dealer->blocks);
            if (!dealer->blocks)
                return false;
            dealer->blocks[dealer->block_count++] = piles[p].blocks[b];
        }
    return true;
}

static void part_append(struct part *part, struct part more)
{
    if (!more.first)
        return;
    if (part->first)
        part->last->next = more.first;
    else
        part->first = more.first;
    part->last = more.last;
    part->count += more.count;
}

static bool deal_block(void *arg, size_t task, unsigned worker, struct error *err)
{
    struct dealer *dealer = arg;
    struct splitters splitters = dealer->splitters;
    struct part *hand = dealer->hands + worker * splitters.buckets;
    struct page *pages = dealer->deal->pages.items;
    const char *at = dealer->blocks[task].slab.items, *end = at + dealer->blocks[task].len;

    for (; at < end; at += record_size(record_at(at))) {
        struct part *part = &hand[splitters_bucket(&splitters, record_at(at))];
        size_t slot = part->count++ % PAGE_RECORDS;

        __builtin_prefetch(at + 16 * CACHE_LINE);
        __builtin_prefetch(at + 17 * CACHE_LINE);
        if (!slot) {
            struct page *page = pages + atomic_fetch_add(&dealer->pages_used, 1);

            part_append(part, (struct part){ page, page });
        }
        part->last->records[slot] = record_at(at);
        part->last->count = slot + 1;
    }
    return context_check(dealer->context, err);
}

bool deal_piles(struct deal *deal, const struct pile *piles, size_t count, struct order order,
                struct error *err)
{
    struct dealer dealer = { .deal = deal, .context = piles->context };
    size_t records = 0, bytes = 0, hands = count > 1 ? piles->context->threads : 1;

    for (size_t p = 0; p < count; p++) {
        records += piles[p].count;
        bytes += piles[p].bytes;
    }
    *deal = (struct deal){ .weight = part_weight(piles->context), .order = order };
    if (!records)
        return true;
    deal->record_size = bytes / records;
    if (!choose_splitters(&dealer, piles, count) || !list_blocks(&dealer, piles, count))
        return error_memory(err);

    size_t buckets = dealer.splitters.buckets;

    if (buckets == 1)
        hands = 1;
    size_t pages = records / PAGE_RECORDS + min_size(hands * buckets, records);

    dealer.hands = ARENA_ZEROS(&deal->arena, struct part, hands * buckets);
    if (!dealer.hands || !slab_reserve(&deal->pages, pages * sizeof(struct page)))
        return error_memory(err);
    if (hands > 1 && !parallel_for(piles->context, dealer.block_count, deal_block, &dealer, err))
        return false;
    for (size_t b = 0; hands == 1 && b < dealer.block_count; b++)
        if (!deal_block(&dealer, b, 0, err))
            return false;

    deal->parts = dealer.hands;
    deal->part_count = buckets;
    for (size_t b = 0; b < buckets; b++) {
        deal->parts[b].uniform = bucket_is_uniform(b);
        for (size_t hand = 1; hand < hands; hand++)
            part_append(&deal->parts[b], dealer.hands[hand * buckets + b]);
    }
    return true;
}

void deal_release(struct deal *deal)
{
    slab_release(&deal->pages);
    arena_release(&deal->arena);
    *deal = (struct deal){ 0 };
}

bool deal_next(struct deal *deal, struct part *part)
{
    while (deal->next < deal->part_count && !deal->parts[deal->next].count)
        deal->next++;
    if (deal->next == deal->part_count)
        return false;
    *part = deal->parts[deal->next];
    if (part->uniform) {
        size_t weight = record_size(part->first->records[0]) + RECORD_OVERHEAD;

        part->count = min_size(part->count, deal->weight / weight + 1);
    }
    deal->parts[deal->next].count -= part->count;
    return true;
}

/* The records are all over memory, so this is where they are fetched, many at a time. */
static void gather(const struct deal *deal, const struct page *page, struct entry *entries)
{
    size_t reach = min_size(deal->record_size, PREFETCH_LINES_MAX * CACHE_LINE);

    for (; page; page = page->next) {
        for (size_t at = 0; page->next && at < sizeof *page; at += CACHE_LINE)
            __builtin_prefetch((const char *)page->next + at);
        for (size_t i = 0; i < page->count; i++) {
            const char *bytes = (const char *)page->records[i];

            for (size_t at = 0; at < reach; at += CACHE_LINE)
                __builtin_prefetch(bytes + at, 0, 2);
            __builtin_prefetch(bytes + reach, 0, 2);
            entries++->record = page->records[i];
        }
    }
}

struct entry *part_sort(const struct deal *deal, const struct part *part, struct arena *arena)
{
    struct entry *entries = ARENA_ARRAY(arena, struct entry, part->count);

    if (!entries)
        return NULL;
    if (part->uniform) {
        for (size_t i = 0; i < part->count; i++)
            entries[i].record = part->first->records[0];
        return entries;
    }
    gather(deal, part->first, entries);
    return entries_sort(entries, part->count, deal->order, arena) ? entries : NULL;
}
