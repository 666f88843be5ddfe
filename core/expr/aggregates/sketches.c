/* The aggregates whose state is a HyperLogLog, and the function that counts one. */
#include "algo/hash/key.h"
#include "algo/hll_format.h"
#include "expr/aggregates/aggregate.h"

static bool items_update(const struct aggregate_rows *given, struct error *err)
{
    const struct aggregate_rows rows = *given;
    size_t count = rows.end - rows.first;
    const struct value *items = key_parts(rows.batch->arena, rows.values[0] + rows.first, count);

    if (!items)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!value_is_nil(items[i]) && !hll_add(aggregate_state(&rows, rows.first + i),
                                                hll_mark_of(value_str(items[i])), rows.pool))
            return error_memory(err);
    return true;
}

bool sketch_merge_cell(struct hll *into, struct pool *pool, const struct batch *batch, size_t row,
                       struct str what, struct value sketch, struct error *err)
{
    struct error fault;

    if (value_is_nil(sketch) || sketch_read(sketch, into, pool, &fault))
        return true;
    error_value(err, batch, row, what, sketch, fault.message);
    return error_hint(err, "hll(x) makes a sketch of the values of x");
}

static bool sketches_update(const struct aggregate_rows *rows, struct error *err)
{
    for (size_t i = rows->first; i < rows->end; i++)
        if (!sketch_merge_cell(aggregate_state(rows, i), rows->pool, rows->batch, i, rows->names[0],
                               rows->values[0][i], err))
            return false;
    return true;
}

static bool counter_merge(void *into, void *from, struct pool *pool)
{
    return hll_merge(into, from, pool);
}

static bool estimate_result(void *state, UNUSED struct arena *arena, struct value *out,
                            UNUSED struct error *err)
{
    *out = value_int((int64_t)hll_estimate(state));
    return true;
}

static bool sketch_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    return sketch_write(state, arena, out) || error_memory(err);
}

const struct aggregate aggregate_approx_distinct = {
    .signature = {
        .name = "approx_distinct",
        .synopsis = "approx_distinct(x)",
        .help = "An estimate of the number of distinct values. Its standard error is 0.81%. It equals hll_count(hll(x)), and the result of Redis's PFCOUNT.",
        .examples = { { "n1000 | reduce n = approx_distinct(A)", "n\n1001\n" } },
        .least = 1,
        .most = 1,
    },
    .ignores_order = true,
    .state_size = sizeof(struct hll),
    .blobs = 1,
    .update = items_update,
    .merge = counter_merge,
    .result = estimate_result,
};

const struct aggregate aggregate_hll = {
    .signature = {
        .name = "hll",
        .synopsis = "hll(x)",
        .help = "A HyperLogLog sketch of the values. It can be stored, merged and counted later. In text formats it is the Redis representation in base64.",
        .examples = { { "n1 | reduce s = hll(A)", "s\nSFlMTAEAAAAAAAAAAAAAgF1mgGKX\n" },
                      { "n1000 | reduce s = hll(A) | select n = hll_count(s)", "n\n1001\n" } },
        .least = 1,
        .most = 1,
    },
    .ignores_order = true,
    .state_size = sizeof(struct hll),
    .blobs = 1,
    .update = items_update,
    .merge = counter_merge,
    .result = sketch_result,
};

const struct aggregate aggregate_hll_merge = {
    .signature = {
        .name = "hll_merge",
        .synopsis = "hll_merge(s)",
        .help = "The union of a column of sketches. It is the sketch of all their values "
                "together.",
        .examples = { { "n1000 | group 'A % 7' s = hll(A) | reduce n = hll_count(hll_merge(s))",
                        "n\n1001\n" } },
        .least = 1,
        .most = 1,
    },
    .ignores_order = true,
    .state_size = sizeof(struct hll),
    .blobs = 1,
    .update = sketches_update,
    .merge = counter_merge,
    .result = sketch_result,
};

const struct value *sketches_count(const struct value *const *args, size_t arg_count,
                                   struct batch *batch, struct error *err)
{
    struct value *counts = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct pool pool = { 0 };
    bool ok = counts || error_memory(err);

    for (size_t row = 0; ok && row < batch->count; row++) {
        struct hll all = { 0 };
        bool any = false;

        for (size_t a = 0; ok && a < arg_count; a++) {
            any |= !value_is_nil(args[a][row]);
            ok = sketch_merge_cell(&all, &pool, batch, row, STR("an argument of hll_count"),
                                   args[a][row], err);
        }
        counts[row] = any ? value_int((int64_t)hll_estimate(&all)) : value_nil();
        pool_reset(&pool);
    }
    pool_release(&pool);
    return ok ? counts : NULL;
}
