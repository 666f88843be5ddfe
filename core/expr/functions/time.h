/* What the functions of times share with comparisons. */
#pragma once

#include "batch/times.h"
#include "expr/tree.h"

/* Each row as value_as_time has it; or NULL, with the error set. */
struct instant *expr_instants(struct eval *eval, const struct expr *expr);

bool eval_not_time(struct eval *eval, const struct expr *expr, size_t row, struct value value);
