/* A puller hands out the rows of a second stream, in counts that match the batches of the first. */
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

/* Make sure that a row is left in puller->rows. Gives FLOW_DONE at the end. */
enum flow puller_fill(struct row_puller *puller, struct error *err);

/* Copy the next *count rows, or as many as there are, for rows_decode. NULL on failure. */
const struct value *puller_take(struct row_puller *puller, size_t *count, struct arena *arena,
                                struct error *err);

void puller_release(struct row_puller *puller);
