#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */

#include "format/parquet/write/compress.h"

enum { LEVEL = 1, SAMPLE_BYTES = 32 << 10 };

void compress_page(ZSTD_CCtx *zstd, enum page_method method, struct str page, struct buf *out)
{
    size_t room = ZSTD_compressBound(page.len);

    out->len = 0;
    if (!buf_reserve(out, room))
        return;

    /* At this level, the target length is the stride of the search for matches. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength,
                           method == PAGE_BY_ENTROPY ? ZSTD_TARGETLENGTH_MAX : 0);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);

    size_t len = ZSTD_compress2(zstd, out->bytes, room, page.bytes, page.len);

    out->failed |= ZSTD_isError(len);
    out->len = out->failed ? 0 : len;
}

/*
 * In scattered numbers the only matches are their high bytes, which Huffman coding shrinks nearly
 * as well. A match for each number slows the reader too, so matches must save an eighth.
 */
enum page_method method_for_numbers(ZSTD_CCtx *zstd, struct str page, struct buf *scratch)
{
    if (page.len < 2 * SAMPLE_BYTES)
        return PAGE_BY_MATCHES;

    struct str sample = str_after(page, page.len - SAMPLE_BYTES);

    compress_page(zstd, PAGE_BY_ENTROPY, sample, scratch);

    size_t by_entropy = scratch->len;

    compress_page(zstd, PAGE_BY_MATCHES, sample, scratch);
    return scratch->len < by_entropy - by_entropy / 8 ? PAGE_BY_MATCHES : PAGE_BY_ENTROPY;
}
