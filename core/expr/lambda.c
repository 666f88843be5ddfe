#include "expr/lambda.h"

/* A leaf that conversion always replaces. Its `prepared` is its lambda. */
static const struct function element_function;

struct lambda {
    struct member it; /* has no name, unlike a column of a set */
    const struct signature *within;
    struct arguments args; /* of the call: the list, and then the leaves */
};

bool function_takes_lambda(const struct function *function)
{
    return str_in_list(str_of(function->signature.name), "list_map list_filter");
}

bool it_is_element(const struct expr_parser *parser)
{
    return parser->context.it->column == SIZE_MAX && !parser->context.it->name.bytes;
}

const struct expr *parse_element(struct expr_parser *parser)
{
    const struct lambda *lambda = (const struct lambda *)parser->context.it;

    if (parser->within != lambda->within)
        return reject(parser, parser->lexer.token, "%s is over rows, and `it` is part of one",
                      parser->within->name);

    struct expr *element = expr_new(parser, &element_function, parser->lexer.token);

    if (element)
        element->prepared = lambda;
    return element;
}

static bool add_argument(struct arena *arena, struct arguments *args, const struct expr *arg)
{
    args->items = arena_grow(arena, args->items, args->count, sizeof *args->items);
    if (args->items)
        args->items[args->count++] = arg;
    return args->items;
}

/* A copy of part of a body, over the lambda's table. NULL where memory runs out. */
static const struct expr *convert(struct arena *arena, struct lambda *lambda,
                                  const struct expr *part)
{
    if (part->function == &constant_function)
        return part;

    struct expr *copy = ARENA_NEW(arena, struct expr);
    const struct expr **args = ARENA_ARRAY(arena, const struct expr *, part->arg_count);

    if (!copy || !args)
        return NULL;
    *copy = *part;
    copy->args = args;
    for (size_t i = 0; i < part->arg_count; i++) {
        args[i] = convert(arena, lambda, part->args[i]);
        if (!args[i])
            return NULL;
    }
    if (part->arg_count)
        return copy;

    bool own = part->function == &element_function && part->prepared == lambda;

    copy->function = &column_function;
    copy->index = own ? 0 : lambda->args.count;
    return own || add_argument(arena, &lambda->args, part) ? copy : NULL;
}

static const struct expr *parse_body(struct expr_parser *parser, struct lambda *lambda,
                                     struct str text)
{
    const struct member *outer = parser->context.it;

    *lambda = (struct lambda){ { .column = SIZE_MAX }, parser->within };
    parser->context.it = &lambda->it;

    const struct expr *body = parse_expression(parser, text);

    parser->context.it = outer;
    return body;
}

const struct expr *parse_lambda_call(struct expr_parser *parser, const struct function *function)
{
    struct lambda *lambda = ARENA_NEW(parser->arena, struct lambda);
    struct lexer lexer = parser->lexer;
    struct str rest = str_trim(lexer.rest);
    struct macro_list texts = macro_list_at(rest);
    struct str text = str_between(lexer.token.bytes, rest.bytes + texts.len);

    if (!lambda) {
        error_memory(parser->error);
        return NULL;
    }
    if (!texts.len || texts.count != 2)
        return reject(parser, lexer.token, "write %s, in which `it` is each element",
                      function->signature.synopsis);

    const struct expr *args[2] = { parse_expression(parser, texts.items[0]) };

    args[1] = args[0] ? parse_body(parser, lambda, texts.items[1]) : NULL;

    struct expr *call = args[1] ? expr_apply(parser, function, text, args, 2) : NULL;

    if (!call)
        return NULL;
    if (add_argument(parser->arena, &lambda->args, args[0]))
        call->prepared = convert(parser->arena, lambda, args[1]);
    if (!call->prepared) {
        error_memory(parser->error);
        return NULL;
    }
    call->args = lambda->args.items;
    call->arg_count = lambda->args.count;
    while (lexer.reached != text.bytes + text.len && lexer.kind != TOKEN_END)
        lexer_advance(&lexer);
    parser->lexer = lexer;
    return call;
}

const struct expr *parse_elements(struct expr_parser *parser, const struct expr *list,
                                  const char *start)
{
    const struct expr *member = parse_members(parser, list, start);
    struct expr *elements =
        member ? expr_apply(parser, &elements_function, text_since(parser, start), &list, 1) : NULL;

    if (elements)
        elements->path = member == list ? (struct json_path){ 0 } : member->path;
    return elements;
}
