#include "expr/macro.h"

#include "expr/lex.h"

/* The offset of the mate of the opening bracket; text.len if it has none. */
static size_t find_close(struct str text)
{
    size_t depth = 0;

    for (struct lexer lexer = lexer_start(text); lexer.kind != TOKEN_END; lexer_advance(&lexer)) {
        depth += lexer_at(&lexer, "(");
        depth -= lexer_at(&lexer, ")");
        if (!depth)
            return (size_t)(lexer.token.bytes - text.bytes);
    }
    return text.len;
}

struct macro_list macro_list_at(struct str text)
{
    struct macro_list list = { 0 };
    size_t close = find_close(text);

    if (close == text.len)
        return list;
    list.len = close + 1;

    struct str rest = str_trim((struct str){ text.bytes + 1, close - 1 });

    for (bool more = rest.len; more; list.count++) {
        size_t end = find_outer(rest, ',');

        if (list.count < MACRO_PARAMETERS_MAX)
            list.items[list.count] = str_trim((struct str){ rest.bytes, end });
        more = end < rest.len;
        rest = str_after(rest, end + more);
    }
    return list;
}

bool macro_list_find(const struct macro_list *list, struct str item, size_t *nth)
{
    for (*nth = 0; *nth < min_size(list->count, MACRO_PARAMETERS_MAX); ++*nth)
        if (str_equal(list->items[*nth], item))
            return true;
    return false;
}

struct macro macro_read(struct str name, struct str text)
{
    struct macro macro = { name, macro_list_at(text) };
    struct str rest = str_trim(str_after(text, macro.parameters.len));

    macro.body = str_trim(str_after(rest, rest.len > 0));
    return macro;
}

bool macro_check_call(const struct macro *macro, const struct macro_list *arguments, struct span at,
                      struct error *err)
{
    const struct macro_list *parameters = &macro->parameters;
    struct str listed = STR("");
    size_t empty;

    if (parameters->count) {
        struct str last = parameters->items[min_size(parameters->count, MACRO_PARAMETERS_MAX) - 1];

        listed = str_between(parameters->items[0].bytes, last.bytes + last.len);
    }
    if (!arguments->len)
        (void)error_spell(err, at, "%.*s needs its arguments in parentheses", STR_ARG(macro->name));
    else if (arguments->count != parameters->count)
        (void)error_spell(err, at, "too %s arguments for %.*s",
                          arguments->count < parameters->count ? "few" : "many",
                          STR_ARG(macro->name));
    else if (macro_list_find(arguments, STR(""), &empty))
        (void)error_spell(err, at, "an argument of %.*s is empty", STR_ARG(macro->name));
    else
        return true;
    return error_hint(err, "write %.*s(%.*s)", STR_ARG(macro->name), STR_ARG(listed));
}

static bool is_operator(struct str token)
{
    return str_in_list(token, "+ - * / // % ** == != < <= > >= =~ and or not in");
}

static bool has_operator(struct str text)
{
    struct lexer lexer = lexer_start(text);

    while (lexer.kind != TOKEN_END && !is_operator(lexer.token))
        lexer_advance(&lexer);
    return lexer.kind != TOKEN_END;
}

/* Whether a word is the name of a key or an option, given what comes before it. */
static bool is_label(struct str before)
{
    if (str_ends_with(before, STR("..")))
        return false;
    return str_ends_with(before, STR(".")) || str_ends_with(before, STR(" --"));
}

void macro_substitute(const struct macro *macro, const struct macro_list *arguments,
                      struct buf *out)
{
    struct str body = macro->body, previous = STR("");
    const char *copied = body.bytes;
    size_t nth;

    for (struct lexer lexer = lexer_start(body); lexer.kind != TOKEN_END;) {
        struct str token = lexer.token;

        lexer_advance(&lexer);
        if (macro_list_find(&macro->parameters, token, &nth) &&
            !is_label(str_between(body.bytes, token.bytes))) {
            struct str argument = arguments->items[nth];
            bool option = str_starts_with(lexer.rest, STR("-"));
            bool operand = is_operator(previous) || (is_operator(lexer.token) && !option);

            buf_add_str(out, str_between(copied, token.bytes));
            buf_printf(out, operand && has_operator(argument) ? "(%.*s)" : "%.*s",
                       STR_ARG(argument));
            copied = token.bytes + token.len;
        }
        previous = token;
    }
    buf_add_str(out, str_between(copied, body.bytes + body.len));
}
