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

/* Add keys that drift from `start`, some spelled as no integer is, and look up those around them.
 */
static void direct_index_agrees_from(int64_t start, int64_t step)
{
    enum { ROUNDS = 40, EACH = 500 };
    static const char *const spellings[] = { "%lld", "%lld", "0%lld", "%lld.5", "x%lld" };
    struct key_table table = { 0 };
    struct arena arena = { 0 };

    for (int64_t round = 0; round < ROUNDS; round++) {
        struct value added[EACH], sought[EACH];
        int64_t integers[EACH];
        uint32_t ids[EACH], direct[EACH];

        for (int64_t i = 0; i < EACH; i++) {
            int64_t n = start + step * (round * EACH + i);

            added[i] = value_cell(arena_printf(&arena, spellings[i % 5], (long long)n));
            integers[i] = start + step * (i * (round + 2) % (ROUNDS * EACH + EACH));
            sought[i] = value_int(integers[i]);
        }
        assert_true(key_table_add(
            &table, keys_of(&arena, &(const struct value *){ added }, 1, EACH, KEYS_BY_TEXT), EACH,
            ids));
        key_table_find(&table,
                       keys_of(&arena, &(const struct value *){ sought }, 1, EACH, KEYS_BY_TEXT),
                       EACH, ids);
        assert_true(direct_index_update(&table));
        direct_index_find(&table.direct, &(struct vector){ VECTOR_INTEGER, .integers = integers },
                          EACH, direct);
        assert_memory_equal(ids, direct, sizeof ids);
        assert_int_equal(direct[0], 0);
    }
    key_table_release(&table);
    arena_release(&arena);
}

static void direct_index_agrees_with_hashing(UNUSED void **state)
{
    direct_index_agrees_from(0, 1);
    direct_index_agrees_from(5000, -3);
    direct_index_agrees_from(INT64_MAX, -1);
    direct_index_agrees_from(INT64_MIN, 2);
}

static void sparse_integers_get_no_direct_index(UNUSED void **state)
{
    const struct value *ends = (struct value[]){ value_int(INT64_MIN), value_int(INT64_MAX) };
    struct key_table table = { 0 };
    struct arena arena = { 0 };
    uint32_t ids[2];

    assert_true(key_table_add(&table, keys_of(&arena, &ends, 1, 2, KEYS_BY_TEXT), 2, ids));
    assert_false(direct_index_update(&table));
    key_table_release(&table);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_of_one_column),
        cmocka_unit_test(keys_of_two_columns),
        cmocka_unit_test(direct_index_agrees_with_hashing),
        cmocka_unit_test(sparse_integers_get_no_direct_index),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
