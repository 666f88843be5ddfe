/* Merging is a union, a sketch reads back as it was written, and the error is as promised. */
#include "algo/hll_format.h"
#include "support/sandbox.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static struct pool pool;

static uint32_t mark_of_number(uint64_t n)
{
    struct number_text room = { 0 };

    return hll_mark_of(value_text(value_int((int64_t)n), &room));
}

static struct hll of_range(uint64_t first, size_t count)
{
    struct hll hll = { 0 };

    for (size_t i = 0; i < count; i++)
        assert_true(hll_add(&hll, mark_of_number(first + i), &pool));
    return hll;
}

/* Of any size from empty to dense, and overlapping with others. */
static struct hll any_counter(uint64_t *seed)
{
    size_t most = (size_t)1 << next_random(seed) % 14;
    size_t count = next_random(seed) % most;

    return of_range(next_random(seed) % 4000, count);
}

static struct hll merged(struct hll a, struct hll b)
{
    struct hll both = { 0 };

    assert_true(hll_merge(&both, &a, &pool) && hll_merge(&both, &b, &pool));
    return both;
}

static void assert_same(struct hll a, struct hll b)
{
    assert_true(str_equal(sketch_to_redis(&a, &pool.arena), sketch_to_redis(&b, &pool.arena)));
    assert_int_equal(hll_estimate(&a), hll_estimate(&b));
}

static void merging_is_commutative_associative_and_idempotent(UNUSED void **state)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 200; trial++, pool_release(&pool)) {
        struct hll a = any_counter(&seed), b = any_counter(&seed), c = any_counter(&seed);

        assert_same(merged(a, b), merged(b, a));
        assert_same(merged(merged(a, b), c), merged(a, merged(b, c)));
        assert_same(merged(a, a), a);
        assert_same(merged(merged(a, b), b), merged(a, b));
    }
}

static void merging_is_adding_all_the_items(UNUSED void **state)
{
    for (size_t count = 1; count < 30000; count *= 3, pool_release(&pool))
        assert_same(merged(of_range(0, 2 * count), of_range(count, 2 * count)),
                    of_range(0, 3 * count));
}

static void a_sketch_reads_back_as_it_was(UNUSED void **state)
{
    uint64_t seed = 2;

    for (int trial = 0; trial < 200; trial++, pool_release(&pool)) {
        struct hll hll = any_counter(&seed), back = { 0 };
        struct value text;
        struct error err;

        /* Runs of one rank, and ranks too high to be sparse, which items seldom make. */
        uint32_t rank = 1 + next_random(&seed) % HLL_RANK_MAX;

        for (uint32_t run = next_random(&seed) % 10; run; run--)
            assert_true(hll_add(&hll, hll_mark(HLL_REGISTERS - run, rank), &pool));
        assert_true(sketch_write(&hll, &pool.arena, &text) &&
                    sketch_read(text, &back, &pool, &err));
        assert_same(hll, back);
    }
}

static void every_cut_off_sketch_is_refused(UNUSED void **state)
{
    struct hll hll = of_range(0, 200);
    struct value text;
    uint64_t estimate;

    assert_true(sketch_write(&hll, &pool.arena, &text) && sketch_estimate(text, &estimate));
    while (text.len--)
        assert_false(sketch_estimate(text, &estimate));
    pool_release(&pool);
}

static void a_small_counter_is_small(UNUSED void **state)
{
    assert_in_range(of_range(0, 10).registers.len, 1, 64);
    pool_release(&pool);
}

static void the_error_is_near_0_81_percent(UNUSED void **state)
{
    enum { TRIALS = 120, ITEMS = 150000 };
    double sum = 0, squares = 0;

    for (uint64_t trial = 0; trial < TRIALS; trial++, pool_release(&pool)) {
        struct hll hll = of_range(trial * ITEMS, ITEMS);
        double error = (double)hll_estimate(&hll) / ITEMS - 1;

        sum += error;
        squares += error * error;
    }
    print_message("bias %.3f%%, standard error %.3f%%\n", 100 * sum / TRIALS,
                  100 * sqrt(squares / TRIALS));
    assert_true(fabs(sum / TRIALS) < 0.0025);
    assert_true(fabs(sqrt(squares / TRIALS) - 0.0081) < 0.0015);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_is_commutative_associative_and_idempotent),
        cmocka_unit_test(merging_is_adding_all_the_items),
        cmocka_unit_test(a_sketch_reads_back_as_it_was),
        cmocka_unit_test(every_cut_off_sketch_is_refused),
        cmocka_unit_test(a_small_counter_is_small),
        cmocka_unit_test(the_error_is_near_0_81_percent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
