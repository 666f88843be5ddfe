/* Vectors that a reader hands over as they are give the values and numbers that they stand for. */
#include "batch/batch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Print rows 3, 0 and 1 of a vector, by way of a batch. */
static void assert_prints(struct vector vector, const char *expected)
{
    struct arena arena = { 0 };
    struct batch batch = { &arena, simd_available(0) };
    struct column column = { .reader = vector_reader(vector, &arena) };
    struct vector picked;

    batch_set_columns(&batch, &column, 1, 4);
    assert_true(batch_pick(&batch, (const uint32_t[]){ 3, 0, 1 }, 3));
    assert_false(batch_vector(&batch, 0, ~(unsigned)vector.type, &picked));
    assert_true(batch_vector(&batch, 0, vector.type, &picked));
    assert_string_equal(arena_str(&arena, batch_text(&batch)).bytes, expected);
    arena_release(&arena);
}

static void each_type_falls_back_to_values(UNUSED void **state)
{
    const int64_t integers[] = { -5, 7, 0, INT64_MIN };
    const double reals[] = { 0.5, __builtin_nan(""), 0, 1e100 };
    const struct number numbers[] = { { NUMBER_REAL, .real = 1.5 }, { 0 }, { 0 }, { NUMBER_INT } };
    const struct value entries[] = { value_bool(true), value_nil(), value_int(9) };
    const uint32_t codes[] = { 2, 1, 1, 0 };
    const uint8_t but_row_1[] = { 0xd };

    assert_prints((struct vector){ VECTOR_INTEGER, 0, { integers } },
                  "-9223372036854775808\n-5\n7\n");
    assert_prints((struct vector){ VECTOR_DECIMAL, 2, { integers }, but_row_1 },
                  "-92233720368547758.08\n-0.05\n\n");
    assert_prints((struct vector){ VECTOR_DOUBLE, 0, { reals } }, "1e+100\n0.5\n\n");
    assert_prints(vector_of_numbers(numbers), "0\n1.5\n\n");
    assert_prints((struct vector){ VECTOR_DICTIONARY, 0, { codes }, NULL, entries, 3 },
                  "true\n9\n\n");
}

static void long_decimals_round_once(UNUSED void **state)
{
    assert_true(decimal_real(9007199254740993, 1) == 900719925474099.3);
    assert_true(decimal_real(-9007199254740995, 3) == -9007199254740.995);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_falls_back_to_values),
        cmocka_unit_test(long_decimals_round_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
