/* The codecs of pages. A page is one block, whose size is known in advance. */
#pragma once

#include "base/codec/codec.h"
#include "format/parquet/spec.h"

/* What one thread keeps from page to page. Only `context` need be set; the rest starts zeroed. */
struct decompressor {
    struct context *context;
    void *zstd, *gzip;
};

static inline bool parquet_codec_is_known(uint32_t codec)
{
    return codec <= PARQUET_LZ4_RAW && codec != PARQUET_LZO;
}

/* Gives DECODED_MEMBER where `in` holds exactly len bytes, in a known codec that compresses. */
enum decoded decompress_page(struct decompressor *decompressor, enum parquet_codec codec,
                             struct str in, char *out, size_t len);
void decompressor_release(struct decompressor *decompressor);
