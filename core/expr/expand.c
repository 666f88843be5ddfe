/*
 * Words that stand for something else: a value of the session, a function's parameter, and `it`.
 * A function is called by name: its body is parsed anew for each call, and an argument for each
 * use, so that `price` in spread(price) lands inside the body's aggregates. What comes out is the
 * tree that the user could have typed, in which a value is a literal.
 */
#include "expr/lambda.h"

enum { EXPANSIONS_MAX = 20000 }; /* in one expression; calls within calls multiply */

/* A call whose body is being parsed. */
struct frame {
    struct macro macro;
    struct macro_list arguments;
    struct expr_context caller;
};

static struct str keep(struct expr_parser *parser, struct buf *text)
{
    struct str kept = text->failed ? (struct str){ 0 } : arena_str(parser->arena, buf_str(text));

    buf_release(text);
    if (!kept.bytes)
        error_memory(parser->error);
    return kept;
}

void name_print(struct buf *out, struct str name)
{
    bool plain = name.len && !is_digit(name.bytes[0]) && str_is_word(name, ".");

    buf_repeat(out, '`', !plain);
    for (size_t i = 0; i < name.len; i++)
        buf_repeat(out, name.bytes[i], name.bytes[i] == '`' ? 2 : 1);
    buf_repeat(out, '`', !plain);
}

bool expand_text(struct expr_parser *parser, struct expr *expr, const struct expr *const *args,
                 size_t count)
{
    const char *copied = expr->text.bytes, *end = copied + expr->text.len;
    struct buf text = { 0 };

    for (size_t i = 0; i < count; i++) {
        struct str typed = args[i]->text;

        if (!args[i]->expanded.bytes)
            continue;
        if (typed.bytes >= copied && typed.bytes + typed.len <= end) {
            buf_add_str(&text, str_between(copied, typed.bytes));
            copied = typed.bytes + typed.len;
        }
        buf_add_str(&text, args[i]->expanded);
    }
    if (!text.len && !text.failed)
        return true;
    buf_add_str(&text, str_between(copied, end));
    expr->expanded = keep(parser, &text);
    return expr->expanded.bytes;
}

static bool is_operation(const struct expr *expr)
{
    const char *name = expr->function->signature.name;

    return expr->text.bytes[0] == '-' || (name && operator_find(str_of(name)) == expr->function);
}

/* Have an expression that was just parsed from other text stand for this text. */
static const struct expr *stand_for(struct expr_parser *parser, const struct expr *parsed,
                                    struct str text)
{
    struct expr *expr = (struct expr *)parsed;
    struct buf expanded = { 0 };

    if (!expr)
        return NULL;
    if (expr->name.bytes)
        name_print(&expanded, expr->name);
    else
        buf_printf(&expanded, is_operation(expr) && !expr->enclosed ? "(%.*s)" : "%.*s",
                   STR_ARG(expr_text(expr)));
    expr->expanded = keep(parser, &expanded);
    expr->enclosed = true;
    expr->text = text;
    return expr->expanded.bytes ? expr : NULL;
}

/* Parse text that lies elsewhere, and then go on from where the parser was. */
static const struct expr *parse_within(struct expr_parser *parser, struct expr_context context,
                                       struct str text)
{
    const struct expr_context outer = parser->context;
    const struct lexer lexer = parser->lexer;

    if (++parser->expansions > EXPANSIONS_MAX)
        return reject(parser, lexer.token, "functions expand to more than %d parts here, the limit",
                      EXPANSIONS_MAX);
    parser->context = context;

    const struct expr *expr = parse_expression(parser, text);

    parser->context = outer;
    parser->lexer = lexer;
    return expr;
}

static bool look_up(struct expr_parser *parser, struct str word, bool called,
                    struct referent *referent)
{
    const struct expr_host *host = parser->list->host;

    *referent = (struct referent){ 0 };
    if (!host || host->look_up(host->self, word, called, referent, parser->error))
        return true;
    if (parser->error->kind != ERROR_INTERRUPTED)
        parser->error->at = source_span(parser, word);
    return false;
}

/* Values */

/* A cell becomes the literal that spells it, unless it is a number that no literal does: 007. */
static struct value as_literal(struct value value)
{
    struct number number;

    if (value_is_nil(value))
        return value_nil();
    if (value.kind != VALUE_CELL)
        return value;
    if (json_is_number(value_str(value)) && !(value.flags & VALUE_DECIMAL_COMMA))
        return value_of_text(VALUE_NUMERAL, value_str(value));
    if (str_in_list(value_str(value), "true false"))
        return value_bool(value.bytes[0] == 't');
    if (value_number(value, &number) == READING_NUMBER)
        return value;
    return value_of_text(VALUE_STRING, value_str(value));
}

/* No two values may print alike, as a plan's hash is that of its text. */
static void literal_print(struct buf *out, struct value value)
{
    if (value.kind == VALUE_REAL) {
        buf_printf(out, value.flags ? "%a" : "%.17g", value.real);
    } else if (value.kind == VALUE_CELL) {
        buf_printf(out, "cell(%.*s, %d)", STR_ARG(value_str(value)), value.flags);
    } else if (value_is_nil(value)) {
        buf_add_text(out, "nil");
    } else {
        json_print(out, value);
    }
}

static struct expr *literal_new(struct expr_parser *parser, struct value value, struct str text)
{
    struct expr *expr = expr_new(parser, &constant_function, text);
    struct buf printed = { 0 };

    if (!expr)
        return NULL;
    expr->constant = as_literal(value);
    if (expr->constant.kind != VALUE_STRING && expr->constant.kind != VALUE_BOOL &&
        value_number(expr->constant, &expr->number) != READING_NUMBER)
        expr->number = (struct number){ 0 };
    literal_print(&printed, expr->constant);
    expr->expanded = keep(parser, &printed);
    return expr->expanded.bytes ? expr : NULL;
}

bool expr_reject_ambiguous(const struct expr *value, struct error *err)
{
    (void)error_spell(err, value->at, "%.*s is both a column and a let", STR_ARG(value->name));
    return error_hint(err,
                      "write `%.*s` for the column, or .drop %.*s and give the let another name",
                      STR_ARG(value->name), STR_ARG(value->name));
}

static const struct expr *parse_let(struct expr_parser *parser, struct value value, struct str word)
{
    struct expr *literal = literal_new(parser, value, word);
    struct expr *blamed = expr_new(parser, &constant_function, word);

    if (!literal || !blamed)
        return NULL;
    blamed->name = word;
    if (!names_any_column(parser, word))
        return forbid_key(parser, word, blamed) ? literal : NULL;
    expr_reject_ambiguous(blamed, parser->error);
    return NULL;
}

static bool follows_in(const struct expr_parser *parser)
{
    struct str before = str_between(parser->context.source.text.bytes, parser->lexer.reached);

    return str_ends_with(before, STR("in")) &&
           (before.len == 2 || !is_word_byte(before.bytes[before.len - 3]));
}

/* `in` compares with each literal of a typed list as == does, and searches a long one quickly. */
static const struct expr *spell_out_list(struct expr_parser *parser, const struct expr *list)
{
    const struct expr **items =
        ARENA_ARRAY(parser->arena, const struct expr *, json_length(list->constant));
    struct json_walk walk = json_walk(parser->arena, list->constant);
    size_t count = 0;

    while (items && json_next(&walk)) {
        items[count] = literal_new(parser, walk.value, list->text);
        if (!items[count++])
            return NULL;
    }
    if (!items || walk.failed) {
        error_memory(parser->error);
        return NULL;
    }

    struct expr *spelled = expr_apply(parser, &list_function, list->text, items, count);

    if (spelled)
        spelled->expanded = list->expanded;
    return spelled;
}

bool parse_alias(struct expr_parser *parser, const struct expr **expr)
{
    const struct frame *frame = parser->context.frame;
    struct str word = parser->lexer.token;
    struct referent referent = { 0 };
    size_t nth;

    if (frame && macro_list_find(&frame->macro.parameters, word, &nth)) {
        *expr = stand_for(parser, parse_within(parser, frame->caller, frame->arguments.items[nth]),
                          word);
    } else if (parser->context.it && str_is(word, "it")) {
        *expr =
            it_is_element(parser)
                ? parse_element(parser)
                : stand_for(parser, reference_to_member(parser, parser->context.it, word), word);
    } else if (!(parser->syntax & EXPR_COLUMNS) && !look_up(parser, word, false, &referent)) {
        *expr = NULL;
    } else if (referent.is_value) {
        *expr = parse_let(parser, referent.value, word);
    } else {
        return false;
    }
    if (*expr && expr_is_constant(*expr, &referent.value) && referent.value.kind == VALUE_LIST &&
        follows_in(parser))
        *expr = spell_out_list(parser, *expr);
    lexer_advance(&parser->lexer);
    return true;
}

/* Functions */

static bool is_being_called(const struct frame *frame, struct str name)
{
    while (frame && !str_equal(frame->macro.name, name))
        frame = frame->caller.frame;
    return frame;
}

static const struct expr *parse_body(struct expr_parser *parser, struct str name, struct str text)
{
    struct frame *frame = ARENA_NEW(parser->arena, struct frame);
    struct lexer *lexer = &parser->lexer;

    if (!frame) {
        error_memory(parser->error);
        return NULL;
    }
    if (is_being_called(parser->context.frame, name))
        return reject(parser, name, "a cycle: %.*s is made from itself", STR_ARG(name));

    struct str rest = str_trim(lexer->rest);

    *frame = (struct frame){ macro_read(name, text), macro_list_at(rest), parser->context };

    struct str call = str_between(name.bytes, rest.bytes + frame->arguments.len);
    struct expr_context inside = { .source = { text }, source_span(parser, call), frame };

    if (!macro_check_call(&frame->macro, &frame->arguments, inside.blamed, parser->error))
        return NULL;
    while (lexer->reached != call.bytes + call.len && lexer->kind != TOKEN_END)
        lexer_advance(lexer);
    return stand_for(parser, parse_within(parser, inside, frame->macro.body), call);
}

bool parse_defined_call(struct expr_parser *parser, const struct expr **expr)
{
    struct str name = parser->lexer.token;
    struct referent referent;

    *expr = NULL;
    if (!look_up(parser, name, true, &referent))
        return true;
    if (referent.function.bytes)
        *expr = parse_body(parser, name, referent.function);
    return referent.function.bytes;
}
