/* sub. Its replacement is cut into pieces once, and again whenever it or the pattern changes. */
#include "base/limits.h"
#include "expr/functions/pattern.h"

#define NO_GROUP SIZE_MAX

/* Literal text, and then a group. */
struct piece {
    struct str text;
    size_t group;
};

struct replacement {
    struct piece *pieces;
    size_t count;
};

struct substituting {
    struct matching matching;
    struct replacement replacement;
    struct str text, pattern; /* that it was cut for */
    struct buf out;
};

/* The length of the $1, ${1} or ${name} that text starts with, or 0. */
static size_t reference_at(struct str text, struct str *name)
{
    size_t len = 1;

    if (str_starts_with(text, STR("${"))) {
        const char *close = memchr(text.bytes, '}', text.len);

        if (!close)
            return 0;
        *name = str_between(text.bytes + 2, close);
        return name->len + 3;
    }
    while (text.bytes[0] == '$' && len < text.len && is_digit(text.bytes[len]))
        len++;
    *name = (struct str){ text.bytes + 1, len - 1 };
    return name->len ? len : 0;
}

static bool find_group(const struct regex *regex, struct str name, size_t *group)
{
    struct number number = number_read(name);

    if (number.kind != NUMBER_INT)
        return regex_find_group(regex, name, group);
    *group = (size_t)number.integer;
    return *group <= regex_groups(regex);
}

static bool cut_replacement(struct replacement *replacement, struct arena *arena,
                            const struct regex *regex, struct str text, struct span at,
                            struct error *err)
{
    *replacement = (struct replacement){ 0 };
    while (text.len) {
        struct piece piece = { { text.bytes, 0 }, NO_GROUP };
        struct str name;
        size_t reference = 0;

        while (text.len && !str_starts_with(text, STR("$$"))) {
            reference = reference_at(text, &name);
            if (reference)
                break;
            text = str_after(text, 1);
            piece.text.len++;
        }
        if (reference && !find_group(regex, name, &piece.group)) {
            (void)error_spell(err, at, "the pattern has no group %.*s", STR_ARG(name));
            return error_hint(err, "write $$ for a dollar sign, and ${1} before a digit");
        }
        if (!reference && text.len) {
            piece.text.len++;
            reference = 2;
        }
        text = str_after(text, reference);
        replacement->pieces =
            arena_grow(arena, replacement->pieces, replacement->count, sizeof piece);
        if (!replacement->pieces)
            return error_memory(err);
        replacement->pieces[replacement->count++] = piece;
    }
    return true;
}

static bool prepare_sub(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    struct span at = expr->args[2]->at;
    struct replacement unused;
    struct str text;

    if (!prepare_pattern(scope, expr, err))
        return false;
    if (!expr->prepared || !expr_is_string(expr->args[2], &text))
        return true;

    const struct regex *regex = ((const struct pattern *)expr->prepared)->regex;

    for (size_t i = 1; regex_groups(regex) && i < text.len; i++) {
        if (text.bytes[i - 1] != '\\' || !is_digit(text.bytes[i]))
            continue;
        (void)error_spell(err, at, "\\%c is not a group reference here", text.bytes[i]);
        return error_hint(err, "write $%c", text.bytes[i]);
    }
    return cut_replacement(&unused, scope->arena, regex, text, at, err);
}

static bool is_same(struct str a, struct str b)
{
    return a.bytes == b.bytes && a.len == b.len;
}

static bool renew_replacement(struct row *row)
{
    struct substituting *state = row->state;
    struct eval *eval = row->eval;

    if (is_same(state->text, row_str(row, 2)) && is_same(state->pattern, row_str(row, 1)))
        return true;
    state->text = row_str(row, 2);
    state->pattern = row_str(row, 1);
    if (cut_replacement(&state->replacement, eval->batch->arena, state->matching.regex, state->text,
                        row->expr->args[2]->at, eval->error))
        return true;
    eval->error->kind = ERROR_FAILED;
    return error_blame_row(eval->error, eval->batch, row->index);
}

static inline void add_replacement(struct substituting *state)
{
    for (size_t i = 0; i < state->replacement.count && state->out.len <= LIMIT_RECORD_BYTES; i++) {
        const struct piece *piece = &state->replacement.pieces[i];

        buf_add_padded(&state->out, piece->text);
        if (piece->group == NO_GROUP)
            continue;

        struct str part = regex_group(state->matching.matcher, piece->group);

        if (part.len)
            buf_add_padded(&state->out, part);
    }
}

static inline bool sub_row(struct row *row, struct value *result)
{
    struct substituting *state = row->state;
    struct str subject = row_str(row, 0);
    const char *copied = subject.bytes;
    enum regex_result found = match_first(row);

    *result = value_part(row_arg(row, 0), subject);
    if (found != REGEX_HIT)
        return found == REGEX_MISS;
    if (!renew_replacement(row))
        return false;
    state->out.len = 0;
    while (found == REGEX_HIT && state->out.len <= LIMIT_RECORD_BYTES) {
        struct str match = regex_group(state->matching.matcher, 0);

        buf_add_padded(&state->out, str_between(copied, match.bytes));
        add_replacement(state);
        copied = match.bytes + match.len;
        found = match_next(row, match);
    }
    buf_add_padded(&state->out, str_between(copied, subject.bytes + subject.len));
    if (state->out.failed)
        return error_memory(row->eval->error);
    if (found == REGEX_FAILED || !row_reserve(row, state->out.len))
        return false;
    *result = row_written(row, copy_padded(row->next, state->out.bytes, state->out.len));
    return true;
}

static const struct value *sub_values(struct eval *eval, const struct expr *expr)
{
    struct substituting state = { 0 };
    const struct value *results = each_row(eval, expr, ROW_TEXTS, sub_row, &state);

    matching_release(&state.matching);
    buf_release(&state.out);
    return results;
}

const struct function substitute_functions[] = {
    { { "sub",
        "sub(s, pattern, new)",
        "s with every match of a pattern replaced. In new, $1 and ${name} are groups, $0 is the "
        "whole match, and $$ is a dollar sign.",
        { { "i[1-2,30-40] | select sub(A, \"(\\d+)-(\\d+)\", \"$2:$1\")", "2:1,40:30\n" } },
        3,
        3 },
      .values = sub_values,
      .prepare = prepare_sub },
    { .signature.name = NULL },
};
