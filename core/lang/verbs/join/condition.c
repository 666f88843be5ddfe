#include "lang/verbs/join/condition.h"

#include "expr/lex.h"
#include "lang/verbs/keys.h"

struct condition {
    const struct word *word;
    struct binder *binders[SIDES];
    struct expr_list keys[SIDES], bounds[SIDES];
    struct inequality *inequalities;
};

/* The first of these tokens outside any call, list or map; else NULL bytes. */
static struct str find_token(struct str text, const char *tokens, bool within_parentheses)
{
    size_t depth = 0;
    bool after_name = false;

    for (struct lexer lexer = lexer_start(text); lexer.kind != TOKEN_END; lexer_advance(&lexer)) {
        if (!depth && str_in_list(lexer.token, tokens))
            return lexer.token;
        if (str_in_list(lexer.token, "[ {") ||
            (lexer_at(&lexer, "(") && (depth || after_name || !within_parentheses)))
            depth++;
        else if (depth && str_in_list(lexer.token, ") ] }"))
            depth--;
        after_name = lexer.kind == TOKEN_NAME;
    }
    return (struct str){ 0 };
}

static struct str find_sign(struct str text, bool within_parentheses)
{
    return find_token(text, "== != <> < <= > >= =~ in between and or && ||", within_parentheses);
}

static struct str before(struct str text, struct str token)
{
    return str_trim(str_between(text.bytes, token.bytes));
}

static struct str after(struct str text, struct str token)
{
    return str_trim(str_between(token.bytes + token.len, text.bytes + text.len));
}

static struct span span_of(const struct condition *condition, struct str part)
{
    size_t from = (size_t)(part.bytes - condition->word->text.bytes);

    return word_span(condition->word, from, from + part.len);
}

static bool is_column(const struct condition *condition, int side, struct str text)
{
    const struct schema *schema = binder_schema(condition->binders[side]);

    return schema->names && schema_find(schema, text, &(size_t){ 0 });
}

/* Add a part of the word to one of a side's lists, which share a scope. */
static bool bind_part(struct condition *condition, int side, struct str part, unsigned syntax,
                      struct expr_list *list)
{
    struct binder *binder = condition->binders[side];
    const struct word *whole = condition->word;
    struct word word = { arena_str(binder->arena, part), span_of(condition, part),
                         whole->offsets + (part.bytes - whole->text.bytes) };

    if (!word.text.bytes)
        return error_memory(binder->error);
    if (!bind_exprs(binder, &word, syntax | EXPR_KEYS, list))
        return false;
    condition->keys[side].scope = condition->bounds[side].scope = list->scope;
    return true;
}

static bool bind_comparison(struct condition *condition, struct str term, struct str sign)
{
    const struct str operands[SIDES] = { before(term, sign), after(term, sign) };
    struct error *err = condition->binders[LEFT]->error;
    bool equal = str_is(sign, "==");
    size_t nth = condition->bounds[LEFT].count;

    if (!equal && nth == INEQUALITIES_MAX)
        return error_spell(err, span_of(condition, term), "a join takes at most %d inequalities",
                           INEQUALITIES_MAX);
    for (int side = 0; side < SIDES; side++) {
        if (bind_part(condition, side, operands[side], equal ? 0 : EXPR_SINGLE,
                      equal ? &condition->keys[side] : &condition->bounds[side]))
            continue;
        if (number_read(operands[side]).kind)
            error_set_hint(err,
                           "compare a column of each side here, and test a constant with where");
        else if (is_column(condition, !side, operands[side]))
            error_set_hint(err,
                           "put the columns of these rows left of %.*s, and those of the other "
                           "stream right of it",
                           STR_ARG(sign));
        return false;
    }
    if (!equal)
        condition->inequalities[nth] = (struct inequality){
            .left_is_less = sign.bytes[0] == '<',
            .strict = sign.len == 1,
            .as_text = expr_gives_text(condition->bounds[LEFT].items[nth].expr) ||
                       expr_gives_text(condition->bounds[RIGHT].items[nth].expr),
        };
    return true;
}

static bool reject_term(const struct condition *condition, struct str term, struct str sign)
{
    struct error *err = condition->binders[LEFT]->error;

    (void)error_spell(err, span_of(condition, term),
                      "a join takes keys, and comparisons by == < <= > or >=");
    if (str_is(sign, "between"))
        return error_hint(err, "write x >= lo, x <= hi");
    if (str_in_list(sign, "== < <= > >= and &&"))
        return error_hint(err, "write each by itself, with commas between: k, x >= lo, x < hi");
    return error_hint(err, "join on the rest, or cross, and then test this with where");
}

static bool bind_term(struct condition *condition, struct str term)
{
    struct str sign = find_sign(term, true);

    if (!sign.bytes || is_column(condition, LEFT, term))
        return bind_part(condition, LEFT, term, EXPR_LEFT_KEYS, &condition->keys[LEFT]) &&
               bind_part(condition, RIGHT, term, EXPR_RIGHT_KEYS, &condition->keys[RIGHT]);

    struct str second = find_sign(after(term, sign), true);

    if (!str_in_list(sign, "== < <= > >=") || find_sign(term, false).bytes != sign.bytes)
        return reject_term(condition, term, sign);
    return second.bytes ? reject_term(condition, term, second)
                        : bind_comparison(condition, term, sign);
}

/* A name such as `profit and loss` or `last, first` is not cut up. */
static bool bind_terms(struct condition *condition, struct str text)
{
    for (;;) {
        size_t comma = is_column(condition, LEFT, text) ? text.len : find_outer(text, ',');
        struct str term = { text.bytes, comma }, joint = { text.bytes + comma, comma < text.len };

        if (!is_column(condition, LEFT, term))
            term = str_trim(term);

        struct str conjunction = find_token(term, "and &&", false);

        if (conjunction.bytes && !is_column(condition, LEFT, term)) {
            joint = conjunction;
            term = before(term, joint);
        }
        if (!bind_term(condition, term))
            return false;
        if (!joint.len)
            return true;
        text = str_between(joint.bytes + joint.len, text.bytes + text.len);
    }
}

/* The index goes by the first two inequalities, which should be the two ends of a range. */
static void pair_first_inequality(struct condition *condition)
{
    struct inequality *inequalities = condition->inequalities;

    for (size_t nth = 1; nth < condition->bounds[LEFT].count; nth++) {
        if (inequalities[nth].left_is_less == inequalities[0].left_is_less)
            continue;

        struct inequality second = inequalities[1];

        inequalities[1] = inequalities[nth];
        inequalities[nth] = second;
        for (int side = 0; side < SIDES; side++) {
            struct expr_item *items = condition->bounds[side].items, item = items[1];

            items[1] = items[nth];
            items[nth] = item;
        }
        return;
    }
}

bool bind_join_condition(struct binder *left, struct binder *right, const struct word *word,
                         struct join_params *params)
{
    struct condition condition = { word, { left, right } };

    condition.keys[RIGHT].left = &condition.keys[LEFT];
    condition.inequalities = BINDER_ARRAY(left, struct inequality, INEQUALITIES_MAX);
    if (!condition.inequalities || !bind_terms(&condition, word->text))
        return false;
    if (condition.keys[LEFT].count != condition.keys[RIGHT].count)
        return error_spell(left->error, word->at, "the two sides have different numbers of keys");
    pair_first_inequality(&condition);
    params->inequalities.items = condition.inequalities;
    params->inequalities.count = condition.bounds[LEFT].count;
    return bind_listed_keys(left, &condition.keys[LEFT], &params->left_keys) &&
           bind_listed_keys(right, &condition.keys[RIGHT], &params->right_keys) &&
           bind_listed_keys(left, &condition.bounds[LEFT], &params->left_bounds) &&
           bind_listed_keys(right, &condition.bounds[RIGHT], &params->right_bounds);
}
