#include "format/parquet/read/decompress.h"

#include "format/parquet/thrift.h"

#include <brotli/decode.h>
#include <endian.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

static enum decoded whole_if(bool ok)
{
    return ok ? DECODED_MEMBER : DECODED_DAMAGE;
}

static bool decompress_lz4(struct str in, char *out, size_t len)
{
    return LZ4_decompress_safe(in.bytes, out, (int)in.len, (int)len) == (int)len;
}

/* Hadoop puts two big-endian sizes before each block: the plain one, and then the stored one. */
static bool decompress_hadoop_lz4(struct str stored, char *out, size_t len)
{
    struct bytes_in in = { stored };

    while (in.rest.len >= sizeof(uint64_t)) {
        uint64_t sizes = be64toh(load_u64(in_bytes(&in, sizeof sizes).bytes));
        size_t plain = sizes >> 32;

        if (plain > len || !decompress_lz4(in_bytes(&in, (uint32_t)sizes), out, plain))
            return false;
        out += plain;
        len -= plain;
    }
    return !in.rest.len && !len;
}

/* A page may hold several members. */
static enum decoded decompress_gzip(struct decompressor *decompressor, struct transfer transfer)
{
    const struct codec *gzip = codec_named("gzip");
    enum decoded decoded = DECODED_MEMBER;

    if (!decompressor->gzip)
        decompressor->gzip = gzip->decoder_new(decompressor->context);
    if (!decompressor->gzip)
        return DECODED_NO_MEMORY;
    while (decoded == DECODED_MEMBER && transfer.in.len)
        decoded = gzip->decode(decompressor->gzip, &transfer);
    return whole_if(decoded == DECODED_MEMBER && !transfer.room);
}

static enum decoded decompress_zstd(struct decompressor *decompressor, struct str in, char *out,
                                    size_t len)
{
    if (!decompressor->zstd)
        decompressor->zstd = ZSTD_createDCtx();
    if (!decompressor->zstd)
        return DECODED_NO_MEMORY;
    return whole_if(ZSTD_decompressDCtx(decompressor->zstd, out, len, in.bytes, in.len) == len);
}

enum decoded decompress_page(struct decompressor *decompressor, enum parquet_codec codec,
                             struct str in, char *out, size_t len)
{
    size_t made = len;

    switch (codec) {
    case PARQUET_SNAPPY:
        return whole_if(snappy_uncompress(in.bytes, in.len, out, &made) == SNAPPY_OK &&
                        made == len);
    case PARQUET_GZIP:
        return decompress_gzip(decompressor, (struct transfer){ in, out, len, true, true });
    case PARQUET_BROTLI:
        return whole_if(BrotliDecoderDecompress(in.len, (const uint8_t *)in.bytes, &made,
                                                (uint8_t *)out) == BROTLI_DECODER_RESULT_SUCCESS &&
                        made == len);
    case PARQUET_ZSTD:
        return decompress_zstd(decompressor, in, out, len);
    case PARQUET_LZ4: /* writers have disagreed on whether this has Hadoop's frames */
        return whole_if(decompress_hadoop_lz4(in, out, len) || decompress_lz4(in, out, len));
    default:
        return whole_if(decompress_lz4(in, out, len));
    }
}

void decompressor_release(struct decompressor *decompressor)
{
    ZSTD_freeDCtx(decompressor->zstd);
    if (decompressor->gzip)
        codec_named("gzip")->decoder_free(decompressor->gzip);
}
