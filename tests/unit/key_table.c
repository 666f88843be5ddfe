/* The table gives the ids that a plain array would. */
#include "algo/hash/key_table.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { KINDS = 50000, BATCH = 1000 };

/* A different value for each n, on both sides of every length that matters. */
static struct value nth_value(struct arena *arena, size_t n)
{
    if (n < 2)
        return n ? value_of_text(VALUE_STRING, arena_str(arena, STR(""))) : value_nil();
    return value_cell(arena_printf(arena, "%*zu", (int)(n % 16 ? n % 24 : 240 + n % 30), n));
}

static void ids_follow_first_sight(size_t width)
{
    static uint32_t wanted[KINDS];
    struct key_table table = { 0 };
    struct arena arena = { 0 };
    uint32_t next = 0, found[BATCH], added[BATCH];
    uint64_t seed = width;

    memset(wanted, 0xff, sizeof wanted);
    for (int round = 0; round < 100; round++, arena_reset(&arena)) {
        struct value values[BATCH], parts[2];
        size_t drawn[BATCH];

        for (size_t i = 0; i < BATCH; i++) {
            drawn[i] = next_random(&seed) % (i % 2 ? KINDS : 20);
            values[i] = nth_value(&arena, drawn[i]);
        }

        const struct key *keys = keys_of(&arena, (const struct value *[]){ values, values }, width,
                                         BATCH, KEYS_BY_BYTES);

        key_table_find(&table, keys, BATCH, found);
        for (size_t i = 0; i < BATCH; i++)
            assert_int_equal(found[i], wanted[drawn[i]]);
        assert_true(key_table_add(&table, keys, BATCH, added));
        for (size_t i = 0; i < BATCH; i++) {
            if (wanted[drawn[i]] == KEY_ABSENT)
                wanted[drawn[i]] = next++;
            assert_int_equal(added[i], wanted[drawn[i]]);
            key_split(key_table_keys(&table) + added[i], width, parts);
            assert_int_equal(value_is_nil(parts[width - 1]), value_is_nil(values[i]));
            assert_true(str_equal(value_str(parts[width - 1]), value_str(values[i])));
        }
    }
    assert_int_equal(table.count, next);
    key_table_release(&table);
    arena_release(&arena);
}

static void keys_of_one_column(UNUSED void **state)
{
    ids_follow_first_sight(1);
}

static void keys_of_two_columns(UNUSED void **state)
{
    ids_follow_first_sight(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_of_one_column),
        cmocka_unit_test(keys_of_two_columns),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
