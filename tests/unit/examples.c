/* Every example in the entry of an operator, a function or an aggregate prints what the entry says.
 */
#include "expr/expr.h"
#include "lang/ops.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static bool example_holds(const struct example *example)
{
    struct sandbox sandbox;
    struct outcome outcome = { 0 };

    sandbox_enter(&sandbox);

    struct weir *weir = weir_open(&(struct weir_options){ 0 }, &outcome.error);

    assert_non_null(weir);
    run_cell(weir, example->spell, &outcome);

    bool holds = outcome.ok && str_is(buf_str(&outcome.output), example->output);

    if (!holds)
        print_error("%s\nwanted:\n%sgot:\n%.*s%s\n", example->spell, example->output,
                    STR_ARG(buf_str(&outcome.output)), outcome.error.message);
    weir_close(weir);
    outcome_release(&outcome);
    sandbox_leave(&sandbox);
    return holds;
}

/* An example with no output is one that needs a server, or gives bytes that are not text. */
static void examples_print_what_they_say(UNUSED void **state)
{
    struct op_iterator iterator = { 0 };
    size_t wrong = 0;

    for (const struct op *op; (op = op_next(&op_table, &iterator));)
        for (size_t i = 0; i < OP_EXAMPLES_MAX && op->examples[i].spell; i++)
            wrong += op->examples[i].output && !example_holds(&op->examples[i]);
    assert_int_equal(wrong, 0);
}

static void examples_of_expressions_print_what_they_say(UNUSED void **state)
{
    const struct signature *(*const kinds[])(size_t) = { operator_signature, function_signature,
                                                         window_signature, aggregate_signature };
    const struct signature *entry;
    size_t wrong = 0;

    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t nth = 0; (entry = kinds[kind](nth)); nth++) {
            if (!entry->synopsis || !entry->help || !entry->examples->spell)
                fail_msg("%s lacks help or an example", entry->name);
            for (size_t i = 0; i < SIGNATURE_EXAMPLES_MAX && entry->examples[i].spell; i++)
                wrong += !example_holds(
                    &(struct example){ entry->examples[i].spell, entry->examples[i].output });
        }
    assert_int_equal(wrong, 0);
}

static void each_entry_has_help_and_a_name_of_its_own(UNUSED void **state)
{
    struct op_iterator iterator = { 0 };

    for (const struct op *op; (op = op_next(&op_table, &iterator));) {
        const struct op *found =
            (op->verb ? op_find_verb : op_find_terse)(&op_table, str_of(op->name));

        if (found != op || !op->synopsis || !op->help)
            fail_msg("%s is defined twice, or lacks help", op->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_print_what_they_say),
        cmocka_unit_test(examples_of_expressions_print_what_they_say),
        cmocka_unit_test(each_entry_has_help_and_a_name_of_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
