/* What only a long-lived session does: the stage cache, the last result, and holding names. */
#include "base/os/file.h"
#include "base/paths.h"
#include "support/sandbox.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

struct fixture {
    struct sandbox sandbox;
    struct weir *weir;
    struct outcome outcome;
};

static struct weir *open_session(void)
{
    struct weir_error error;
    struct weir *weir = weir_open(&(struct weir_options){ .interactive = true }, &error);

    assert_non_null(weir);
    return weir;
}

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);

    assert_non_null(f);
    sandbox_enter(&f->sandbox);
    unsetenv("WEIR_CACHE");
    f->weir = open_session();
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    weir_close(f->weir);
    outcome_release(&f->outcome);
    sandbox_leave(&f->sandbox);
    free(f);
    return 0;
}

static void expect(struct fixture *f, const char *cell, const char *output)
{
    run_cell(f->weir, cell, &f->outcome);
    if (!f->outcome.ok)
        fail_msg("%s: %s", cell, f->outcome.error.message);
    assert_string_equal(buf_text(&f->outcome.output), output);
}

static bool noted(struct fixture *f, const char *text)
{
    return strstr(buf_text(&f->outcome.notes), text);
}

static void expect_work(struct fixture *f, const char *cell, const char *output, bool reused)
{
    expect(f, cell, output);
    if (noted(f, "reused") != reused)
        fail_msg("%s: its notes are \"%s\"", cell, buf_text(&f->outcome.notes));
}

static void in_another_process(struct fixture *f, const char *cell, const char *output)
{
    struct weir *own = f->weir;

    f->weir = open_session();
    expect(f, cell, output);
    weir_close(f->weir);
    f->weir = own;
}

/* Large enough to be worth caching. */
static void write_sales(unsigned price)
{
    struct buf text = { 0 };

    buf_add_text(&text, "id,city,price\n");
    for (unsigned row = 0; row < 90000; row++)
        buf_printf(&text, "%u,%s,%u\n", row, row % 3 ? "Oslo" : "Lima", price);
    write_file("sales.csv", buf_str(&text));
    buf_release(&text);
}

#define TOTALS "open sales.csv | group city total = sum(price)"

static void another_ending_reuses_a_costly_stage(void **state)
{
    struct fixture *f = *state;

    write_sales(1);
    expect_work(f, TOTALS " | take 1", "city\ttotal\nLima\t30000\n", false);
    expect_work(f, TOTALS "\n|  select total", "total\n30000\n60000\n", true);
    assert_true(noted(f, "after group"));
    expect_work(f, "| count", "2\n", true);
    expect_work(f, "totals = " TOTALS, "", true);
    write_sales(2);
    expect_work(f, TOTALS " | select total", "total\n60000\n120000\n", false);
    expect(f, "totals | select total", "total\n60000\n120000\n");
    assert_true(noted(f, "sales.csv has changed"));
}

static void the_cache_follows_defs_and_names(void **state)
{
    const char *spell = "open sales.csv | some | join city areas | group city count() | drop city";
    struct fixture *f = *state;

    write_sales(1);
    write_file("oslo.csv", STR("city\nOslo\n"));
    write_file("lima.csv", STR("city\nLima\n"));
    expect(f, "def some = where id < 3\nareas = open oslo.csv", "");
    expect_work(f, spell, "count\n2\n", false);
    expect_work(f, spell, "count\n2\n", true);
    expect_work(f, "counts = open sales.csv | some | join city areas | group city count()", "",
                true);
    expect(f, "def some = where id < 6", "");
    expect_work(f, spell, "count\n4\n", false);
    expect(f, "areas = open lima.csv", "");
    expect_work(f, spell, "count\n2\n", false);
}

static void the_cache_never_stands_in_the_way_of_a_rewrite(void **state)
{
    struct fixture *f = *state;

    write_sales(1);
    expect_work(f, "open sales.csv | sort id:desc | take 1 | select id", "id\n89999\n", false);
    expect_work(f, "open sales.csv | sort id:desc | tail 1 | count", "1\n", false);
    expect_work(f, "open sales.csv | sort id:desc | tail 1 | select id", "id\n0\n", true);
}

static void the_cache_keeps_to_its_cap(void **state)
{
    struct fixture *f = *state;

    weir_close(f->weir);
    setenv("WEIR_CACHE", "1K", 1);
    f->weir = open_session();
    write_sales(1);
    for (int pass = 0; pass < 2; pass++) {
        expect_work(f, "open sales.csv | sort city | tail 1 | select id", "id\n89999\n", false);
        expect_work(f, TOTALS " | count", "2\n", pass);
    }
}

static void the_last_result_is_continued_without_its_effects(void **state)
{
    struct fixture *f = *state;

    expect(f, "e'echo ran >> runs; seq 3'", "1\n2\n3\n");
    expect(f, "| O", "3\n2\n1\n");
    expect(f, "best = | r2", "");
    expect(f, "| count", "2\n");
    expect(f, "./runs", "ran\n");
    write_file("a.csv", STR("n\n1\n"));
    expect(f, "open a.csv | set n = n + 1 | save a.csv", "a.csv\n");
    expect(f, "| take 1", "n\n2\n");
}

static void definitions_outlast_other_processes(void **state)
{
    struct fixture *f = *state;

    write_file("a.txt", STR("1\n"));
    in_another_process(f, "used = a.txt\nunused = n1\ndef first = r1", "");
    expect(f, "made = n2\nused first", "1\n");
    in_another_process(f, "used = n3\nunused = n2\n.drop made first\n.free", "");
    expect(f, "made first\nused\nunused", "1\n1\n1\n2\n");
    write_file("a.txt", STR("5\n"));
    expect(f, "used", "5\n");
    in_another_process(f, "used", "1\n2\n3\n");
}

static size_t count_matches(const char *pattern)
{
    struct arena arena = { 0 };
    struct paths paths = { 0 };
    struct error err;

    assert_true(paths_expand(&paths, &arena, NULL, pattern, &err));
    arena_release(&arena);
    return paths.count;
}

static void run_cells(struct fixture *f, unsigned count)
{
    static const char *const cells[] = {
        "small | where n > 1",
        "| count",
        "e_missing.csv",
        "1 + 2",
        "small | sort n:desc | first",
        "small | select nope",
        ".streams",
        "small | group n count()",
        ".stages small first",
    };

    for (unsigned i = 0; i < count; i++) {
        if (i % 100)
            run_cell(f->weir, cells[i % COUNT_OF(cells)], &f->outcome);
        else
            expect(f, "small = open a.csv\nsmall = small | take 2\ndef first = take 1", "");
    }
}

static void ten_thousand_cells_do_not_grow_a_session(void **state)
{
    struct fixture *f = *state;

    write_file("a.csv", STR("n\n1\n2\n3\n"));
    run_cells(f, 1000);

    size_t memory = mallinfo2().uordblks, descriptors = count_matches("/proc/self/fd/*");
    size_t files = count_matches("../weir/sessions/*/store/*");

    run_cells(f, 9000);
    /* The allocator counts the freed blocks that it keeps at hand. */
    assert_in_range(mallinfo2().uordblks, 0, memory + (128 << 10));
    assert_int_equal(count_matches("/proc/self/fd/*"), descriptors);
    assert_int_equal(count_matches("../weir/sessions/*/store/*"), files);
}

#define IN_SESSION(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SESSION(another_ending_reuses_a_costly_stage),
        IN_SESSION(the_cache_follows_defs_and_names),
        IN_SESSION(the_cache_never_stands_in_the_way_of_a_rewrite),
        IN_SESSION(the_cache_keeps_to_its_cap),
        IN_SESSION(the_last_result_is_continued_without_its_effects),
        IN_SESSION(definitions_outlast_other_processes),
        IN_SESSION(ten_thousand_cells_do_not_grow_a_session),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
