/* Unpacking, against reading one bit at a time. */
#include "base/simd/bit_unpack.h"
#include "algo/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { COUNT = 61 };

static void every_width_unpacks_to_its_own_bits(UNUSED void **state)
{
    char bytes[COUNT * UNPACKED_WIDTH_MAX / 8 + PADDING];
    uint32_t narrow[COUNT + PADDING];
    int64_t wide[COUNT + PADDING];

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)random_at(1, i);
    for (unsigned width = 0; width <= UNPACKED_WIDTH_MAX; width++) {
        bits_unpack(bytes, width, COUNT, narrow);
        bits_unpack_wide(bytes, width, COUNT, (uint64_t)-7, wide);
        for (size_t i = 0; i < COUNT; i++) {
            int64_t wanted = 0;

            for (size_t bit = 0, at = i * width; bit < width; bit++, at++)
                wanted |= (int64_t)(bytes[at / 8] >> at % 8 & 1) << bit;
            assert_int_equal(narrow[i], wanted);
            assert_int_equal(wide[i], wanted - 7);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_width_unpacks_to_its_own_bits) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
