/* What the functions of regular expressions share. The subject and the pattern come first. */
#pragma once

#include "base/regex/regex.h"
#include "expr/functions/characters.h"
#include "expr/row.h"

/* A literal pattern. Text that is all ASCII matches alike as bytes, and several times as fast. */
struct pattern {
    const struct regex *regex, *for_ascii;
    struct str required; /* padded */
};

/* The state of a batch, or the first member of that state. */
struct matching {
    const struct regex *regex;
    struct regex_matcher *matcher;
    struct regex *own; /* where the pattern is no literal */
    struct str pattern;
};

bool prepare_pattern(struct expr_scope *scope, struct expr *expr, struct error *err);
bool matching_recompile(struct row *row, struct str pattern);
void matching_release(struct matching *matching);

static inline enum regex_result match_from(struct row *row, size_t offset)
{
    struct matching *matching = row->state;
    struct error *err = row->eval->error;
    enum regex_result result =
        regex_match(matching->regex, &matching->matcher, row_str(row, 0), offset, err);

    if (UNLIKELY(result == REGEX_FAILED))
        error_blame_row(err, row->eval->batch, row->index);
    return result;
}

static inline enum regex_result match_first(struct row *row)
{
    const struct pattern *pattern = row->expr->prepared;
    struct matching *matching = row->state;
    struct str subject = row_str(row, 0);

    if (pattern && pattern->required.len && !text_find(subject, pattern->required))
        return REGEX_MISS;
    if (pattern)
        matching->regex =
            pattern->for_ascii && is_ascii(subject) ? pattern->for_ascii : pattern->regex;
    else if (!matching_recompile(row, row_str(row, 1)))
        return REGEX_FAILED;
    return match_from(row, 0);
}

/* The match after `last`. An empty one where that ended does not count. */
static inline enum regex_result match_next(struct row *row, struct str last)
{
    const struct matching *matching = row->state;
    struct str subject = row_str(row, 0);
    const char *end = last.bytes + last.len;
    size_t offset = (size_t)(end - subject.bytes);

    if (offset == subject.len)
        return REGEX_MISS;

    enum regex_result result = match_from(row, offset);

    if (result != REGEX_HIT)
        return result;

    struct str found = regex_group(matching->matcher, 0);

    if (found.bytes + found.len > end)
        return REGEX_HIT;
    return match_from(row, offset + first_characters(str_after(subject, offset), 1).len);
}
