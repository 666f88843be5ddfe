/* Counting rows, and ni's operators on runs of equal rows. */
#include "lang/ops.h"

/* The schema of the plan so far with a count before its columns. */
static bool schema_with_count(struct binder *binder, struct schema *counted)
{
    const struct schema *input = binder_schema(binder);

    *counted = SCHEMA_LINES;
    if (input->shape != SHAPE_TABLE)
        return true;

    struct str *names = BINDER_ARRAY(binder, struct str, input->width + 1);

    if (!names)
        return false;
    names[0] = STR("count");
    memcpy(names + 1, input->names, input->width * sizeof *names);
    *counted = (struct schema){ SHAPE_TABLE, names, input->width + 1 };
    return names_make_unique(binder->arena, names, counted->width) || error_memory(binder->error);
}

static bool lengths_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    struct rel runs = { REL_COUNT_RUNS };

    return schema_with_count(binder, &runs.schema) && bind_rel(binder, runs);
}

static bool first_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_rel(binder, (struct rel){ REL_FIRST_OF_RUNS, .schema = *binder_schema(binder) });
}

static bool count_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_rel(binder, (struct rel){ REL_COUNT, .schema = { SHAPE_LINES, .width = 1 } });
}

/* Only the whole word counts runs. Within a longer one, as in ni, it is u and then c. */
static bool both_parse(struct parser *parser, struct stage *stage)
{
    struct str rest = parser_rest(parser), before = { parser->word.text.bytes, parser->used - 2 };

    stage->arguments[0].given =
        (!before.len || str_ends_with(before, STR("["))) && (!rest.len || rest.bytes[0] == ']');
    return true;
}

static bool both_bind(struct binder *binder, const struct stage *stage)
{
    return first_bind(binder, stage) &&
           (stage->arguments[0].given ? count_bind : lengths_bind)(binder, stage);
}

const struct op ops_runs[] = {
    {
        .name = "count",
        .synopsis = "count",
        .help = "The number of rows.",
        .examples = { { "n250 | count", "250\n" } },
        .verb = true,
        .bind = count_bind,
    },
    {
        .name = "wcl",
        .synopsis = "wcl",
        .help = "The number of rows.",
        .examples = { { "n250 wcl", "250\n" } },
        .bind = count_bind,
    },
    {
        .name = "c",
        .synopsis = "c",
        .help = "Replace each run of equal rows with its length and the row. Sort first to count "
                "all equal rows.",
        .examples = { { "ia ia ib c", "2\ta\n1\tb\n" } },
        .bind = lengths_bind,
    },
    {
        .name = "u",
        .synopsis = "u",
        .help = "Keep the first of each run of equal rows.",
        .examples = { { "ia ia ib ia u", "a\nb\na\n" } },
        .bind = first_bind,
    },
    {
        .name = "uc",
        .synopsis = "uc",
        .help = "The number of runs of equal rows.",
        .examples = { { "ia ia ib uc", "2\n" } },
        .parse = both_parse,
        .bind = both_bind,
    },
    { 0 },
};

static bool count_equal_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    struct rel count = { REL_COUNT_EQUAL, .sort.ties_by_row = true };

    return schema_with_count(binder, &count.schema) && bind_rel(binder, count);
}

const struct op ops_tally[] = {
    {
        .name = "U",
        .synopsis = "U",
        .help = "Output each distinct row with its count. The result is the same as for gc, with "
                "no need to sort.",
        .examples = { { "ib ia ib U", "1\ta\n2\tb\n" } },
        .bind = count_equal_bind,
    },
    { 0 },
};
