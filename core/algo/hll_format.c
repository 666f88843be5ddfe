/*
 * Redis's form of a HyperLogLog:
 *
 *   "HYLL" | 0 dense, 1 sparse | three zeros | an 8-byte cached count, stale if its top bit is 1
 *
 * A dense body has six bits for each register, lowest first. A sparse one is runs of registers:
 *
 *   00nnnnnn            n + 1 that are empty
 *   01nnnnnn nnnnnnnn   likewise
 *   1rrrrrnn            n + 1 of rank r + 1
 *
 * What we write depends on the registers alone, so equal sketches are equal text.
 */
#include "algo/hll_format.h"

#include "base/codec/base64.h"

enum {
    HEADER_BYTES = 16,
    DENSE_BYTES = HEADER_BYTES + HLL_REGISTERS * 6 / 8,
    SPARSE_BYTES_MAX = 3000, /* that we write, as Redis does by default */
    SKETCH_BYTES_MAX = HEADER_BYTES + 2 * HLL_REGISTERS,
    SHORT_GAP_MAX = 64,
    RUN_MAX = 4,
    RUN_RANK_MAX = 32,
    LONG_GAP = 0x40,
    RUN = 0x80,
};

enum encoding { DENSE, SPARSE };

static uint8_t *put_header(uint8_t *to, enum encoding encoding)
{
    const uint8_t header[HEADER_BYTES] = {
        'H', 'Y', 'L', 'L', encoding, [HEADER_BYTES - 1] = 0x80
    };

    return mempcpy(to, header, sizeof header);
}

static uint8_t *put_gap(uint8_t *to, uint32_t registers)
{
    if (registers > SHORT_GAP_MAX)
        *to++ = (uint8_t)(LONG_GAP | (registers - 1) >> 8);
    if (registers)
        *to++ = (uint8_t)(registers - 1);
    return to;
}

/* Gives the length, or 0 if the sketch must be dense. */
static size_t write_sparse(uint8_t out[static DENSE_BYTES], const uint32_t *marks, size_t count)
{
    uint8_t *to = put_header(out, SPARSE);
    uint32_t next = 0;

    for (size_t i = 0, run; i < count; i += run) {
        uint32_t index = hll_mark_index(marks[i]), rank = hll_mark_rank(marks[i]);

        if (rank > RUN_RANK_MAX || to - out > SPARSE_BYTES_MAX)
            return 0;
        run = 1;
        while (run < RUN_MAX && i + run < count && marks[i + run] == hll_mark(index + run, rank))
            run++;
        to = put_gap(to, index - next);
        *to++ = (uint8_t)(RUN | (rank - 1) << 2 | (run - 1));
        next = index + run;
    }
    to = put_gap(to, HLL_REGISTERS - next);
    return to - out > SPARSE_BYTES_MAX ? 0 : (size_t)(to - out);
}

static size_t write_dense(uint8_t out[static DENSE_BYTES], const uint32_t *marks, size_t count)
{
    uint8_t *body = put_header(out, DENSE);

    memset(body, 0, DENSE_BYTES - HEADER_BYTES);
    for (size_t i = 0; i < count; i++) {
        size_t bit = 6 * (size_t)hll_mark_index(marks[i]);
        unsigned shifted = (unsigned)hll_mark_rank(marks[i]) << bit % 8;

        body[bit / 8] |= (uint8_t)shifted;
        if (shifted >> 8)
            body[bit / 8 + 1] |= (uint8_t)(shifted >> 8);
    }
    return DENSE_BYTES;
}

static struct str write_redis(const struct hll *hll, uint8_t out[static DENSE_BYTES])
{
    uint32_t marks[HLL_REGISTERS];
    size_t count = hll_marks(hll, marks), len = write_sparse(out, marks, count);

    return (struct str){ (const char *)out, len ? len : write_dense(out, marks, count) };
}

struct str sketch_to_redis(const struct hll *hll, struct arena *arena)
{
    uint8_t room[DENSE_BYTES];

    return arena_str(arena, write_redis(hll, room));
}

bool sketch_write(const struct hll *hll, struct arena *arena, struct value *value)
{
    uint8_t room[DENSE_BYTES];
    struct str bytes = write_redis(hll, room);
    char *text = arena_alloc(arena, base64_length(bytes.len));

    if (text)
        *value = value_of_text(VALUE_SKETCH, str_between(text, base64_encode(text, bytes)));
    return text;
}

static bool read_dense(struct str bytes, struct hll *into, struct pool *pool, struct error *err)
{
    const uint8_t *from = (const uint8_t *)bytes.bytes + HEADER_BYTES;
    uint8_t ranks[HLL_REGISTERS], highest = 0;

    if (bytes.len != DENSE_BYTES)
        return error_failed(err, "a dense sketch of %zu bytes, not %d", bytes.len, DENSE_BYTES);
    for (size_t i = 0; i < HLL_REGISTERS; i += 4, from += 3) {
        uint32_t four = from[0] | from[1] << 8 | from[2] << 16;

        four = (four & 0x3f) | (four & 0xfc0) << 2 | (four & 0x3f000) << 4 | (four & 0xfc0000) << 6;
        memcpy(ranks + i, &four, sizeof four);
    }
    for (size_t i = 0; i < HLL_REGISTERS; i++)
        highest = highest > ranks[i] ? highest : ranks[i];
    if (highest > HLL_RANK_MAX)
        return error_failed(err, "a damaged sketch: a register holds %d", highest);
    return hll_add_registers(into, ranks, pool) || error_memory(err);
}

static bool read_sparse(struct str bytes, struct hll *into, struct pool *pool, struct error *err)
{
    const uint8_t *from = (const uint8_t *)bytes.bytes + HEADER_BYTES;
    const uint8_t *end = (const uint8_t *)bytes.bytes + bytes.len;
    uint32_t index = 0;

    while (from < end && index <= HLL_REGISTERS) {
        uint32_t code = *from++;

        if (code & RUN) {
            for (uint32_t stop = index + (code & 3) + 1; index < stop; index++)
                if (index < HLL_REGISTERS &&
                    !hll_add(into, hll_mark(index, (code >> 2 & 31) + 1), pool))
                    return error_memory(err);
        } else if (!(code & LONG_GAP)) {
            index += code + 1;
        } else if (from < end) {
            index += ((code & ~LONG_GAP) << 8 | *from++) + 1;
        } else {
            return error_failed(err, "a sketch that is cut off");
        }
    }
    return index == HLL_REGISTERS ||
           error_failed(err, "a damaged sketch: it does not have %d registers", HLL_REGISTERS);
}

bool sketch_has_header(struct str bytes)
{
    return bytes.len >= HEADER_BYTES && str_starts_with(bytes, STR("HYLL")) &&
           (bytes.bytes[4] == DENSE || bytes.bytes[4] == SPARSE);
}

bool sketch_from_redis(struct str bytes, struct hll *into, struct pool *pool, struct error *err)
{
    if (!str_starts_with(bytes, STR("HYLL")))
        return error_failed(err, "which is not a sketch");
    if (bytes.len < HEADER_BYTES)
        return error_failed(err, "a sketch that is cut off");
    if (bytes.bytes[4] == DENSE)
        return read_dense(bytes, into, pool, err);
    if (bytes.bytes[4] == SPARSE)
        return read_sparse(bytes, into, pool, err);
    return error_failed(err, "a sketch in an unknown encoding");
}

static bool starts_like_sketch(struct value value)
{
    return value_has_text(value) && str_starts_with(value_str(value), STR("SFlMT")); /* HYLL */
}

bool sketch_read(struct value value, struct hll *into, struct pool *pool, struct error *err)
{
    char bytes[SKETCH_BYTES_MAX];

    if (!starts_like_sketch(value))
        return error_failed(err, "which is not a sketch");

    char *end = value.len / 4 * 3 <= sizeof bytes ? base64_decode(bytes, value_str(value)) : NULL;

    if (!end)
        return error_failed(err, "a sketch that is cut off or damaged");
    return sketch_from_redis(str_between(bytes, end), into, pool, err);
}

bool sketch_estimate(struct value value, uint64_t *estimate)
{
    if (!starts_like_sketch(value))
        return false;

    struct pool pool = { 0 };
    struct hll hll = { 0 };
    struct error ignored;
    bool sound = sketch_read(value, &hll, &pool, &ignored);

    *estimate = hll_estimate(&hll);
    pool_release(&pool);
    return sound;
}
