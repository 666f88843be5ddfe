/* Streams as sets of rows. */
#include "exec/tabulate.h"
#include "io/open.h"
#include "lang/ops.h"
#include "lang/verbs/join/join.h"

static bool bind_union(struct binder *binder, const struct stage *stage)
{
    struct binder right;

    if (!bind_stream(binder, &stage->arguments[0], &right))
        return false;
    if (!binder->head)
        return bind_append(binder, right.head);
    enum shape shape = binder_schema(binder)->shape;
    bool (*convert)(struct binder *) = shape == SHAPE_RECORDS ? bind_as_records : bind_as_table;

    return (shape == binder_schema(&right)->shape || (convert(binder) && convert(&right))) &&
           bind_append(binder, right.head);
}

/* Rows are compared over the columns of both sides, by name. One past a side's last is nil. */
static bool bind_named_keys(struct binder *left, const struct schema *theirs,
                            struct join_params *params)
{
    const struct schema *ours = binder_schema(left);
    struct lineup lineup;

    if (!schemas_line_up(left->arena, ours, theirs, &lineup))
        return error_memory(left->error);
    if (ours->width && theirs->width && lineup.both.width == ours->width + theirs->width) {
        (void)error_spell(left->error, NO_SPAN, "the two sides have no column in common");
        return error_hint(left->error, "columns are matched by name: rename those of one side");
    }
    return bind_column_keys(left, NULL, lineup.both.width, &params->left_keys) &&
           bind_column_keys(left, lineup.second, lineup.both.width, &params->right_keys);
}

static bool bind_filter(struct binder *binder, const struct stage *stage)
{
    struct join_params *params = BINDER_NEW(binder, struct join_params);
    bool among = stage->op->variant;
    struct binder right;

    if (!params || !bind_stream(binder, &stage->arguments[0], &right) ||
        !bind_alike(binder, &right))
        return false;
    *params = (struct join_params){ among ? "semi" : "anti", .keeps = KEEPS_KEYS, .matched = among,
                                    .unmatched = !among, .nil_matches = true };
    return (binder_schema(binder)->names ? bind_named_keys(binder, binder_schema(&right), params)
                                         : bind_whole_keys(binder, &params->left_keys) &&
                                               bind_whole_keys(&right, &params->right_keys)) &&
           bind_hash_join(binder, &right, params) && bind_implied(binder, "distinct");
}

const struct op ops_sets[] = {
    {
        .name = "union",
        .synopsis = "union STREAM",
        .help = "Append the rows of STREAM. Columns are matched by name, and missing ones are nil. "
                "Repeated rows are kept: add distinct to drop them.",
        .examples = { { "i[k v] i[a 1] header | union [ i[w k] i[2 b] header ]",
                        "k\tv\tw\na\t1\t\nb\t\t2\n" } },
        .verb = true,
        .arguments = { { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_union,
    },
    {
        .name = "intersect",
        .synopsis = "intersect STREAM",
        .help = "Keep the distinct rows that are also in STREAM. Columns are matched by name, "
                "cells match by text, and nil matches nil.",
        .examples = { { "i3 i1 i3 i9 | intersect [ n5 ]", "3\n1\n" } },
        .verb = true,
        .variant = true,
        .arguments = { { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_filter,
    },
    {
        .name = "difference",
        .synopsis = "difference STREAM",
        .help = "Keep the distinct rows that are not in STREAM. Rows match as in intersect.",
        .examples = { { "i9 i1 i9 i7 | difference [ n5 ]", "9\n7\n" } },
        .verb = true,
        .arguments = { { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_filter,
    },
    { 0 },
};
