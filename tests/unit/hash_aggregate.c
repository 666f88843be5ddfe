/* However many workers saw a key, it comes out once, with all of its rows. */
#include "exec/aggregate/hash_aggregate.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { KINDS = 30000, BATCH = 1000, BATCHES = 60 };

struct tally {
    _Atomic int64_t rows[KINDS];
    _Atomic uint64_t firsts[KINDS];
    _Atomic int visits[KINDS];
};

static bool take_groups(void *arg, UNUSED unsigned worker, struct batch *groups,
                        const uint64_t *positions, UNUSED struct error *err)
{
    struct tally *tally = arg;
    const struct value *keys = batch_column(groups, 0), *counts = batch_column(groups, 1);

    for (size_t i = 0; i < groups->count; i++) {
        tally->rows[keys[i].integer] -= counts[i].integer;
        tally->firsts[keys[i].integer] -= positions[i];
        tally->visits[keys[i].integer]--;
    }
    return true;
}

static void add_batch(struct hash_aggregate *aggregation, unsigned worker, uint64_t position,
                      uint64_t *seed, struct tally *tally)
{
    struct arena arena = { 0 };
    struct value keys[BATCH];
    struct batch batch = { &arena, .count = BATCH };
    struct aggregate_rows all = { &batch, .end = BATCH };
    struct hash_aggregate_rows rows = { &batch, (const struct value *[]){ keys }, .count = BATCH,
                                        .position = position, .inputs = &all };
    struct error err;

    for (size_t i = 0; i < BATCH; i++) {
        size_t key = next_random(seed) % (i % 2 ? KINDS : 20);

        keys[i] = value_int((int64_t)key);
        tally->visits[key] = 1;
        if (!tally->rows[key]++)
            tally->firsts[key] = position + i;
    }
    assert_true(hash_aggregate_add(aggregation, worker, &rows, &err));
    arena_release(&arena);
}

static void merge_tables_of(unsigned threads)
{
    static const struct aggregate *const count = &aggregate_count;
    static struct tally tally;
    struct context context = { threads, 1 << 16, .memory = (size_t)1 << 32 };
    struct error err;
    struct hash_aggregate *aggregation =
        hash_aggregate_open(&context, (struct hash_aggregate_plan){ 1, &count, 1 }, &err);
    uint64_t seed = threads;

    assert_non_null(aggregation);
    for (uint64_t b = 0; b < BATCHES; b++)
        add_batch(aggregation, (unsigned)(next_random(&seed) % threads), b * BATCH, &seed, &tally);
    assert_true(hash_aggregate_finish(aggregation, take_groups, &tally, &err));
    hash_aggregate_close(aggregation);
    for (size_t key = 0; key < KINDS; key++)
        assert_false(tally.rows[key] || tally.firsts[key] || tally.visits[key]);
}

static void few_tables_merge(UNUSED void **state)
{
    merge_tables_of(3);
}

static void many_tables_merge_through_a_directory(UNUSED void **state)
{
    merge_tables_of(40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_tables_merge),
        cmocka_unit_test(many_tables_merge_through_a_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
