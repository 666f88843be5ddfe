/*
 * Bit packing with a frame of reference, and delta encoding for integers that look sorted. Every
 * part of a checkpoint is built from these.
 *
 *   1 byte    the width in bits, 0 to 56 or 64; plus 128 if the integers are deltas
 *   8 bytes   the base, which is added to each
 *   8 bytes   only for deltas: the value that the first is added to
 *   then      count * width bits, lowest first
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/simd/simd.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

/*
 * Takes at least one integer, and may overwrite the array. Ranges are signed and arithmetic wraps,
 * so any 64 bits come back.
 */
void pack_integers(struct buf *out, const struct simd *simd, uint64_t *integers, size_t count);
/* The same, where their range is known already. */
void pack_within(struct buf *out, const struct simd *simd, uint64_t *integers, size_t count,
                 struct range range);
void pack_up_to(struct buf *out, const uint64_t *integers, size_t count, uint32_t most);
void pack_word(struct buf *out, uint64_t word);   /* eight plain bytes */
void pack_text(struct buf *out, struct str text); /* its length as a word, then its bytes */

/* Padded bytes being read. After a fault `failed` stays set, and reads give zeros: check once. */
struct unpacker {
    struct str rest;
    struct arena *arena;
    bool failed;
    bool no_memory; /* the fault was not in the bytes */
};

struct packed {
    const char *bits;
    uint64_t base, mask;
    size_t width;
};

struct packed unpack_integers(struct unpacker *in, size_t count);
uint8_t unpack_byte(struct unpacker *in);
uint64_t unpack_word(struct unpacker *in);
struct str unpack_bytes(struct unpacker *in, uint64_t len);
struct str unpack_text(struct unpacker *in);
void *unpack_alloc(struct unpacker *in, size_t count, size_t size); /* NULL after any fault */

static inline uint64_t packed_at(struct packed packed, size_t i)
{
    size_t bit = i * packed.width;

    return packed.base + (load_u64(packed.bits + bit / 8) >> bit % 8 & packed.mask);
}

/* Unpack the first count integers at once, into a padded array. */
void packed_expand(struct packed packed, size_t count, int64_t *out);

/* The lowest `count` bytes of a word, for a count from 0 to 8. */
static inline uint64_t low_bytes(uint64_t word, size_t count)
{
    return word & ((UINT64_C(1) << 4 * count << 4 * count) - 1);
}
