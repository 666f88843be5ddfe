/* Calls: of functions, and of the aggregates and windows that are lifted out of an expression. */
#include "base/suggest.h"
#include "expr/foreign.h"
#include "expr/lambda.h"

/* From the name of a function to past its closing bracket. */
static bool parse_call_arguments(struct expr_parser *parser, const struct signature *signature,
                                 struct arguments *args)
{
    const char *start = parser->lexer.token.bytes;

    lexer_advance(&parser->lexer);
    lexer_advance(&parser->lexer);
    if (!strcmp(signature->name, "count"))
        lexer_take(&parser->lexer, "*");
    if (!parse_arguments(parser, ")", args))
        return false;
    if (args->count >= signature->least &&
        (args->count <= signature->most || signature->most == ARGUMENTS_ANY))
        return true;
    error_set(parser->error, ERROR_SPELL, source_span(parser, text_since(parser, start)), 0,
              "too %s arguments for %s", args->count < signature->least ? "few" : "many",
              signature->name);
    if (!strcmp(signature->name, "running") && args->count == 2)
        return error_hint(parser->error, "for the last n rows, write moving(AGG, n)");
    return error_hint(parser->error, "write %s", signature->synopsis);
}

static const struct signature *signature_find(const struct signature *(*nth)(size_t),
                                              struct str name)
{
    const struct signature *signature;

    for (size_t i = 0; (signature = nth(i)) && !str_is(name, signature->name); i++)
        continue;
    return signature;
}

static const struct expr *lift(struct expr_parser *parser, const struct signature *signature)
{
    struct expr_list *list = parser->list;
    struct str name = parser->lexer.token;
    struct arguments args = { 0 };

    if (parser->within) {
        (void)reject(parser, name, "%s cannot be used inside %s", signature->name,
                     parser->within->name);
        error_set_hint(parser->error, "give it a name first, as in set a = %s(…), and use that",
                       signature->name);
        return NULL;
    }
    parser->within = signature;
    if (!parse_call_arguments(parser, signature, &args))
        return NULL;

    /* Past the first, an argument is a setting, except where an aggregate reads two columns. */
    size_t columns = str_in_list(name, "min_by max_by corr slope intercept")
                         ? args.count
                         : min_size(args.count, 1);

    for (size_t i = 0; i < columns; i++)
        if (!check_not_quoted_column(parser, args.items[i]))
            return NULL;
    parser->within = NULL;

    struct expr *expr = expr_new(parser, &lifted_function, text_since(parser, name.bytes));

    list->calls = arena_grow(parser->arena, list->calls, list->call_count, sizeof *list->calls);
    if (!expr || !list->calls) {
        error_memory(parser->error);
        return NULL;
    }
    if (!expand_text(parser, expr, args.items, args.count))
        return NULL;
    expr->index = list->call_count++;
    list->calls[expr->index] = (struct expr_call){ signature, args.items, args.count, expr->at };
    return expr;
}

bool expr_list_lift(struct expr_list *list, const struct signature *signature)
{
    struct arena *arena = list->scope->arena;
    const struct expr **args = ARENA_ARRAY(arena, const struct expr *, list->count);
    struct expr *lifted = ARENA_ARRAY(arena, struct expr, list->count);

    list->calls = ARENA_ARRAY(arena, struct expr_call, list->count);
    if (!args || !lifted || !list->calls)
        return false;
    for (size_t i = 0; i < list->count; i++) {
        struct expr_item *item = &list->items[i];

        args[i] = item->expr;
        list->calls[i] = (struct expr_call){ signature, &args[i], 1, item->at };
        lifted[i] = (struct expr){ &lifted_function, .text = expr_text(args[i]), .at = item->at,
                                   .index = i };
        item->expr = &lifted[i];
    }
    list->call_count = list->count;
    return true;
}

static bool holds_function(const struct expr *expr, const struct function *function)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        if (holds_function(expr->args[i], function))
            return true;
    return expr->function == function;
}

/* The t of moving is evaluated with the arguments of its aggregates, and has their limits. */
static bool check_frame_time(struct expr_parser *parser, const struct expr *time)
{
    if (holds_function(time, &lifted_function)) {
        error_set(parser->error, ERROR_SPELL, time->at, 0,
                  "the t of moving cannot look at other rows");
        return error_hint(parser->error, "give it a name first, with set");
    }
    parser->waits |= holds_function(time, &earlier_function);
    return check_not_quoted_column(parser, time);
}

/* running(…) and moving(…) are their first argument, with each aggregate in that given a frame. */
static const struct expr *parse_framed(struct expr_parser *parser,
                                       const struct signature *signature)
{
    struct expr_list *list = parser->list;
    const char *start = parser->lexer.token.bytes;
    size_t first = list->call_count, marked = 0;
    struct arguments args = { 0 };

    if (!parse_call_arguments(parser, signature, &args) || !args.count)
        return NULL;
    if (args.count > 2 && !check_frame_time(parser, args.items[2]))
        return NULL;
    for (size_t i = first; i < list->call_count; i++) {
        struct expr_call *call = &list->calls[i];

        if (call->running)
            return reject(parser, text_since(parser, start), "%s cannot be used inside %s",
                          call->width ? "moving" : "running", signature->name);
        if (!signature_find(aggregate_signature, str_of(call->signature->name)))
            continue;
        call->running = true;
        call->width = args.count > 1 ? args.items[1] : NULL;
        call->time = args.count > 2 ? args.items[2] : NULL;
        marked++;
    }
    if (marked)
        return args.items[0];
    error_set(parser->error, ERROR_SPELL, source_span(parser, text_since(parser, start)), 0,
              "%s needs an aggregate", signature->name);
    error_set_hint(parser->error,
                   args.count > 1 ? "try moving(mean(%.*s), 7)" : "try running(sum(%.*s))",
                   STR_ARG(args.items[0]->text));
    return NULL;
}

static void *reject_call(struct expr_parser *parser, struct str name)
{
    const struct signature *(*const kinds[])(size_t) = { function_signature, aggregate_signature,
                                                         window_signature };
    struct suggestion suggestion = suggestion_for(name);
    struct span at = source_span(parser, name);
    struct error *err = parser->error;

    if (signature_find(aggregate_signature, name)) {
        error_set(err, ERROR_SPELL, at, 0, "%.*s is an aggregate, which cannot be used here",
                  STR_ARG(name));
        error_set_hint(
            err, "compute it with group, reduce or set, as in set m = %.*s(x) | where x >= m%s",
            STR_ARG(name),
            str_in_list(name, "min max") ? "; within a row, use least or greatest" : "");
        return NULL;
    }
    if (signature_find(window_signature, name))
        return reject(parser, name, "%.*s can be used only in set", STR_ARG(name));
    if (str_in_list(name, "each cols"))
        return reject(parser, name, "%.*s must be a whole item in a list of columns, with no name",
                      STR_ARG(name));
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t i = 0; kinds[kind](i); i++)
            suggestion_consider(&suggestion, str_of(kinds[kind](i)->name));
    error_set(err, ERROR_SPELL, at, 0, "there is no function %.*s", STR_ARG(name));
    suggestion_offer(&suggestion, err);

    const char *hint = foreign_hint(FOREIGN_FUNCTION, name);

    if (hint)
        error_set_hint(err, "%s", hint);
    return NULL;
}

bool expr_is_reserved(struct str word, bool called)
{
    if (str_in_list(word, "and or not in nil null true false it _"))
        return true;
    return called &&
           (str_in_list(word, "each cols") || function_find(word) ||
            signature_find(aggregate_signature, word) || signature_find(window_signature, word));
}

const struct expr *parse_call(struct expr_parser *parser)
{
    struct str name = parser->lexer.token;
    const struct function *function = function_find(name);
    const struct signature *lifted = NULL;
    const struct expr *defined;
    struct arguments args = { 0 };

    if (function && function_takes_lambda(function))
        return parse_lambda_call(parser, function);
    if (function) {
        if (!parse_call_arguments(parser, &function->signature, &args))
            return NULL;

        const struct expr *call =
            expr_apply(parser, function, text_since(parser, name.bytes), args.items, args.count);

        return call && check_operands(parser, call) ? call : NULL;
    }
    if (parser->syntax & EXPR_AGGREGATES)
        lifted = signature_find(aggregate_signature, name);
    if (!lifted && parser->syntax & EXPR_WINDOWS)
        lifted = signature_find(window_signature, name);
    if (!lifted)
        return parse_defined_call(parser, &defined) ? defined : reject_call(parser, name);
    return str_in_list(name, "running moving") ? parse_framed(parser, lifted)
                                               : lift(parser, lifted);
}
