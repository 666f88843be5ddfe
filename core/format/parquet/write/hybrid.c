#include "format/parquet/write/hybrid.h"

#include "format/parquet/write/thrift_out.h"

enum {
    GROUP = 8,         /* numbers are packed in groups of this many */
    LEAST_RUN = 24,    /* a shorter run saves less than its headers cost to read */
    MOST_PACKED = 4096 /* in one run, which some readers unpack whole */
};

void hybrid_put_run(struct buf *out, uint32_t number, size_t count, unsigned width)
{
    put_varint(out, count << 1);
    buf_add(out, &number, (width + 7) / 8);
}

static void put_packed(struct buf *out, const uint32_t *numbers, size_t count, unsigned width)
{
    size_t groups = (count + GROUP - 1) / GROUP, len = groups * width;

    put_varint(out, groups << 1 | 1);

    char *to = buf_reserve(out, len), *end = to + len;
    uint64_t bits = 0;
    unsigned held = 0;

    if (!to)
        return;
    for (size_t i = 0; i < count; i++) {
        bits |= (uint64_t)numbers[i] << held;
        held += width;
        memcpy(to, &bits, sizeof bits);
        to += held / 8;
        bits >>= held & ~7U;
        held %= 8;
    }
    to += held > 0;
    memset(to, 0, (size_t)(end - to));
    out->len += len;
}

static size_t run_length(const uint32_t *numbers, size_t count)
{
    size_t len = 1;

    while (len < count && numbers[len] == numbers[0])
        len++;
    return len;
}

static bool starts_run(const uint32_t *numbers, size_t count)
{
    return count >= LEAST_RUN && numbers[0] == numbers[LEAST_RUN - 1] &&
           !memcmp(numbers, numbers + 1, (LEAST_RUN - 1) * sizeof *numbers);
}

void hybrid_put(struct buf *out, const uint32_t *numbers, size_t count, unsigned width)
{
    while (count) {
        size_t len = 0;

        while (len < min_size(count, MOST_PACKED) && !starts_run(numbers + len, count - len))
            len = min_size(len + GROUP, count);
        if (len) {
            put_packed(out, numbers, len, width);
        } else {
            len = run_length(numbers, count);
            hybrid_put_run(out, numbers[0], len, width);
        }
        numbers += len;
        count -= len;
    }
}
