#include "store/packed.h"

#include "base/simd/bit_unpack.h"
#include "batch/value.h"

enum {
    DELTAS = 128,
    WIDEST_LOADED = 56, /* at any bit offset, one load still holds this many */
    SAMPLE = 32,        /* integers that tell whether deltas are worth a try */
    DELTA_GAIN = 3,     /* bits that deltas must save, as they allow no random access */
};

static unsigned range_width(struct range range)
{
    uint64_t extent = (uint64_t)range.most - (uint64_t)range.least;
    unsigned width = extent ? 64 - (unsigned)__builtin_clzll(extent) : 0;

    return width > WIDEST_LOADED ? 64 : width;
}

void pack_word(struct buf *out, uint64_t word)
{
    buf_add(out, &word, sizeof word);
}

void pack_text(struct buf *out, struct str text)
{
    pack_word(out, text.len);
    buf_add_str(out, text);
}

/* Integers are combined `together` at a time, which shortens the chain of dependent operations. */
static ALWAYS_INLINE void pack_joined(char *restrict to, const uint64_t *restrict integers,
                                      size_t count, unsigned width, uint64_t base,
                                      unsigned together)
{
    uint64_t waiting = 0;
    unsigned held = 0;

    for (size_t i = 0; i < count; i += together) {
        uint64_t joined = 0;

#pragma GCC unroll 8
        for (unsigned k = 0; k < together; k++)
            joined |= (integers[i + k] - base) << k * width;
        waiting |= joined << held;
        held += width * together;
        memcpy(to, &waiting, sizeof waiting);
        to += held / 8;
        waiting = width == 64 ? 0 : waiting >> (held & ~7U);
        held %= 8;
    }
}

static void pack_bits(struct buf *out, const uint64_t *integers, size_t count, unsigned width,
                      uint64_t base)
{
    size_t len = (count * width + 7) / 8, most = count & ~(size_t)7; /* these end on a byte */
    char *to = buf_reserve(out, len + sizeof base);

    if (!to || !width)
        return;
    if (width <= WIDEST_LOADED / 8)
        pack_joined(to, integers, most, width, base, 8);
    else if (width <= WIDEST_LOADED / 4)
        pack_joined(to, integers, most, width, base, 4);
    else if (width <= WIDEST_LOADED / 2)
        pack_joined(to, integers, most, width, base, 2);
    else
        most = 0;
    pack_joined(to + most * width / 8, integers + most, count - most, width, base, 1);
    out->len += len;
}

static void pack_in_range(struct buf *out, const uint64_t *integers, size_t count,
                          struct range range)
{
    buf_add_byte(out, (char)range_width(range));
    pack_word(out, (uint64_t)range.least);
    pack_bits(out, integers, count, range_width(range), (uint64_t)range.least);
}

void pack_up_to(struct buf *out, const uint64_t *integers, size_t count, uint32_t most)
{
    pack_in_range(out, integers, count, (struct range){ 0, most });
}

static bool looks_sorted(const uint64_t *integers, size_t count)
{
    struct range deltas = { INT64_MAX, INT64_MIN }, ends = deltas;

    for (size_t i = 1; i < min_size(count, SAMPLE); i++)
        range_add(&deltas, integers[i] - integers[i - 1]);
    range_add(&ends, integers[0]);
    range_add(&ends, integers[count / 2]);
    range_add(&ends, integers[count - 1]);
    return count > SAMPLE && range_width(deltas) + DELTA_GAIN <= range_width(ends);
}

void pack_integers(struct buf *out, const struct simd *simd, uint64_t *integers, size_t count)
{

    if (!looks_sorted(integers, count)) {
        pack_in_range(out, integers, count, simd->range(integers, count));
        return;
    }

    uint64_t first = integers[0];

    for (size_t i = count - 1; i; i--)
        integers[i] -= integers[i - 1];
    integers[0] = integers[1];

    struct range deltas = simd->range(integers, count);

    buf_add_byte(out, (char)(range_width(deltas) + DELTAS));
    pack_word(out, (uint64_t)deltas.least);
    pack_word(out, first - integers[0]);
    pack_bits(out, integers, count, range_width(deltas), (uint64_t)deltas.least);
}

void pack_within(struct buf *out, const struct simd *simd, uint64_t *integers, size_t count,
                 struct range range)
{
    if (looks_sorted(integers, count))
        pack_integers(out, simd, integers, count);
    else
        pack_in_range(out, integers, count, range);
}

struct str unpack_bytes(struct unpacker *in, uint64_t len)
{
    struct str bytes = { in->rest.bytes, len };

    in->failed |= len > in->rest.len;
    if (in->failed)
        return (struct str){ value_no_text, 0 };
    in->rest = str_after(in->rest, len);
    return bytes;
}

uint8_t unpack_byte(struct unpacker *in)
{
    return (uint8_t)unpack_bytes(in, 1).bytes[0];
}

uint64_t unpack_word(struct unpacker *in)
{
    return load_u64(unpack_bytes(in, sizeof(uint64_t)).bytes);
}

struct str unpack_text(struct unpacker *in)
{
    return unpack_bytes(in, unpack_word(in));
}

void *unpack_alloc(struct unpacker *in, size_t count, size_t size)
{
    void *items = in->failed ? NULL : arena_alloc(in->arena, count * size);

    if (!items && !in->failed)
        in->failed = in->no_memory = true;
    return items;
}

void packed_expand(struct packed packed, size_t count, int64_t *restrict out)
{
    if (packed.width <= UNPACKED_WIDTH_MAX)
        bits_unpack_wide(packed.bits, (unsigned)packed.width, count, packed.base, out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)packed_at(packed, i);
}

static struct packed add_up_deltas(struct unpacker *in, struct packed deltas, size_t count,
                                   uint64_t sum)
{
    uint64_t *sums = unpack_alloc(in, count, sizeof *sums);

    if (!sums)
        return (struct packed){ value_no_text };
    for (size_t i = 0; i < count; i++) {
        sum += packed_at(deltas, i);
        sums[i] = sum;
    }
    return (struct packed){ (const char *)sums, 0, UINT64_MAX, 64 };
}

struct packed unpack_integers(struct unpacker *in, size_t count)
{
    uint8_t form = unpack_byte(in);
    struct packed packed = { .width = form % DELTAS, .base = unpack_word(in) };
    uint64_t start = form & DELTAS ? unpack_word(in) : 0;

    in->failed |= packed.width > WIDEST_LOADED && packed.width != 64;
    packed.bits = unpack_bytes(in, (count * packed.width + 7) / 8).bytes;
    if (in->failed)
        return (struct packed){ value_no_text };
    packed.mask = packed.width == 64 ? UINT64_MAX : (UINT64_C(1) << packed.width) - 1;
    return form & DELTAS ? add_up_deltas(in, packed, count, start) : packed;
}
