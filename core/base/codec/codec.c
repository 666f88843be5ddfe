#include "base/codec/codec.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <strings.h>
#include <zstd.h>
#include <zstd_errors.h>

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

/*
 * Compressed data declares the window that its decoder needs, which must fit the memory budget. The
 * windows of the usual levels are allowed under any budget.
 */
static uint64_t window_limit(const struct context *context)
{
    return max_size(context->memory + context->memory_held_back, 16 << 20);
}

static void advance(struct transfer *transfer, size_t used, size_t made)
{
    transfer->in = str_after(transfer->in, used);
    transfer->out += made;
    transfer->room -= made;
}

/* gzip */

static bool gzip_has_magic(struct str head)
{
    return str_starts_with(head, STR("\x1f\x8b\x08"));
}

/* isal_inflate forgets the flags of a header that comes in two pieces, so that is read apart. */
struct gzip_decoder {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool in_header;
};

static void *gzip_decoder_new(UNUSED const struct context *context)
{
    return malloc(sizeof(struct gzip_decoder));
}

static enum decoded gzip_decode(void *decoder, struct transfer *transfer)
{
    struct gzip_decoder *gzip = decoder;
    struct inflate_state *state = &gzip->state;
    int result = ISAL_DECOMP_OK;

    if (transfer->starts) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
        gzip->header = (struct isal_gzip_header){ 0 };
        gzip->in_header = true;
    }
    state->next_in = (uint8_t *)transfer->in.bytes;
    state->avail_in = clamp(transfer->in.len);
    state->next_out = (uint8_t *)transfer->out;
    state->avail_out = clamp(transfer->room);
    if (gzip->in_header)
        gzip->in_header = (result = isal_read_gzip_header(state, &gzip->header)) != ISAL_DECOMP_OK;
    if (!gzip->in_header)
        result = isal_inflate(state);
    advance(transfer, clamp(transfer->in.len) - state->avail_in,
            clamp(transfer->room) - state->avail_out);
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
        return DECODED_DAMAGE;
    return state->block_state == ISAL_BLOCK_FINISH ? DECODED_MEMBER : DECODED_SOME;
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
    return str_starts_with(head, STR("\x28\xb5\x2f\xfd"));
}

static void *zstd_decoder_new(const struct context *context)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    int log = 63 - __builtin_clzll(window_limit(context));
    int most = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;

    if (decoder)
        ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, log < most ? log : most);
    return decoder;
}

static enum decoded zstd_decode(void *decoder, struct transfer *transfer)
{
    ZSTD_inBuffer from = { transfer->in.bytes, transfer->in.len, 0 };
    ZSTD_outBuffer to = { transfer->out, transfer->room, 0 };
    size_t wanted = ZSTD_decompressStream(decoder, &to, &from);

    advance(transfer, from.pos, to.pos);
    if (!ZSTD_isError(wanted))
        return wanted ? DECODED_SOME : DECODED_MEMBER;
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge)
        return DECODED_OVER_BUDGET;
    return ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation ? DECODED_NO_MEMORY
                                                                     : DECODED_DAMAGE;
}

static void zstd_decoder_free(void *decoder)
{
    ZSTD_freeDCtx(decoder);
}

static bool zstd_encode(struct str in, int level, struct buf *out)
{
    size_t bound = ZSTD_compressBound(in.len);
    char *room = buf_reserve(out, bound);
    ZSTD_CCtx *encoder = room ? ZSTD_createCCtx() : NULL;

    if (!encoder)
        return false;
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel,
                           level_or(level, ZSTD_CLEVEL_DEFAULT, 1, ZSTD_maxCLevel()));
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);

    size_t len = ZSTD_compress2(encoder, room, bound, in.bytes, in.len);

    ZSTD_freeCCtx(encoder);
    out->len += ZSTD_isError(len) ? 0 : len;
    return !ZSTD_isError(len);
}

/* xz */

static bool xz_has_magic(struct str head)
{
    return str_starts_with(head, STR("\xfd"
                                     "7zXZ\0"));
}

struct xz_decoder {
    lzma_stream stream;
    const struct context *context;
};

static void *xz_decoder_new(const struct context *context)
{
    struct xz_decoder *xz = malloc(sizeof *xz);

    if (xz)
        *xz = (struct xz_decoder){ .context = context };
    return xz;
}

/* From 5.4 on, liblzma decodes the blocks that `xz -T` writes on several threads. */
static lzma_ret xz_start(struct xz_decoder *xz)
{
#if LZMA_VERSION_MAJOR * 100 + LZMA_VERSION_MINOR >= 504
    lzma_mt threading = { .threads = xz->context->threads,
                          .memlimit_threading = xz->context->memory / 8,
                          .memlimit_stop = window_limit(xz->context) };

    if (threading.threads > 1)
        return lzma_stream_decoder_mt(&xz->stream, &threading);
#endif
    return lzma_stream_decoder(&xz->stream, window_limit(xz->context), 0);
}

static enum decoded xz_decode(void *decoder, struct transfer *transfer)
{
    lzma_stream *stream = &((struct xz_decoder *)decoder)->stream;

    if (transfer->starts && xz_start(decoder) != LZMA_OK)
        return DECODED_NO_MEMORY;
    stream->next_in = (const uint8_t *)transfer->in.bytes;
    stream->avail_in = transfer->in.len;
    stream->next_out = (uint8_t *)transfer->out;
    stream->avail_out = transfer->room;

    lzma_ret result = lzma_code(stream, transfer->last ? LZMA_FINISH : LZMA_RUN);

    advance(transfer, transfer->in.len - stream->avail_in, transfer->room - stream->avail_out);
    if (result == LZMA_OK || result == LZMA_BUF_ERROR)
        return DECODED_SOME;
    if (result == LZMA_STREAM_END)
        return DECODED_MEMBER;
    if (result == LZMA_MEMLIMIT_ERROR)
        return DECODED_OVER_BUDGET;
    return result == LZMA_MEM_ERROR ? DECODED_NO_MEMORY : DECODED_DAMAGE;
}

static void xz_decoder_free(void *decoder)
{
    lzma_end(&((struct xz_decoder *)decoder)->stream);
    free(decoder);
}

/* A dictionary larger than the input gains nothing, and at level 9 takes 674 MB. */
static bool xz_encode(struct str in, int level, struct buf *out)
{
    size_t bound = lzma_stream_buffer_bound(in.len);
    lzma_options_lzma options;
    lzma_filter filters[] = { { LZMA_FILTER_LZMA2, &options }, { LZMA_VLI_UNKNOWN } };

    if (!buf_reserve(out, bound) || lzma_lzma_preset(&options, (uint32_t)level_or(level, 3, 0, 9)))
        return false;
    options.dict_size = (uint32_t)max_size(min_size(options.dict_size, in.len), LZMA_DICT_SIZE_MIN);
    return lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC64, NULL, (const uint8_t *)in.bytes,
                                     in.len, (uint8_t *)out->bytes, &out->len,
                                     out->len + bound) == LZMA_OK;
}

/* bzip2 */

/* Its first four bytes are plain text, so the mark of a block or of the end must follow. */
static bool bzip2_has_magic(struct str head)
{
    return head.len >= 10 && str_starts_with(head, STR("BZh")) && is_digit(head.bytes[3]) &&
           (!memcmp(head.bytes + 4, "1AY&SY", 6) || !memcmp(head.bytes + 4, "\x17rE8P\x90", 6));
}

static void *bzip2_decoder_new(UNUSED const struct context *context)
{
    return calloc(1, sizeof(bz_stream));
}

static enum decoded bzip2_decode(void *decoder, struct transfer *transfer)
{
    bz_stream *stream = decoder;

    if (transfer->starts) {
        BZ2_bzDecompressEnd(stream);
        if (BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
            return DECODED_NO_MEMORY;
    }
    stream->next_in = (char *)transfer->in.bytes;
    stream->avail_in = clamp(transfer->in.len);
    stream->next_out = transfer->out;
    stream->avail_out = clamp(transfer->room);

    int result = BZ2_bzDecompress(stream);

    advance(transfer, clamp(transfer->in.len) - stream->avail_in,
            clamp(transfer->room) - stream->avail_out);
    if (result == BZ_OK)
        return DECODED_SOME;
    if (result == BZ_STREAM_END)
        return DECODED_MEMBER;
    return result == BZ_MEM_ERROR ? DECODED_NO_MEMORY : DECODED_DAMAGE;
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

static void *lz4_decoder_new(UNUSED const struct context *context)
{
    LZ4F_dctx *decoder;

    return LZ4F_isError(LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION)) ? NULL : decoder;
}

static enum decoded lz4_decode(void *decoder, struct transfer *transfer)
{
    size_t used = transfer->in.len, made = transfer->room;
    size_t wanted = LZ4F_decompress(decoder, transfer->out, &made, transfer->in.bytes, &used, NULL);

    if (LZ4F_isError(wanted))
        return strstr(LZ4F_getErrorName(wanted), "allocation") ? DECODED_NO_MEMORY : DECODED_DAMAGE;
    advance(transfer, used, made);
    return wanted ? DECODED_SOME : DECODED_MEMBER;
}

static void lz4_decoder_free(void *decoder)
{
    LZ4F_freeDecompressionContext(decoder);
}

static bool lz4_encode(struct str in, int level, struct buf *out)
{
    LZ4F_preferences_t preferences = {
        .frameInfo = { .blockSizeID = LZ4F_max1MB,
                       .contentChecksumFlag = LZ4F_contentChecksumEnabled },
        .compressionLevel = level_or(level, 1, 1, 12),
    };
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

/* Skippable frames, which zstd and lz4 share. Each later frame tells which of them it is. */

static bool skippable_has_magic(struct str head)
{
    return head.len >= 4 && (head.bytes[0] & 0xf0) == 0x50 &&
           !memcmp(head.bytes + 1, "\x2a\x4d\x18", 3);
}

struct either_decoder {
    void *zstd, *lz4;
    bool is_lz4;
};

static void either_decoder_free(void *decoder)
{
    struct either_decoder *either = decoder;

    zstd_decoder_free(either->zstd);
    lz4_decoder_free(either->lz4);
    free(either);
}

static void *either_decoder_new(const struct context *context)
{
    struct either_decoder *either = malloc(sizeof *either);

    if (!either)
        return NULL;
    *either = (struct either_decoder){ zstd_decoder_new(context), lz4_decoder_new(context) };
    if (either->zstd && either->lz4)
        return either;
    either_decoder_free(either);
    return NULL;
}

static enum decoded either_decode(void *decoder, struct transfer *transfer)
{
    struct either_decoder *either = decoder;

    if (transfer->starts)
        either->is_lz4 = str_starts_with(transfer->in, STR("\x04"));
    return either->is_lz4 ? lz4_decode(either->lz4, transfer) : zstd_decode(either->zstd, transfer);
}

const struct codec *codec_detect(struct str head)
{
    static const struct codec either = { "zstd or lz4",       "",
                                         skippable_has_magic, either_decoder_new,
                                         either_decode,       either_decoder_free };

    if (either.has_magic(head))
        return &either;
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (codecs[i].has_magic(head))
            return &codecs[i];
    return NULL;
}

const struct codec *codec_for_path(const char *path)
{
    const char *extension = strrchr(path, '.');

    for (size_t i = 0; extension && i < COUNT_OF(codecs); i++)
        if (!strcasecmp(extension, codecs[i].extension))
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
