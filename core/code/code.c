/* The operators that run Perl, Python, Ruby, Lisp and JavaScript. */
#include "code/code.h"

#include "lang/ops.h"
#include "lang/syntax/filling.h"

/* In N'X = x', X is the code's own: a column is one that code follows directly, as in NB'x = …'. */
static bool parse_partition(struct parser *parser, struct code *code)
{
    struct str rest = parser_rest(parser);

    if (!parser_at_column(parser) || rest.len < 2 || strchr(" =,", rest.bytes[1]))
        return true;
    return parse_column(parser, &code->columns.highest);
}

static bool parse_cells(struct parser *parser, struct code *code)
{
    struct span at = parser_here(parser);

    if (!parse_columns(parser, true, &code->columns))
        return false;
    for (size_t i = 0; i < code->columns.count; i++)
        if (code->columns.items[i] == COLUMNS_REST)
            return error_spell(parser->error, at,
                               "name each column here: . cannot stand for the rest");
    return true;
}

static bool code_parse(struct parser *parser, struct stage *stage)
{
    static const char *const sigils[LANGUAGES] = {
        [PERL] = PERL_SIGILS, [PYTHON] = "{}", [RUBY] = "#", [LISP] = "", [JAVASCRIPT] = "$"
    };
    int variant = stage->op->variant;
    struct code *code = PARSER_NEW(parser, struct code);

    if (!code)
        return false;
    *code = (struct code){ CODE_LANGUAGE(variant), CODE_USE(variant) };
    stage->params = code;
    return (code->use != CODE_MATRIX || parse_partition(parser, code)) &&
           (code->use != CODE_CELLS || parse_cells(parser, code)) &&
           parse_program(parser, sigils[code->language], &code->word);
}

static bool library_parse(struct parser *parser, struct stage *stage)
{
    struct library *library = PARSER_NEW(parser, struct library);

    if (!library)
        return false;
    stage->spell = parse_sub_spell(parser, stage);
    if (!stage->spell)
        return false;
    *library = (struct library){ { DEFINED_LIBRARY, .earlier = parser->definitions },
                                 CODE_LANGUAGE(stage->op->variant),
                                 stage->spell };
    parser->definitions = &library->definition;
    return true;
}

/* The stages that use a library bind it, so it holds even where a checkpoint skips this one. */
static bool library_bind(UNUSED struct binder *binder, UNUSED const struct stage *stage)
{
    return true;
}

#define RUNS(language, use)                                                                        \
    .free_text = true, .effects = EFFECT_CODE, .variant = CODE_VARIANT(language, use),             \
    .parse = code_parse, .bind = bind_code

#define LOADS(language)                                                                            \
    .input = OP_AS_IS, .variant = CODE_VARIANT(language, CODE_MAP), .parse = library_parse,        \
    .bind = library_bind

const struct op ops_code[] = {
    {
        .name = "p",
        .synopsis = "p'CODE'",
        .help =
            "Run Perl on each row. The fields are a, b, c and so on, and the line is $_. r prints "
            "a row, and each return value becomes a row. ^{…} runs once, before the first row.",
        .examples = { { "n3 p'r a, a * a'", "1\t1\n2\t4\n3\t9\n" },
                      { "n3 p'^{$total = 100} $total -= a'", "99\n97\n94\n" },
                      { "i[x 1] i[x 2] i[y 5] p'r a, sum b_ reA'", "x\t3\ny\t5\n" } },
        RUNS(PERL, CODE_MAP),
    },
    {
        .name = "rp",
        .synopsis = "rp'CODE'",
        .help = "Keep the rows for which the Perl code is true.",
        .examples = { { "n6 rp'a % 3 == 0'", "3\n6\n" } },
        RUNS(PERL, CODE_FILTER),
    },
    {
        .name = "!p",
        .synopsis = "!p'CODE'",
        .help = "Fail at the first row for which the Perl code is false.",
        .examples = { { "n2 !p'a > 0'", "1\n2\n" } },
        RUNS(PERL, CODE_ASSERT),
    },
    {
        .name = ",p",
        .synopsis = ",pCOLUMNS'CODE'",
        .help = "Run Perl on each cell of COLUMNS. The cell is in $_, and the result replaces it.",
        .examples = { { "i[1 2 3] ,pAC'$_ * 10'", "10\t2\t30\n" } },
        RUNS(PERL, CODE_CELLS),
    },
    {
        .name = "pR",
        .synopsis = "pR[SPELL]",
        .help =
            "Load a Perl library. The output of SPELL runs before the code of each later stage.",
        .examples = { { "pR[i'sub twice {2 * shift}'] n2 p'twice a'", "2\n4\n" } },
        LOADS(PERL),
    },
    {
        .name = "bp",
        .synopsis = "bp'CODE'",
        .help = "Run Perl on binary input until it is consumed. rp TEMPLATE unpacks a record, rb N "
                "reads N bytes, pb N peeks at them, and bi is the offset.",
        .examples = { { "iABC bp'r rp \"CC\"'", "65\t66\n67\t10\n" } },
        .input = OP_AS_IS,
        RUNS(PERL, CODE_BINARY),
    },
    {
        .name = "y",
        .synopsis = "y'CODE'",
        .help = "Run Python on each row. The fields are a, b, c and so on, or the list F. r prints "
                "a row, and the value of a single expression becomes a row.",
        .examples = { { "n2 y'[a, int(a) ** 3]'", "1\t1\n2\t8\n" } },
        RUNS(PYTHON, CODE_MAP),
    },
    {
        .name = "ry",
        .synopsis = "ry'CODE'",
        .help = "Keep the rows for which the Python code is true.",
        .examples = { { "n3 ry'int(a) > 1'", "2\n3\n" } },
        RUNS(PYTHON, CODE_FILTER),
    },
    {
        .name = "yR",
        .synopsis = "yR[SPELL]",
        .help =
            "Load a Python library. The output of SPELL runs before the code of each later stage.",
        .examples = { { "yR[i'import math'] n1 y'math.factorial(5)'", "120\n" } },
        LOADS(PYTHON),
    },
    {
        .name = "yI",
        .synopsis = "yI'CODE'",
        .help = "Append Python source as text, for yR. Its indentation is normalized.",
        .examples = { { "yI'x = 1\n     y = 2'", "x = 1\ny = 2\n" } },
        .input = OP_AS_IS,
        RUNS(PYTHON, CODE_INDENT),
    },
    {
        .name = "by",
        .synopsis = "by'CODE'",
        .help = "Run Python on binary input until it is consumed. The code reads from "
                "sys.stdin.buffer.",
        .examples = { { "iabc by'print(sys.stdin.buffer.read(2).hex())'", "6162\n630a\n" } },
        .input = OP_AS_IS,
        RUNS(PYTHON, CODE_BINARY),
    },
    {
        .name = "N",
        .synopsis = "N[COLUMN]'CODE'",
        .help =
            "Run NumPy on the rows as a matrix. The matrix is x, and the code leaves its result in "
            "x. With COLUMN, it runs once for each run of rows whose earlier columns are equal.",
        .examples = { { "i[1 2] i[3 4] N'x = x.T'", "1\t3\n2\t4\n" },
                      { "i[a 1] i[a 2] i[b 5] NB'x = x.sum()'", "a\t3\nb\t5\n" } },
        RUNS(PYTHON, CODE_MATRIX),
    },
    {
        .name = "m",
        .synopsis = "m'CODE'",
        .help = "Run Ruby on each row. The fields are a, b, c and so on, with the casts ai and af. "
                "r joins values into a row, and each element of a returned array becomes a row.",
        .examples = { { "n2 m'r a, ai + 1'", "1\t2\n2\t3\n" } },
        RUNS(RUBY, CODE_MAP),
    },
    {
        .name = "rm",
        .synopsis = "rm'CODE'",
        .help = "Keep the rows for which the Ruby code is true.",
        .examples = { { "n4 rm'ai.even?'", "2\n4\n" } },
        RUNS(RUBY, CODE_FILTER),
    },
    {
        .name = "l",
        .synopsis = "l'CODE'",
        .help = "Run Common Lisp on each row. The fields are a, b, c and so on. r prints a row, "
                "and each value of each form becomes a row.",
        .examples = { { "n4 fAA l\"(r (sr ('+ a) ('* b)))\"", "10\t24\n" } },
        RUNS(LISP, CODE_MAP),
    },
    {
        .name = "rl",
        .synopsis = "rl'CODE'",
        .help = "Keep the rows for which the Common Lisp code is true.",
        .examples = { { "n4 rl'(oddp a)'", "1\n3\n" } },
        RUNS(LISP, CODE_FILTER),
    },
    {
        .name = "js",
        .synopsis = "js'CODE'",
        .help = "Run JavaScript on each row. The fields are a(), b(), c() and so on. r prints a "
                "row, and the value of a single expression becomes a row.",
        .examples = { { "n2 js'[a(), a() * 4]'", "1\t4\n2\t8\n" } },
        RUNS(JAVASCRIPT, CODE_MAP),
    },
    {
        .name = "rjs",
        .synopsis = "rjs'CODE'",
        .help = "Keep the rows for which the JavaScript code is true.",
        .examples = { { "n3 rjs'a() > 1'", "2\n3\n" } },
        RUNS(JAVASCRIPT, CODE_FILTER),
    },
    {
        .name = "jsR",
        .synopsis = "jsR[SPELL]",
        .help = "Load a JavaScript library. The output of SPELL runs before the code of each later "
                "stage.",
        .examples = { { "jsR[i'const twice = (x) => 2 * x'] n2 js'twice(a())'", "2\n4\n" } },
        LOADS(JAVASCRIPT),
    },
    { 0 },
};
