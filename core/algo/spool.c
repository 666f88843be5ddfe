#include "algo/spool.h"

#include "algo/spill.h"
#include "base/buf.h"

#include <pthread.h>
#include <stdlib.h>

struct kept {
    uint64_t position;
    size_t rows;
    char *bytes; /* NULL if it was spilled */
    struct extent extent;
};

struct spool {
    struct context *context;
    struct schema schema;
    pthread_mutex_t lock;
    struct buf batches; /* of struct kept */
    struct spill spill;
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

    if (spool)
        *spool = (struct spool){ context, *schema, PTHREAD_MUTEX_INITIALIZER };
    else
        error_memory(err);
    return spool;
}

static void forget(struct spool *spool, const struct kept *kept)
{
    if (kept->bytes)
        budget_return(spool->context, kept->extent.len + PADDING);
    free(kept->bytes);
}

void spool_clear(struct spool *spool)
{
    for (size_t nth = 0; nth < kept_count(spool); nth++)
        forget(spool, kept_at(spool, nth));
    buf_release(&spool->batches);
    spill_close(&spool->spill);
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    spool_clear(spool);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

bool spool_add(struct spool *spool, struct batch *batch, uint64_t position, struct error *err)
{
    struct str bytes = batch_pack(batch, &spool->schema);
    struct kept kept = { position, batch->count, .extent.len = bytes.len };
    bool ok = true;

    if (!bytes.bytes)
        return error_memory(err);
    if (budget_reserve(spool->context, bytes.len + PADDING)) {
        kept.bytes = malloc(bytes.len + PADDING);
        if (kept.bytes)
            memcpy(kept.bytes, bytes.bytes, bytes.len);
        else
            budget_return(spool->context, bytes.len + PADDING);
    }
    pthread_mutex_lock(&spool->lock);
    if (!kept.bytes) {
        kept.extent = (struct extent){ &spool->spill, spool->spill.size, bytes.len };
        ok = spill_append(&spool->spill, bytes, err);
    }
    ok = ok && (buf_reserve(&spool->batches, sizeof kept) || error_memory(err));
    if (ok) {
        *kept_at(spool, kept_count(spool)) = kept;
        spool->batches.len += sizeof kept;
    }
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
    const struct kept *kept = kept_at(spool, nth);
    char *bytes = kept->bytes ? kept->bytes : arena_alloc(batch->arena, kept->extent.len);

    if (!bytes)
        return error_memory(err);
    if (!kept->bytes && !extent_read(kept->extent, bytes, err))
        return false;
    return batch_unpack(batch, &spool->schema, (struct str){ bytes, kept->extent.len },
                        kept->rows) ||
           error_memory(err);
}

uint64_t spool_position(const struct spool *spool, size_t nth)
{
    return kept_at(spool, nth)->position;
}
