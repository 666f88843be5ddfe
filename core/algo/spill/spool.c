#include "algo/spill/spool.h"

#include "algo/spill/block_store.h"

#include <stdlib.h>

struct kept {
    uint64_t position;
    size_t rows;
    struct stored_block encoded;
    struct stored_block line_offsets; /* empty where rows are one to a line */
    const char *path;
    uint64_t line; /* of the first row; or 0 */
};

struct spool {
    struct block_store store;
    struct schema schema;
    bool keeps_origins;

    pthread_mutex_t lock;
    struct buf batches; /* of struct kept */
    struct arena paths;
};

static struct kept *kept_at(const struct spool *spool, size_t nth)
{
    return (struct kept *)spool->batches.bytes + nth;
}

static size_t kept_count(const struct spool *spool)
{
    return spool->batches.len / sizeof(struct kept);
}

struct spool *spool_open(struct context *context, const struct schema *schema, struct error *err)
{
    struct spool *spool = malloc(sizeof *spool);

    /* Rows that only wait are the cheapest to spill, so they leave room for tables and sorts. */
    if (spool)
        *spool = (struct spool){ { context, context->memory / 3 },
                                 *schema,
                                 .lock = PTHREAD_MUTEX_INITIALIZER };
    else
        error_memory(err);
    return spool;
}

static void forget(struct spool *spool, struct kept *kept)
{
    block_store_forget(&spool->store, &kept->encoded);
    block_store_forget(&spool->store, &kept->line_offsets);
}

void spool_clear(struct spool *spool)
{
    for (size_t nth = 0; nth < kept_count(spool); nth++)
        forget(spool, kept_at(spool, nth));
    buf_release(&spool->batches);
    arena_release(&spool->paths);
    block_store_release(&spool->store);
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    spool_clear(spool);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

void spool_keep_origins(struct spool *spool)
{
    spool->keeps_origins = true;
}

static bool keep_origin(struct spool *spool, struct batch *batch, struct kept *kept,
                        struct error *err)
{
    const struct origin *origin = &batch->origin;

    kept->path = origin->path;
    kept->line = origin->line;
    if (!origin->line || (!origin->selection && !origin->line_offsets))
        return true;

    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!offsets)
        return error_memory(err);
    for (size_t row = 0; row < batch->count; row++)
        offsets[row] = (uint32_t)(batch_line(batch, row) - origin->line);
    return block_store_put(&spool->store,
                           (struct str){ (char *)offsets, batch->count * sizeof *offsets },
                           &kept->line_offsets, err);
}

/* Consecutive batches share one copy of their path. False where memory runs out. */
static bool list_batch(struct spool *spool, struct kept kept)
{
    const char *last = kept_count(spool) ? kept_at(spool, kept_count(spool) - 1)->path : NULL;

    if (kept.path) {
        kept.path = last && !strcmp(last, kept.path)
                        ? last
                        : arena_str(&spool->paths, str_of(kept.path)).bytes;
        if (!kept.path)
            return false;
    }
    buf_add(&spool->batches, &kept, sizeof kept);
    return !spool->batches.failed;
}

bool spool_add(struct spool *spool, struct batch *batch, uint64_t position, struct error *err)
{
    struct str encoded = batch_encode(batch, &spool->schema);

    return encoded.bytes ? spool_add_encoded(spool, batch, encoded, position, err)
                         : error_memory(err);
}

bool spool_add_encoded(struct spool *spool, struct batch *batch, struct str encoded,
                       uint64_t position, struct error *err)
{
    struct kept kept = { position, batch->count };
    bool ok = block_store_put(&spool->store, encoded, &kept.encoded, err) &&
              (!spool->keeps_origins || keep_origin(spool, batch, &kept, err));

    pthread_mutex_lock(&spool->lock);
    ok = ok && (list_batch(spool, kept) || error_memory(err));
    pthread_mutex_unlock(&spool->lock);
    if (!ok)
        forget(spool, &kept);
    return ok;
}

static int by_position(const void *a, const void *b)
{
    uint64_t x = ((const struct kept *)a)->position, y = ((const struct kept *)b)->position;

    return (x > y) - (x < y);
}

size_t spool_seal(struct spool *spool)
{
    if (kept_count(spool))
        qsort(spool->batches.bytes, kept_count(spool), sizeof(struct kept), by_position);
    return kept_count(spool);
}

bool spool_read(const struct spool *spool, size_t nth, struct batch *batch, struct error *err)
{
    /* Reading may flush a write buffer, which no caller can observe. */
    struct block_store *store = (struct block_store *)&spool->store;
    const struct kept *kept = kept_at(spool, nth);
    const char *encoded = block_store_fetch(store, &kept->encoded, batch->arena, err);
    const char *offsets = NULL;

    if (!encoded)
        return false;
    if (kept->line_offsets.len) {
        offsets = block_store_fetch(store, &kept->line_offsets, batch->arena, err);
        if (!offsets)
            return false;
    }
    if (!batch_decode(batch, &spool->schema, (struct str){ encoded, kept->encoded.len },
                      kept->rows))
        return error_memory(err);
    batch->origin = (struct origin){ kept->path, .line = kept->line,
                                     .line_offsets = (const uint32_t *)offsets };
    return true;
}

uint64_t spool_position(const struct spool *spool, size_t nth)
{
    return kept_at(spool, nth)->position;
}

size_t spool_find(const struct spool *spool, uint64_t position)
{
    size_t low = 0, high = kept_count(spool);

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (spool_position(spool, middle) > position)
            high = middle;
        else
            low = middle;
    }
    return low;
}
