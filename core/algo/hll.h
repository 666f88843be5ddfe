/*
 * A HyperLogLog with Redis's hash, registers and estimate, so that the same items give the same
 * count. A zeroed counter is empty. A small one holds only the registers that are set.
 */
#pragma once

#include "algo/pool.h"

enum {
    HLL_INDEX_BITS = 14,
    HLL_REGISTERS = 1 << HLL_INDEX_BITS,
    HLL_RANK_MAX = 64 - HLL_INDEX_BITS + 1,
    HLL_SPARSE_MAX = 768, /* registers that may be set before a counter turns dense */
};

struct hll {
    /* Dense: a byte for each register. Sparse: a hash table of marks, which is shorter. */
    struct blob registers;
    uint32_t marks; /* how many it holds, if sparse */
};

/* A mark says that a register is at least some rank. It is never 0, and marks sort by register. */
static inline uint32_t hll_mark(uint32_t index, uint32_t rank)
{
    return index << 8 | rank;
}

static inline uint32_t hll_mark_index(uint32_t mark)
{
    return mark >> 8;
}

static inline uint8_t hll_mark_rank(uint32_t mark)
{
    return (uint8_t)mark;
}

/* The mark that an item makes, by MurmurHash64A. The text must be padded. */
static inline uint32_t hll_mark_of(struct str item)
{
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = 0xadc83b19 ^ item.len * factor;
    size_t whole = item.len & ~(size_t)7, rest = item.len & 7;

    for (size_t at = 0; at < whole; at += 8) {
        uint64_t word = load_u64(item.bytes + at) * factor;

        hash = (hash ^ (word ^ word >> 47) * factor) * factor;
    }
    hash ^= load_u64(item.bytes + whole) & ((1ULL << 8 * rest) - 1);
    hash *= rest ? factor : 1;
    hash = (hash ^ hash >> 47) * factor;
    hash ^= hash >> 47;

    uint64_t upper = hash >> HLL_INDEX_BITS | 1ULL << (HLL_RANK_MAX - 1);

    return hll_mark(hash % HLL_REGISTERS, 1 + (uint32_t)__builtin_ctzll(upper));
}

static inline bool hll_is_dense(const struct hll *hll)
{
    return hll->registers.len == HLL_REGISTERS;
}

/* These give false where memory runs out. */

bool hll_add_sparse(struct hll *hll, uint32_t mark, struct pool *pool);

static inline bool hll_add(struct hll *hll, uint32_t mark, struct pool *pool)
{
    if (!hll_is_dense(hll))
        return hll_add_sparse(hll, mark, pool);

    uint8_t *rank = (uint8_t *)hll->registers.bytes + hll_mark_index(mark);

    *rank = *rank > hll_mark_rank(mark) ? *rank : hll_mark_rank(mark);
    return true;
}

bool hll_add_registers(struct hll *hll, const uint8_t ranks[HLL_REGISTERS], struct pool *pool);
bool hll_merge(struct hll *into, const struct hll *from, struct pool *pool);

/* Write the mark of each register that is set, in order, and give how many there are. */
size_t hll_marks(const struct hll *hll, uint32_t marks[HLL_REGISTERS]);

uint64_t hll_estimate(const struct hll *hll);
