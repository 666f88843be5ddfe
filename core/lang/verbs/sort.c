/* Sorting a whole stream. */
#include "lang/verbs/sort.h"

#include "lang/ops.h"
#include "lang/syntax/parser.h"

bool bind_sort(struct binder *binder, struct sort_params sort)
{
    return bind_rel(binder,
                    (struct rel){ REL_SORT, .schema = *binder_schema(binder), .sort = sort });
}

/* ni's sorts */

static void parse_suffixes(struct parser *parser, struct sort_key *key)
{
    for (;;) {
        if (parser_take(parser, "n"))
            key->collation = COLLATE_DECIMAL;
        else if (parser_take(parser, "g"))
            key->collation = COLLATE_GENERAL;
        else if (parser_take(parser, "-"))
            key->descending = true;
        else
            return;
    }
}

bool parse_sort_keys(struct parser *parser, enum collation plain, struct sort_params *params)
{
    struct sort_key *keys = NULL;

    for (; parser_at_column(parser); params->key_count++) {
        keys = arena_grow(parser->arena, keys, params->key_count, sizeof *keys);
        if (!keys)
            return error_memory(parser->error);
        struct sort_key *key = &keys[params->key_count];

        *key = (struct sort_key){ .collation = plain };
        if (!parse_column(parser, &key->column))
            return false;
        parse_suffixes(parser, key);
    }
    params->keys = keys;
    return true;
}

enum { AS_TEXT, RISING, FALLING };

static bool parse_terse(struct parser *parser, struct stage *stage)
{
    static const struct sort_key row_as_number = { .column = WHOLE_ROW,
                                                   .collation = COLLATE_GENERAL };
    struct sort_params *params = PARSER_NEW(parser, struct sort_params);
    bool numeric = stage->op->variant != AS_TEXT;

    stage->params = params;
    if (!params || !parse_sort_keys(parser, numeric ? COLLATE_GENERAL : COLLATE_BYTES, params))
        return false;
    if (numeric && !params->key_count)
        *params = (struct sort_params){ &row_as_number, 1 };
    params->ties_by_row = true;
    params->reversed = stage->op->variant == FALLING;
    return true;
}

static bool bind_terse(struct binder *binder, const struct stage *stage)
{
    return bind_sort(binder, *(const struct sort_params *)stage->params);
}

/* On sorted files a sort gives what a merge would, and on others it is still right. */
static bool bind_merge(struct binder *binder, const struct stage *stage)
{
    return bind_implied(binder, "<") && bind_as_rows(binder) && bind_terse(binder, stage);
}

/* The verb */

static bool bind_verb(struct binder *binder, const struct stage *stage)
{
    struct expr_list list = { 0 };

    if (!bind_exprs(binder, &stage->arguments[0].word, EXPR_ORDER | EXPR_KEYS, &list))
        return false;

    struct sort_key *keys = BINDER_ARRAY(binder, struct sort_key, list.count);

    if (!keys)
        return false;
    for (size_t k = 0; k < list.count; k++) {
        keys[k] =
            (struct sort_key){ .expr = list.items[k].expr, .descending = list.items[k].descending };
        if (binder_schema(binder)->shape == SHAPE_TABLE)
            continue;
        keys[k].numeric = BINDER_NEW(binder, atomic_bool);
        if (!keys[k].numeric)
            return false;
    }
    return bind_sort(binder, (struct sort_params){ keys, list.count, list.scope });
}

const struct op ops_sort[] = {
    {
        .name = "sort",
        .synopsis = "sort KEYS",
        .help = "Sort the rows by some columns. A key may be any expression, and may end in "
                ":desc. Numbers come first, by value, then times, then text, by bytes. nil is "
                "always last, and equal rows keep their order.",
        .examples = { { "rows '[{\"n\":10},{\"n\":null},{\"n\":9}]' | sort n",
                        "{\"n\":9}\n{\"n\":10}\n{\"n\":null}\n" },
                      { "i[a 1] i[b 2] i[c 1] | sort B:desc,A", "b\t2\na\t1\nc\t1\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS } },
        .bind = bind_verb,
    },
    {
        .name = "g",
        .synopsis = "g[KEYS]",
        .help = "Sort the rows by their bytes. KEYS are columns to compare first. After a column, "
                "n compares it as a decimal, g as any number, and - reverses the order. Ties are "
                "broken by the whole row.",
        .examples = { { "ib i10 ia i9 g", "10\n9\na\nb\n" },
                      { "i[a 9] i[b 10] i[c 9] gBn-", "b\t10\na\t9\nc\t9\n" } },
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "o",
        .synopsis = "o[KEYS]",
        .help = "Sort the rows by number. The key is the number at the start of the row, or each "
                "of KEYS. Non-numeric text comes first. Keys are written as for g.",
        .examples = { { "i10 i1e0 i9 o", "1e0\n9\n10\n" } },
        .variant = RISING,
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "O",
        .synopsis = "O[KEYS]",
        .help =
            "Sort the rows by number, largest first. It is the exact reverse of o, including ties.",
        .examples = { { "i[a 9] i[b 10] i[c 9] OB", "b\t10\nc\t9\na\t9\n" } },
        .variant = FALLING,
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "gM",
        .synopsis = "gM[KEYS]",
        .help = "Merge the sorted files named by the rows. Keys are written as for g.",
        .examples = { { "n3 \\>low +[i2 i5 \\>high] gM", "1\n2\n2\n3\n5\n" } },
        .parse = parse_terse,
        .bind = bind_merge,
    },
    { 0 },
};
