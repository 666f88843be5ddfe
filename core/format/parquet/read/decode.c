#include "format/parquet/read/decode.h"

#include "base/simd/bit_unpack.h"

enum { GROUP = 8 }; /* numbers are packed eight at a time, so a group ends on a byte */

struct str in_prefixed(struct bytes_in *in)
{
    struct str len = in_bytes(in, sizeof(uint32_t));

    return in_bytes(in, len.len ? load_u32(len.bytes) : 0);
}

/* Runs and bit packing */

/* With a limit up to 2^31, a number that is too large shows in the top bit of one of two terms. */
static bool all_below(const uint32_t *numbers, size_t count, uint32_t limit)
{
    uint32_t most = limit - 1;
    quad over = { 0 };
    size_t i = 0;

#pragma GCC unroll 4
    for (; i + 4 <= count; i += 4)
        over |= *(const quad *)&numbers[i] | (most - *(const quad *)&numbers[i]);
    for (; i < count; i++)
        over[0] |= numbers[i] | (most - numbers[i]);
    return !((over[0] | over[1] | over[2] | over[3]) >> 31);
}

static uint32_t read_repeated(struct bytes_in *in, unsigned bits)
{
    struct str bytes = in_bytes(in, (bits + 7) / 8);

    return (uint32_t)(load_u64(bytes.bytes) & ((UINT64_C(1) << 8 * bytes.len) - 1));
}

/* The last run may lack the bytes of the numbers that only fill its group. */
static void decode_packed_run(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count,
                              uint32_t *out)
{
    struct str packed = in_bytes(in, (count * bits + 7) / 8);

    if (in->failed)
        return;
    bits_unpack(packed.bytes, bits, count, out);
    if (limit < UINT64_C(1) << bits && !all_below(out, count, limit))
        in_fail(in);
}

static void decode_repeated_run(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count,
                                uint32_t *out)
{
    uint32_t number = read_repeated(in, bits);

    if (count && number >= limit)
        in_fail(in);
    for (uint32_t *to = out; to < out + count; to += GROUP)
        for (unsigned i = 0; i < GROUP; i++)
            to[i] = number;
}

void decode_hybrid(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count, uint32_t *out)
{
    if (bits > 32)
        in_fail(in);
    for (size_t done = 0, run; done < count && !in->failed; done += run) {
        uint64_t header = (uint32_t)in_varint(in);

        run = min_size(header & 1 ? header / 2 * GROUP : header / 2, count - done);
        (header & 1 ? decode_packed_run : decode_repeated_run)(in, bits, limit, run, out + done);
    }
}

bool hybrid_repeats(struct str encoded, unsigned bits, uint32_t number, size_t count)
{
    struct bytes_in in = { encoded };
    uint64_t header = in_varint(&in);

    return !(header & 1) && header / 2 >= count && read_repeated(&in, bits) == number && !in.failed;
}

void decode_bit_packed(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count,
                       uint32_t *out)
{
    const char *packed = in_bytes(in, (count * bits + 7) / 8).bytes;

    for (size_t i = 0; i < count && !in->failed; i++) {
        out[i] = (uint32_t)(__builtin_bswap64(load_u64(packed + i * bits / 8)) << i * bits % 8 >>
                            (64 - bits));
        if (out[i] >= limit)
            in_fail(in);
    }
}

/* Deltas */

static uint64_t bits_at(const char *packed, size_t bit, unsigned bits)
{
    unsigned __int128 window;

    memcpy(&window, packed + bit / 8, sizeof window);
    return (uint64_t)(window >> bit % 8) & (uint64_t)(((unsigned __int128)1 << bits) - 1);
}

/* Write integers of `width` bytes, into padded room. Sums wrap, as the writer's differences did. */
static void decode_deltas(struct bytes_in *in, size_t count, size_t width, char *out)
{
    uint64_t block = in_varint(in), miniblocks = in_varint(in), total = in_varint(in);
    uint64_t value = (uint64_t)in_zigzag(in), each = miniblocks ? block / miniblocks : 0;

    if (total < count || !each || each % GROUP || block > INT32_MAX)
        in_fail(in);
    memcpy(out, &value, sizeof value);
    for (size_t done = 1; done < count && !in->failed;) {
        uint64_t least = (uint64_t)in_zigzag(in);
        struct str widths = in_bytes(in, miniblocks);

        for (size_t m = 0; m < widths.len && done < count; m++) {
            unsigned bits = (uint8_t)widths.bytes[m];
            size_t run = min_size(each, count - done);

            if (bits > 64 || run * bits > in->rest.len * 8)
                in_fail(in);
            if (in->failed)
                return;

            const char *packed = in_bytes(in, min_size(each * bits / 8, in->rest.len)).bytes;

            for (size_t i = 0; i < run; i++) {
                value += least + bits_at(packed, i * bits, bits);
                memcpy(out + done++ * width, &value, sizeof value);
            }
        }
    }
}

/* One value more than the count fits, for the end of the last array. */
static uint32_t *decode_lengths(struct bytes_in *in, size_t count, struct arena *arena)
{
    uint32_t *lengths = ARENA_ARRAY(arena, uint32_t, count + 2);

    if (lengths)
        decode_deltas(in, count, sizeof *lengths, (char *)lengths);
    return lengths;
}

static bool decode_delta_lengths(struct bytes_in *in, struct arena *arena,
                                 struct plain_values *values)
{
    uint32_t *offsets = decode_lengths(in, values->count, arena);
    uint64_t total = 0;

    if (!offsets)
        return false;
    for (size_t i = 0; i < values->count && !in->failed; i++) {
        uint32_t len = offsets[i];

        offsets[i] = (uint32_t)total;
        total += len;
    }
    offsets[values->count] = (uint32_t)total;
    values->offsets = offsets;
    values->bytes = in_bytes(in, total).bytes;
    return true;
}

/* Each array is some bytes from the front of the one before, and then a suffix of its own. */
static bool decode_delta_arrays(struct bytes_in *in, struct arena *arena,
                                struct plain_values *values)
{
    struct plain_values suffixes = { .count = values->count };
    uint32_t *shared = decode_lengths(in, values->count, arena);
    uint32_t *offsets = ARENA_ARRAY(arena, uint32_t, values->count + 1);
    uint64_t total = 0, len = 0;

    if (!shared || !offsets || !decode_delta_lengths(in, arena, &suffixes))
        return false;
    for (size_t i = 0; i < values->count && !in->failed; i++) {
        bool fits = shared[i] <= len;

        len = shared[i] + plain_array(&suffixes, i).len;
        offsets[i] = (uint32_t)total;
        total += len;
        if (!fits || total > PAGE_BYTES_MAX || (values->width && len != values->width))
            in_fail(in);
    }
    if (in->failed)
        return true;

    char *bytes = arena_alloc(arena, total);

    offsets[values->count] = (uint32_t)total;
    for (size_t i = 0; bytes && i < values->count; i++) {
        struct str suffix = plain_array(&suffixes, i);

        if (shared[i])
            memcpy(bytes + offsets[i], bytes + offsets[i - 1], shared[i]);
        memcpy(bytes + offsets[i] + shared[i], suffix.bytes, suffix.len);
    }
    values->bytes = bytes;
    values->offsets = offsets;
    return bytes;
}

static bool decode_delta_integers(struct bytes_in *in, struct arena *arena,
                                  struct plain_values *values)
{
    char *bytes = arena_alloc(arena, ((size_t)values->count + 2) * values->width);

    if (bytes)
        decode_deltas(in, values->count, values->width, bytes);
    values->bytes = bytes;
    return bytes;
}

/* The others */

static bool decode_plain_arrays(struct bytes_in *in, struct arena *arena,
                                struct plain_values *values)
{
    struct str all = in->rest;
    size_t count = values->count, at = 0, i = 0;

    if (count > all.len / sizeof(uint32_t)) {
        in_fail(in);
        return true;
    }

    uint32_t *offsets = ARENA_ARRAY(arena, uint32_t, count + 1);

    if (!offsets)
        return false;
    for (; i < count && at <= all.len; i++) {
        offsets[i] = (uint32_t)(at + sizeof(uint32_t));
        at += sizeof(uint32_t) + load_u32(all.bytes + at);
    }
    offsets[i] = (uint32_t)(at + sizeof(uint32_t));
    values->bytes = in_bytes(in, at).bytes;
    values->offsets = offsets;
    values->gap = sizeof(uint32_t);
    return true;
}

static bool decode_booleans(struct bytes_in *in, enum parquet_encoding encoding,
                            struct arena *arena, struct plain_values *values)
{
    size_t count = values->count, groups = (count + GROUP - 1) / GROUP;
    struct bytes_in packed = { encoding == PARQUET_RLE ? in_prefixed(in) : in_bytes(in, groups) };

    if (in->failed)
        return true;

    uint32_t *truths = ARENA_ARRAY(arena, uint32_t, count);
    char *bytes = (char *)truths;

    if (!truths)
        return false;
    if (encoding == PARQUET_RLE)
        decode_hybrid(&packed, 1, 2, count, truths);
    else
        bits_unpack(packed.rest.bytes, 1, count, truths);
    in->failed = packed.failed;
    for (size_t i = 0; i < count && !packed.failed; i++)
        bytes[i] = (char)truths[i];
    values->bytes = bytes;
    return true;
}

/* The first bytes of all the values come first, then their second bytes, and so on. */
static bool decode_split_streams(struct bytes_in *in, struct arena *arena,
                                 struct plain_values *values)
{
    size_t count = values->count, width = values->width;
    const char *streams = in_bytes(in, count * width).bytes;

    if (in->failed || in->rest.len) {
        in_fail(in);
        return true;
    }

    char *bytes = arena_alloc(arena, count * width + sizeof(int64_t));

    for (size_t i = 0; bytes && i < count; i++)
        for (size_t stream = 0; stream < width; stream++)
            bytes[i * width + stream] = streams[stream * count + i];
    values->bytes = bytes;
    return bytes;
}

bool encoding_fits(uint32_t encoding, enum parquet_type type)
{
    switch (encoding) {
    case PARQUET_RLE:
        return type == PARQUET_BOOLEAN;
    case PARQUET_DELTA_BINARY_PACKED:
        return type == PARQUET_INT32 || type == PARQUET_INT64;
    case PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        return type == PARQUET_BYTE_ARRAY;
    case PARQUET_DELTA_BYTE_ARRAY:
        return type >= PARQUET_BYTE_ARRAY;
    case PARQUET_BYTE_STREAM_SPLIT:
        return type != PARQUET_BOOLEAN && type != PARQUET_BYTE_ARRAY;
    default:
        return encoding == PARQUET_PLAIN;
    }
}

bool decode_values(struct bytes_in *in, enum parquet_encoding encoding,
                   const struct parquet_leaf *leaf, uint32_t count, struct arena *arena,
                   struct plain_values *values)
{
    *values = (struct plain_values){ in->rest.bytes, count, leaf->width };
    if (!count)
        return true;
    if (leaf->type == PARQUET_BOOLEAN)
        return decode_booleans(in, encoding, arena, values);
    if (encoding == PARQUET_DELTA_BINARY_PACKED)
        return decode_delta_integers(in, arena, values);
    if (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY)
        return decode_delta_lengths(in, arena, values);
    if (encoding == PARQUET_DELTA_BYTE_ARRAY)
        return decode_delta_arrays(in, arena, values);
    if (encoding == PARQUET_BYTE_STREAM_SPLIT)
        return decode_split_streams(in, arena, values);
    if (!leaf->width)
        return decode_plain_arrays(in, arena, values);
    in_bytes(in, (uint64_t)count * leaf->width);
    return true;
}
