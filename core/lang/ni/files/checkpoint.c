/* ni's checkpoints. The session knows when one can be reused. */
#include "lang/ops.h"
#include "lang/syntax/parser.h"
#include "plan/bind.h"

struct checkpoint_params {
    struct word path;
    const struct word *needs; /* files that it depends on, beyond those that weir sees read */
    size_t need_count;
};

static bool checkpoint_parse(struct parser *parser, struct stage *stage)
{
    struct checkpoint_params *params = PARSER_NEW(parser, struct checkpoint_params);

    if (!params || !parse_text(parser, &params->path))
        return false;
    if (!params->path.text.len) {
        stage->effects = 0;
        return true;
    }
    if (!(params->path.text.bytes = path_expand_home(parser->arena, params->path.text.bytes)))
        return error_memory(parser->error);
    params->path.text = str_of(params->path.text.bytes);
    stage->params = params;
    return parser_promise(parser, params->path.text) &&
           (parser_rest(parser).bytes[0] != '[' ||
            parse_word_list(parser, &params->needs, &params->need_count));
}

static bool checkpoint_bind(struct binder *binder, const struct stage *stage)
{
    const struct checkpoint_params *params = stage->params;
    struct paths heard = { 0 };

    if (!params)
        return true;
    /* Expanding a path is what enters it in the lineage. */
    for (size_t i = 0; i < params->need_count; i++)
        if (!paths_expand(&heard, binder->arena, binder->context, params->needs[i].text.bytes,
                          binder->error))
            return false;
    return binder->binding->host->bind_kept_file(binder, &params->path);
}

const struct op ops_checkpoint[] = {
    {
        .name = ":",
        .synopsis = ":FILE",
        .help = "Checkpoint: save the rows so far in a plain file, and read that file next time. "
                "It is recomputed if the preceding spell or one of its input files has changed; "
                ":FILE[A B] lists more files to watch. It never overwrites a file that it did not "
                "write. A colon alone does nothing.",
        .examples = { { "n3 :three O +[three]", "3\n2\n1\n1\n2\n3\n" } },
        .input = OP_AS_IS,
        .effects = EFFECT_WRITES,
        .parse = checkpoint_parse,
        .bind = checkpoint_bind,
    },
    { 0 },
};
