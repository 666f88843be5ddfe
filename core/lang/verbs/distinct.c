/* distinct: the first row of each key. */
#include "lang/ops.h"
#include "lang/verbs/keys.h"

static bool distinct_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *by = stage_option(stage, "--by");

    return bind_per_key(binder, PER_KEY_TAKE, 1, by->given ? &by->word : NULL);
}

const struct op ops_distinct[] = {
    {
        .name = "distinct",
        .aliases = "uniq",
        .verb = true,
        .synopsis = "distinct",
        .help = "Remove duplicate rows, keeping the first of each. The input need not be sorted, "
                "and its order is kept.",
        .examples = { { "ib ia ib ic ia | distinct", "b\na\nc\n" },
                      { "i[tea 3] i[rice 10] i[tea 4] | distinct --by A", "tea\t3\nrice\t10\n" } },
        .options = { { "--by", ARGUMENT_EXPRS,
                       "keep the first row for each value of these keys" } },
        .bind = distinct_bind,
    },
    { 0 },
};
