#include "store/packed.h"

#include "batch/value.h"

enum {
    STEPS = 128,
    WIDEST_LOADED = 56, /* at any bit offset, one load still holds this many */
    STEPS_GAIN = 3,     /* bits that steps must save, since they cannot be read out of order */
};

struct range {
    int64_t least, most;
};

static inline void range_add(struct range *range, uint64_t integer)
{
    int64_t n = (int64_t)integer;

    range->least = n < range->least ? n : range->least;
    range->most = n > range->most ? n : range->most;
}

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

void pack_constant(struct buf *out, uint64_t integer)
{
    buf_add_byte(out, 0);
    pack_word(out, integer);
}

/* `stepping` is all ones to take the previous integer from each, and else zero. */
static void pack_bits(struct buf *out, const uint64_t *integers, size_t count, unsigned width,
                      uint64_t base, uint64_t stepping)
{
    size_t len = (count * width + 7) / 8;
    char *to = buf_reserve(out, len + sizeof base);
    uint64_t waiting = 0, previous = integers[0] - base;
    unsigned held = 0;

    if (!to || !width)
        return;
    for (size_t i = 0; i < count; i++) {
        waiting |= (integers[i] - (previous & stepping) - base) << held;
        previous = integers[i];
        held += width;
        memcpy(to, &waiting, sizeof waiting);
        to += held / 8;
        waiting = width == 64 ? 0 : waiting >> (held & ~7U);
        held %= 8;
    }
    out->len += len;
}

void pack_integers(struct buf *out, const uint64_t *integers, size_t count)
{
    if (count < 2) {
        pack_constant(out, count ? integers[0] : 0);
        return;
    }

    struct range values = { (int64_t)integers[0], (int64_t)integers[0] };
    struct range steps = { INT64_MAX, INT64_MIN };

    for (size_t i = 1; i < count; i++) {
        range_add(&values, integers[i]);
        range_add(&steps, integers[i] - integers[i - 1]);
    }

    bool stepping = range_width(steps) + STEPS_GAIN <= range_width(values);
    struct range range = stepping ? steps : values;
    unsigned width = range_width(range);

    buf_add_byte(out, (char)(width + (stepping ? STEPS : 0)));
    pack_word(out, (uint64_t)range.least);
    if (stepping)
        pack_word(out, integers[0] - (uint64_t)range.least);
    pack_bits(out, integers, count, width, (uint64_t)range.least, stepping ? UINT64_MAX : 0);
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

static struct packed add_up_steps(struct unpacker *in, struct packed steps, size_t count,
                                  uint64_t sum)
{
    uint64_t *sums = unpack_alloc(in, count, sizeof *sums);

    if (!sums)
        return (struct packed){ value_no_text };
    for (size_t i = 0; i < count; i++)
        sums[i] = sum += packed_at(steps, i);
    return (struct packed){ (const char *)sums, 0, UINT64_MAX, 64 };
}

struct packed unpack_integers(struct unpacker *in, size_t count)
{
    uint8_t form = (uint8_t)unpack_bytes(in, 1).bytes[0];
    struct packed packed = { .width = form % STEPS, .base = unpack_word(in) };
    uint64_t start = form & STEPS ? unpack_word(in) : 0;

    in->failed |= packed.width > WIDEST_LOADED && packed.width != 64;
    packed.bits = unpack_bytes(in, (count * packed.width + 7) / 8).bytes;
    if (in->failed)
        return (struct packed){ value_no_text };
    packed.mask = packed.width == 64 ? UINT64_MAX : (UINT64_C(1) << packed.width) - 1;
    return form & STEPS ? add_up_steps(in, packed, count, start) : packed;
}
