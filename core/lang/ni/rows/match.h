/* Regular expressions in terse operators. */
#pragma once

#include "base/regex/regex.h"
#include "lang/syntax/parser.h"
#include "plan/bind.h"

/* Parse up to a closing slash, into the stage's first argument. */
bool pattern_parse(struct parser *parser, struct stage *stage);

/* Compile a pattern on bytes, for as long as the plan lasts. */
struct regex *bind_regex(struct binder *binder, const struct word *pattern);

/* The close of a node whose workers each keep just a struct regex_matcher *. */
void matchers_close(struct step *step);
