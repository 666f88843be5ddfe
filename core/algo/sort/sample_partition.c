#include "algo/sort/sample_partition.h"

#include "base/os/parallel.h"

enum {
    SPLITTERS_MAX = 4096, /* past this, parts grow instead, or their ranges would be too short */
    CLASSIFIED_AT_ONCE = 2048,
    CACHE_LINE = 64,
};

/* The scratch memory of one worker. */
struct scratch {
    struct arena arena;
    struct slab buckets; /* of uint32_t, for each record of a block */
    struct slab spare;   /* a block */
    uint32_t *waiting;
    size_t *counts;
};

struct partitioner {
    struct sample_partition *parts;
    struct context *context;
    struct splitters splitters;
    struct scratch *scratches;
};

static bool choose_splitters(struct partitioner *partitioner, const struct sort_buffer *buffers,
                             size_t count)
{
    struct sample_partition *parts = partitioner->parts;
    size_t total = 0, chosen = 0;

    for (size_t p = 0; p < count; p++) {
        if (buffers[p].samples.failed)
            return false;
        total += buffers[p].samples.len / sizeof(struct record *);
    }
    struct entry *samples = ARENA_ARRAY(&parts->arena, struct entry, total), *next = samples;
    size_t gap = max_size(SAMPLES_PER_PART, total / SPLITTERS_MAX);

    if (!samples)
        return false;
    for (size_t p = 0; p < count; p++)
        for (size_t at = 0; at < buffers[p].samples.len; at += sizeof(struct record *))
            memcpy(&next++->record, buffers[p].samples.bytes + at, sizeof(struct record *));
    if (!entries_sort(samples, total, parts->order, &parts->arena))
        return false;
    for (size_t i = gap; i < total; i += gap)
        samples[chosen++] = samples[i];
    return splitters_build(&partitioner->splitters, samples, chosen, parts->order, &parts->arena);
}

static bool list_blocks(struct sample_partition *parts, const struct sort_buffer *buffers,
                        size_t count)
{
    for (size_t p = 0; p < count; p++)
        for (size_t b = 0; b < buffers[p].used; b++) {
            parts->blocks =
                arena_grow(&parts->arena, parts->blocks, parts->block_count, sizeof *parts->blocks);
            if (!parts->blocks)
                return false;
            parts->blocks[parts->block_count++] = &buffers[p].blocks[b];
        }
    parts->starts = ARENA_ZEROS(&parts->arena, uint32_t, parts->block_count * (parts->buckets + 1));
    return parts->starts;
}

static uint32_t *starts_of(const struct sample_partition *parts, size_t block)
{
    return parts->starts + block * (parts->buckets + 1);
}

/* Find the bucket of each of a block's records, and add up the sizes in each bucket. */
static bool classify(const struct partitioner *partitioner, struct scratch *scratch,
                     struct str block, uint32_t *sizes)
{
    const struct record *records[CLASSIFIED_AT_ONCE];
    const char *at = block.bytes, *end = at + block.len;

    for (size_t done = 0, count; at < end; done += count) {
        for (count = 0; count < CLASSIFIED_AT_ONCE && at < end; at += record_size(record_at(at))) {
            __builtin_prefetch(at + 32 * CACHE_LINE);
            __builtin_prefetch(at + 33 * CACHE_LINE);
            records[count++] = record_at(at);
        }
        if (!slab_reserve(&scratch->buckets, (done + count) * sizeof(uint32_t)))
            return false;
        uint32_t *buckets = (uint32_t *)scratch->buckets.items + done;

        arena_reset(&scratch->arena);
        if (!splitters_classify(&partitioner->splitters, records, count, buckets, scratch->waiting,
                                &scratch->arena))
            return false;
        for (size_t i = 0; i < count; i++) {
            sizes[buckets[i]] += record_size(records[i]);
            scratch->counts[buckets[i]]++;
        }
    }
    return true;
}

/* Put the bytes of the spare in a block's place. */
static void take_spare(struct sort_buffer_block *block, struct slab *spare)
{
    struct slab own = block->slab;

    if (own.capacity == spare->capacity) {
        block->slab = *spare;
        *spare = own;
    } else {
        memcpy(own.items, spare->items, block->len);
    }
}

static bool partition_block(void *arg, size_t task, unsigned worker, struct error *err)
{
    const struct partitioner *partitioner = arg;
    struct scratch *scratch = &partitioner->scratches[worker];
    struct sort_buffer_block *block = partitioner->parts->blocks[task];
    char *bytes = block->slab.items;
    uint32_t *offsets = starts_of(partitioner->parts, task) + 1, offset = 0;

    if (!classify(partitioner, scratch, (struct str){ bytes, block->len }, offsets) ||
        !slab_reserve(&scratch->spare, block->len))
        return error_memory(err);
    for (size_t b = 0; b < partitioner->parts->buckets; b++) {
        offset += offsets[b];
        offsets[b] = offset - offsets[b];
    }
    const uint32_t *bucket = scratch->buckets.items;
    char *spare = scratch->spare.items;

    /* Each offset advances to where its bucket ends, which is where the next one starts. */
    for (size_t at = 0, size; at < block->len; at += size) {
        char *to = spare + offsets[*bucket];

        size = record_size(record_at(bytes + at));
        offsets[*bucket++] += size;
        /* There are too many buckets for the processor to foresee their next records. */
        __builtin_prefetch(to + size + CACHE_LINE, 1);
        __builtin_prefetch(to + size + 2 * CACHE_LINE, 1);
        __builtin_prefetch(bytes + at + 16 * CACHE_LINE);
        memcpy(to, bytes + at, size);
    }
    take_spare(block, &scratch->spare);
    return context_check(partitioner->context, err);
}

static bool allocate_scratch(struct partitioner *partitioner, unsigned workers)
{
    struct sample_partition *parts = partitioner->parts;

    partitioner->scratches = ARENA_ZEROS(&parts->arena, struct scratch, workers);
    if (!partitioner->scratches)
        return false;
    for (unsigned i = 0; i < workers; i++) {
        struct scratch *scratch = &partitioner->scratches[i];

        scratch->waiting = ARENA_ZEROS(&parts->arena, uint32_t, partitioner->splitters.level_count);
        scratch->counts = ARENA_ZEROS(&parts->arena, size_t, parts->buckets);
        if (!scratch->waiting || !scratch->counts)
            return false;
    }
    return true;
}

static bool partition_blocks(struct partitioner *partitioner, unsigned workers, struct error *err)
{
    struct sample_partition *parts = partitioner->parts;
    bool ok = true;

    if (!allocate_scratch(partitioner, workers))
        return error_memory(err);
    if (workers > 1)
        ok = parallel_for(partitioner->context, parts->block_count, partition_block, partitioner,
                          err);
    for (size_t b = 0; ok && workers == 1 && b < parts->block_count; b++)
        ok = partition_block(partitioner, b, 0, err);
    for (struct scratch *scratch = partitioner->scratches;
         scratch < partitioner->scratches + workers; scratch++) {
        for (size_t b = 0; b < parts->buckets; b++)
            parts->counts[b] += scratch->counts[b];
        arena_release(&scratch->arena);
        slab_release(&scratch->buckets);
        slab_release(&scratch->spare);
    }
    return ok;
}

bool sample_partition_buffers(struct sample_partition *parts, const struct sort_buffer *buffers,
                              size_t count, struct order order, struct error *err)
{
    struct partitioner partitioner = { parts, buffers->context };

    *parts = (struct sample_partition){ .order = order, .weight = part_weight(buffers->context) };
    if (!choose_splitters(&partitioner, buffers, count))
        return error_memory(err);
    parts->buckets = partitioner.splitters.buckets;
    parts->counts = ARENA_ZEROS(&parts->arena, size_t, parts->buckets);
    if (!parts->counts || !list_blocks(parts, buffers, count))
        return error_memory(err);
    if (parts->buckets > 1)
        return partition_blocks(&partitioner, count > 1 ? partitioner.context->threads : 1, err);
    for (size_t p = 0; p < count; p++)
        parts->counts[0] += buffers[p].count;
    for (size_t b = 0; b < parts->block_count; b++)
        starts_of(parts, b)[1] = parts->blocks[b]->len;
    return true;
}

void partition_release(struct sample_partition *parts)
{
    arena_release(&parts->arena);
    *parts = (struct sample_partition){ 0 };
}

static struct str range_of(const struct sample_partition *parts, size_t block, size_t bucket)
{
    const uint32_t *start = starts_of(parts, block) + bucket;

    return (struct str){ (char *)parts->blocks[block]->slab.items + start[0], start[1] - start[0] };
}

/* The bucket must not be empty. */
static const struct record *first_record(const struct sample_partition *parts, size_t bucket)
{
    size_t block = 0;

    while (!range_of(parts, block, bucket).len)
        block++;
    return record_at(range_of(parts, block, bucket).bytes);
}

bool partition_next(struct sample_partition *parts, struct part *part)
{
    while (parts->next < parts->buckets && !parts->counts[parts->next])
        parts->next++;
    if (parts->next == parts->buckets)
        return false;
    *part = (struct part){ parts->next, parts->counts[parts->next] };
    if (bucket_is_uniform(part->bucket)) {
        size_t weight = record_size(first_record(parts, part->bucket)) + RECORD_OVERHEAD;

        part->count = min_size(part->count, parts->weight / weight + 1);
    }
    parts->counts[part->bucket] -= part->count;
    return true;
}

/*
 * Copy a bucket's ranges together. The reads are sequential, and the sort then touches few pages.
 */
static bool gather(const struct sample_partition *parts, size_t bucket, struct arena *arena,
                   struct entry *entries)
{
    size_t len = 0;

    for (size_t block = 0; block < parts->block_count; block++) {
        len += range_of(parts, block, bucket).len;
        __builtin_prefetch(range_of(parts, block, bucket).bytes);
    }
    char *at = arena_alloc(arena, len), *end = at;

    if (!at)
        return false;
    for (size_t block = 0; block < parts->block_count; block++) {
        struct str range = range_of(parts, block, bucket);

        end = mempcpy(end, range.bytes, range.len);
    }
    for (; at < end; at += record_size(record_at(at)))
        entries++->record = record_at(at);
    return true;
}

struct entry *part_sort(const struct sample_partition *parts, const struct part *part,
                        struct arena *arena)
{
    struct entry *entries = ARENA_ARRAY(arena, struct entry, part->count);

    if (entries && bucket_is_uniform(part->bucket)) {
        const struct record *record = first_record(parts, part->bucket);

        for (size_t i = 0; i < part->count; i++)
            entries[i].record = record;
        return entries;
    }
    if (!entries || !gather(parts, part->bucket, arena, entries))
        return NULL;
    return entries_sort(entries, part->count, parts->order, arena) ? entries : NULL;
}
