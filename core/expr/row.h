/* For functions that are written a row at a time. each_row is inlined, and they into it. */
#pragma once

#include "expr/tree.h"

struct row {
    struct eval *eval;
    const struct expr *expr;
    const struct value **columns; /* of the arguments */
    size_t index;
    void *state;      /* the function's own, for one batch */
    char *next, *end; /* room for the text of results */
};

enum row_rules {
    ROW_TEXTS = 1,  /* computed numbers are printed first, so all arguments have text */
    ROW_NILS = 2,   /* the function is called for nil too, which otherwise gives nil */
    ROW_NESTED = 4, /* cells that spell a list or a map become one: see values_parse_nested */
};

/* Gives false, with the error set, on failure. */
typedef bool row_step(struct row *row, struct value *result);

bool row_start(struct row *row, unsigned rules);
bool row_grow(struct row *row, size_t size);

static inline struct value row_arg(const struct row *row, size_t nth)
{
    return row->columns[nth][row->index];
}

static inline struct str row_str(const struct row *row, size_t nth)
{
    return value_str(row_arg(row, nth));
}

/* An argument as a number, which is NUMBER_NONE for NA. */
bool row_number(struct row *row, size_t nth, struct number *n);
bool row_read_integer(struct row *row, size_t nth, struct number *n);

/* The same, where it must be whole. A literal has been read already. */
static inline bool row_integer(struct row *row, size_t nth, struct number *n)
{
    *n = row->expr->args[nth]->number;
    return n->kind == NUMBER_INT || row_read_integer(row, nth, n);
}

/* Fail with `ARGUMENT is VALUE, FAULT`. */
bool row_reject(struct row *row, size_t nth, const char *fault);

/* Whether an argument equals an element of a list, or a key of a map. */
bool row_has_member(struct row *row, size_t needle, struct value within, struct value *result);

/* Make sure of padded room at row->next, for the text of one result. */
static inline bool row_reserve(struct row *row, size_t size)
{
    return LIKELY((size_t)(row->end - row->next) > size) || row_grow(row, size);
}

/* Part of an argument, which keeps its decimal mark. */
static inline struct value value_part(struct value whole, struct str part)
{
    struct value value = value_of_text(VALUE_STRING, part);

    value.flags = whole.flags & (VALUE_DECIMAL_MARK | VALUE_DATE_ORDER);
    return value;
}

/* The string that has been written from row->next to end. */
static inline struct value row_written(struct row *row, char *end)
{
    struct value value = value_of_text(VALUE_STRING, str_between(row->next, end));

    row->next = end;
    return value;
}

static ALWAYS_INLINE const struct value *each_row(struct eval *eval, const struct expr *expr,
                                                  unsigned rules, row_step *step, void *state)
{
    struct row row = { .eval = eval, .expr = expr, .state = state };
    struct value *results = row_start(&row, rules) ? EVAL_COLUMN(eval, struct value) : NULL;
    size_t count = eval->batch->count, checked = rules & ROW_NILS ? 0 : expr->arg_count;

    for (; results && row.index < count; row.index++) {
        bool nil = false;

        for (size_t i = 0; i < checked; i++)
            nil |= value_is_nil(row_arg(&row, i));
        results[row.index] = value_nil();
        if (!nil && !step(&row, &results[row.index]))
            return NULL;
    }
    return results;
}

/* The same, with a JSON builder as the state. */
static ALWAYS_INLINE const struct value *
each_row_building(struct eval *eval, const struct expr *expr, unsigned rules, row_step *step)
{
    struct json_builder builder = { 0 };
    const struct value *results = each_row(eval, expr, rules, step, &builder);

    json_builder_release(&builder);
    return results;
}

/* Define NAME_values, the evaluation of a function with no state, from its step NAME_row. */
#define ROW_FUNCTION(name, rules)                                                                  \
    static const struct value *name##_values(struct eval *eval, const struct expr *expr)           \
    {                                                                                              \
        return each_row(eval, expr, rules, name##_row, NULL);                                      \
    }
