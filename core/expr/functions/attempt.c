/* try. */
#include "expr/bisect.h"
#include "expr/tree.h"

struct trial {
    struct bisection bisection;
    struct eval eval; /* whose error is the last failure */
    const struct expr *expr;
    const uint32_t *rows; /* 0, 1, 2, … */
    struct value *results;
};

static bool attempt(struct bisection *bisection, size_t first, size_t count)
{
    struct trial *trial = (struct trial *)bisection;
    struct batch *batch = trial->eval.batch;
    struct arena_mark mark = arena_mark(batch->arena);
    const struct value *values = NULL;
    struct branch branch;

    trial->eval.error->row = 0;
    if (branch_start(&branch, &trial->eval, trial->rows + first, count))
        values = expr_values(&branch.eval, trial->expr);
    if (values)
        memcpy(trial->results + first, values, count * sizeof *values);
    else if (count < batch->count) /* else the batch now holds columns that were read */
        arena_rewind(batch->arena, mark);
    return values;
}

/* A failure that no row is to blame for, such as a lack of memory, stays one. */
static bool give_nil(struct bisection *bisection, size_t row)
{
    struct trial *trial = (struct trial *)bisection;

    trial->results[row] = value_nil();
    return trial->eval.error->row;
}

static const struct value *try_values(struct eval *eval, const struct expr *expr)
{
    uint32_t *rows = EVAL_COLUMN(eval, uint32_t);
    struct trial trial = {
        { attempt, give_nil }, *eval, expr->args[0], rows, EVAL_COLUMN(eval, struct value)
    };
    struct error failure = { 0 };

    if (!rows || !trial.results)
        return NULL;
    for (size_t i = 0; i < eval->batch->count; i++)
        rows[i] = (uint32_t)i;
    trial.eval.error = &failure;
    if (bisect(&trial.bisection, 0, eval->batch->count))
        return trial.results;
    *eval->error = failure;
    return NULL;
}

const struct function attempt_functions[] = {
    { { "try",
        "try(x)",
        "x, or nil if evaluating x fails for this row.",
        { { "i[4] i[twelve] | select A, try(A * 2)", "4\t8\ntwelve\t\n" } },
        1,
        1 },
      .values = try_values },
    { .signature.name = NULL },
};
