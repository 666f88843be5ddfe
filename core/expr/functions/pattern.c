/* Regular expressions. A literal is compiled once; any other pattern, whenever it changes. */
#include "base/regex/regex.h"
#include "expr/functions/characters.h"
#include "expr/row.h"

/* A literal pattern. Text that is all ASCII matches alike as bytes, and several times as fast. */
struct pattern {
    const struct regex *regex, *for_ascii;
    struct str required; /* padded */
};

struct matching {
    const struct regex *regex;
    struct regex_matcher *matcher;
    struct regex *own; /* where the pattern is no literal */
    struct str pattern;
};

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

static bool prepare_pattern(struct expr_scope *scope, struct expr *expr, struct error *err)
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

static void matching_release(struct matching *matching)
{
    regex_matcher_free(matching->matcher);
    if (matching->own)
        regex_free(matching->own);
}

static bool recompile(struct row *row, struct matching *matching, struct str pattern)
{
    struct error *err = row->eval->error;

    matching_release(matching);

    struct regex *own = regex_compile(pattern, REGEX_UTF8, row->expr->args[1]->at, err);

    *matching = (struct matching){ .regex = own, .own = own, .pattern = pattern };
    if (!own)
        err->kind = ERROR_FAILED;
    return own;
}

static inline enum regex_result match(struct row *row)
{
    const struct pattern *pattern = row->expr->prepared;
    struct matching *matching = row->state;
    struct error *err = row->eval->error;
    struct str subject = row_str(row, 0);
    enum regex_result result = REGEX_FAILED;

    if (pattern && pattern->required.len && !text_find(subject, pattern->required))
        return REGEX_MISS;
    if (pattern)
        matching->regex =
            pattern->for_ascii && is_ascii(subject) ? pattern->for_ascii : pattern->regex;
    if (pattern || (matching->own && str_equal(matching->pattern, row_str(row, 1))) ||
        recompile(row, matching, row_str(row, 1)))
        result = regex_match(matching->regex, &matching->matcher, subject, 0, err);
    if (result == REGEX_FAILED)
        error_blame_row(err, row->eval->batch, row->index);
    return result;
}

static inline bool matches_row(struct row *row, struct value *result)
{
    enum regex_result found = match(row);

    *result = value_bool(found == REGEX_HIT);
    return found != REGEX_FAILED;
}

static inline bool extract_row(struct row *row, struct value *result)
{
    const struct matching *matching = row->state;
    enum regex_result found = match(row);

    if (found != REGEX_HIT)
        return found == REGEX_MISS;

    size_t groups = regex_groups(matching->regex);
    struct number group = { NUMBER_INT, .integer = groups > 0 };

    if (row->expr->arg_count > 2 && !row_integer(row, 2, &group))
        return false;
    if (!group.kind || (uint64_t)group.integer > groups)
        return row_reject(row, 2, "but the pattern has no such group");

    struct str part = regex_group(matching->matcher, (size_t)group.integer);

    if (part.bytes)
        *result = value_part(row_arg(row, 0), part);
    return true;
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
        "The part of s that a pattern matches. If the pattern has groups, it is the first of them. "
        "It is nil where nothing matches.",
        { { "i[took=12ms] | select extract(A, \"(\\d+)ms\"), extract(A, \"[a-z]+\")",
            "12\ttook\n" } },
        2,
        3 },
      .values = extract_values,
      .prepare = prepare_pattern },
    { .signature.name = NULL },
};
