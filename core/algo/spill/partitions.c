/* A record is the key as a varstr, then the row as a varstr and the position, if those are kept. */
#include "algo/spill/partitions.h"

#include <stdlib.h>

enum { BLOCK_MIN = 1 << 10, BLOCK_MAX = 32 << 10, SHARE_MIN = 128 << 10 };

struct partitions {
    struct partition_options options;
    struct block_store store;
    size_t block_bytes;
    size_t reserved; /* for the open blocks */
    /* PARTITION_COUNT streams for each lane. Sealing moves all blocks to the first lane's. */
    struct spill_stream streams[];
};

static size_t spill_stream_count(struct partition_options options)
{
    return (size_t)options.lanes * PARTITION_COUNT;
}

struct spill_stream partitions_spill_stream(struct partitions *partitions)
{
    return (struct spill_stream){ &partitions->store, partitions->block_bytes };
}

size_t partition_share(const struct context *context)
{
    return max_size(context->memory / 3 / context->threads, SHARE_MIN);
}

struct partitions *partitions_open(struct context *context, struct partition_options options,
                                   struct error *err)
{
    size_t streams = spill_stream_count(options);
    size_t fitting = context->memory / 8 / context->threads / PARTITION_COUNT;
    struct partitions *partitions =
        calloc(1, sizeof *partitions + streams * sizeof(struct spill_stream));

    if (!partitions) {
        error_memory(err);
        return NULL;
    }
    partitions->options = options;
    partitions->store = (struct block_store){ context, context->memory / 4 };
    partitions->block_bytes = min_size(max_size(fitting, BLOCK_MIN), BLOCK_MAX);
    partitions->reserved = streams * partitions->block_bytes;
    budget_force(context, partitions->reserved);
    for (size_t t = 0; t < streams; t++)
        partitions->streams[t] = partitions_spill_stream(partitions);
    return partitions;
}

void partitions_close(struct partitions *partitions)
{
    if (!partitions)
        return;
    for (size_t t = 0; t < spill_stream_count(partitions->options); t++)
        spill_stream_release(&partitions->streams[t]);
    block_store_release(&partitions->store);
    budget_return(partitions->store.context, partitions->reserved);
    free(partitions);
}

bool partitions_add(struct partitions *partitions, unsigned lane, const struct partition_rows *rows,
                    struct error *err)
{
    const struct partition_options options = partitions->options;
    const struct partition_rows from = *rows;
    struct spill_stream *streams = partitions->streams + (size_t)lane * PARTITION_COUNT;

    for (size_t i = 0; i < from.count; i++) {
        struct spill_stream *stream = &streams[partition_of(from.keys[i], options.depth)];
        size_t texts = key_text(&from.keys[i]).len + (options.has_rows ? from.rows[i].len : 0);

        if (!spill_stream_reserve(stream, texts + 2 * VARSTR_OVERHEAD + sizeof(uint64_t), err))
            return false;

        char *to = key_put_varstr(stream->next, &from.keys[i]);

        if (options.has_rows)
            to = varstr_put(to, value_str(from.rows[i]));
        if (options.has_positions)
            to = mempcpy(to, &from.positions[i], sizeof(uint64_t));
        __builtin_prefetch(to + 2 * PADDING, 1); /* the streams are too many for the hardware */
        stream->next = to;
        stream->records++;
    }
    return true;
}

bool partitions_seal(struct partitions *partitions, struct error *err)
{
    struct spill_stream *streams = partitions->streams;

    for (size_t t = 0; t < spill_stream_count(partitions->options); t++)
        if (!spill_stream_seal(&streams[t], err) ||
            (t >= PARTITION_COUNT &&
             !spill_stream_splice(&streams[t % PARTITION_COUNT], &streams[t], err)))
            return false;
    budget_return(partitions->store.context, partitions->reserved);
    partitions->reserved = 0;
    return true;
}

size_t partition_blocks(const struct partitions *partitions, size_t partition)
{
    return spill_stream_length(&partitions->streams[partition]);
}

bool partition_read(const struct partitions *partitions, size_t partition, size_t block,
                    struct arena *arena, struct partition_rows *rows, struct error *err)
{
    const struct partition_options options = partitions->options;
    const struct spill_stream *stream = &partitions->streams[partition];
    const struct spill_stream_block *from = spill_stream_block(stream, block);
    size_t count = from->records;
    struct value *texts = ARENA_ARRAY(arena, struct value, count);
    struct value *values = ARENA_ARRAY(arena, struct value, count * options.has_rows);
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, count * options.has_positions);
    const char *at = block_store_fetch(stream->store, &from->stored, arena, err);

    if (!at || !context_check(stream->store->context, err))
        return false;
    if (!texts || !values || !positions)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        texts[i] = varstr_take(&at);
        if (options.has_rows)
            values[i] = value_cell(value_str(varstr_take(&at)));
        if (options.has_positions) {
            positions[i] = load_u64(at);
            at += sizeof(uint64_t);
        }
    }
    *rows = (struct partition_rows){
        keys_of(arena, (const struct value *[]){ texts }, 1, count, KEYS_BY_BYTES),
        options.has_rows ? values : NULL,
        options.has_positions ? positions : NULL,
        count,
    };
    return rows->keys || error_memory(err);
}

bool partitions_finish_each(struct context *context, parallel_task *finish, void *arg,
                            struct error *err)
{
    size_t shares = context->threads * partition_share(context);

    budget_force(context, shares);

    bool ok = parallel_for(context, PARTITION_COUNT, finish, arg, err);

    budget_return(context, shares);
    return ok;
}
