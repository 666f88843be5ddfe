/* Lists of expressions: where each ends, what it is named, and when it is just a column's name. */
#include "base/limits.h"
#include "base/regex/regex.h"
#include "expr/foreign.h"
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

/* Whether a set seems to stand within an expression: sum(temp_*), or x = a..b */
static bool holds_set(struct str text)
{
    struct str previous = STR("");

    for (struct lexer lexer = lexer_start(text);; lexer_advance(&lexer)) {
        bool ends = lexer.kind == TOKEN_END || str_in_list(lexer.token, ") ,");

        if ((ends && str_is(previous, "*")) ||
            (str_is(previous, ".") && str_in_list(lexer.token, ". *")))
            return !str_starts_with(text, STR("count(*)"));
        if (lexer.kind == TOKEN_END)
            return false;
        previous = lexer.token;
    }
}

static void hint_at_set(struct expr_parser *parser, struct str text)
{
    size_t colon = find_outer(text, ':');
    struct str first = { text.bytes, colon }, last = str_after(text, min_size(colon + 1, text.len));

    if (holds_set(text))
        error_set_hint(parser->error, "%s", foreign_hint_at(FOREIGN_SIGN, STR("*")));
    else if (names_column(parser, first) && names_column(parser, last))
        error_set_hint(parser->error, "for a range of columns, write %.*s..%.*s", STR_ARG(first),
                       STR_ARG(last));
    else if (text.len > 2 && text.bytes[0] == '/' && str_ends_with(text, STR("/")))
        error_set_hint(parser->error, "for columns by pattern, write cols(\"%.*s\")",
                       (int)text.len - 2, text.bytes + 1);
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

/* A word may also be a let, which is an error, or `it`. */
static const struct expr *parse_column_name(struct expr_parser *parser, struct str text)
{
    const struct expr *alias;

    parser->lexer = lexer_start(text);
    if (parser->lexer.kind == TOKEN_NAME && parser->lexer.token.len == text.len &&
        parse_alias(parser, &alias))
        return alias;
    return reference_to(parser, text, text);
}

/* Whether it is _["key"], which alone can spell a name with escapes. */
static bool is_key_of_row(const struct expr *expr)
{
    return expr->function == &member_function && expr->args[0]->function == &row_function &&
           expr->path.count == 1 && expr->path.steps->key.bytes;
}

static const struct expr *parse_value(struct expr_parser *parser, struct str text, bool named)
{
    /* In `x = 1`, that is a number even beside a column named 1. */
    bool literal = named && !(parser->syntax & EXPR_COLUMNS) && number_read(text).kind;

    if (!literal && names_column(parser, text))
        return parse_column_name(parser, text);
    if (may_be_key(parser, text))
        return parse_key_or_difference(parser, text);

    const struct expr *expr = parse_expression(parser, text);

    /* Words that are no expression were meant as one name, whose nearest can be offered. */
    if (!expr && !(parser->syntax & EXPR_SINGLE) && parser->list->scope->schema.names &&
        is_words(text) && !str_is_word(text, ""))
        return reference_to(parser, text, text);
    if (!expr && parser->error->kind == ERROR_SPELL)
        hint_at_set(parser, text);
    if (!expr || expr->name.bytes || !(parser->syntax & EXPR_COLUMNS))
        return expr;
    if (str_is_word(text, " -"))
        return reference_to(parser, text, text);
    if (is_key_of_row(expr))
        return reference_to(parser, expr->path.steps->key, text);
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
            return arena_printf(
                parser->arena, "%s_%.*s", call->signature->name,
                STR_ARG(arg->text.len == 1 && !arg->expanded.bytes ? arg->text : arg->name));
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

/* An item with only its place and its order, which is taken off the text. */
static struct expr_item item_start(const struct expr_parser *parser, struct str *text)
{
    struct expr_item item = { .at = source_span(parser, *text) };

    if (parser->syntax & EXPR_ORDER && !names_column(parser, *text) &&
        !strip_suffix(text, STR(":asc")))
        item.descending = strip_suffix(text, STR(":desc"));
    return item;
}

static bool parse_item(struct expr_parser *parser, struct str text, struct expr_item *item)
{
    unsigned syntax = parser->syntax;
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
    return true;
}

/* Sets */

static bool is_set(const struct expr_parser *parser, struct str text)
{
    struct macro_list arguments;

    if (parser->syntax & EXPR_SINGLE || find_outer(text, '=') < text.len)
        return false;
    return is_column_set(parser, text) ||
           (!names_column(parser, text) && is_call_of(text, "each", &arguments));
}

static bool add_members(struct expr_parser *parser, struct str text, struct expr_item item)
{
    struct expr_scope *scope = parser->list->scope;
    size_t keys = scope->key_count;

    for (size_t i = 0; i < item.set->count; i++) {
        item.expr = reference_to_member(parser, &item.set->members[i], text);
        if (!item.expr)
            return false;
        item.name = item.expr->name;
        if (!add_item(parser, item))
            return false;
    }
    if (!parser->list->left) /* Some record was seen to have each. */
        scope->key_count = keys;
    return true;
}

/* A member as a column of the rows, even where only their groups are visible. */
static const struct expr *member_of_rows(struct expr_parser *parser, const struct member *member,
                                         struct str text)
{
    const struct schema *outer = parser->list->outer;
    size_t keys = parser->list->scope->key_count;

    parser->list->outer = NULL;

    const struct expr *column = reference_to_member(parser, member, text);

    parser->list->outer = outer;
    parser->list->scope->key_count = keys;
    return column;
}

/* The usual name of an expression, had the column been typed for `it`. */
static struct str each_name(struct expr_parser *parser, const struct expr *expr, struct str text,
                            struct str column)
{
    struct macro macro = { .parameters = { { STR("it") }, 1 }, .body = text };
    struct buf quoted = { 0 }, typed = { 0 };

    name_print(&quoted, column);
    macro_substitute(&macro, &(struct macro_list){ { buf_str(&quoted) }, 1 }, &typed);

    struct str name = quoted.failed || typed.failed ? (struct str){ 0 }
                                                    : default_name(parser, expr, buf_str(&typed));

    buf_release(&quoted);
    buf_release(&typed);
    return name;
}

static bool add_each(struct expr_parser *parser, struct str text, struct expr_item item)
{
    bool lines = parser->list->scope->schema.shape == SHAPE_LINES;

    item.named = parser->syntax & EXPR_NAMES && !parser->list->outer && !lines;
    for (size_t i = 0; i < item.set->count; i++) {
        const struct expr *column = member_of_rows(parser, &item.set->members[i], text);

        parser->context.it = &item.set->members[i];
        parser->expansions = 0;
        item.expr = column ? parse_value(parser, text, true) : NULL;
        if (!item.expr)
            return false;
        item.name =
            parser->list->outer ? each_name(parser, item.expr, text, column->name) : column->name;
        if (!item.name.bytes)
            return error_memory(parser->error);
        if (!add_item(parser, item))
            return false;
    }
    parser->context.it = NULL;
    return true;
}

/* Evaluate text over a table whose one column, `it`, has the old names of these items. */
static bool compute_names(struct expr_parser *parser, struct expr_scope *scope, struct str text,
                          struct expr_item *items, size_t count)
{
    struct expr_source source = parser->context.source;
    struct expr_list list = { scope, .host = parser->list->host };
    struct value *old = ARENA_ARRAY(parser->arena, struct value, count);
    struct column column = { .values = old };
    struct batch batch = { parser->arena, list.host->simd };

    if (!old)
        return error_memory(parser->error);
    for (size_t i = 0; i < count; i++)
        old[i] = value_of_text(VALUE_STRING, arena_str(parser->arena, items[i].name));
    for (size_t i = 0; i < count; i++)
        if (!old[i].bytes)
            return error_memory(parser->error);
    batch_set_columns(&batch, &column, 1, count);
    source = (struct expr_source){ text, source.offsets + (text.bytes - source.text.bytes) };
    if (!expr_parse(&list, source, EXPR_SINGLE, parser->error))
        return false;

    const struct value *names =
        expr_texts(&(struct eval){ scope, &batch, parser->error }, list.items->expr);

    for (size_t i = 0; names && i < count; i++) {
        if (!names[i].len)
            return error_spell(parser->error, list.items->at, "this gives %.*s an empty name",
                               STR_ARG(items[i].name));
        items[i].name = value_str(names[i]);
        items[i].named = true;
    }
    return names;
}

static bool add_renamed(struct expr_parser *parser, struct str text, struct expr_item item)
{
    struct expr_list *list = parser->list;
    struct expr_scope scope = { parser->arena, { SHAPE_TABLE, &STR("it"), 1 } };
    size_t first = list->count;
    bool ok = add_members(parser, text, item) &&
              compute_names(parser, &scope, text, list->items + first, list->count - first);

    expr_scope_release(&scope);
    return ok;
}

static bool parse_set(struct expr_parser *parser, struct str text, struct expr_item item)
{
    const struct expr_list *list = parser->list;
    const unsigned renaming = EXPR_NAMES | EXPR_COLUMNS;
    struct column_set *set = ARENA_NEW(parser->arena, struct column_set);
    struct macro_list arguments;
    bool each = is_call_of(text, "each", &arguments);

    if (!set)
        return error_memory(parser->error);
    if (each && arguments.count != 2) {
        (void)error_spell(parser->error, item.at, "each takes a set of columns and an expression");
        return error_hint(parser->error,
                          "write each(temp_*, round(it)), or each([a, b], round(it))");
    }
    item.set = set;
    /* The right of a join has the left's columns, whatever others it has and in whatever order. */
    if (list->left && list->count < list->left->count && list->left->items[list->count].set)
        item.set = list->left->items[list->count].set;
    else if (!column_set_match(parser, each ? arguments.items[0] : text, set))
        return false;
    if (!each)
        return add_members(parser, text, item);
    return (parser->syntax & renaming) == renaming ? add_renamed(parser, arguments.items[1], item)
                                                   : add_each(parser, arguments.items[1], item);
}

/* Lists */

enum progress { ITEM_FAILED, ITEM_ADDED, ITEM_WAITS, ITEM_ENDS_SEQUENCE };

/* In a sequence a set stands apart: it sees all the items before it, and none of its own. */
static enum progress take_set(struct expr_parser *parser, struct str text, struct expr_item item)
{
    bool sequence = parser->syntax & EXPR_SEQUENCE;

    if (sequence && parser->list->count)
        return ITEM_WAITS;
    if (!parse_set(parser, text, item))
        return ITEM_FAILED;
    return sequence ? ITEM_ENDS_SEQUENCE : ITEM_ADDED;
}

static enum progress take_item(struct expr_parser *parser, struct str text)
{
    struct expr_list *list = parser->list;
    size_t calls = list->call_count, keys = list->scope->key_count;
    struct expr_item item = item_start(parser, &text), blank = item;

    parser->expansions = 0;
    if (is_set(parser, text))
        return take_set(parser, text, item);
    if (!parse_item(parser, text, &item)) {
        if (parser->error->kind != ERROR_SPELL || parser->syntax & EXPR_SINGLE ||
            !may_be_glob(parser, text))
            return ITEM_FAILED;
        *parser->error = (struct error){ 0 };
        return take_set(parser, text, blank);
    }
    if (must_wait(parser, calls)) {
        list->call_count = calls;
        list->scope->key_count = keys;
        return ITEM_WAITS;
    }
    if (!add_item(parser, item))
        return ITEM_FAILED;
    index_last_item(parser);
    return ITEM_ADDED;
}

bool expr_parse(struct expr_list *list, struct expr_source source, unsigned syntax,
                struct error *err)
{
    struct expr_parser parser = { list, { source }, syntax, err, list->scope->arena };
    struct str rest = source.text;
    enum progress progress = ITEM_ADDED;

    if (!index_names(&parser))
        return false;
    while (progress == ITEM_ADDED) {
        size_t end = names_column(&parser, rest) ? rest.len : find_outer(rest, ',');
        struct str text = { rest.bytes, end };

        progress = take_item(&parser, names_column(&parser, text) ? text : str_trim(text));
        if (progress == ITEM_WAITS)
            break;
        if (progress == ITEM_FAILED || end == rest.len)
            return progress != ITEM_FAILED;
        if (syntax & EXPR_SINGLE)
            return error_spell(err, source_span(&parser, str_after(rest, end)),
                               "expected one expression, not a list");
        rest = str_after(rest, end + 1);
    }
    list->rest = (size_t)(rest.bytes - source.text.bytes);
    return true;
}
