/* One stream before or after another. */
#include "lang/ops.h"

bool sub_spell_parse(struct parser *parser, struct stage *stage)
{
    return (stage->spell = parse_sub_spell(parser, stage));
}

static bool append_bind(struct binder *binder, const struct stage *stage)
{
    struct binder branch = binder_branch(binder);

    return bind_spell(&branch, stage->spell) && (!branch.head || bind_append(binder, branch.head));
}

static bool prepend_bind(struct binder *binder, const struct stage *stage)
{
    const struct rel *rest = binder->head;

    binder->head = NULL;
    return bind_spell(binder, stage->spell) && (!rest || bind_append(binder, rest));
}

static bool comment_parse(struct parser *parser, struct stage *stage)
{
    return parse_text(parser, &stage->arguments[0].word);
}

static bool comment_bind(UNUSED struct binder *binder, UNUSED const struct stage *stage)
{
    return true;
}

const struct op ops_concat[] = {
    {
        .name = "+",
        .synopsis = "+[SPELL]",
        .help = "Append the rows of a spell.",
        .examples = { { "n1 +[n2 r+1]", "1\n2\n" } },
        .input = OP_AS_IS,
        .parse = sub_spell_parse,
        .bind = append_bind,
    },
    {
        .name = "^",
        .synopsis = "^[SPELL]",
        .help = "Prepend the rows of a spell.",
        .examples = { { "n2 ^[itop]", "top\n1\n2\n" } },
        .input = OP_AS_IS,
        .parse = sub_spell_parse,
        .bind = prepend_bind,
    },
    {
        .name = "#",
        .synopsis = "'#TEXT'",
        .help = "A comment of one word.",
        .examples = { { "n1 '#a note'", "1\n" } },
        .input = OP_AS_IS,
        .parse = comment_parse,
        .bind = comment_bind,
    },
    { 0 },
};
