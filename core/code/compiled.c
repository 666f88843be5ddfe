/* ni's c99 and c++: a program that is compiled, and then run on the stream. */
#include "lang/ni/streams/shell.h"
#include "lang/ops.h"
#include "lang/syntax/filling.h"

/* The program is run through a descriptor, so its folder can be removed before it starts. */
static const char script[] = "folder=$(mktemp -d) || exit\n"
                             "printf '%s\\n' \"$2\" | $1 -O2 -o \"$folder/program\" - -lm &&\n"
                             "    exec 9<\"$folder/program\"\n"
                             "status=$?\n"
                             "rm -r \"$folder\"\n"
                             "[ $status = 0 ] && exec /dev/fd/9";

static bool source_parse(struct parser *parser, struct stage *stage)
{
    struct word *source = &stage->arguments[0].word;

    return parse_program(parser, "%", source) &&
           (source->text.len || parser_expected(parser, "a program"));
}

static bool compiled_bind(struct binder *binder, const struct stage *stage)
{
    const char *words[] = {
        "sh", "-c", script, stage->op->name, stage->op->traits, stage->arguments[0].word.text.bytes,
        NULL
    };
    const char **argv = BINDER_ARRAY(binder, const char *, COUNT_OF(words));
    struct command *command = BINDER_NEW(binder, struct command);

    if (!argv || !command)
        return false;
    *command = (struct command){ memcpy(argv, words, sizeof words), .title = stage->op->name };
    return bind_command(binder, command);
}

const struct op ops_compiled[] = {
    {
        .name = "c99",
        .synopsis = "c99'PROGRAM'",
        .help = "Compile a C program, and pass the rows through it.",
        .examples = { { "c99'int puts(const char *); int main(void) { puts(\"hi\"); }'", "hi\n" } },
        .free_text = true,
        .input = OP_TEXT,
        .effects = EFFECT_COMMAND,
        .traits = "cc -std=gnu99 -x c",
        .parse = source_parse,
        .bind = compiled_bind,
    },
    {
        .name = "c++",
        .synopsis = "c++'PROGRAM'",
        .help = "Compile a C++ program, and pass the rows through it.",
        .examples = { { "c++'int main() {}'", NULL } },
        .free_text = true,
        .input = OP_TEXT,
        .effects = EFFECT_COMMAND,
        .traits = "c++ -x c++",
        .parse = source_parse,
        .bind = compiled_bind,
    },
    { 0 },
};
