/* The rows of a second stream, handed out in whatever numbers the batches of the first have. */
#pragma once

#include "batch/row_codec.h"
#include "lang/ni/streams/instance.h"

struct row_puller {
    struct inlet *inlet;
    const struct schema *schema;
    const struct simd *simd;

    struct arena arena;
    const struct value *rows; /* as rows_encode gives them */
    size_t count, used;
};

/* Make sure that a row is left in supply->rows. FLOW_DONE at the end. */
enum flow puller_fill(struct row_puller *puller, struct error *err);

/* Copy the next *count rows, or as many as there are, for rows_decode. NULL on failure. */
const struct value *puller_take(struct row_puller *puller, size_t *count, struct arena *arena,
                                struct error *err);

void puller_release(struct row_puller *puller);
