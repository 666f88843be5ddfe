/* Windows on results, as a front end uses them. */
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { PATIENCE_MS = 60000 };

struct fixture {
    struct sandbox sandbox;
    struct weir *weir;
    struct weir_error error;
    struct weir_page page;
    uint64_t displayed;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);

    assert_non_null(f);
    sandbox_enter(&f->sandbox);
    unsetenv("WEIR_CACHE");
    f->weir =
        weir_open(&(struct weir_options){ .interactive = true, .chunk_bytes = 4096 }, &f->error);
    assert_non_null(f->weir);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    weir_close(f->weir);
    sandbox_leave(&f->sandbox);
    free(f);
    return 0;
}

static int ignore(UNUSED void *user, UNUSED const char *bytes, UNUSED size_t len)
{
    return 0;
}

static void note_window(void *user, const struct weir_display *display)
{
    ((struct fixture *)user)->displayed = display->table ? display->table->window : 0;
}

/* Run a notebook's cell, and give the window of its result. */
static uint64_t shown(struct fixture *f, const char *cell)
{
    struct weir_output output = { f, WEIR_NOTEBOOK, ignore, .display = note_window };

    if (!weir_eval(f->weir, cell, &output, &f->error))
        fail_msg("%s: %s", cell, f->error.message);
    return f->displayed;
}

static uint64_t opened(struct fixture *f, const char *spell)
{
    uint64_t window = weir_window_open(f->weir, spell, NULL, &f->error);

    if (!window)
        fail_msg("%s: %s", spell, f->error.message);
    return window;
}

static uint64_t refined(struct fixture *f, uint64_t window, enum weir_refinement refinement,
                        size_t column, uint64_t row)
{
    window = weir_window_refine(f->weir, window, refinement, column, row, &f->error);
    if (!window)
        fail_msg("column %zu: %s", column, f->error.message);
    return window;
}

static const struct weir_page *read_row(struct fixture *f, uint64_t window, uint64_t row)
{
    struct weir_range range = { row, 1, .wait_ms = PATIENCE_MS, .whole = true };

    assert_true(weir_window_read(f->weir, window, &range, &f->page, &f->error));
    assert_false(f->page.pending);
    return &f->page;
}

static const char *first_cell(struct fixture *f, uint64_t window, uint64_t row)
{
    assert_int_equal(read_row(f, window, row)->rows, 1);
    return f->page.cells->whole;
}

static void endless_rows_are_made_only_as_far_as_they_are_read(void **state)
{
    struct fixture *f = *state;
    uint64_t ones = opened(f, "n"), twos = opened(f, "n | select A * 2");

    assert_string_equal(first_cell(f, ones, 99999), "100000");
    shown(f, "down = n200000 | sort A:desc");
    assert_string_equal(first_cell(f, twos, 4), "10");
    assert_in_range(f->page.reached, 5, 10000);
    assert_string_equal(first_cell(f, ones, 0), "1");
    assert_in_range(f->page.reached, 100000, 110000);
    assert_false(f->page.counted);
}

static void a_cancelled_read_leaves_the_window_usable(void **state)
{
    struct fixture *f = *state;
    uint64_t window = shown(f, "n50000");
    struct weir_range range = { WEIR_END, 1, .wait_ms = PATIENCE_MS };

    weir_cancel(f->weir);
    assert_true(weir_window_read(f->weir, window, &range, &f->page, &f->error));
    assert_true(f->page.pending);
    weir_resume(f->weir);
    for (uint64_t row = 9000; row < 50000; row += 499)
        assert_int_equal(strtoull(first_cell(f, window, row), NULL, 10), row + 1);
    assert_string_equal(first_cell(f, window, WEIR_END), "50000");
    assert_true(f->page.counted);
}

static void a_result_is_never_mixed_with_rows_of_a_changed_file(void **state)
{
    struct fixture *f = *state;

    shown(f, "n50000 | save t.txt");

    uint64_t window = shown(f, "t.txt");

    write_file("t.txt", STR("other\n"));
    assert_string_equal(first_cell(f, window, 9999), "10000");
    read_row(f, window, WEIR_END);
    assert_non_null(strstr(f->page.problem, "t.txt has changed"));
    read_row(f, refined(f, window, WEIR_SORT, 0, 0), 0);
    assert_int_equal(f->page.rows, 0);
    assert_non_null(strstr(f->page.problem, "t.txt has changed"));
}

static void effects_are_not_repeated(void **state)
{
    struct fixture *f = *state;
    uint64_t result = shown(f, "e'echo ran >> log; seq 30000'");
    uint64_t live = opened(f, "e'echo ran >> log; seq 40000'");

    assert_string_equal(first_cell(f, result, WEIR_END), "30000");
    assert_string_equal(first_cell(f, refined(f, result, WEIR_SORT_DESCENDING, 0, 0), 1), "29999");
    assert_string_equal(first_cell(f, live, 0), "1");

    uint64_t sorted = refined(f, live, WEIR_SORT_DESCENDING, 0, 0);

    weir_window_close(f->weir, live);
    assert_string_equal(first_cell(f, sorted, 0), "40000");
    assert_string_equal(first_cell(f, shown(f, "./log | reduce count()"), 0), "2");
}

static void a_sub_spell_reads_names_while_other_cells_run(void **state)
{
    struct fixture *f = *state;

    shown(f, "three = n3");

    uint64_t window = opened(f, "n3000 f[%x : three]");

    for (uint64_t row = 0; row < 9000; row += 1001) {
        assert_int_equal(strtoull(first_cell(f, window, row), NULL, 10), row % 3 + 1);
        shown(f, "other = n10");
    }
}

static void old_windows_are_closed(void **state)
{
    struct fixture *f = *state;
    uint64_t old = opened(f, "n"), used = shown(f, "n3");

    for (int i = 0; i < 120; i++) {
        shown(f, "n1");
        assert_string_equal(first_cell(f, used, 2), "3");
    }
    assert_false(weir_window_read(f->weir, old, &(struct weir_range){ 0, 1 }, &f->page, &f->error));
    assert_string_equal(f->error.message, "these rows are no longer kept");
}

static const char *const awkward[] = {
    "a b",
    "x*",
    "`",
    "``",
    "'",
    "\"",
    "\\",
    "\\n",
    "a\nb",
    "a\tb",
    "\033[31m",
    "| save x",
    "#",
    "not",
    "nil",
    "7",
    "007",
    "1.50",
    "k:desc",
    "--x",
    "$1",
    "a.b",
    "/a",
    "東京",
    "[1]",
    "a,b",
    "a = b",
    "limit",
    "\"); e'touch x",
    "30s",
    "\u2028",
    "%x",
    "it",
    "_",
    "*",
    "x..y",
    "each",
    "2024-01-05",
    " a",
};

static void add_quoted(struct buf *out, const char *text, bool json)
{
    buf_add_byte(out, '"');
    for (; *text; text++) {
        if (json && ((unsigned char)*text < ' ' || strchr("\"\\", *text)))
            buf_printf(out, "\\u%04x", (unsigned)*text);
        else
            buf_repeat(out, *text, *text == '"' ? 2 : 1);
    }
    buf_add_byte(out, '"');
}

/* The text is the name of the second column, and its value in the second of three rows. */
static void write_awkward(const char *text, bool json)
{
    const char *const values[] = { "zz", text, "zzz" };
    struct buf file = { 0 };

    if (!json) {
        buf_add_text(&file, "id,");
        add_quoted(&file, text, json);
        buf_add_byte(&file, '\n');
    }
    for (size_t row = 0; row < COUNT_OF(values); row++) {
        buf_printf(&file, json ? "{\"id\":%zu," : "%zu,", row);
        if (json) {
            add_quoted(&file, text, json);
            buf_add_byte(&file, ':');
        }
        add_quoted(&file, values[row], json);
        buf_add_text(&file, json ? "}\n" : "\n");
    }
    write_file(json ? "t.jsonl" : "t.csv", buf_str(&file));
    buf_release(&file);
}

/* The window and its spell, typed again, must both give this first cell and this shape. */
static void expect_rows(struct fixture *f, uint64_t window, const char *cell, size_t rows,
                        size_t width)
{
    char spell[256];

    snprintf(spell, sizeof spell, "%s", read_row(f, window, 0)->spell);

    const uint64_t both[] = { window, opened(f, spell) };

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        read_row(f, both[i], WEIR_END);
        if (f->page.problem || f->page.reached != rows || f->page.width != width ||
            (cell && strcmp(first_cell(f, both[i], 0), cell)))
            fail_msg("%s gave other rows: %s", spell, f->page.problem);
        weir_window_close(f->weir, both[i]);
    }
}

static void any_name_and_value_is_quoted(void **state)
{
    struct fixture *f = *state;

    shown(f, "let limit = 1");
    for (size_t i = 0; i < 2 * COUNT_OF(awkward); i++) {
        bool json = i % 2;

        write_awkward(awkward[i / 2], json);

        uint64_t window = opened(f, json ? "open t.jsonl" : "open t.csv --sep ,");

        read_row(f, window, i % 4 < 2 ? 0 : WEIR_END);
        expect_rows(f, refined(f, window, WEIR_KEEP_LIKE, 1, 1), "1", 1, 2);
        expect_rows(f, refined(f, window, WEIR_DROP_LIKE, 1, 1), "0", 2, 2);
        expect_rows(f, refined(f, window, WEIR_SORT, 1, 0),
                    strcmp(awkward[i / 2], "zz") < 0 ? "1" : "0", 3, 2);
        expect_rows(f, refined(f, window, WEIR_COUNT_VALUES, 1, 0), NULL, 3, 3);
        expect_rows(f, refined(f, window, WEIR_HIDE, 1, 0), "0", 3, 1);
        weir_window_close(f->weir, window);
    }
}

static void a_row_is_like_itself_whatever_its_kind(void **state)
{
    struct fixture *f = *state;
    uint64_t window = opened(f, "n3 | select A, third = A / 3, cents = A * 0.15, on = A == 2, "
                                "day = date(concat('2024-01-0', A)), list = [A], map = {k: A}, "
                                "gap = if(A == 2, nil, A), huge = A * 1e300, minus = -A");

    for (size_t column = 0; column < read_row(f, window, WEIR_END)->width; column++)
        expect_rows(f, refined(f, window, WEIR_KEEP_LIKE, column, 1), "2", 1, 10);
}

static void a_search_sees_cells_and_not_their_escapes(void **state)
{
    struct fixture *f = *state;
    struct weir_search search = { "\"été\" (", .wait_ms = PATIENCE_MS };

    write_file("t.jsonl",
               STR("{\"a\":\"key\"}\n{\"key\":1,\"b\":\"\\\"\\u00c9t\\u00e9\\\" (\"}\n"));

    uint64_t window = opened(f, "open t.jsonl");

    assert_true(weir_window_find(f->weir, window, &search, &f->error));
    assert_true(search.outcome == WEIR_FOUND && search.row == 1 && search.column == 2);
    search.text = "key";
    search.backward = true;
    assert_true(weir_window_find(f->weir, window, &search, &f->error));
    assert_true(search.outcome == WEIR_FOUND && search.row == 0 && search.column == 0);
}

#define IN_SESSION(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SESSION(endless_rows_are_made_only_as_far_as_they_are_read),
        IN_SESSION(a_cancelled_read_leaves_the_window_usable),
        IN_SESSION(a_result_is_never_mixed_with_rows_of_a_changed_file),
        IN_SESSION(effects_are_not_repeated),
        IN_SESSION(a_sub_spell_reads_names_while_other_cells_run),
        IN_SESSION(old_windows_are_closed),
        IN_SESSION(any_name_and_value_is_quoted),
        IN_SESSION(a_row_is_like_itself_whatever_its_kind),
        IN_SESSION(a_search_sees_cells_and_not_their_escapes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
