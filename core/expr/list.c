/* Lists of expressions: where each ends, what it is named, and when it is just a column's name. */
#include "base/limits.h"
#include "base/regex/regex.h"
#include "expr/parse.h"

void expr_scope_release(struct expr_scope *scope)
{
    while (scope->regex_count)
        regex_free(scope->regexes[--scope->regex_count]);
}

static bool is_words(struct str text)
{
    struct lexer lexer = lexer_start(text);

    while (lexer.kind == TOKEN_NAME && !str_in_list(lexer.token, "and or not in as desc"))
        lexer_advance(&lexer);
    return text.len && lexer.kind == TOKEN_END;
}

/* Whether text, were it a key, could not be told from an expression: user-agent, or unit price. */
static bool may_be_key(const struct expr_parser *parser, struct str text)
{
    const struct schema *schema = &parser->list->scope->schema;

    if (schema->shape != SHAPE_RECORDS || schema->names || parser->list->outer ||
        parser->syntax & EXPR_SINGLE || !text.len || !is_word_byte(text.bytes[0]) ||
        is_digit(text.bytes[0]) || str_is_word(text, ""))
        return false;
    return str_is_word(text, "-") || is_words(text);
}

/* Records have no names to settle it now, so the key is taken from those that have it. */
static const struct expr *parse_key_or_difference(struct expr_parser *parser, struct str text)
{
    struct expr_scope *scope = parser->list->scope;
    const struct expr *args[2] = { reference_to(parser, text, text) };
    size_t first = scope->key_count;

    if (!args[0] || parser->syntax & EXPR_COLUMNS || !str_is_word(text, "-"))
        return args[0];
    if (!(args[1] = parse_expression(parser, text)))
        return NULL;
    for (size_t i = first; i < scope->key_count; i++)
        scope->keys[i].excuse = args[0];
    return expr_apply(parser, function_find(STR("coalesce")), text, args, 2);
}

static const struct expr *parse_value(struct expr_parser *parser, struct str text, bool named)
{
    /* In `x = 1`, that is a number even beside a column named 1. */
    bool literal = named && !(parser->syntax & EXPR_COLUMNS) && number_read(text).kind;

    if (!literal && names_column(parser, text))
        return reference_to(parser, text, text);
    if (may_be_key(parser, text))
        return parse_key_or_difference(parser, text);

    const struct expr *expr = parse_expression(parser, text);

    /* Words that are no expression were meant as one name, whose nearest can be offered. */
    if (!expr && !(parser->syntax & EXPR_SINGLE) && parser->list->scope->schema.names &&
        is_words(text))
        return reference_to(parser, text, text);
    if (!expr || expr->name.bytes || !(parser->syntax & EXPR_COLUMNS))
        return expr;
    if (str_is_word(text, " -"))
        return reference_to(parser, text, text);
    error_set(parser->error, ERROR_SPELL, expr->at, 0, "expected a column, not %.*s",
              STR_ARG(text));
    error_set_hint(parser->error, "compute one first, with set");
    return NULL;
}

/* What stands before the = of an item. */
static bool parse_name(struct expr_parser *parser, struct str text, struct str *name)
{
    struct lexer lexer = lexer_start(text);
    bool alone = lexer.token.len == text.len;

    if (!text.len)
        return error_spell(parser->error, source_span(parser, (struct str){ text.bytes, 1 }),
                           "expected a name before =");
    if (alone && lexer.kind == TOKEN_POSITION) {
        const struct expr *column = parse_expression(parser, text);

        *name = column ? column->name : text;
        return column;
    }
    if (alone && (lexer.kind == TOKEN_QUOTED || lexer.kind == TOKEN_STRING)) {
        *name = token_unquote(parser->arena, text);
    } else if (str_is_word(text, " -.@$#%/") || names_column(parser, text)) {
        *name = arena_str(parser->arena, text);
    } else {
        error_set(parser->error, ERROR_SPELL, source_span(parser, text), 0,
                  "expected a name before =, not %.*s", STR_ARG(text));
        return error_hint(parser->error, "put such a name in `backticks`; to compare, write ==");
    }
    return name->bytes || error_memory(parser->error);
}

static struct str default_name(struct expr_parser *parser, const struct expr *expr, struct str text)
{
    size_t index;

    if (expr->name.bytes)
        return arena_str(parser->arena, expr->name);
    if (expr_is_call(expr, &index) && !parser->list->calls[index].running) {
        const struct expr_call *call = &parser->list->calls[index];

        if (!call->arg_count)
            return arena_str(parser->arena, str_of(call->signature->name));

        const struct expr *arg = call->args[0];

        /* A letter stays in the case that it was typed in. */
        if (call->arg_count == 1 && arg->name.bytes)
            return arena_printf(parser->arena, "%s_%.*s", call->signature->name,
                                STR_ARG(arg->text.len == 1 ? arg->text : arg->name));
    }
    return arena_str(parser->arena, text);
}

static bool strip_suffix(struct str *text, struct str suffix)
{
    if (!str_ends_with(*text, suffix))
        return false;
    *text = str_trim((struct str){ text->bytes, text->len - suffix.len });
    return true;
}

static bool parse_item(struct expr_parser *parser, struct str text, struct expr_item *item)
{
    unsigned syntax = parser->syntax;

    *item = (struct expr_item){ .at = source_span(parser, text) };
    if (syntax & EXPR_ORDER && !names_column(parser, text) && !strip_suffix(&text, STR(":asc")))
        item->descending = strip_suffix(&text, STR(":desc"));
    if (syntax & (EXPR_LEFT_KEYS | EXPR_RIGHT_KEYS) && !check_join_key(parser, text))
        return false;

    size_t equals = names_column(parser, text) ? text.len : find_outer(text, '=');
    struct str left = str_trim((struct str){ text.bytes, equals });

    if (equals < text.len && syntax & EXPR_LEFT_KEYS) {
        text = left;
    } else if (equals < text.len && syntax & (EXPR_RIGHT_KEYS | EXPR_NAMES)) {
        item->named = !(syntax & EXPR_RIGHT_KEYS);
        if (item->named && !parse_name(parser, left, &item->name))
            return false;
        text = str_trim(str_after(text, equals + 1));
    }
    if (!(item->expr = parse_value(parser, text, item->named)))
        return false;
    if ((!item->named || syntax & EXPR_KEYS) && !check_not_quoted_column(parser, item->expr))
        return false;
    if (syntax & EXPR_KEYS && !check_key(parser, item))
        return false;
    if (!item->named)
        item->name = default_name(parser, item->expr, text);
    return item->name.bytes || error_memory(parser->error);
}

/*
 * Whether a sequence must stop before the item just parsed. Lifted calls are computed before any
 * item, so they cannot see one; and an item such as user.name may change what is inside another.
 */
static bool must_wait(const struct expr_parser *parser, size_t calls_before)
{
    const struct expr_list *list = parser->list;

    if (!(parser->syntax & EXPR_SEQUENCE) || !list->count)
        return false;

    struct str last = list->items[list->count - 1].name;

    return parser->waits || (list->call_count && !calls_before) ||
           memchr(last.bytes, '.', last.len);
}

static bool add_item(struct expr_parser *parser, struct expr_item item)
{
    struct expr_list *list = parser->list;

    if (list->count == LIMIT_COLUMNS)
        return error_spell(parser->error, item.at, "there may be at most %d columns",
                           LIMIT_COLUMNS);
    list->items = arena_grow(parser->arena, list->items, list->count, sizeof *list->items);
    if (!list->items)
        return error_memory(parser->error);
    list->items[list->count++] = item;
    index_last_item(parser);
    return true;
}

bool expr_parse(struct expr_list *list, struct expr_source source, unsigned syntax,
                struct error *err)
{
    struct expr_scope *scope = list->scope;
    struct expr_parser parser = { list, source, syntax, err, scope->arena };
    struct str rest = source.text;

    if (!index_names(&parser))
        return false;
    for (;;) {
        size_t end = names_column(&parser, rest) ? rest.len : find_outer(rest, ',');
        size_t calls = list->call_count, keys = scope->key_count;
        struct str text = { rest.bytes, end };
        struct expr_item item;

        if (!parse_item(&parser, names_column(&parser, text) ? text : str_trim(text), &item))
            return false;
        if (must_wait(&parser, calls)) {
            list->call_count = calls;
            scope->key_count = keys;
            list->rest = (size_t)(rest.bytes - source.text.bytes);
            return true;
        }
        if (!add_item(&parser, item))
            return false;
        if (end == rest.len)
            return true;
        if (syntax & EXPR_SINGLE)
            return error_spell(err, source_span(&parser, str_after(rest, end)),
                               "expected one expression, not a list");
        rest = str_after(rest, end + 1);
    }
}
