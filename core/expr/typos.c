/* Expressions that are valid, but that only a habit from SQL would write: they mean nothing here.
 */
#include "expr/parse.h"

/* Whether it is the same in every row. */
static bool is_fixed(const struct expr *expr)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!is_fixed(expr->args[i]))
            return false;
    return expr->arg_count || expr->function == &constant_function;
}

bool expr_reject_quoted(const struct expr *string, struct error *err)
{
    (void)error_spell(err, string->at, "in quotes, %.*s is text and not the column",
                      STR_ARG(string->text));
    return error_hint(err, "write `%.*s`", STR_ARG(value_str(string->constant)));
}

bool expr_reject_forbidden(const struct expr_key *key, struct error *err)
{
    return key->user->name.bytes ? expr_reject_ambiguous(key->user, err)
                                 : expr_reject_quoted(key->user, err);
}

bool check_not_quoted_column(struct expr_parser *parser, const struct expr *expr)
{
    struct str text;

    if (!expr_is_string(expr, &text) || !text.len || expr->expanded.bytes)
        return true;
    return names_column(parser, text) ? expr_reject_quoted(expr, parser->error)
                                      : forbid_key(parser, text, expr);
}

bool check_operands(struct expr_parser *parser, const struct expr *expr)
{
    struct str text;

    if (!is_fixed(expr))
        return true;

    /* In time("2024-01-05") the constant has a purpose, and no record need be searched for it. */
    if (expr->function == function_find(STR("time")) && expr_is_string(expr->args[0], &text) &&
        is_digit(text.bytes[0]))
        return true;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!check_not_quoted_column(parser, expr->args[i]))
            return false;
    return true;
}

bool check_key(struct expr_parser *parser, const struct expr_item *item)
{
    const struct expr *key = item->expr;
    struct str text = key->text;

    /* With a name, as in `group all = "total"`, it is a label. */
    if (item->named || !is_fixed(key))
        return true;
    (void)error_spell(parser->error, key->at,
                      "%.*s is the same in every row, so it cannot be a key", STR_ARG(text));
    if (expr_is_string(key, &text))
        return error_hint(parser->error, "for the column, write `%.*s`", STR_ARG(text));

    struct number position = number_read(text);

    if (position.kind != NUMBER_INT || !position.integer)
        return error_hint(parser->error, "name a column, or give its position, as in $2");
    text = str_after(text, position.integer < 0);
    return error_hint(parser->error, "for the column at that position, write $%.*s%s",
                      STR_ARG(text),
                      position.integer < 0 && parser->syntax & EXPR_ORDER ? ":desc" : "");
}
