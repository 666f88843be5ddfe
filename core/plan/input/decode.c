/*
 * Decompressing several files in parallel, with their bytes still given out in order.
 *
 * Only one worker at a time can decode a file. So a worker whose block is not ready, and which
 * finds the front file busy, decodes ahead in a later file for as long as it would otherwise wait.
 * Blocks that are decoded ahead stay in memory, up to a share of the budget. The front file may
 * always allocate a block, so reading cannot stall.
 */
#include "plan/input/decode.h"

#include "base/codec/input.h"
#include "base/limits.h"
#include "engine/drive.h"

#include <stdlib.h>

enum {
    SLICE_BYTES = 32 << 10, /* of work ahead, between looks at the first file */
    LANES_PER_THREAD = 4,
    BUDGET_SHARE = 4,
};

struct block {
    struct block *next;
    size_t len;
    bool ends_file;
    char room[HEADROOM];
    char bytes[];
};

/* A file that is being decoded. Its input, error and block to fill are the busy worker's. */
struct lane {
    struct input input;
    struct error error;
    struct block *filling;
    struct block *first, *last; /* that are full */
    size_t full;
    bool busy, ended;
};

struct decoding {
    struct source source;
    struct context *context;
    struct paths paths;
    size_t block_size;

    pthread_mutex_t lock; /* over all the rest */
    pthread_cond_t changed;
    struct lane *lanes; /* file f has lane f % lane_count */
    size_t lane_count;
    size_t front;    /* the file that is being given out */
    uint64_t served; /* chunks */
    struct block *spare, *held[LIMIT_THREADS];
    size_t reserved;
};

static struct lane *lane_of(const struct decoding *decoding, size_t file)
{
    return &decoding->lanes[file % decoding->lane_count];
}

static struct block *new_block(struct decoding *decoding, bool needed)
{
    struct context *context = decoding->context;
    struct block *block = decoding->spare;
    size_t size = decoding->block_size;

    if (block) {
        decoding->spare = block->next;
    } else {
        if (needed)
            budget_force(context, size);
        else if (decoding->reserved >= context->memory / BUDGET_SHARE ||
                 !budget_reserve(context, size))
            return NULL;
        decoding->reserved += size;
        block = malloc(size);
    }
    if (block) {
        block->next = NULL;
        block->len = 0;
    }
    return block;
}

/* The earliest file that can use a worker, or SIZE_MAX. */
static size_t find_work(struct decoding *decoding)
{
    size_t end = min_size(decoding->paths.count, decoding->front + decoding->lane_count);

    for (size_t file = decoding->front; file < end; file++) {
        struct lane *lane = lane_of(decoding, file);
        bool needed = file == decoding->front;

        if (lane->busy || lane->ended || (needed && lane->full >= decoding->context->threads))
            continue;
        if (!lane->filling)
            lane->filling = new_block(decoding, needed);
        return lane->filling || needed ? file : SIZE_MAX;
    }
    return SIZE_MAX;
}

static enum input_status fill(struct decoding *decoding, struct lane *lane, size_t file,
                              size_t most)
{
    struct block *block = lane->filling;
    enum input_status status;
    size_t got;

    if (!block) {
        error_memory(&lane->error);
        return INPUT_FAILED;
    }
    if (!lane->input.context &&
        !input_open(&lane->input, decoding->context, decoding->paths.items[file], &lane->error))
        return INPUT_FAILED;

    size_t end = min_size(decoding->context->chunk_bytes, block->len + most);

    do {
        status = input_read(&lane->input, block->bytes + block->len, end - block->len, &got,
                            &lane->error);
        block->len += got;
    } while (status == INPUT_MORE && block->len < end);
    if (status != INPUT_MORE)
        input_close(&lane->input);
    return status;
}

/* Call this with the lock held. It is released during the decoding. */
static void work_on(struct decoding *decoding, size_t file)
{
    struct lane *lane = lane_of(decoding, file);
    struct block *block = lane->filling;
    size_t chunk_bytes = decoding->context->chunk_bytes;
    size_t most = file == decoding->front ? chunk_bytes : SLICE_BYTES;

    lane->busy = true;
    pthread_mutex_unlock(&decoding->lock);

    enum input_status status = fill(decoding, lane, file, most);

    pthread_mutex_lock(&decoding->lock);
    lane->busy = false;
    lane->ended = status != INPUT_MORE;
    if (block && (lane->ended || block->len == chunk_bytes)) {
        block->ends_file = status == INPUT_END;
        if (lane->full)
            lane->last->next = block;
        else
            lane->first = block;
        lane->full++;
        lane->last = block;
        lane->filling = NULL;
    }
    pthread_cond_broadcast(&decoding->changed);
}

/* Give out what is next, if it is ready: a block, a file's failure, or nothing after the last. */
static bool serve(struct decoding *decoding, struct worker *worker, struct batch *batch,
                  enum flow *flow)
{
    struct lane *lane = lane_of(decoding, decoding->front);
    struct block *block = lane->first;

    if (decoding->front == decoding->paths.count)
        return true;
    if (!block && !lane->ended)
        return false;
    if (!block) {
        worker->error = lane->error;
        decoding->front = decoding->paths.count;
        *flow = FLOW_FAILED;
        return true;
    }
    lane->first = block->next;
    lane->full--;
    decoding->held[worker->id] = block;
    batch->text = (struct str){ block->bytes, block->len };
    batch->headroom = HEADROOM;
    batch->origin = (struct origin){ decoding->paths.items[decoding->front], decoding->front,
                                     .ends_file = block->ends_file };
    lane->ended &= !block->ends_file;
    decoding->front += block->ends_file;
    return true;
}

static enum flow decoding_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct decoding *decoding = (struct decoding *)source;
    struct block **held = &decoding->held[worker->id];
    enum flow flow = FLOW_MORE;

    pthread_mutex_lock(&decoding->lock);
    if (*held) {
        (*held)->next = decoding->spare;
        decoding->spare = *held;
        *held = NULL;
    }
    while (decoding->served != worker->chunk || !serve(decoding, worker, batch, &flow)) {
        size_t file = find_work(decoding);

        if (file == SIZE_MAX)
            pthread_cond_wait(&decoding->changed, &decoding->lock);
        else
            work_on(decoding, file);
    }
    decoding->served++;
    pthread_cond_broadcast(&decoding->changed);
    pthread_mutex_unlock(&decoding->lock);
    return flow;
}

static enum flow decoding_claim(struct source *source, UNUSED struct worker *worker,
                                UNUSED struct batch *batch)
{
    struct decoding *decoding = (struct decoding *)source;

    pthread_mutex_lock(&decoding->lock);

    bool done = decoding->front == decoding->paths.count;

    pthread_mutex_unlock(&decoding->lock);
    return done ? FLOW_DONE : FLOW_MORE;
}

static void free_blocks(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

bool step_drive_decoded(struct step *step, struct paths paths, struct error *err)
{
    struct context *context = step->context;
    struct decoding decoding = {
        { decoding_claim, decoding_read, .external = true },
        context,
        paths,
        sizeof(struct block) + context->chunk_bytes + PADDING,
        PTHREAD_MUTEX_INITIALIZER,
        PTHREAD_COND_INITIALIZER,
        .lane_count = min_size(paths.count, LANES_PER_THREAD * context->threads),
    };

    if (!(decoding.lanes = calloc(decoding.lane_count, sizeof *decoding.lanes)))
        return error_memory(err);

    bool ok = step_drive(step, &decoding.source, err);

    for (struct lane *lane = decoding.lanes; lane < decoding.lanes + decoding.lane_count; lane++) {
        input_close(&lane->input);
        free(lane->filling);
        free_blocks(lane->first);
    }
    for (unsigned worker = 0; worker < context->threads; worker++)
        free(decoding.held[worker]);
    free_blocks(decoding.spare);
    free(decoding.lanes);
    budget_return(context, decoding.reserved);
    return ok;
}
