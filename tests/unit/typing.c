/* What a front end asks about a cell while it is typed. */
#include "session/help/entries.h"
#include "support/sandbox.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

struct desk {
    struct sandbox sandbox;
    struct weir *weir;
    char rows[1024], status[1024];
};

static int sit_down(void **state)
{
    static struct desk desk;
    struct outcome outcome = { 0 };

    sandbox_enter(&desk.sandbox);
    write_file("pets.csv", STR("name,legs,home town\ncat,4,Oslo\nhen,2,Lima\nant,6,\n"));
    write_file("log.jsonl", STR("{\"user\":{\"id\":1}}\n{\"ms\":2}\n[3]\n"));
    desk.weir = weir_open(&(struct weir_options){ .interactive = true }, &outcome.error);
    run_cell(desk.weir, "def few = take 2\npets = open pets.csv", &outcome);
    outcome_release(&outcome);
    *state = &desk;
    return !desk.weir;
}

static int get_up(void **state)
{
    struct desk *desk = *state;

    weir_close(desk->weir);
    sandbox_leave(&desk->sandbox);
    return 0;
}

static void keep_view(void *user, const struct weir_view *view)
{
    struct desk *desk = user;

    snprintf(desk->rows, sizeof desk->rows, "%s", view->rows ? view->rows : "");
    snprintf(desk->status, sizeof desk->status, "%s", view->status ? view->status : "");
}

static void preview(struct desk *desk, const char *cell, size_t cursor, const char *approved)
{
    weir_preview(desk->weir,
                 &(struct weir_preview){ cell, cursor, approved, { 60, 8 }, desk, keep_view });
}

static void keep_view_and_stop(void *user, const struct weir_view *view)
{
    keep_view(user, view);
    weir_cancel(((struct desk *)user)->weir);
}

static void ask_everything(struct desk *desk, const char *cell, size_t cursor)
{
    struct weir_matches matches = weir_complete(desk->weir, cell, cursor);
    const unsigned char *roles;

    assert_true(matches.start <= matches.end && matches.end == cursor);
    roles = weir_read(desk->weir, cell, cursor, 80).roles;
    for (size_t i = 0; cell[i]; i++)
        assert_in_range(roles[i], WEIR_PLAIN, WEIR_COMMENT);
    weir_inspect(desk->weir, cell, cursor);
    weir_is_complete(desk->weir, cell);
    weir_preview(desk->weir,
                 &(struct weir_preview){ cell, cursor, NULL, { 20, 6 }, desk, keep_view_and_stop });
    weir_resume(desk->weir);
}

static void type_out(struct desk *desk, const char *whole, size_t first, size_t stride)
{
    char cell[1024];

    for (size_t len = first; len <= strlen(whole) && len < sizeof cell; len += stride) {
        snprintf(cell, len + 1, "%s", whole);
        ask_everything(desk, cell, len);
        ask_everything(desk, whole, len);
    }
}

static void no_part_of_a_cell_has_an_effect(void **state)
{
    static const char *const cells[] = {
        "out = pets | few | join name [ open log.jsonl ] --left # so\n| save out.csv\n.drop out",
        "| where `home town` in [\"Oslo\", 'é'] and legs>1 #_ take 1 \\\n e'touch x' \\>y",
        "def d = ]\n\n.stages log.jsonl select /user/id, {a: [1]} |\n:kept 'never closed",
        "1 + len(\"a\") | x2 = 3",
    };
    uint64_t seed = 6;
    glob_t found;

    for (size_t i = 0; i < COUNT_OF(cells); i++)
        type_out(*state, cells[i], 0, 1);
    for (struct entry_walk walk = { 0 }; entry_next(&walk);)
        if (walk.entry.examples->spell)
            type_out(*state, walk.entry.examples->spell, 3 + next_random(&seed) % 11, 11);
    assert_int_equal(glob("*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 2);
    globfree(&found);
}

static void a_cell_is_incomplete_only_where_more_must_follow(void **state)
{
    static const struct {
        const char *cell;
        enum weir_readiness readiness;
    } cases[] = {
        { "", WEIR_COMPLETE },
        { "pets | few", WEIR_COMPLETE },
        { "pets # or |", WEIR_COMPLETE },
        { "pets | where name == \"(\"", WEIR_COMPLETE },
        { "n3 i'a |'", WEIR_COMPLETE },
        { ".streams", WEIR_COMPLETE },
        { "pets | take", WEIR_INVALID },
        { "pets |", WEIR_INCOMPLETE },
        { "pets \\", WEIR_INCOMPLETE },
        { "n3 +[ n2", WEIR_INCOMPLETE },
        { "n3\nn3 p'r a,\n", WEIR_INCOMPLETE },
        { "rows [{\"a\": 1},", WEIR_INCOMPLETE },
        { "x1 = n3\nx1 |", WEIR_INCOMPLETE },
        { "x1 = n3\nx1 | join a [", WEIR_INCOMPLETE },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (weir_is_complete(((struct desk *)*state)->weir, cases[i].cell) != cases[i].readiness)
            fail_msg("misjudged: %s", cases[i].cell);
}

static void a_stage_switched_off_does_not_make_the_rest_a_comment(void **state)
{
    const char *cell = "pets | #_ r3 | count";
    const unsigned char *roles = weir_read(((struct desk *)*state)->weir, cell, 0, 80).roles;

    assert_int_equal(roles[strlen("pets | #_ r")], WEIR_COMMENT);
    assert_int_equal(roles[strlen("pets | #_ r3 ")], WEIR_PUNCTUATION);
    assert_int_equal(roles[strlen("pets | #_ r3 | ")], WEIR_VERB);

    cell = "pets #_ where name == \"a|b\" | count";
    roles = weir_read(((struct desk *)*state)->weir, cell, 0, 80).roles;
    for (size_t at = strlen("pets "); at < strlen(cell) - strlen("| count"); at++)
        assert_int_equal(roles[at], WEIR_COMMENT);
    assert_int_equal(roles[strlen(cell) - strlen("| count")], WEIR_PUNCTUATION);
}

static void each_byte_has_its_role(void **state)
{
    const char *cell = "x1 = pets | few gc | where len(name) > 2 | take 1 --by name # so";
    const char *want = "nn . nnnn . nnn oo . vvvvv fff         1 . vvvv 1 ----      ####";
    const unsigned char *roles = weir_read(((struct desk *)*state)->weir, cell, 0, 80).roles;
    char got[100] = "";

    for (size_t i = 0; cell[i]; i++)
        got[i] = " vo-n/f\"1.#"[roles[i]];
    assert_string_equal(got, want);
}

static void a_preview_is_of_the_statement_and_the_stage_at_the_cursor(void **state)
{
    struct desk *desk = *state;
    const char *cell = "n9 | count\nn2 | count | bad.csv";

    preview(desk, cell, 8, NULL);
    assert_string_equal(desk->rows, "9\n");
    preview(desk, cell, 12, NULL);
    assert_string_equal(desk->rows, "1\n2\n");
    preview(desk, cell, strlen(cell), NULL);
    assert_string_equal(desk->rows, "2\n");
    assert_non_null(strstr(desk->status, "bad.csv"));
}

static void approval_ends_where_a_command_is_changed(void **state)
{
    struct desk *desk = *state;

    preview(desk, "n2 etac", 7, "n2 etac");
    assert_string_equal(desk->rows, "2\n1\n");
    preview(desk, "n2 eta", 6, "n2 etac");
    assert_string_equal(desk->status, "stopped before eta, which runs a command");
    preview(desk, "n3 etac", 7, "n2 etac");
    assert_string_equal(desk->rows, "1\n2\n3\n");
    preview(desk, "n2 etac ecat", 12, "n2 etac");
    assert_string_equal(desk->status, "stopped before ecat, which runs a command");
}

static void inspection_tells_of_names_and_functions(void **state)
{
    struct weir *weir = ((struct desk *)*state)->weir;
    const char *cell = "pets | select upper(name)";

    assert_non_null(strstr(weir_inspect(weir, cell, 2), "pets: 3 rows, fresh = open pets.csv"));
    assert_non_null(strstr(weir_inspect(weir, cell, 2), "hen      2  Lima"));
    assert_non_null(strstr(weir_inspect(weir, cell, 9), "select EXPRS"));
    assert_non_null(strstr(weir_inspect(weir, cell, 15), "upper("));
    assert_null(weir_inspect(weir, "# nothing", 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_part_of_a_cell_has_an_effect),
        cmocka_unit_test(a_cell_is_incomplete_only_where_more_must_follow),
        cmocka_unit_test(each_byte_has_its_role),
        cmocka_unit_test(a_stage_switched_off_does_not_make_the_rest_a_comment),
        cmocka_unit_test(a_preview_is_of_the_statement_and_the_stage_at_the_cursor),
        cmocka_unit_test(approval_ends_where_a_command_is_changed),
        cmocka_unit_test(inspection_tells_of_names_and_functions),
    };

    return cmocka_run_group_tests(tests, sit_down, get_up);
}
