#include "algo/hll.h"

#include <math.h>
#include <stdlib.h>

static size_t slot_count(const struct hll *hll)
{
    return hll->registers.len / sizeof(uint32_t);
}

/* Add the marks of a sparse counter. */
static bool add_marks(struct hll *into, const struct hll *from, struct pool *pool)
{
    const uint32_t *slots = (const uint32_t *)from->registers.bytes;

    for (size_t i = 0; i < slot_count(from); i++)
        if (slots[i] && !hll_add(into, slots[i], pool))
            return false;
    return true;
}

static bool resize(struct hll *hll, size_t len, struct pool *pool)
{
    struct hll larger = { 0 };

    if (!blob_zeros(&larger.registers, len, pool) || !add_marks(&larger, hll, pool))
        return false;
    *hll = larger;
    return true;
}

bool hll_add_sparse(struct hll *hll, uint32_t mark, struct pool *pool)
{
    if (4 * (size_t)hll->marks >= 3 * slot_count(hll)) {
        size_t len = max_size(2 * (size_t)hll->registers.len, 4 * sizeof mark);

        return resize(hll, hll->marks < HLL_SPARSE_MAX ? len : HLL_REGISTERS, pool) &&
               hll_add(hll, mark, pool);
    }

    uint32_t *slots = (uint32_t *)hll->registers.bytes;
    size_t mask = slot_count(hll) - 1, at = hll_mark_index(mark) & mask;

    while (slots[at] && hll_mark_index(slots[at]) != hll_mark_index(mark))
        at = (at + 1) & mask;
    hll->marks += !slots[at];
    slots[at] = slots[at] > mark ? slots[at] : mark;
    return true;
}

static void take_greater(uint8_t *restrict ours, const uint8_t *restrict theirs)
{
    for (size_t i = 0; i < HLL_REGISTERS; i++)
        ours[i] = ours[i] > theirs[i] ? ours[i] : theirs[i];
}

bool hll_add_registers(struct hll *hll, const uint8_t ranks[HLL_REGISTERS], struct pool *pool)
{
    if (!hll_is_dense(hll) && !resize(hll, HLL_REGISTERS, pool))
        return false;
    take_greater((uint8_t *)hll->registers.bytes, ranks);
    return true;
}

bool hll_merge(struct hll *into, const struct hll *from, struct pool *pool)
{
    if (hll_is_dense(from))
        return hll_add_registers(into, (const uint8_t *)from->registers.bytes, pool);
    return add_marks(into, from, pool);
}

static int compare_marks(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

size_t hll_marks(const struct hll *hll, uint32_t marks[HLL_REGISTERS])
{
    size_t count = 0;

    if (hll_is_dense(hll)) {
        for (uint32_t i = 0; i < HLL_REGISTERS; i++) {
            marks[count] = hll_mark(i, (uint8_t)hll->registers.bytes[i]);
            count += hll->registers.bytes[i] != 0;
        }
        return count;
    }
    for (size_t i = 0; i < slot_count(hll); i++) {
        marks[count] = ((const uint32_t *)hll->registers.bytes)[i];
        count += marks[count] != 0;
    }
    qsort(marks, count, sizeof *marks, compare_marks);
    return count;
}

/*
 * The estimator is that of Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog
 * sketches" (2017). Its two series correct for registers that are still empty, and already full.
 */

static double sigma(double x)
{
    double sum = x, weight = 1, before;

    do {
        before = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    } while (sum != before);
    return sum;
}

static double tau(double x)
{
    double sum = 1 - x, weight = 1, before;

    if (x == 0 || x == 1)
        return 0;
    do {
        before = sum;
        x = sqrt(x);
        weight /= 2;
        sum -= (1 - x) * (1 - x) * weight;
    } while (sum != before);
    return sum / 3;
}

static void count_ranks(const struct hll *hll, uint32_t counts[static HLL_RANK_MAX + 1])
{
    if (hll_is_dense(hll)) {
        for (size_t i = 0; i < HLL_REGISTERS; i++)
            counts[(uint8_t)hll->registers.bytes[i]]++;
        return;
    }
    for (size_t i = 0; i < slot_count(hll); i++)
        counts[hll_mark_rank(((const uint32_t *)hll->registers.bytes)[i])]++;
    counts[0] = HLL_REGISTERS - hll->marks;
}

uint64_t hll_estimate(const struct hll *hll)
{
    const double m = HLL_REGISTERS, alpha = 0.5 / M_LN2;
    uint32_t counts[HLL_RANK_MAX + 1] = { 0 };

    count_ranks(hll, counts);
    if (counts[0] == HLL_REGISTERS)
        return 0;

    double z = m * tau((m - counts[HLL_RANK_MAX]) / m);
    size_t rank = HLL_RANK_MAX - 1;

    while (z == 0 && rank > 0 && !counts[rank]) /* these steps would leave it 0 */
        rank--;
    for (; rank > 0; rank--)
        z = (z + counts[rank]) / 2;
    z += m * sigma(counts[0] / m);

    double estimate = round(alpha * m * m / z);

    return estimate < 0x1p63 ? (uint64_t)estimate : INT64_MAX;
}
