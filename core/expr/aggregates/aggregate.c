#include "expr/aggregates/aggregate.h"

#include "expr/functions/compare.h"

static const struct aggregate *const aggregates[] = {
    &aggregate_count,
    &aggregate_count_if,
    &aggregate_sum,
    &aggregate_mean,
    &aggregate_min,
    &aggregate_max,
    &aggregate_stddev,
    &aggregate_variance,
    &aggregate_median,
    &aggregate_quantile,
    &aggregate_mode,
    &aggregate_corr,
    &aggregate_slope,
    &aggregate_intercept,
    &aggregate_first,
    &aggregate_last,
    &aggregate_count_distinct,
    &aggregate_list,
    &aggregate_all_rows,
    &aggregate_min_by,
    &aggregate_max_by,
    &aggregate_approx_distinct,
    &aggregate_hll,
    &aggregate_hll_merge,
};

const struct signature *aggregate_signature(size_t nth)
{
    return nth < COUNT_OF(aggregates) ? &aggregates[nth]->signature : NULL;
}

const struct aggregate *aggregate_of(const struct signature *signature)
{
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (signature == &aggregates[i]->signature)
            return aggregates[i];
    return NULL;
}

static bool read_fraction(const struct expr *expr, double *fraction)
{
    struct value value;
    struct number number;

    if (!expr_is_constant(expr, &value) || value_number(value, &number) != READING_NUMBER)
        return false;
    *fraction = number_real(number);
    return *fraction >= 0 && *fraction <= 1;
}

bool aggregate_check(const struct expr_call *call, struct error *err)
{
    const struct aggregate *aggregate = aggregate_of(call->signature);
    double fraction;

    if (!aggregate || aggregate->input != AGGREGATE_NUMBERS || call->arg_count < 2 ||
        read_fraction(call->args[1], &fraction))
        return true;
    error_set(err, ERROR_SPELL, expr_span(call->args[1]), 0, "%s needs a number from 0 to 1 here",
              call->signature->name);
    return error_hint(err, "the 95th percentile is %s(x, 0.95)", call->signature->name);
}

static bool count_truths(struct eval *eval, const uint8_t *truths, struct vector *terms)
{
    size_t count = eval->batch->count;
    int64_t *restrict integers = truths ? EVAL_COLUMN(eval, int64_t) : NULL;

    for (size_t i = 0; integers && i < count; i++)
        integers[i] = truths[i] & TRUTH_TRUE;
    *terms = (struct vector){ VECTOR_INTEGER, .integers = integers };
    if (!integers || !memchr(truths, TRUTH_NIL, count))
        return integers;

    uint8_t *validity = ARENA_ZEROS(eval->batch->arena, uint8_t, count / 8 + 1);

    for (size_t i = 0; validity && i < count; i++)
        validity[i / 8] |= (uint8_t)((truths[i] != TRUTH_NIL) << i % 8);
    terms->validity = validity;
    return eval_checked(eval, validity);
}

/* The terms of a sum, among which true is 1 and false is 0. */
static bool evaluate_terms(struct eval *eval, const struct expr *expr, struct vector *terms)
{
    const struct value *values;

    if (expr->function->truths)
        return count_truths(eval, expr_truths(eval, expr), terms);
    if (!expr_read(eval, expr, VECTOR_NUMERIC, terms, &values))
        return false;
    if (!values)
        return true;

    struct number *numbers = EVAL_COLUMN(eval, struct number);
    size_t count = eval->batch->count;

    if (!numbers)
        return false;
    *terms = vector_of_numbers(numbers);
    for (size_t i = values_read_numbers(eval->batch->simd, values, count, numbers); i < count;
         i++) {
        bool truth;

        if (value_truth(values[i], &truth))
            numbers[i] = (struct number){ NUMBER_INT, .integer = truth };
        else if (!numbers[i].kind && value_number(values[i], &numbers[i]) > READING_NIL)
            return eval_not_number(eval, expr, i, values[i]);
    }
    return true;
}

/* Two arguments' terms, in vectors of one type. */
static bool evaluate_pair(struct eval *eval, const struct expr_call *call, struct vector *pair)
{
    if (!evaluate_terms(eval, call->args[0], &pair[0]) ||
        !evaluate_terms(eval, call->args[1], &pair[1]))
        return false;
    if (pair[0].type == pair[1].type)
        return true;
    for (size_t i = 0; i < 2; i++)
        pair[i] =
            vector_of_numbers(vector_numbers(&pair[i], eval->batch->count, eval->batch->arena));
    return eval_checked(eval, pair[0].data) && eval_checked(eval, pair[1].data);
}

static bool evaluate_argument(const struct expr *expr, struct eval *eval, unsigned vector_types,
                              size_t nth, struct aggregate_rows *rows)
{
    rows->names[nth] = expr_text(expr);
    rows->as_text = is_text(expr);
    if (vector_types && expr_vector(eval, expr, vector_types, &rows->vectors[nth]))
        return true;
    rows->vectors[nth] = (struct vector){ 0 };
    rows->values[nth] = expr_values(eval, expr);
    return rows->values[nth];
}

static bool start_unspelled(const struct expr *expr, struct eval *eval, struct aggregate_rows *rows)
{
    struct batch *batch = eval->batch;

    rows->unspelled =
        arena_alloc(batch->arena, sizeof *rows->unspelled + batch->count * sizeof(uint32_t));
    if (!rows->unspelled)
        return error_memory(eval->error);
    rows->unspelled->count = 0;
    return expr_handle(eval, expr, &rows->unspelled->column);
}

bool aggregate_evaluate(const struct expr_call *call, struct eval *eval, bool as_vectors,
                        struct aggregate_rows *rows)
{
    const struct aggregate *aggregate = aggregate_of(call->signature);

    *rows =
        (struct aggregate_rows){ .batch = eval->batch, .end = eval->batch->count, .fraction = 0.5 };
    if (aggregate->input == AGGREGATE_ROWS) {
        struct expr_scope scope = { .arena = eval->batch->arena, .schema = eval->scope->schema };
        const struct expr *row = expr_whole_row(&scope);

        if (!row)
            return error_memory(eval->error);
        rows->values[0] = expr_values(eval, row);
        return rows->values[0];
    }
    if (aggregate->input == AGGREGATE_CONDITION) {
        rows->truths = expr_truths(eval, call->args[0]);
        return rows->truths;
    }
    if (aggregate->input == AGGREGATE_PAIRS)
        return evaluate_pair(eval, call, rows->vectors);
    if (aggregate->input == AGGREGATE_NUMBERS) {
        if (call->arg_count > 1)
            read_fraction(call->args[1], &rows->fraction);
        return aggregate->adds_truths ? evaluate_terms(eval, call->args[0], &rows->vectors[0])
                                      : expr_number_vector(eval, call->args[0], &rows->vectors[0]);
    }
    for (size_t i = 0; i < call->arg_count; i++)
        if (!evaluate_argument(call->args[i], eval, as_vectors ? aggregate->vector_types : 0, i,
                               rows))
            return false;
    return !aggregate->spell || !rows->vectors[0].type ||
           start_unspelled(call->args[0], eval, rows);
}
