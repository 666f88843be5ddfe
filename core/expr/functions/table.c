/* The families of operators and functions, as one table of each. */
#include "expr/tree.h"

static const struct function *const operators[] = {
    arithmetic_operators, comparison_operators, membership_operators,
    pattern_operators,    logic_operators,      NULL,
};

static const struct function *const functions[] = {
#define FUNCTIONS(name) name##_functions,
#include "expr/functions/families.def"
#undef FUNCTIONS
    NULL,
};

static const struct signature windows[] = {
    { "row_number",
      "row_number()",
      "The number of the row, from 1. It stands only in set.",
      { { "i[a] i[b] | set n = row_number()", "A\tn\na\t1\nb\t2\n" } },
      0,
      0 },
    { "lag",
      "lag(x, [n])",
      "x in the row before, or n rows before; else nil. It stands only in set.",
      { { "i[5] i[8] | set rise = A - lag(A)", "A\trise\n5\t\n8\t3\n" } },
      1,
      2 },
    { "lead",
      "lead(x, [n])",
      "x in the row after, or n rows after; else nil. It stands only in set.",
      { { "i[5] i[8] | set next = lead(A)", "A\tnext\n5\t8\n8\t\n" } },
      1,
      2 },
    { "running",
      "running(AGG)",
      "An aggregate over the rows up to this one. It stands only in set.",
      { { "n3 | set total = running(sum(A))", "A\ttotal\n1\t1\n2\t3\n3\t6\n" } },
      1,
      1 },
};

static const struct function *nth_of(const struct function *const *families, size_t nth)
{
    for (; *families; families++)
        for (const struct function *function = *families; function->signature.name; function++)
            if (!nth--)
                return function;
    return NULL;
}

static const struct function *find_in(const struct function *const *families, struct str name)
{
    for (; *families; families++)
        for (const struct function *function = *families; function->signature.name; function++)
            if (str_is(name, function->signature.name))
                return function;
    return NULL;
}

const struct function *operator_find(struct str name)
{
    return find_in(operators, name);
}

const struct function *function_find(struct str name)
{
    return find_in(functions, name);
}

const struct signature *operator_signature(size_t nth)
{
    const struct function *function = nth_of(operators, nth);

    return function ? &function->signature : NULL;
}

const struct signature *function_signature(size_t nth)
{
    const struct function *function = nth_of(functions, nth);

    return function ? &function->signature : NULL;
}

const struct signature *window_signature(size_t nth)
{
    return nth < COUNT_OF(windows) ? &windows[nth] : NULL;
}
