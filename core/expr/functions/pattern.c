/* Regular expressions. A literal is compiled once; any other pattern, whenever it changes. */
#include "expr/functions/pattern.h"

static const struct regex *compile(struct expr_scope *scope, const struct expr *literal,
                                   enum regex_text text, struct error *err)
{
    struct regex **regexes =
        arena_grow(scope->arena, scope->regexes, scope->regex_count, sizeof *regexes);

    if (!regexes) {
        error_memory(err);
        return NULL;
    }
    scope->regexes = regexes;
    regexes[scope->regex_count] =
        regex_compile(value_str(literal->constant), text, literal->at, err);
    return regexes[scope->regex_count] ? regexes[scope->regex_count++] : NULL;
}

bool prepare_pattern(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    struct error needs_unicode;
    struct str text;

    if (!expr_is_string(expr->args[1], &text))
        return true;

    struct pattern *pattern = ARENA_NEW(scope->arena, struct pattern);

    if (!pattern)
        return error_memory(err);
    if (!(pattern->regex = compile(scope, expr->args[1], REGEX_UTF8, err)))
        return false;
    if (is_ascii(text))
        pattern->for_ascii = compile(scope, expr->args[1], REGEX_BYTES, &needs_unicode);
    pattern->required = arena_str(scope->arena, regex_required(pattern->regex));
    expr->prepared = pattern;
    return pattern->required.bytes || error_memory(err);
}

void matching_release(struct matching *matching)
{
    regex_matcher_free(matching->matcher);
    if (matching->own)
        regex_free(matching->own);
}

bool matching_recompile(struct row *row, struct str pattern)
{
    struct matching *matching = row->state;
    struct error *err = row->eval->error;

    if (matching->own && str_equal(matching->pattern, pattern))
        return true;
    matching_release(matching);

    struct regex *own = regex_compile(pattern, REGEX_UTF8, row->expr->args[1]->at, err);

    *matching = (struct matching){ .regex = own, .own = own, .pattern = pattern };
    if (own)
        return true;
    err->kind = ERROR_FAILED;
    return error_blame_row(err, row->eval->batch, row->index);
}

static inline bool matches_row(struct row *row, struct value *result)
{
    enum regex_result found = match_first(row);

    *result = value_bool(found == REGEX_HIT);
    return found != REGEX_FAILED;
}

/* The group that the third argument gives, by number or by name; else the first, if there is one.
 */
static inline bool chosen_group(struct row *row, size_t *group)
{
    const struct regex *regex = ((const struct matching *)row->state)->regex;
    struct number number = { NUMBER_INT, .integer = regex_groups(regex) > 0 };

    if (row->expr->arg_count > 2) {
        struct str name = row_str(row, 2);

        if (name.len && !is_digit(name.bytes[0]))
            return regex_find_group(regex, name, group) ||
                   row_reject(row, 2, "but the pattern has no such group");
        if (!row_integer(row, 2, &number))
            return false;
    }
    *group = (size_t)number.integer;
    return (number.kind && *group <= regex_groups(regex)) ||
           row_reject(row, 2, "but the pattern has no such group");
}

static inline struct value group_value(const struct row *row, size_t group)
{
    struct str part = regex_group(((const struct matching *)row->state)->matcher, group);

    return part.bytes ? value_part(row_arg(row, 0), part) : value_nil();
}

static inline bool extract_row(struct row *row, struct value *result)
{
    enum regex_result found = match_first(row);
    size_t group;

    if (found != REGEX_HIT)
        return found == REGEX_MISS;
    if (!chosen_group(row, &group))
        return false;
    *result = group_value(row, group);
    return true;
}

struct collecting {
    struct matching matching;
    struct json_builder builder;
};

static inline bool extract_all_row(struct row *row, struct value *result)
{
    struct collecting *state = row->state;
    enum regex_result found = match_first(row);
    size_t group = 0;

    if (found == REGEX_HIT && !chosen_group(row, &group))
        return false;
    json_begin(&state->builder, VALUE_LIST);
    for (; found == REGEX_HIT; found = match_next(row, regex_group(state->matching.matcher, 0)))
        json_add(&state->builder, group_value(row, group));
    if (found == REGEX_FAILED)
        return false;
    return json_end(&state->builder, row->eval->batch->arena, result) ||
           error_memory(row->eval->error);
}

static const struct value *extract_all_values(struct eval *eval, const struct expr *expr)
{
    struct collecting state = { 0 };
    const struct value *results = each_row(eval, expr, ROW_TEXTS, extract_all_row, &state);

    matching_release(&state.matching);
    json_builder_release(&state.builder);
    return results;
}

static ALWAYS_INLINE const struct value *each_match(struct eval *eval, const struct expr *expr,
                                                    row_step *step)
{
    struct matching matching = { 0 };
    const struct value *results = each_row(eval, expr, ROW_TEXTS, step, &matching);

    matching_release(&matching);
    return results;
}

static const struct value *matches_values(struct eval *eval, const struct expr *expr)
{
    return each_match(eval, expr, matches_row);
}

static const struct value *extract_values(struct eval *eval, const struct expr *expr)
{
    return each_match(eval, expr, extract_row);
}

const struct function pattern_operators[] = {
    { { "=~",
        "s =~ pattern",
        "Whether a PCRE2 pattern matches anywhere in s. (?i) ignores letter case.",
        { { "i[Tea] i[steam] | where A =~ \"(?i)^tea\"", "Tea\n" } } },
      .values = matches_values,
      .prepare = prepare_pattern },
    { .signature.name = NULL },
};

const struct function pattern_functions[] = {
    { { "extract",
        "extract(s, pattern, [group])",
        "The part of s that a pattern matches. If the pattern has groups, it returns the first "
        "group, or the group with the given number or name. It is nil if nothing matches.",
        { { "i[took=12ms] | select extract(A, \"(\\d+)ms\"), extract(A, \"[a-z]+\")",
            "12\ttook\n" } },
        2,
        3 },
      .values = extract_values,
      .prepare = prepare_pattern },
    { { "extract_all",
        "extract_all(s, pattern, [group])",
        "Like extract, but a list of all the matches.",
        { { "i[1+20=21] | select extract_all(A, \"\\d+\")", "[\"1\",\"20\",\"21\"]\n" } },
        2,
        3 },
      .values = extract_all_values,
      .prepare = prepare_pattern },
    { .signature.name = NULL },
};
