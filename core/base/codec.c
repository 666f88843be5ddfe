#include "base/codec.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

/* The libraries count in 32 bits. */
static uint32_t clamp(size_t len)
{
    return (uint32_t)min_size(len, 1U << 30);
}

static int level_or(int level, int usual, int least, int most)
{
    return level == CODEC_DEFAULT_LEVEL ? usual
           : level < least              ? least
           : level > most               ? most
                                        : level;
}

/* gzip */

static bool gzip_has_magic(struct str head)
{
    return str_starts_with(head, STR("\x1f\x8b\x08"));
}

static void *gzip_decoder_new(void)
{
    struct inflate_state *state = malloc(sizeof *state);

    if (state) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
    }
    return state;
}

static bool gzip_decode(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                        bool *whole)
{
    struct inflate_state *state = decoder;

    if (state->block_state == ISAL_BLOCK_FINISH) {
        while (in->len && !in->bytes[0]) /* tapes and some archivers pad with zeros */
            *in = str_after(*in, 1);
        if (!in->len)
            return true;
        isal_inflate_reset(state);
        state->crc_flag = ISAL_GZIP;
    }
    state->next_in = (uint8_t *)in->bytes;
    state->avail_in = clamp(in->len);
    state->next_out = (uint8_t *)out;
    state->avail_out = clamp(room);
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return false;
    *in = str_after(*in, (size_t)((const char *)state->next_in - in->bytes));
    *made += (size_t)((char *)state->next_out - out);
    *whole = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

static bool gzip_encode(struct str in, int level, struct buf *out)
{
    size_t bound = in.len + in.len / 8 + 1024;
    char *room = buf_reserve(out, bound);
    struct isal_zstream *stream = malloc(sizeof *stream + ISAL_DEF_LVL3_DEFAULT);
    bool ok = room && stream;

    if (ok) {
        isal_deflate_stateless_init(stream);
        stream->level = (uint32_t)(level_or(level, 6, 1, 9) + 2) / 3;
        stream->level_buf = (uint8_t *)(stream + 1);
        stream->level_buf_size = ISAL_DEF_LVL3_DEFAULT;
        stream->gzip_flag = IGZIP_GZIP;
        stream->end_of_stream = 1;
        stream->next_in = (uint8_t *)in.bytes;
        stream->avail_in = (uint32_t)in.len;
        stream->next_out = (uint8_t *)room;
        stream->avail_out = (uint32_t)bound;
        ok = isal_deflate_stateless(stream) == COMP_OK;
        out->len += ok ? stream->total_out : 0;
    }
    free(stream);
    return ok;
}

/* zstd */

static bool zstd_has_magic(struct str head)
{
    bool skippable = head.len >= 4 && (head.bytes[0] & 0xf0) == 0x50 &&
                     !memcmp(head.bytes + 1, "\x2a\x4d\x18", 3);

    return skippable || str_starts_with(head, STR("\x28\xb5\x2f\xfd"));
}

static void *zstd_decoder_new(void)
{
    return ZSTD_createDCtx();
}

static bool zstd_decode(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                        bool *whole)
{
    ZSTD_inBuffer from = { in->bytes, in->len, 0 };
    ZSTD_outBuffer to = { out, room, 0 };
    size_t wanted = ZSTD_decompressStream(decoder, &to, &from);

    *in = str_after(*in, from.pos);
    *made += to.pos;
    *whole = !wanted;
    return !ZSTD_isError(wanted);
}

static void zstd_decoder_free(void *decoder)
{
    ZSTD_freeDCtx(decoder);
}

static bool zstd_encode(struct str in, int level, struct buf *out)
{
    size_t bound = ZSTD_compressBound(in.len);
    char *room = buf_reserve(out, bound);
    size_t len = room ? ZSTD_compress(room, bound, in.bytes, in.len, level_or(level, 3, 1, 19)) : 0;

    if (!room || ZSTD_isError(len))
        return false;
    out->len += len;
    return true;
}

/* xz */

static bool xz_has_magic(struct str head)
{
    return str_starts_with(head, STR("\xfd"
                                     "7zXZ\0"));
}

static void *xz_decoder_new(void)
{
    return calloc(1, sizeof(lzma_stream));
}

static bool xz_decode(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                      bool *whole)
{
    lzma_stream *stream = decoder;

    if ((*whole || !stream->internal) && lzma_stream_decoder(stream, UINT64_MAX, 0) != LZMA_OK)
        return false;
    stream->next_in = (const uint8_t *)in->bytes;
    stream->avail_in = in->len;
    stream->next_out = (uint8_t *)out;
    stream->avail_out = room;

    lzma_ret result = lzma_code(stream, LZMA_RUN);

    *in = str_after(*in, in->len - stream->avail_in);
    *made += room - stream->avail_out;
    *whole = result == LZMA_STREAM_END;
    return *whole || result == LZMA_OK || result == LZMA_BUF_ERROR;
}

static void xz_decoder_free(void *decoder)
{
    lzma_end(decoder);
    free(decoder);
}

static bool xz_encode(struct str in, int level, struct buf *out)
{
    size_t bound = lzma_stream_buffer_bound(in.len);

    return buf_reserve(out, bound) &&
           lzma_easy_buffer_encode((uint32_t)level_or(level, 3, 0, 9), LZMA_CHECK_CRC64, NULL,
                                   (const uint8_t *)in.bytes, in.len, (uint8_t *)out->bytes,
                                   &out->len, out->len + bound) == LZMA_OK;
}

/* bzip2 */

/* Its first four bytes are plain text, so the mark of a block or of the end must follow. */
static bool bzip2_has_magic(struct str head)
{
    return head.len >= 10 && str_starts_with(head, STR("BZh")) && is_digit(head.bytes[3]) &&
           (!memcmp(head.bytes + 4, "1AY&SY", 6) || !memcmp(head.bytes + 4, "\x17rE8P\x90", 6));
}

static void *bzip2_decoder_new(void)
{
    return calloc(1, sizeof(bz_stream));
}

static bool bzip2_decode(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                         bool *whole)
{
    bz_stream *stream = decoder;

    if (!stream->state && BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
        return false;
    stream->next_in = (char *)in->bytes;
    stream->avail_in = clamp(in->len);
    stream->next_out = out;
    stream->avail_out = clamp(room);

    int result = BZ2_bzDecompress(stream);

    *in = str_after(*in, (size_t)(stream->next_in - in->bytes));
    *made += (size_t)(stream->next_out - out);
    *whole = result == BZ_STREAM_END;
    if (*whole)
        BZ2_bzDecompressEnd(stream);
    return *whole || result == BZ_OK;
}

static void bzip2_decoder_free(void *decoder)
{
    BZ2_bzDecompressEnd(decoder);
    free(decoder);
}

static bool bzip2_encode(struct str in, int level, struct buf *out)
{
    unsigned len = (unsigned)(in.len + in.len / 100 + 1024);
    char *room = buf_reserve(out, len);

    if (!room || BZ2_bzBuffToBuffCompress(room, &len, (char *)in.bytes, (unsigned)in.len,
                                          level_or(level, 9, 1, 9), 0, 0) != BZ_OK)
        return false;
    out->len += len;
    return true;
}

/* lz4 */

static bool lz4_has_magic(struct str head)
{
    return str_starts_with(head, STR("\x04\x22\x4d\x18"));
}

static void *lz4_decoder_new(void)
{
    LZ4F_dctx *decoder;

    return LZ4F_isError(LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION)) ? NULL : decoder;
}

static bool lz4_decode(void *decoder, struct str *in, char *out, size_t room, size_t *made,
                       bool *whole)
{
    size_t used = in->len;
    size_t wanted = LZ4F_decompress(decoder, out, &room, in->bytes, &used, NULL);

    if (LZ4F_isError(wanted))
        return false;
    *in = str_after(*in, used);
    *made += room;
    *whole = !wanted;
    return true;
}

static void lz4_decoder_free(void *decoder)
{
    LZ4F_freeDecompressionContext(decoder);
}

static bool lz4_encode(struct str in, int level, struct buf *out)
{
    LZ4F_preferences_t preferences = { .compressionLevel = level_or(level, 1, 1, 12) };
    size_t bound = LZ4F_compressFrameBound(in.len, &preferences);
    char *room = buf_reserve(out, bound);
    size_t len = room ? LZ4F_compressFrame(room, bound, in.bytes, in.len, &preferences) : 0;

    if (!room || LZ4F_isError(len))
        return false;
    out->len += len;
    return true;
}

static const struct codec codecs[] = {
    { "gzip", ".gz", gzip_has_magic, gzip_decoder_new, gzip_decode, free, gzip_encode },
    { "zstd", ".zst", zstd_has_magic, zstd_decoder_new, zstd_decode, zstd_decoder_free,
      zstd_encode },
    { "xz", ".xz", xz_has_magic, xz_decoder_new, xz_decode, xz_decoder_free, xz_encode },
    { "bzip2", ".bz2", bzip2_has_magic, bzip2_decoder_new, bzip2_decode, bzip2_decoder_free,
      bzip2_encode },
    { "lz4", ".lz4", lz4_has_magic, lz4_decoder_new, lz4_decode, lz4_decoder_free, lz4_encode },
};

const struct codec *codec_detect(struct str head)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (codecs[i].has_magic(head))
            return &codecs[i];
    return NULL;
}

const struct codec *codec_for_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (str_ends_with(str_of(path), str_of(codecs[i].extension)))
            return &codecs[i];
    return NULL;
}

const struct codec *codec_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (!strcmp(name, codecs[i].name))
            return &codecs[i];
    return NULL;
}

/* No magic holds a newline, so a pipe's first line never waits for a second. */
bool codec_undecided(struct str head)
{
    return head.len < CODEC_MAGIC_MAX && !memchr(head.bytes, '\n', head.len) && !codec_detect(head);
}
