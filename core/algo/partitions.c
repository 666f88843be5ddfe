#include "algo/partitions.h"

#include "algo/record.h"
#include "algo/spill.h"
#include "base/buf.h"

#include <stdlib.h>

enum { BLOCK_MIN = 1 << 10, BLOCK_MAX = 64 << 10 };

struct block {
    struct extent extent;
    size_t count;
};

/* One worker's share of one partition. */
struct bin {
    struct buf records;
    size_t count;
    struct buf blocks; /* of struct block, that were written. The seal moves all to worker 0's */
};

struct lane {
    struct spill spill;
    struct bin bins[PARTITION_COUNT];
};

struct partitions {
    struct context *context;
    size_t block_bytes;
    size_t reserved;
    struct lane lanes[];
};

struct partitions *partitions_open(struct context *context, struct error *err)
{
    size_t bins = (size_t)context->threads * PARTITION_COUNT;
    struct partitions *partitions =
        calloc(1, sizeof *partitions + context->threads * sizeof(struct lane));

    if (!partitions) {
        error_memory(err);
        return NULL;
    }
    partitions->context = context;
    partitions->block_bytes = min_size(max_size(context->memory / 4 / bins, BLOCK_MIN), BLOCK_MAX);
    partitions->reserved = bins * partitions->block_bytes;
    budget_force(context, partitions->reserved);
    return partitions;
}

void partitions_close(struct partitions *partitions)
{
    if (!partitions)
        return;
    for (unsigned worker = 0; worker < partitions->context->threads; worker++) {
        struct lane *lane = &partitions->lanes[worker];

        for (size_t p = 0; p < PARTITION_COUNT; p++) {
            buf_release(&lane->bins[p].records);
            buf_release(&lane->bins[p].blocks);
        }
        spill_close(&lane->spill);
    }
    budget_return(partitions->context, partitions->reserved);
    free(partitions);
}

static bool write_block(struct lane *lane, struct bin *bin, struct error *err)
{
    uint64_t start = lane->spill.size;

    if (!bin->count)
        return true;
    if (!spill_append(&lane->spill, buf_str(&bin->records), err))
        return false;
    struct block block = { spill_since(&lane->spill, start), bin->count };

    buf_add(&bin->blocks, &block, sizeof block);
    bin->records.len = bin->count = 0;
    return !bin->blocks.failed || error_memory(err);
}

bool partitions_add(struct partitions *partitions, unsigned worker, const uint32_t *hashes,
                    const struct keyed_rows *rows, struct error *err)
{
    struct lane *lane = &partitions->lanes[worker];

    for (size_t i = 0; i < rows->count; i++) {
        struct bin *bin = &lane->bins[hashes[i] >> (32 - PARTITION_BITS)];
        size_t size = record_size_for(rows, i, true);

        if (bin->records.len + size >= partitions->block_bytes && !write_block(lane, bin, err))
            return false;
        char *room = buf_reserve(&bin->records, size);

        if (!room)
            return error_memory(err);
        record_write(room, rows, i, true);
        bin->records.len += size;
        bin->count++;
    }
    return true;
}

bool partitions_seal(struct partitions *partitions, struct error *err)
{
    for (unsigned worker = 0; worker < partitions->context->threads; worker++)
        for (size_t p = 0; p < PARTITION_COUNT; p++) {
            struct lane *lane = &partitions->lanes[worker];
            struct buf *all = &partitions->lanes[0].bins[p].blocks;

            if (!write_block(lane, &lane->bins[p], err))
                return false;
            buf_release(&lane->bins[p].records);
            if (!worker)
                continue;
            buf_add_str(all, buf_str(&lane->bins[p].blocks));
            buf_release(&lane->bins[p].blocks);
            if (all->failed)
                return error_memory(err);
        }
    budget_return(partitions->context, partitions->reserved);
    partitions->reserved = 0;
    return true;
}

size_t partition_blocks(const struct partitions *partitions, size_t partition)
{
    return partitions->lanes[0].bins[partition].blocks.len / sizeof(struct block);
}

bool partition_read(const struct partitions *partitions, size_t partition, size_t block,
                    struct arena *arena, struct keyed_rows *rows, struct error *err)
{
    struct block from = ((struct block *)partitions->lanes[0].bins[partition].blocks.bytes)[block];
    char *at = arena_alloc(arena, from.extent.len);
    struct value *keys = ARENA_ARRAY(arena, struct value, from.count);
    struct value *values = ARENA_ARRAY(arena, struct value, from.count);
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, from.count);

    if (!at || !keys || !values || !positions)
        return error_memory(err);
    if (!context_check(partitions->context, err) || !extent_read(from.extent, at, err))
        return false;
    for (size_t i = 0; i < from.count; i++, at += record_size(record_at(at))) {
        keys[i] = record_key(record_at(at), true);
        values[i] = record_row(record_at(at));
        positions[i] = record_position(record_at(at));
    }
    *rows = (struct keyed_rows){ keys, values, positions, 0, from.count };
    return true;
}
