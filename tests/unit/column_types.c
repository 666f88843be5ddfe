/* What the CSV sniffer settles about each column. */
#include "format/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_column_has_a_kind_and_a_decimal_mark(UNUSED void **state)
{
    struct arena arena = { 0 };
    struct str text = arena_str(&arena, STR("a;b;c;d\n1,5;7;;NA\n2;x;;2.5\n"));
    const struct column_type expected[] = {
        { COLUMN_NUMBERS, .flags = VALUE_DECIMAL_COMMA },
        { COLUMN_TEXT },
        { COLUMN_UNKNOWN },
        { COLUMN_NUMBERS, .flags = VALUE_DECIMAL_POINT },
    };
    struct layout layout = { &format_csv, "t.csv" };
    struct error err;

    assert_true(layout_sniff(&layout, (struct head){ text, true, &arena, simd_available(0) },
                             &(struct read_options){ 0 }, &err));
    assert_int_equal(layout.width, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(layout.types[i].kind, expected[i].kind);
        assert_int_equal(layout.types[i].flags & VALUE_DECIMAL_MARK, expected[i].flags);
    }
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_column_has_a_kind_and_a_decimal_mark) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
