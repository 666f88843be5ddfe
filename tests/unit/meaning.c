/* Values as numbers and as times, held to the C library on seeded random text. */
#include "base/calendar/calendar.h"
#include "batch/coerce.h"
#include "batch/rank.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ROUNDS = 200000, TEXT_MAX = 64 };

static struct value cell_of(const char *text, unsigned flags)
{
    return (struct value){
        .bytes = text, .len = (uint32_t)strlen(text), .kind = VALUE_CELL, .flags = (uint16_t)flags
    };
}

static void random_text(unsigned short seed[3], const char *alphabet, size_t most, char *text)
{
    size_t len = 1 + (size_t)nrand48(seed) % most;

    memset(text, '7', TEXT_MAX + PADDING); /* what follows a cell must not count */
    for (size_t i = 0; i < len; i++)
        text[i] = alphabet[(size_t)nrand48(seed) % strlen(alphabet)];
    text[len] = '\0';
}

static void plain_numbers_read_as_strtod_reads_them(UNUSED void **state)
{
    unsigned short seed[3] = { 1, 2, 3 };
    char text[TEXT_MAX + PADDING], *end;
    size_t numbers = 0;

    for (size_t round = 0; round < ROUNDS; round++) {
        random_text(seed,
                    round % 2 ? "0123456789012345678901234567890123456789." : "00112599..-+e/:\xb0",
                    round % 3 ? 10 : 24, text);

        double wanted = strtod(text, &end);
        struct number n;
        bool read = value_number(cell_of(text, VALUE_DECIMAL_POINT), &n) == READING_NUMBER &&
                    !number_is_time(n);

        /* What overflows a double, such as the hash 12e345, is text. */
        if (read != (!*end && isfinite(wanted)) || (read && number_real(n) != wanted))
            fail_msg("%s read as %.17g", text, number_real(n));
        if (n.kind == NUMBER_INT)
            assert_int_equal(n.integer, strtoll(text, NULL, 10));
        numbers += read;
    }
    assert_true(numbers > ROUNDS / 3);
}

static void a_cell_shows_its_mark_only_where_the_other_would_not_do(UNUSED void **state)
{
    static const struct {
        char text[16 + PADDING];
        unsigned mark;
    } cells[] = {
        { "1.5", VALUE_DECIMAL_POINT },
        { "0.125", VALUE_DECIMAL_POINT },
        { "1,234.5", VALUE_DECIMAL_POINT },
        { "1,234,567", VALUE_DECIMAL_POINT },
        { "1,5", VALUE_DECIMAL_COMMA },
        { "1234,567", VALUE_DECIMAL_COMMA },
        { "1.234,5", VALUE_DECIMAL_COMMA },
        { "1 234,567", VALUE_DECIMAL_COMMA },
        { "1,234" },
        { "1.234" },
        { "12" },
        { "1,2,3" },
        { "10.100.200.123" },
        { "a,5" },
    };

    for (size_t i = 0; i < COUNT_OF(cells); i++)
        if (decimal_evidence(str_of(cells[i].text)) != cells[i].mark)
            fail_msg("%s", cells[i].text);
}

static void order_is_numbers_then_text_then_nil_and_ranks_agree(UNUSED void **state)
{
    static const char rising[][32 + PADDING] = {
        "-99999999999999999999",
        "-99999999999999999998",
        "-1e3",
        "-2",
        "-0.5",
        "0",
        "007",
        "1,000.5",
        "9007199254740992.0",
        "9007199254740993",
        "9223372036854775807",
        "9223372036854775808",
        "9223372036854775809",
        "1e30",
        "-",
        "1a",
        "NA",
        "a",
        "",
    };

    for (size_t i = 0; i < COUNT_OF(rising); i++)
        for (size_t j = 0; j < COUNT_OF(rising); j++) {
            struct value a = cell_of(rising[i], 0), b = cell_of(rising[j], 0);
            struct rank x, y;
            int order = value_order(a, b);

            values_rank(&a, 1, &x);
            values_rank(&b, 1, &y);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
            if (i < j && y.class == RANK_NUMBER)
                assert_true(x.key < y.key || (x.key == y.key && x.inexact && y.inexact));
        }
}

static void times_split_print_and_read_back_as_the_library_has_them(UNUSED void **state)
{
    static const char format[] = "%Y-%m-%dT%H:%M:%S %a %j";
    unsigned short seed[3] = { 4, 5, 6 };
    const int64_t year_1000 = -30610224000;

    for (size_t round = 0; round < ROUNDS / 4; round++) {
        time_t seconds = year_1000 + (time_t)(erand48(seed) * (double)(LATEST_SECOND - year_1000));
        char wanted[TEXT_MAX], got[32 * sizeof format];
        struct instant instant;
        struct tm tm;

        strftime(wanted, sizeof wanted, format, gmtime_r(&seconds, &tm));
        *time_print(got, (struct instant){ seconds }, &OFFSET_UTC, str_of(format)) = '\0';
        assert_string_equal(got, wanted);
        assert_int_equal(
            time_read((struct str){ got, strcspn(got, " ") }, ORDER_UNSETTLED, &instant),
            TIME_READ);
        assert_int_equal(instant.seconds, seconds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_numbers_read_as_strtod_reads_them),
        cmocka_unit_test(a_cell_shows_its_mark_only_where_the_other_would_not_do),
        cmocka_unit_test(order_is_numbers_then_text_then_nil_and_ranks_agree),
        cmocka_unit_test(times_split_print_and_read_back_as_the_library_has_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
