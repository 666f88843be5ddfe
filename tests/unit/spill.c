/* Rows come back from encoding, the spool and the sorter as they went in, and memory is returned.
 */
#include "algo/random.h"
#include "algo/sort/sort_key.h"
#include "algo/sort/sorter.h"
#include "algo/spill/spool.h"
#include "batch/coerce.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "support/values.h"

enum { WIDTH = 3, ROWS = 200, BATCHES = 40 };

static const struct str names[WIDTH] = { { "a", 1 }, { "b", 1 }, { "c", 1 } };
static const struct schema table = { SHAPE_TABLE, names, WIDTH };
static const size_t budgets[] = { 1, 64 << 10, 64 << 20 };

static struct value twinned(struct arena *arena, uint64_t n)
{
    struct str both = arena_printf(arena, "[%d]....#{%d}", (int)(n % 10), (int)(n % 10));

    memcpy((char *)both.bytes + 3, &(uint32_t){ 4 }, sizeof(uint32_t));
    return (struct value){ .bytes = both.bytes, 3, VALUE_LIST, VALUE_EDN_TWIN };
}

static struct value nth_value(struct arena *arena, uint64_t nth)
{
    uint64_t n = random_at(1, nth) >> 8;
    int64_t near_inexact = (n % 2 ? 1 : -1) * ((INT64_C(1) << 53) + (int64_t)(n % 5));
    struct value comma = value_cell(arena_printf(arena, "%d,5", (int)(n % 99)));

    comma.flags = VALUE_DECIMAL_COMMA;
    const struct value choices[] = {
        value_missing(),
        value_nil(),
        value_int(near_inexact),
        value_real((double)near_inexact),
        value_real((double)(n % 199) / 2 - 50),
        value_bool(n % 2),
        comma,
        twinned(arena, n),
        value_of_text(VALUE_STRING, arena_printf(arena, "%*s\t\n", (int)(n % 300), "x")),
    };

    return choices[random_at(2, nth) % COUNT_OF(choices)];
}

static struct batch nth_batch(struct arena *arena, size_t nth)
{
    struct batch batch = { arena, simd_choose(NULL) };
    struct column *columns = ARENA_ZEROS(arena, struct column, WIDTH);

    for (size_t c = 0; c < WIDTH; c++) {
        struct value *values = ARENA_ARRAY(arena, struct value, ROWS);

        for (size_t i = 0; i < ROWS; i++)
            values[i] = nth_value(arena, (nth * ROWS + i) * WIDTH + c);
        columns[c].values = values;
    }
    batch_set_columns(&batch, columns, WIDTH, ROWS);
    return batch;
}

static void a_spool_gives_back_every_cell_in_order(void **state UNUSED)
{
    for (size_t b = 0; b < COUNT_OF(budgets); b++) {
        struct context context = { .threads = 1, .memory = budgets[b] };
        struct arena arena = { 0 };
        struct error err;
        struct spool *spool = spool_open(&context, &table, &err);

        for (size_t nth = BATCHES; nth--; arena_reset(&arena)) {
            struct batch batch = nth_batch(&arena, nth);

            assert_true(spool_add(spool, &batch, nth, &err));
            assert_in_range(context.memory_used, 0, context.memory);
        }
        assert_int_equal(spool_seal(spool), BATCHES);
        for (size_t nth = 0; nth < BATCHES; nth++, arena_reset(&arena)) {
            struct batch wanted = nth_batch(&arena, nth), got = { &arena, wanted.simd };

            assert_true(spool_read(spool, nth, &got, &err));
            assert_int_equal(got.count, ROWS);
            for (size_t c = 0; c < WIDTH; c++)
                for (size_t i = 0; i < ROWS; i++)
                    assert_same(batch_column(&got, c)[i], batch_column(&wanted, c)[i]);
        }
        spool_close(spool);
        arena_release(&arena);
        assert_int_equal(context.memory_used, 0);
    }
}

static int sign(int n)
{
    return (n > 0) - (n < 0);
}

static void keys_order_as_values_do(void **state UNUSED)
{
    struct arena arena = { 0 };
    struct batch batch = nth_batch(&arena, 0);
    const struct value *values = batch_column(&batch, 0);

    for (int descending = 0; descending < 2; descending++) {
        struct key_column column = { values, COLLATE_VALUE, descending };
        const struct value *keys = sort_keys(&arena, &column, 1, ROWS);

        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < ROWS; j++) {
                bool turned = descending && !value_is_nil(values[i]) && !value_is_nil(values[j]);

                assert_int_equal(sign(str_compare(value_str(keys[i]), value_str(keys[j]))),
                                 sign(value_order(values[i], values[j])) * (turned ? -1 : 1));
            }
    }
    arena_release(&arena);
}

struct seen {
    struct arena arena;
    struct value last;
    size_t count;
};

static bool check_order(void *arg, const struct keyed_rows *rows, struct arena *arena,
                        struct error *err UNUSED)
{
    struct seen *seen = arg;
    struct batch batch = { arena, simd_choose(NULL) };

    assert_true(rows_decode(&batch, &table, rows->rows, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        struct value value = batch_column(&batch, 0)[i];

        assert_true(!seen->count++ || value_order(seen->last, value) <= 0);
        seen->last = *values_copy(&seen->arena, &value, 1);
    }
    return true;
}

static void sort_batches(size_t budget, uint64_t limit)
{
    struct context context = { .threads = 3, .chunk_bytes = 1 << 10, .memory = budget };
    struct seen seen = { 0 };
    struct error err;
    struct sorter *sorter = sorter_open(&context, (struct sorter_options){ .limit = limit }, &err);

    for (size_t nth = 0; nth < BATCHES; nth++, arena_reset(&seen.arena)) {
        struct batch batch = nth_batch(&seen.arena, nth);
        struct key_column column = { batch_column(&batch, 0), COLLATE_VALUE };
        struct keyed_rows rows = { sort_keys(&seen.arena, &column, 1, ROWS),
                                   .first_position = nth * ROWS, ROWS };

        assert_true(sorter_add_batch(sorter, nth % context.threads, rows, &batch, &table, &err));
    }
    assert_true(sorter_visit(sorter, check_order, &seen, &err));
    assert_int_equal(seen.count, limit ? limit : BATCHES * ROWS);
    sorter_close(sorter);
    arena_release(&seen.arena);
    assert_int_equal(context.memory_used, 0);
}

static void a_sorter_orders_rows_at_any_budget(void **state UNUSED)
{
    for (size_t b = 0; b < COUNT_OF(budgets); b++) {
        sort_batches(budgets[b], 0);
        sort_batches(budgets[b], 300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spool_gives_back_every_cell_in_order),
        cmocka_unit_test(keys_order_as_values_do),
        cmocka_unit_test(a_sorter_orders_rows_at_any_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
