#include "lang/verbs/take.h"

#include "exec/tail.h"
#include "lang/ops.h"
#include "lang/verbs/keys.h"

bool bind_limit(struct binder *binder, uint64_t skip, uint64_t take)
{
    return bind_rel(binder, (struct rel){ REL_LIMIT, .schema = *binder_schema(binder),
                                          .limit = { skip, take } });
}

/* Whatever follows it, its input is read to the end. */
const struct node_type drain_node = { .name = "read to the end", .drains = true };

enum { FIRST, FIRST_OF_ALL, AFTER, LAST };

static bool place_parse(struct parser *parser, struct stage *stage)
{
    return parse_count(parser, &stage->arguments[0].count);
}

static bool place_bind(struct binder *binder, const struct stage *stage)
{
    static const enum per_key per_key[] = {
        [FIRST] = PER_KEY_TAKE, [AFTER] = PER_KEY_SKIP, [LAST] = PER_KEY_TAIL
    };
    const struct argument *by = stage_option(stage, "--by");
    uint64_t count = stage->arguments[0].count;

    if (by->given)
        return bind_per_key(binder, per_key[stage->op->variant], count, &by->word);
    switch (stage->op->variant) {
    case AFTER:
        return bind_limit(binder, count, ALL_ROWS);
    case LAST:
        return bind_tail(binder, count);
    case FIRST_OF_ALL:
        return bind_step(binder, &drain_node, NULL) && bind_limit(binder, 0, count);
    default:
        return bind_limit(binder, 0, count);
    }
}

const struct op ops_rows[] = {
    {
        .name = "take",
        .aliases = "head limit",
        .synopsis = "take N",
        .help = "The first N rows. Earlier stages stop once it has them.",
        .examples = { { "n | take 2", "1\n2\n" }, { "n9 | take 1 --by A % 3", "1\n2\n3\n" } },
        .verb = true,
        .variant = FIRST,
        .arguments = { { "N", ARGUMENT_COUNT } },
        .options = { { "--by", ARGUMENT_EXPRS, "apply the count to each value of these keys" } },
        .bind = place_bind,
    },
    {
        .name = "skip",
        .synopsis = "skip N",
        .help = "All but the first N rows.",
        .examples = { { "n4 | skip 2", "3\n4\n" } },
        .verb = true,
        .variant = AFTER,
        .arguments = { { "N", ARGUMENT_COUNT } },
        .options = { { "--by", ARGUMENT_EXPRS, "apply the count to each value of these keys" } },
        .bind = place_bind,
    },
    {
        .name = "tail",
        .synopsis = "tail N",
        .help = "The last N rows.",
        .examples = { { "n9 | tail 2", "8\n9\n" },
                      { "i[a 1] i[b 2] i[a 3] | tail 1 --by A", "b\t2\na\t3\n" } },
        .verb = true,
        .variant = LAST,
        .arguments = { { "N", ARGUMENT_COUNT } },
        .options = { { "--by", ARGUMENT_EXPRS, "apply the count to each value of these keys" } },
        .bind = place_bind,
    },
    {
        .name = "rs",
        .synopsis = "rsN",
        .help = "The first N rows, but read all the input.",
        .examples = { { "n9 rs2", "1\n2\n" } },
        .variant = FIRST_OF_ALL,
        .parse = place_parse,
        .bind = place_bind,
    },
    {
        .name = "r-",
        .synopsis = "r-N",
        .help = "All but the first N rows.",
        .examples = { { "n4 r-2", "3\n4\n" } },
        .variant = AFTER,
        .parse = place_parse,
        .bind = place_bind,
    },
    {
        .name = "r+",
        .synopsis = "r+N",
        .help = "The last N rows.",
        .examples = { { "n9 r+2", "8\n9\n" } },
        .variant = LAST,
        .parse = place_parse,
        .bind = place_bind,
    },
    {
        .name = "r~",
        .synopsis = "r~N",
        .help = "The last N rows, as with r+N.",
        .examples = { { "n9 r~1", "9\n" } },
        .variant = LAST,
        .parse = place_parse,
        .bind = place_bind,
    },
    { 0 },
};
