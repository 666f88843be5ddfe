#include "exec/top_cutoff.h"

#include <math.h>

/* Keys that are this near may tie, as they are rounded here and doubles sort as they print. */
#define SLACK 1e-13

static void heap_add(struct top_cutoff *top, double key)
{
    size_t at = top->count++;

    for (; at && top->heap[(at - 1) / 2] < key; at = (at - 1) / 2)
        top->heap[at] = top->heap[(at - 1) / 2];
    top->heap[at] = key;
}

static void heap_replace_worst(struct top_cutoff *top, double key)
{
    size_t at = 0;

    for (size_t child = 1; child < top->count; at = child, child = 2 * at + 1) {
        child += child + 1 < top->count && top->heap[child + 1] > top->heap[child];
        if (top->heap[child] <= key)
            break;
        top->heap[at] = top->heap[child];
    }
    top->heap[at] = key;
}

static double cutoff_of(const struct top_cutoff *top, size_t limit)
{
    if (top->count < limit)
        return INFINITY;
    return isinf(*top->heap) ? *top->heap : *top->heap + fabs(*top->heap) * SLACK;
}

/* nil comes last in either direction. */
static inline double key_at(const struct vector *vector, double factor, size_t row)
{
    double key = vector->type == VECTOR_DOUBLE ? vector->reals[row] : (double)vector->integers[row];

    return vector_is_valid(vector, row) && !isnan(key) ? key * factor : INFINITY;
}

static size_t select_rows(struct top_cutoff *top, size_t limit, struct vector vector, double factor,
                          size_t count, uint32_t *rows)
{
    double cutoff = cutoff_of(top, limit);
    size_t found = 0, kept = 0;

    for (size_t row = 0; row < count; row++) {
        double key = key_at(&vector, factor, row);

        if (LIKELY(key > cutoff))
            continue;
        rows[found++] = (uint32_t)row;
        if (top->count < limit)
            heap_add(top, key);
        else if (key < *top->heap)
            heap_replace_worst(top, key);
        cutoff = cutoff_of(top, limit);
    }
    for (size_t i = 0; i < found; i++)
        if (key_at(&vector, factor, rows[i]) <= cutoff)
            rows[kept++] = rows[i];
    return kept;
}

/* A row may be dropped only if none of its other keys could be an error, as a typed one cannot. */
static bool may_drop_rows(const struct sort_params *sort, struct eval *eval)
{
    struct vector vector;
    size_t column;

    if (!sort->limit || sort->limit > TOP_ROWS_MAX || !sort->key_count || sort->reversed ||
        sort->keys->collation != COLLATE_VALUE)
        return false;
    for (size_t k = 0; k < sort->key_count; k++) {
        const struct expr *key = sort->keys[k].expr;

        if (!key || !expr_is_column(key, &column))
            return false;
        if (k && !schema_type(&sort->scope->schema, column).declared &&
            !expr_vector(eval, key, VECTOR_INTEGER | VECTOR_DECIMAL, &vector))
            return false;
    }
    return true;
}

bool top_cutoff_apply(struct top_cutoff *top, const struct sort_params *sort, struct batch *batch)
{
    unsigned types = VECTOR_INTEGER | VECTOR_DECIMAL | VECTOR_DOUBLE | VECTOR_TEMPORAL;
    struct eval eval = { .scope = sort->scope, .batch = batch };
    struct vector vector;

    if (!may_drop_rows(sort, &eval) || !expr_vector(&eval, sort->keys->expr, types, &vector))
        return true;

    bool of_times = vector.type & VECTOR_TEMPORAL;

    if (top->count && of_times != top->of_times)
        return true;
    top->of_times = of_times;

    double factor = (sort->keys->descending ? -1 : 1) / powers_of_ten[vector.scale];
    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    return rows && batch_pick(batch, rows,
                              select_rows(top, sort->limit, vector, factor, batch->count, rows));
}
