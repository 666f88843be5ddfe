/*
 * Expressions about each element of a list: the second argument of list_map and list_filter, and
 * the keys after items[].
 *
 * Such a body is closure-converted. It becomes an expression over a table whose first column is the
 * element, and whose others are the leaves that it takes from the row. Those leaves become further
 * arguments of the call, and the body its `prepared`, so no walk of a tree need know of lambdas.
 */
#pragma once

#include "expr/parse.h"

bool function_takes_lambda(const struct function *function);
const struct expr *parse_lambda_call(struct expr_parser *parser, const struct function *function);

/* Whether the `it` in force is an element, and the leaf that then stands for it. */
bool it_is_element(const struct expr_parser *parser);
const struct expr *parse_element(struct expr_parser *parser);

/* From past the [] that follows a list, which starts at `start`. */
const struct expr *parse_elements(struct expr_parser *parser, const struct expr *list,
                                  const char *start);

extern const struct function elements_function; /* in functions/lists.c */
