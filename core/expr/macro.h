/* The text of a def that has parameters, `(a, b) = BODY`, and of its arguments. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { MACRO_PARAMETERS_MAX = 32 };

/* What stands between a pair of parentheses, cut at its commas. */
struct macro_list {
    struct str items[MACRO_PARAMETERS_MAX];
    size_t count; /* may be more than it holds */
    size_t len;   /* of all its text, with the parentheses; 0 if they are never closed */
};

struct macro_list macro_list_at(struct str text); /* which starts with ( */
bool macro_list_find(const struct macro_list *list, struct str item, size_t *nth);

struct macro {
    struct str name;
    struct macro_list parameters;
    struct str body;
};

static inline bool is_macro(const char *text)
{
    return text && text[0] == '(';
}

struct macro macro_read(struct str name, struct str text);

/* Fail unless there is an argument for each parameter. */
bool macro_check_call(const struct macro *macro, const struct macro_list *arguments, struct span at,
                      struct error *err);

/*
 * Append the body with each argument in the place of its parameter, which is any such word outside
 * quotes but a key or an option. Beside an operator, an argument stays one operand.
 */
void macro_substitute(const struct macro *macro, const struct macro_list *arguments,
                      struct buf *out);
