#include "cluster/spark/routes.h"

#include "engine/drive.h"
#include "exec/row_keys.h"
#include "exec/sort.h"

#include <stdlib.h>

bool route_by_key(const struct sending *sending, struct batch *batch, uint32_t *targets,
                  struct error *err)
{
    const struct key *keys = row_keys_of(sending->params, batch, err);

    for (size_t row = 0; keys && row < batch->count; row++) {
        /* Some joins match nil to empty text. */
        uint64_t hash = key_hash(key_is_nil(keys[row]) ? KEY_EMPTY : keys[row]);

        /* The bits are mixed again, as the receiver's own tables and partitions go by them. */
        targets[row] = (uint32_t)((hash * 0x9e3779b97f4a7c15 >> 32) * sending->targets >> 32);
    }
    return keys;
}

static int compare_keys(const void *a, const void *b)
{
    return str_compare(value_str(*(const struct value *)a), value_str(*(const struct value *)b));
}

static size_t count_bounds_below(const struct sort_bounds *bounds, const struct value *key)
{
    size_t low = 0, high = bounds->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (compare_keys(&bounds->keys[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool route_by_range(const struct sending *sending, struct batch *batch, uint32_t *targets,
                    struct error *err)
{
    const struct sort_bounds *bounds = sending->params;
    const struct value *keys = NULL;

    if (!sort_settled_keys(bounds->sort, batch, &keys, err))
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        size_t below = count_bounds_below(bounds, &keys[row]);

        targets[row] = (uint32_t)(bounds->sort->reversed ? bounds->count - below : below);
    }
    return true;
}

/* Sampling */

static bool has_unsettled_key(const struct sort_params *sort)
{
    for (size_t k = 0; k < sort->key_count; k++)
        if (sort->keys[k].numeric && !*sort->keys[k].numeric)
            return true;
    return false;
}

/* Making the keys of the whole batch is what finds the numbers among them. */
static enum flow sample_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *keys;

    if (!batch->count)
        return FLOW_MORE;
    if (has_unsettled_key(step->params) &&
        !sort_settled_keys(step->params, batch, &keys, &worker->error))
        return FLOW_FAILED;
    return flow_if_memory(worker, batch_slice(batch, batch->count / 2, 1));
}

const struct node_type sample_node = { .name = "sample", .push = sample_push };

struct sampled {
    struct sort_bounds *bounds;
    struct arena *arena;
};

static enum flow keep_keys(void *arg, struct worker *worker, struct batch *batch)
{
    const struct sampled *sampled = arg;
    struct sort_bounds *all = sampled->bounds;
    const struct value *keys = NULL;

    /* A row that has no key is left for its task to report, which knows its line. */
    if (!sort_settled_keys(all->sort, batch, &keys, &(struct error){ 0 }))
        return FLOW_MORE;
    for (size_t row = 0; row < batch->count; row++) {
        struct str key = arena_str(sampled->arena, value_str(keys[row]));

        all->keys = arena_grow(sampled->arena, all->keys, all->count, sizeof *all->keys);
        if (!all->keys || !key.bytes)
            return flow_if_memory(worker, false);
        all->keys[all->count++] = value_cell(key);
    }
    return FLOW_MORE;
}

bool sort_bounds_choose(struct sort_bounds *bounds, const struct node *samples, size_t ranges,
                        struct binder *binder)
{
    struct sampled sampled = { bounds, binder->arena };

    if (!plan_visit(binder->context, samples, true, keep_keys, &sampled, binder->error))
        return false;
    if (!bounds->count)
        return true;
    qsort(bounds->keys, bounds->count, sizeof *bounds->keys, compare_keys);
    ranges = min_size(ranges, bounds->count);
    for (size_t i = 1; i < ranges; i++)
        bounds->keys[i - 1] = bounds->keys[i * bounds->count / ranges];
    bounds->count = ranges - 1;
    return true;
}

uint64_t sort_numeric_keys(const struct sort_params *sort)
{
    uint64_t mask = 0;

    for (size_t k = 0; k < min_size(sort->key_count, SORT_KEYS_MAX); k++)
        mask |= (uint64_t)(sort->keys[k].numeric && *sort->keys[k].numeric) << k;
    return mask;
}

void sort_add_numeric_keys(const struct sort_params *sort, uint64_t mask)
{
    for (size_t k = 0; k < min_size(sort->key_count, SORT_KEYS_MAX); k++)
        if (mask >> k & 1)
            *sort->keys[k].numeric = true;
}
