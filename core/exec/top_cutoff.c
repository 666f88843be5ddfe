#include "exec/top_cutoff.h"

#include "base/civil.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static bool may_have_cutoff(const struct sort_params *sort)
{
    return sort->key_count && !sort->reversed && sort->keys->collation == COLLATE_VALUE;
}

/* A row may be dropped only if none of its other keys could be an error, as a typed one cannot. */
static bool may_drop_rows(const struct sort_params *sort, struct eval *eval)
{
    struct vector vector;
    size_t column;

    if (!may_have_cutoff(sort))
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

/* Numbers of several scales rank as doubles. False if there is a time among them. */
static bool make_doubles(struct vector *mixed, size_t count, struct arena *arena)
{
    double *restrict reals = ARENA_ARRAY(arena, double, count);

    for (size_t i = 0; reals && i < count; i++) {
        struct number n = mixed->numbers[i];

        if (number_is_time(n))
            return false;
        reals[i] = n.kind == NUMBER_NONE ? NAN : number_real(n);
    }
    *mixed = (struct vector){ VECTOR_DOUBLE, .reals = reals };
    return reals;
}

bool ranks_of(const struct sort_params *sort, struct batch *batch, struct ranks *ranks)
{
    unsigned types = VECTOR_NUMERIC | VECTOR_TEMPORAL;
    struct eval eval = { .scope = sort->scope, .batch = batch };

    if (!may_drop_rows(sort, &eval) || !expr_vector(&eval, sort->keys->expr, types, &ranks->vector))
        return false;
    if (ranks->vector.type == VECTOR_NUMBER &&
        !make_doubles(&ranks->vector, batch->count, batch->arena))
        return false;
    ranks->factor = (sort->keys->descending ? -1 : 1) / powers_of_ten[ranks->vector.scale];
    return true;
}

static void heap_add(struct top_heap *heap, double rank)
{
    size_t at = heap->count++;

    for (; at && heap->ranks[(at - 1) / 2] < rank; at = (at - 1) / 2)
        heap->ranks[at] = heap->ranks[(at - 1) / 2];
    heap->ranks[at] = rank;
}

static void heap_replace_worst(struct top_heap *heap, double rank)
{
    size_t at = 0;

    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->ranks[child + 1] > heap->ranks[child];
        if (heap->ranks[child] <= rank)
            break;
        heap->ranks[at] = heap->ranks[child];
    }
    heap->ranks[at] = rank;
}

static void heap_offer(struct top_heap *heap, size_t limit, double rank)
{
    if (heap->count < limit)
        heap_add(heap, rank);
    else if (rank < *heap->ranks)
        heap_replace_worst(heap, rank);
}

static double worst_of(const struct top_heap *heap, size_t limit)
{
    if (heap->count < limit)
        return INFINITY;
    return isinf(*heap->ranks) ? *heap->ranks : *heap->ranks + fabs(*heap->ranks) * RANK_SLACK;
}

static void tighten(struct top_cutoff *cutoff, const struct top_heap *heap, size_t limit)
{
    pthread_mutex_lock(&cutoff->lock);
    for (size_t i = 0; i < heap->count; i++)
        heap_offer(&cutoff->best, limit, heap->ranks[i]);
    cutoff->worst = worst_of(&cutoff->best, limit);
    pthread_mutex_unlock(&cutoff->lock);
}

/* A batch's own best are found first, so that the lock is held for k ranks at most. */
size_t top_cutoff_select(struct top_cutoff *cutoff, size_t limit, struct ranks ranks, size_t count,
                         uint32_t *rows)
{
    double worst = cutoff->worst;
    size_t found = 0, kept = 0;
    struct top_heap heap;

    heap.count = 0;
    for (size_t row = 0; row < count; row++) {
        double rank = rank_at(&ranks, row);

        if (LIKELY(rank > worst))
            continue;
        rows[found++] = (uint32_t)row;
        heap_offer(&heap, limit, rank);
        worst = fmin(worst, worst_of(&heap, limit));
    }
    if (found)
        tighten(cutoff, &heap, limit);
    worst = cutoff->worst;
    for (size_t i = 0; i < found; i++)
        if (rank_at(&ranks, rows[i]) <= worst)
            rows[kept++] = rows[i];
    return kept;
}

bool top_cutoff_apply(struct top_cutoff *cutoff, const struct sort_params *sort,
                      struct batch *batch)
{
    struct ranks ranks;
    enum rank_kind kind = RANKS_UNSEEN;

    if (!sort->limit || sort->limit > TOP_ROWS_MAX || !ranks_of(sort, batch, &ranks))
        return true;
    if (!atomic_compare_exchange_strong(&cutoff->kind, &kind, rank_kind_of(&ranks)) &&
        kind != rank_kind_of(&ranks))
        return true;

    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    return rows && batch_pick(batch, rows,
                              top_cutoff_select(cutoff, sort->limit, ranks, batch->count, rows));
}

/* Times are bounded by the whole second past the cutoff. */
static bool bound_of(double key, enum rank_kind kind, bool descending, struct value *bound)
{
    *bound = value_real(key);
    if (kind == RANKS_OF_NUMBERS)
        return isfinite(key);
    if (!(key > (double)EARLIEST_SECOND && key < (double)LATEST_SECOND))
        return false;
    *bound = value_of_number(
        (struct number){ NUMBER_TIME, .integer = (int64_t)(descending ? floor(key) : ceil(key)) });
    return true;
}

size_t top_cutoff_predicates(const struct top_cutoff *cutoff, const struct sort_params *sort,
                             struct predicate *predicates)
{
    double worst = cutoff->worst;
    size_t count = 0, column;
    struct value bound;

    if (isinf(worst))
        return 0;

    bool descending = sort->keys->descending;

    if (!bound_of(descending ? -worst : worst, cutoff->kind, descending, &bound))
        return 0;
    /*
     * A key that is not typed must be all numbers: else a skipped row might hide an error, or be a
     * time that sorts apart from them. Anything else fails to compare with the largest double.
     */
    for (size_t k = cutoff->kind == RANKS_OF_TIMES; k < sort->key_count; k++)
        if (expr_is_column(sort->keys[k].expr, &column) &&
            !schema_type(&sort->scope->schema, column).declared)
            predicates[count++] = (struct predicate){ column, ANY_OUTCOME, value_real(DBL_MAX) };
    if (expr_is_column(sort->keys->expr, &column))
        predicates[count++] =
            (struct predicate){ column, EQUAL | (descending ? GREATER : LESS), bound };
    return count;
}

/* The order of a scan */

bool top_takes_any_order(const struct sort_params *sort, size_t *column)
{
    if (!sort->limit || sort->limit > TOP_ROWS_MAX || !may_have_cutoff(sort))
        return false;
    for (size_t k = sort->key_count; k--;)
        if (!sort->keys[k].expr || !expr_is_column(sort->keys[k].expr, column) ||
            sort->keys[k].collation != COLLATE_VALUE ||
            !schema_type(&sort->scope->schema, *column).declared)
            return false;
    return true;
}

struct ranked_split {
    double rank; /* the best that a row of it may have */
    uint64_t number;
};

static int by_number(const void *a, const void *b)
{
    const struct ranked_split *x = a, *y = b;

    return (x->number > y->number) - (x->number < y->number);
}

static int by_rank(const void *a, const void *b)
{
    const struct ranked_split *x = a, *y = b;

    return x->rank == y->rank ? by_number(a, b) : x->rank < y->rank ? -1 : 1;
}

static double best_rank(const struct column_range *range, bool descending)
{
    if (range->kind != RANGE_NUMBERS && range->kind != RANGE_TIMES)
        return INFINITY;
    return descending ? -range->numbers.most : range->numbers.least;
}

/*
 * Tight bounds are the keys of rows, so the k best of them rule out every split whose bound is
 * worse. The others keep their order, in which they are cheapest to visit.
 */
bool top_order_splits(const struct sort_params *sort, const struct column_range *ranges,
                      size_t count, uint64_t *order)
{
    struct ranked_split *splits = calloc(count, sizeof *splits);
    size_t promoted = 0;

    if (!splits)
        return false;
    for (size_t i = 0; i < count; i++)
        splits[i] = (struct ranked_split){ best_rank(&ranges[i], sort->keys->descending), i };
    qsort(splits, count, sizeof *splits, by_rank);
    for (size_t bounds = 0; promoted < count && bounds < sort->limit; promoted++)
        bounds += promoted + 1 == count || splits[promoted + 1].rank != splits[promoted].rank;
    qsort(splits + promoted, count - promoted, sizeof *splits, by_number);
    for (size_t i = 0; i < count; i++)
        order[i] = splits[i].number;
    free(splits);
    return true;
}
