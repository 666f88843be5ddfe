/* Text as a terminal is to show it. */
#include "view/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void text_is_escaped_measured_and_cut(UNUSED void **state)
{
    static const struct {
        const char *text;
        size_t room;
        const char *shown;
        size_t cells;
    } cases[] = {
        { "plain", 5, "plain", 5 },
        { "plain", 4, "pla…", 4 },
        { "plain", 1, "…", 1 },
        { "plain", 0, "", 0 },
        { "東京都", 4, "東…", 3 },
        { "e\u0301e\u0301", 2, "e\u0301e\u0301", 2 },
        { "👩\u200d👩\u200d👧", 9, "👩\u200d👩\u200d👧", 2 },
        { "👍🏽", 9, "👍🏽", 2 },
        { "❤\ufe0f", 9, "❤\ufe0f", 2 },
        { "a\tb\r\n", 9, "a\\tb\\r\\n", 8 },
        { "\033[m\177", 20, "\\x1b[m\\x7f", 10 },
        { "caf\xe9", 9, "caf\\xe9", 7 },
        { "\xc2\x9b\xe2\x80\xa8", 20, "\\u009b\\u2028", 12 },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = { 0 };

        assert_int_equal(text_show(&out, str_of(cases[i].text), cases[i].room), cases[i].cells);
        assert_int_equal(text_show(NULL, str_of(cases[i].text), cases[i].room), cases[i].cells);
        assert_string_equal(buf_text(&out), cases[i].shown);
        buf_release(&out);
    }
}

static void amounts_round_into_the_next_unit(UNUSED void **state)
{
    static const struct {
        void (*print)(struct buf *, uint64_t);
        uint64_t amount;
        const char *shown;
    } cases[] = {
        { text_count, 999, "999" },
        { text_count, 1234567, "1,234,567" },
        { text_size, 999, "999 B" },
        { text_size, 999999, "1.0 MB" },
        { text_size, 123456789, "123 MB" },
        { text_duration, 300000, "0.3 ms" },
        { text_duration, 999999999, "1.0 s" },
        { text_duration, 180000000000, "3 min" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = { 0 };

        cases[i].print(&out, cases[i].amount);
        assert_string_equal(buf_text(&out), cases[i].shown);
        buf_release(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_escaped_measured_and_cut),
        cmocka_unit_test(amounts_round_into_the_next_unit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
