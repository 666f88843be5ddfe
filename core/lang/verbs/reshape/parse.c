/* parse: a `set` of the named groups of a pattern. */
#include "expr/functions/groups.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"

static bool parse_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *column = &stage->arguments[0].word, *pattern = &stage->arguments[1].word;
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);
    struct projection set = { PROJECT_SET, list };

    if (!list || !bind_lines_named(binder, column) || !bind_exprs(binder, column, 0, list))
        return false;
    if (list->count > 1)
        return error_spell(binder->error, column->at, "parse takes one column at a time");

    struct schema schema = list->scope->schema;

    return expr_list_groups(list, pattern->text, pattern->at, binder->error) &&
           (!schema.names || place_items(binder, &set, &schema)) &&
           bind_projection(binder, set, schema);
}

const struct op ops_parse[] = {
    {
        .name = "parse",
        .synopsis = "parse COL 'REGEX'",
        .help = "Add a column for each named group of a regular expression. The columns are nil in "
                "rows that do not match.",
        .examples = { { "i[/a:12ms] | parse A '(?<path>.+):(?<ms>\\d+)'",
                        "A\tpath\tms\n/a:12ms\t/a\t12\n" } },
        .verb = true,
        .arguments = { { "COL", ARGUMENT_EXPRS }, { "REGEX", ARGUMENT_WORD } },
        .bind = parse_bind,
    },
    { 0 },
};
