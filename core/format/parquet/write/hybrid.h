/* Writing Parquet's hybrid of run-length encoding and bit packing, for levels and for codes. */
#pragma once

#include "base/buf.h"

/* The bits that numbers up to `most` take, and at least one. */
static inline unsigned hybrid_width(size_t most)
{
    return 64 - (unsigned)__builtin_clzll(most | 1);
}

void hybrid_put_run(struct buf *out, uint32_t number, size_t count, unsigned width);
void hybrid_put(struct buf *out, const uint32_t *numbers, size_t count, unsigned width);
