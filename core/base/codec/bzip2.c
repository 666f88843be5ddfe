/*
 * bzip2 is slow, but its blocks stand alone. Each is found by its mark, which may start at any bit,
 * and is handed to libbz2 as a stream of its own, several at once.
 *
 *   stream = "BZh" DIGIT { BLOCK_MARK crc data } END_MARK crc, padded to a byte
 *
 * Data may hold a mark by chance. The block before it then fails, and is tried again with more.
 */
#include "base/codec/bzip2.h"

#include "base/os/parallel.h"

#include <bzlib.h>
#include <stdlib.h>

#define BLOCK_MARK 0x314159265359ULL
#define END_MARK 0x177245385090ULL

enum {
    MARK_BITS = 48,
    CRC_BITS = 32,
    PACKED_BYTES = 3 << 20, /* no block is longer: it has 900,000 codes of at most 20 bits */
    AHEAD_BYTES = 2 << 20,  /* of a block's text; the rest is decoded as it is wanted */
    BLOCK_MEMORY = 8 << 20, /* roughly, while it is being decoded */
    BLOCKS_MAX = 64,
    CHANCE_MARKS_MAX = 3, /* in one block */
};

struct stream_position {
    size_t bit;
    bool in_stream;
    uint32_t crc; /* of the stream's blocks so far */
};

struct block {
    struct stream_position start;
    size_t end; /* bit */
    struct buf packed, text;
    size_t given; /* of text */
    bz_stream stream;
    int result;
};

struct bzip2 {
    struct context team; /* has only threads: a few blocks are not worth cancelling */
    struct buf held;     /* input, of which `next` is the first that no block has taken */
    struct stream_position next;
    size_t searched;       /* the block at `next` does not end before this bit */
    unsigned chance_marks; /* that it is thought to hold */
    struct block blocks[BLOCKS_MAX];
    size_t count, given, most;
    bool may_be_second[256]; /* of the bytes that a mark touches */
};

void *bzip2_decoder_new(const struct context *context)
{
    struct bzip2 *bzip2 = calloc(1, sizeof *bzip2);

    if (bzip2) {
        bzip2->team.threads = context->threads;
        bzip2->most = min_size(min_size(4 * max_size(context->threads, 1), BLOCKS_MAX),
                               context->memory / 4 / BLOCK_MEMORY + 1);
    }
    for (unsigned shift = 0; bzip2 && shift < 8; shift++)
        bzip2->may_be_second[BLOCK_MARK >> (32 + shift) & 0xff] =
            bzip2->may_be_second[END_MARK >> (32 + shift) & 0xff] = true;
    return bzip2;
}

void bzip2_decoder_free(void *decoder)
{
    struct bzip2 *bzip2 = decoder;

    for (struct block *block = bzip2->blocks; block < bzip2->blocks + bzip2->most; block++) {
        BZ2_bzDecompressEnd(&block->stream);
        buf_release(&block->packed);
        buf_release(&block->text);
    }
    buf_release(&bzip2->held);
    free(bzip2);
}

/* At most 56 bits. */
static uint64_t bits_at(const struct buf *bytes, size_t bit, unsigned count)
{
    return __builtin_bswap64(load_u64(bytes->bytes + bit / 8)) << bit % 8 >> (64 - count);
}

static bool has_bits(const struct bzip2 *bzip2, size_t bit, size_t count)
{
    return bit + count <= 8 * bzip2->held.len;
}

static bool find_mark(struct bzip2 *bzip2)
{
    size_t bit = max_size(bzip2->searched, bzip2->next.bit + MARK_BITS + CRC_BITS);

    for (uint64_t bits; has_bits(bzip2, bit, MARK_BITS); bit++) {
        if (!bzip2->may_be_second[(uint8_t)bzip2->held.bytes[bit / 8 + 1]])
            bit |= 7;
        else if ((bits = bits_at(&bzip2->held, bit, MARK_BITS)) == BLOCK_MARK || bits == END_MARK)
            break;
    }
    bzip2->searched = bit;
    return has_bits(bzip2, bit, MARK_BITS);
}

enum step { STEP_TAKEN, STEP_NEEDS_INPUT, STEP_DAMAGED };

static enum step take_header(struct bzip2 *bzip2)
{
    struct stream_position *next = &bzip2->next;
    const char *at = bzip2->held.bytes + next->bit / 8;

    if (has_bits(bzip2, next->bit, 8) && !*at) { /* padding */
        next->bit += 8;
        return STEP_TAKEN;
    }
    if (!has_bits(bzip2, next->bit, 32))
        return STEP_NEEDS_INPUT;
    if (memcmp(at, "BZh", 3) || !is_digit(at[3]))
        return STEP_DAMAGED;
    *next = (struct stream_position){ next->bit + 32, .in_stream = true };
    return STEP_TAKEN;
}

/* Take a header, a block or the end of a stream. */
static enum step take_next(struct bzip2 *bzip2)
{
    struct stream_position *next = &bzip2->next;

    if (!next->in_stream)
        return take_header(bzip2);
    if (!has_bits(bzip2, next->bit, MARK_BITS + CRC_BITS))
        return STEP_NEEDS_INPUT;

    uint64_t mark = bits_at(&bzip2->held, next->bit, MARK_BITS);
    uint32_t crc = (uint32_t)bits_at(&bzip2->held, next->bit + MARK_BITS, CRC_BITS);

    if (mark == END_MARK && crc == next->crc) {
        *next = (struct stream_position){ (next->bit + MARK_BITS + CRC_BITS + 7) / 8 * 8 };
        return STEP_TAKEN;
    }
    if (mark != BLOCK_MARK)
        return STEP_DAMAGED;
    if (!find_mark(bzip2))
        return bzip2->searched - next->bit > 8 * (size_t)PACKED_BYTES ? STEP_DAMAGED
                                                                      : STEP_NEEDS_INPUT;
    bzip2->blocks[bzip2->count].start = *next;
    bzip2->blocks[bzip2->count++].end = bzip2->searched;
    *next =
        (struct stream_position){ bzip2->searched, true, (next->crc << 1 | next->crc >> 31) ^ crc };
    return STEP_TAKEN;
}

static void put_bits(char *bytes, size_t bit, uint64_t value, unsigned count)
{
    for (; count--; bit++)
        bytes[bit / 8] =
            (char)((bytes[bit / 8] & ~(0x80 >> bit % 8)) | (value >> count & 1) << (7 - bit % 8));
}

/* The checksum of a stream of one block is that of the block. */
static bool make_stream(const struct buf *held, struct block *block)
{
    size_t start = block->start.bit, bits = block->end - start,
           len = (bits + MARK_BITS + CRC_BITS + 7) / 8;

    block->packed.len = 0;
    buf_add_text(&block->packed, "BZh9");
    buf_repeat(&block->packed, 0, len);
    if (block->packed.failed)
        return false;

    char *to = block->packed.bytes + strlen("BZh9");

    for (size_t i = 0; 8 * i < bits; i++)
        to[i] = (char)bits_at(held, start + 8 * i, 8);
    put_bits(to, bits, END_MARK, MARK_BITS);
    put_bits(to, bits + MARK_BITS, bits_at(held, start + MARK_BITS, CRC_BITS), CRC_BITS);
    block->stream.next_in = block->packed.bytes;
    block->stream.avail_in = (unsigned)block->packed.len;
    return true;
}

static void decode_more(struct block *block)
{
    block->text.len = block->given = 0;
    block->stream.next_out = buf_reserve(&block->text, AHEAD_BYTES);
    block->stream.avail_out = AHEAD_BYTES;
    block->result = block->stream.next_out ? BZ2_bzDecompress(&block->stream) : BZ_MEM_ERROR;
    block->text.len = AHEAD_BYTES - block->stream.avail_out;
    if (block->result == BZ_OK && block->stream.avail_out)
        block->result = BZ_UNEXPECTED_EOF;
}

static bool start_block(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct bzip2 *bzip2 = arg;
    struct block *block = &bzip2->blocks[task];

    BZ2_bzDecompressEnd(&block->stream);
    block->result = BZ_MEM_ERROR;
    if (make_stream(&bzip2->held, block) && BZ2_bzDecompressInit(&block->stream, 0, 0) == BZ_OK)
        decode_more(block);
    return true;
}

/* Leave the first block that has failed, and those after it, to be taken again. */
static void doubt_failure(struct bzip2 *bzip2)
{
    size_t sound = 0;

    while (sound < bzip2->count && bzip2->blocks[sound].result >= BZ_OK)
        sound++;
    if (sound)
        bzip2->chance_marks = 0;
    if (sound == bzip2->count || bzip2->blocks[sound].result == BZ_MEM_ERROR ||
        bzip2->chance_marks == CHANCE_MARKS_MAX)
        return;
    bzip2->next = bzip2->blocks[sound].start;
    bzip2->searched = bzip2->blocks[sound].end + 1;
    bzip2->chance_marks++;
    bzip2->count = sound;
}

/* Decode the next few blocks. Gives STEP_TAKEN if there were any. */
static enum step take_blocks(struct bzip2 *bzip2)
{
    size_t spent = bzip2->next.bit / 8;
    enum step step = STEP_TAKEN;

    buf_drop(&bzip2->held, spent);
    bzip2->next.bit -= 8 * spent;
    bzip2->searched -= min_size(bzip2->searched, 8 * spent);
    bzip2->count = bzip2->given = 0;
    while (step == STEP_TAKEN && bzip2->count < bzip2->most)
        step = take_next(bzip2);
    if (!bzip2->count)
        return step;
    parallel_for(&bzip2->team, bzip2->count, start_block, bzip2, &(struct error){ 0 });
    doubt_failure(bzip2);
    return STEP_TAKEN;
}

static enum decoded give_text(struct bzip2 *bzip2, struct transfer *transfer)
{
    while (bzip2->given < bzip2->count && transfer->room) {
        struct block *block = &bzip2->blocks[bzip2->given];

        if (block->result < BZ_OK)
            return block->result == BZ_MEM_ERROR ? DECODED_NO_MEMORY : DECODED_DAMAGE;

        size_t len = min_size(transfer->room, block->text.len - block->given);

        transfer->out = mempcpy(transfer->out, block->text.bytes + block->given, len);
        transfer->room -= len;
        block->given += len;
        if (block->given == block->text.len && block->result == BZ_OK)
            decode_more(block);
        else if (block->given == block->text.len)
            bzip2->given++;
    }
    return DECODED_SOME;
}

/* Input is gathered while it comes, until there is work for all threads. */
enum decoded bzip2_decode(void *decoder, struct transfer *transfer)
{
    struct bzip2 *bzip2 = decoder;
    size_t enough = bzip2->most * (AHEAD_BYTES / 8),
           waiting = bzip2->held.len - bzip2->next.bit / 8;
    enum step step = STEP_TAKEN;

    while (step == STEP_TAKEN && bzip2->given == bzip2->count &&
           (waiting >= enough || !transfer->in.len))
        step = take_blocks(bzip2);
    if (bzip2->given < bzip2->count)
        return give_text(bzip2, transfer);
    if (step == STEP_DAMAGED || (transfer->last && !transfer->in.len && bzip2->chance_marks))
        return DECODED_DAMAGE;
    buf_add_str(&bzip2->held, transfer->in);
    transfer->in = str_after(transfer->in, transfer->in.len);
    if (bzip2->held.failed)
        return DECODED_NO_MEMORY;
    return !bzip2->next.in_stream && !has_bits(bzip2, bzip2->next.bit, 8) ? DECODED_MEMBER
                                                                          : DECODED_SOME;
}
