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
    size_t packed; /* bytes of the rows; see with_origin for what follows them */
    uint64_t line; /* of the first row; or 0 */
};

struct spool {
    struct context *context;
    struct schema schema;
    pthread_mutex_t lock;
    struct buf batches; /* of struct kept */
    struct spill spill;
    bool keeps_origins;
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

void spool_keep_origins(struct spool *spool)
{
    spool->keeps_origins = true;
}

static size_t origin_start(size_t packed)
{
    return (packed + sizeof(uint32_t) - 1) / sizeof(uint32_t) * sizeof(uint32_t);
}

/* After the packed rows go each row's distance from the origin's line, and then the path. */
static struct str with_origin(struct batch *batch, struct str packed)
{
    const char *path = batch->origin.path ? batch->origin.path : "";
    size_t start = origin_start(packed.len), path_size = strlen(path) + 1;
    size_t len = start + batch->count * sizeof(uint32_t) + path_size;
    char *bytes = arena_alloc(batch->arena, len);

    if (!bytes)
        return (struct str){ 0 };

    uint32_t *offsets = (uint32_t *)(bytes + start);

    memcpy(bytes, packed.bytes, packed.len);
    memset(bytes + packed.len, 0, start - packed.len);
    for (size_t row = 0; row < batch->count; row++)
        offsets[row] = (uint32_t)(batch_line(batch, row) - batch->origin.line);
    memcpy(offsets + batch->count, path, path_size);
    return (struct str){ bytes, len };
}

static struct origin origin_of(const struct kept *kept, const char *bytes)
{
    const uint32_t *offsets = (const uint32_t *)(bytes + origin_start(kept->packed));
    const char *path = (const char *)(offsets + kept->rows);

    return (struct origin){ *path ? path : NULL, .line = kept->line, .line_offsets = offsets };
}

bool spool_add(struct spool *spool, struct batch *batch, uint64_t position, struct error *err)
{
    struct str packed = batch_pack(batch, &spool->schema);
    struct str bytes = packed.bytes && spool->keeps_origins ? with_origin(batch, packed) : packed;
    struct kept kept = { position, batch->count, .extent.len = bytes.len, .packed = packed.len,
                         .line = batch->origin.line };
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
    if (!batch_unpack(batch, &spool->schema, (struct str){ bytes, kept->packed }, kept->rows))
        return error_memory(err);
    if (spool->keeps_origins)
        batch->origin = origin_of(kept, bytes);
    return true;
}

uint64_t spool_position(const struct spool *spool, size_t nth)
{
    return kept_at(spool, nth)->position;
}
