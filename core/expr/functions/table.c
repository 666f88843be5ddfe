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
      "The row number, starting at 1. Allowed only in set.",
      { { "i[a] i[b] | set n = row_number()", "A\tn\na\t1\nb\t2\n" } },
      0,
      0 },
    { "lag",
      "lag(x, [n])",
      "x in the previous row, or n rows earlier. It is nil if there is no such row. Allowed only "
      "in set.",
      { { "i[5] i[8] | set rise = A - lag(A)", "A\trise\n5\t\n8\t3\n" } },
      1,
      2 },
    { "lead",
      "lead(x, [n])",
      "x in the next row, or n rows later. It is nil if there is no such row. Allowed only in set.",
      { { "i[5] i[8] | set next = lead(A)", "A\tnext\n5\t8\n8\t\n" } },
      1,
      2 },
    { "running",
      "running(AGG)",
      "An aggregate over the rows up to and including this one. Allowed only in set.",
      { { "n3 | set total = running(sum(A))", "A\ttotal\n1\t1\n2\t3\n3\t6\n" } },
      1,
      1 },
    { "moving",
      "moving(AGG, n, [t])",
      "An aggregate over this row and up to n - 1 before it, such as a moving average. With an "
      "ascending column t, n is a duration such as 7d, and the window is the rows so far whose t "
      "is greater than this row's t minus n. Rows whose t is nil are excluded. Allowed only in "
      "set.",
      { { "n4 | set m = moving(mean(A), 2)", "A\tm\n1\t1\n2\t1.5\n3\t2.5\n4\t3.5\n" },
        { "i[2024-03-01 1] i[2024-03-07 2] i[2024-03-08 4] | set B = moving(sum(B), 7d, A)",
          "A\tB\n2024-03-01\t1\n2024-03-07\t3\n2024-03-08\t6\n" } },
      2,
      3 },
    { "rank",
      "rank(x)",
      "The position of x in sort order, starting at 1. Ties share a rank, and leave a gap after "
      "it. The rows need not be sorted. The rank of nil is nil, and rank(-x) ranks the largest "
      "first. Allowed only in set.",
      { { "i9 i5 i5 | set r = rank(A)", "A\tr\n9\t3\n5\t1\n5\t1\n" } },
      1,
      1 },
    { "dense_rank",
      "dense_rank(x)",
      "Like rank, but ties leave no gap. Allowed only in set.",
      { { "i9 i5 i5 | set r = dense_rank(A)", "A\tr\n9\t2\n5\t1\n5\t1\n" } },
      1,
      1 },
    { "ntile",
      "ntile(x, n)",
      "Which of n equal groups the row is in, by ascending x: use 4 for quartiles. Ties follow "
      "input order, and extra rows go to the first groups. It is nil if x is nil. Allowed only in "
      "set.",
      { { "i9 i5 i7 | set half = ntile(A, 2)", "A\thalf\n9\t2\n5\t1\n7\t1\n" } },
      2,
      2 },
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
