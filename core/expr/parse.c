/* The grammar of one expression, by precedence climbing. */
#include "expr/parse.h"

#include "base/limits.h"
#include "expr/foreign.h"
#include "expr/lambda.h"

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_ADD,
    LEVEL_MULTIPLY,
    LEVEL_SIGN,
    LEVEL_POWER
};

static const char *const infixes[] = {
    [LEVEL_OR] = "or",   [LEVEL_AND] = "and",           [LEVEL_COMPARE] = "== != < <= > >= in =~",
    [LEVEL_ADD] = "+ -", [LEVEL_MULTIPLY] = "* / // %", [LEVEL_POWER] = "**",
};

static const struct expr *parse_level(struct expr_parser *parser, enum level level);

struct span source_span(const struct expr_parser *parser, struct str text)
{
    const uint32_t *offsets = parser->context.source.offsets;

    if (!offsets)
        return parser->context.blamed;

    size_t from = (size_t)(text.bytes - parser->context.source.text.bytes);

    return (struct span){ offsets[from],
                          text.len ? offsets[from + text.len - 1] + 1 : offsets[from] };
}

/* In `x.isnull()`, the lexer is at the bracket after what was taken for a key. */
static void hint_at_method(struct expr_parser *parser)
{
    const char *first = parser->context.source.text.bytes, *end = parser->lexer.token.bytes;
    const char *start = end;

    while (start > first && is_word_byte(start[-1]))
        start--;
    if (start == first || start[-1] != '.')
        return;

    struct str method = str_between(start, end);
    const char *hint = foreign_hint(FOREIGN_FUNCTION, method);

    if (hint)
        error_set_hint(parser->error, "%s", hint);
    else
        error_set_hint(parser->error, "there are no methods: write %.*s(x)", STR_ARG(method));
}

static void *expected(struct expr_parser *parser, const char *what)
{
    struct str token = parser->lexer.token;
    bool cast = str_is(token, ":") && token.bytes[1] == ':';
    struct error *err = parser->error;

    if (parser->lexer.kind == TOKEN_END)
        return reject(parser, token, "expected %s, but the expression ends", what);
    if (parser->lexer.kind == TOKEN_UNCLOSED)
        return reject(parser, token, "this quote is never closed");
    error_set(err, ERROR_SPELL, source_span(parser, token), 0, "expected %s, not %.*s", what,
              STR_ARG(token));
    if (parser->lexer.kind == TOKEN_NAME)
        error_set_hint(err, "put text in \"quotes\", and a name with spaces in `backticks`");

    const char *hint = foreign_hint_at(FOREIGN_SIGN, cast ? STR("::") : token);

    if (hint)
        error_set_hint(err, "%s", hint);
    if (str_is(token, ":") && !cast && strchr(what, ']'))
        error_set_hint(err, "for part of a text, write substr(s, start, n)");
    if (str_is(token, "("))
        hint_at_method(parser);
    return NULL;
}

static bool expect(struct expr_parser *parser, const char *symbol)
{
    return lexer_take(&parser->lexer, symbol) || expected(parser, symbol);
}

static void *too_deep(struct expr_parser *parser, struct str text)
{
    return reject(parser, text, "an expression may be at most %d deep", LIMIT_NESTING);
}

struct expr *expr_new(struct expr_parser *parser, const struct function *function, struct str text)
{
    struct expr *expr = ARENA_NEW(parser->arena, struct expr);

    if (expr)
        *expr =
            (struct expr){ .function = function, .text = text, .at = source_span(parser, text) };
    else
        error_memory(parser->error);
    return expr;
}

struct expr *expr_apply(struct expr_parser *parser, const struct function *function,
                        struct str text, const struct expr *const *args, size_t count)
{
    struct expr *expr = expr_new(parser, function, text);
    const struct expr **copy = ARENA_ARRAY(parser->arena, const struct expr *, count);

    if (!expr || !copy) {
        error_memory(parser->error);
        return NULL;
    }
    expr->args = copy;
    expr->arg_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!args[i])
            return NULL;
        copy[i] = args[i];
        expr->depth = (unsigned)max_size(expr->depth, args[i]->depth + 1);
    }
    if (expr->depth > LIMIT_NESTING)
        return too_deep(parser, text);
    if (!expand_text(parser, expr, args, count))
        return NULL;
    if (function->prepare && !function->prepare(parser->list->scope, expr, parser->error))
        return NULL;
    if (!expr_check_encoding(parser->arena, expr)) {
        error_memory(parser->error);
        return NULL;
    }
    return expr;
}

/* A literal that ends with the token, which this moves past. */
static const struct expr *take_constant(struct expr_parser *parser, const char *start,
                                        struct value value)
{
    lexer_advance(&parser->lexer);

    struct expr *expr = expr_new(parser, &constant_function, text_since(parser, start));

    if (!expr || (value_has_text(value) && !value.bytes)) {
        error_memory(parser->error);
        return NULL;
    }
    expr->constant = value;
    if (value.kind == VALUE_NUMERAL)
        value_number(value, &expr->number);
    return expr;
}

static const struct expr *parse_number(struct expr_parser *parser, const char *start)
{
    struct str digits = parser->lexer.token;

    while (digits.len > 1 && digits.bytes[0] == '0' && is_digit(digits.bytes[1]))
        digits = str_after(digits, 1);

    /* The spelling is kept, as far as JSON allows. */
    struct str spelling = arena_printf(parser->arena, "%s%s%.*s", *start == '-' ? "-" : "",
                                       digits.bytes[0] == '.' ? "0" : "", STR_ARG(digits));

    return take_constant(parser, start, value_of_text(VALUE_NUMERAL, spelling));
}

static const struct expr *parse_span(struct expr_parser *parser, double seconds)
{
    struct number_text room;
    struct str digits = arena_str(parser->arena, value_text(value_real(seconds), &room));

    return take_constant(parser, parser->lexer.token.bytes, value_of_text(VALUE_NUMERAL, digits));
}

static const struct expr *parse_string(struct expr_parser *parser)
{
    struct str token = parser->lexer.token;
    struct str text = parser->lexer.kind == TOKEN_NAME ? arena_str(parser->arena, token)
                                                       : token_unquote(parser->arena, token);

    return take_constant(parser, token.bytes, value_of_text(VALUE_STRING, text));
}

static bool add_argument(struct expr_parser *parser, struct arguments *args, const struct expr *arg)
{
    if (!arg)
        return false;
    args->items = arena_grow(parser->arena, args->items, args->count, sizeof *args->items);
    if (!args->items)
        return error_memory(parser->error);
    args->items[args->count++] = arg;
    return true;
}

/* key: of a map. */
static bool parse_map_key(struct expr_parser *parser, struct arguments *args)
{
    enum token_kind kind = parser->lexer.kind;

    if (kind != TOKEN_NAME && kind != TOKEN_STRING && kind != TOKEN_QUOTED)
        return expected(parser, "a key");
    return add_argument(parser, args, parse_string(parser)) && expect(parser, ":");
}

bool parse_arguments(struct expr_parser *parser, const char *close, struct arguments *args)
{
    while (!lexer_take(&parser->lexer, close)) {
        if (*close == '}' && !parse_map_key(parser, args))
            return false;
        if (!add_argument(parser, args, parse_level(parser, LEVEL_OR)))
            return false;
        if (!lexer_take(&parser->lexer, ","))
            return expect(parser, close);
    }
    return true;
}

static const struct expr *parse_collection(struct expr_parser *parser,
                                           const struct function *function, const char *close)
{
    const char *start = parser->lexer.token.bytes;
    struct arguments args = { 0 };

    lexer_advance(&parser->lexer);
    if (!parse_arguments(parser, close, &args))
        return NULL;
    return expr_apply(parser, function, text_since(parser, start), args.items, args.count);
}

static bool next_is(struct lexer lexer, const char *symbol)
{
    lexer_advance(&lexer);
    return lexer_at(&lexer, symbol);
}

static const struct expr *parse_word(struct expr_parser *parser)
{
    struct str word = parser->lexer.token;
    const struct expr *alias;
    double seconds;

    if (str_in_list(word, "nil null"))
        return take_constant(parser, word.bytes, value_nil());
    if (str_in_list(word, "true false"))
        return take_constant(parser, word.bytes, value_bool(word.bytes[0] == 't'));
    if (token_is_span(word, &seconds) && !names_column(parser, word))
        return parse_span(parser, seconds);
    if (next_is(parser->lexer, "("))
        return parse_call(parser);
    if (str_in_list(word, "and or") || (str_is(word, "in") && !names_column(parser, word)))
        return expected(parser, "a value");
    return parse_alias(parser, &alias) ? alias : parse_reference(parser);
}

static const struct expr *parse_primary(struct expr_parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct str token = lexer->token;

    switch (lexer->kind) {
    case TOKEN_NUMBER:
        return parse_number(parser, token.bytes);
    case TOKEN_STRING:
        return parse_string(parser);
    case TOKEN_NAME:
        return parse_word(parser);
    case TOKEN_QUOTED:
    case TOKEN_POSITION:
    case TOKEN_POINTER:
        return parse_reference(parser);
    case TOKEN_DATE:
        error_set(parser->error, ERROR_SPELL, source_span(parser, token), 0,
                  "a date needs quotes, or it would be a subtraction");
        error_set_hint(parser->error, "write \"%.*s\"", STR_ARG(token));
        return NULL;
    default:
        break;
    }
    if (lexer_at(lexer, "["))
        return parse_collection(parser, &list_function, "]");
    if (lexer_at(lexer, "{"))
        return parse_collection(parser, &map_function, "}");
    if (!lexer_take(lexer, "("))
        return expected(parser, "a value");

    const struct expr *inner = parse_level(parser, LEVEL_OR);

    if (inner && lexer_at(lexer, ",")) {
        expected(parser, ")");
        error_set_hint(parser->error, "a list goes in square brackets: [1, 2]");
        return NULL;
    }
    return inner && expect(parser, ")") ? inner : NULL;
}

/* A primary, and the keys and indexes after it. */
static const struct expr *parse_postfix(struct expr_parser *parser)
{
    const char *start = parser->lexer.token.bytes;
    const struct expr *expr = parse_primary(parser);

    while (expr && (expr = parse_members(parser, expr, start)) && lexer_take(&parser->lexer, "[")) {
        if (lexer_take(&parser->lexer, "]")) {
            expr = parse_elements(parser, expr, start);
            continue;
        }

        const struct expr *args[] = { expr, parse_level(parser, LEVEL_OR) };

        if (!args[1] || !expect(parser, "]"))
            return NULL;
        expr = expr_apply(parser, &index_function, text_since(parser, start), args, 2);
    }
    return expr;
}

static const struct expr *parse_prefix(struct expr_parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    const char *start = lexer->token.bytes;
    bool negation = lexer_take(lexer, "not");

    if (!negation && !lexer_take(lexer, "-"))
        return parse_postfix(parser);
    if (!negation && lexer->kind == TOKEN_NUMBER && !next_is(*lexer, "**"))
        return parse_number(parser, start);

    const struct expr *operand = parse_level(parser, negation ? LEVEL_NOT : LEVEL_SIGN);

    return expr_apply(parser, negation ? operator_find(STR("not")) : &negate_function,
                      text_since(parser, start), &operand, 1);
}

/* The level of the infix operator at the lexer, or -1. */
static int infix_level(const struct lexer *lexer)
{
    if (lexer_at(lexer, "not"))
        return next_is(*lexer, "in") ? LEVEL_COMPARE : -1;
    for (size_t level = 0; level < COUNT_OF(infixes); level++)
        if (infixes[level] && lexer->token.len && str_in_list(lexer->token, infixes[level]))
            return (int)level;
    return -1;
}

/* Elsewhere + joins text. Here a literal with no digit could never be added. */
static bool check_addend(struct expr_parser *parser, const struct expr *addend)
{
    struct number number;
    struct str text;

    if (!expr_is_string(addend, &text) || addend->expanded.bytes || !text.len)
        return true;
    for (size_t i = 0; i < text.len; i++)
        if (is_digit(text.bytes[i]))
            return true;
    if (value_number(addend->constant, &number) != READING_TEXT)
        return true;
    if (!check_not_quoted_column(parser, addend))
        return false;
    (void)error_spell(parser->error, addend->at, "%.*s is not a number", STR_ARG(addend->text));
    return error_hint(parser->error, "to join text, write concat(a, b)");
}

static const struct expr *parse_infix(struct expr_parser *parser, const char *start,
                                      const struct expr *left, enum level level)
{
    struct lexer *lexer = &parser->lexer;
    bool negated = lexer_take(lexer, "not"), match = lexer_at(lexer, "=~");
    bool orders = str_in_list(lexer->token, "< <= > >="), adds = lexer_at(lexer, "+");
    const struct function *function = operator_find(lexer->token);

    lexer_advance(lexer);
    if (match && lexer->token.len && lexer->token.bytes[0] == '/')
        return reject(parser, lexer->token, "write a pattern in \"quotes\", not between slashes");

    struct str bare = lexer->kind == TOKEN_NAME ? lexer->token : (struct str){ 0 };
    const struct expr *args[] = { left, parse_level(parser, level == LEVEL_POWER ? LEVEL_SIGN
                                                                                 : level + 1) };
    const struct expr *expr = expr_apply(parser, function, text_since(parser, start), args, 2);

    if (!args[1] && level == LEVEL_COMPARE && bare.bytes &&
        lexer->reached == bare.bytes + bare.len && !strchr(parser->error->hint, '?'))
        error_set_hint(parser->error, "if it is text, write \"%.*s\"", STR_ARG(bare));
    if (expr && level == LEVEL_COMPARE && infix_level(lexer) == LEVEL_COMPARE)
        return reject(parser, lexer->token, "comparisons do not chain: write a < b and b < c");
    if (expr && !check_operands(parser, expr))
        return NULL;
    if (expr && adds && !(check_addend(parser, args[0]) && check_addend(parser, args[1])))
        return NULL;
    if (expr && orders && !check_not_quoted_column(parser, left))
        return NULL;
    if (expr && negated)
        return expr_apply(parser, operator_find(STR("not")), expr->text, &expr, 1);
    return expr;
}

/* An expression with no operator, outside brackets, that binds less tightly than the level. */
static const struct expr *parse_level(struct expr_parser *parser, enum level level)
{
    const char *start = parser->lexer.token.bytes;

    if (++parser->nesting > LIMIT_NESTING)
        return too_deep(parser, parser->lexer.token);

    const struct expr *expr = parse_prefix(parser);

    for (int next; expr && (next = infix_level(&parser->lexer)) >= (int)level;)
        expr = parse_infix(parser, start, expr, (enum level)next);
    parser->nesting--;
    return expr;
}

const struct expr *parse_expression(struct expr_parser *parser, struct str text)
{
    parser->lexer = lexer_start(text);

    const struct expr *expr = parse_level(parser, LEVEL_OR);

    return !expr || parser->lexer.kind == TOKEN_END ? expr : expected(parser, "an operator");
}
