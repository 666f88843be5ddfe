/* Compressing pages with zstd. */
#pragma once

#include "base/buf.h"

#include <zstd.h>

enum page_method {
    PAGE_BY_MATCHES,
    PAGE_BY_ENTROPY, /* Huffman coding alone, which takes a third of the time */
};

/* Replace what `out` holds with a page, compressed. A failure is left in the buffer. */
void compress_page(ZSTD_CCtx *zstd, enum page_method method, struct str page, struct buf *out);

/* The method for pages of numbers that are like this one. */
enum page_method method_for_numbers(ZSTD_CCtx *zstd, struct str page, struct buf *scratch);
