#include "exec/join/join_bounds.h"

#include "batch/times.h"
#include "exec/row_keys.h"

#include <stdio.h>

/* The tags of sort keys tell the other classes apart, and are neither of these. */
enum { TAG_OF_NIL = 1, TAG_OF_TEXT = 2 };

static const char *const class_names[] = {
    [RANK_NUMBER] = "numbers",
    [RANK_TIME] = "times",
    [RANK_TEXT] = "text",
};

static inline uint8_t tag_of(const struct inequality *inequality, struct value value,
                             struct value key)
{
    if (value_is_nil(value))
        return TAG_OF_NIL;
    return inequality->as_text ? TAG_OF_TEXT : (uint8_t)key.bytes[0];
}

/* A marker such as NA that no column has settled is nil, unless it stands beside text. */
static bool reads_as_nil(struct value value)
{
    return value_number(value, &(struct number){ 0 }) == READING_NIL;
}

static bool make_keys(const struct join_params *params, const struct row_keys *side, size_t nth,
                      struct batch *batch, struct operands *operands, struct error *err)
{
    const struct inequality *inequality = &params->inequalities.items[nth];
    struct key_column column = { operands->values[nth],
                                 inequality->as_text ? COLLATE_BYTES : COLLATE_VALUE,
                                 inequality->left_is_less };

    operands->keys[nth] = sort_keys(batch->arena, &column, 1, batch->count);
    if (!operands->keys[nth])
        return error_memory(err);
    return !column.unclear ||
           error_not_number(err, batch, column.unclear - 1, expr_text(side->items[nth].expr),
                            column.values[column.unclear - 1]);
}

static bool evaluate(const struct join_params *params, const struct row_keys *side,
                     struct batch *batch, struct operands *operands, struct error *err)
{
    operands->values = row_keys_values(side, batch, err);
    if (!operands->values)
        return false;
    operands->keys = ARENA_ARRAY(batch->arena, const struct value *, side->count);
    if (!operands->keys)
        return error_memory(err);
    for (size_t nth = 0; nth < side->count; nth++)
        if (!make_keys(params, side, nth, batch, operands, err))
            return false;
    return true;
}

static const struct value *pack(const struct inequalities *inequalities,
                                const struct operands *operands, const struct value *rows,
                                struct batch *batch, struct error *err)
{
    size_t count = batch->count, room = count * inequalities->count * OPERAND_OVERHEAD;

    for (size_t nth = 0; nth < inequalities->count; nth++)
        for (size_t i = 0; i < count; i++)
            room += operands->keys[nth][i].len;
    for (size_t i = 0; rows && i < count; i++)
        room += rows[i].len;

    struct value *packed = ARENA_ARRAY(batch->arena, struct value, count);
    char *to = arena_alloc(batch->arena, room);

    if (!packed || !to) {
        error_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const char *start = to;

        for (size_t nth = 0; nth < inequalities->count; nth++) {
            const struct inequality *inequality = &inequalities->items[nth];
            struct value key = operands->keys[nth][i];

            to = operand_put(to, tag_of(inequality, operands->values[nth][i], key),
                             str_after(value_str(key), !inequality->as_text));
        }
        if (rows)
            to = copy_padded(to, rows[i].bytes, rows[i].len);
        packed[i] = value_cell(str_between(start, to));
    }
    return packed;
}

static bool reject(const struct batch *batch, size_t row, const struct expr *expr,
                   struct value value, enum rank_class wanted, struct error *err)
{
    char fault[64];

    snprintf(fault, sizeof fault, "but the join compares %s", class_names[wanted]);
    error_value(err, batch, row, expr_text(expr), value, fault);
    return error_hint(err, "compare both sides as num(x), time(x) or str(x)");
}

/* The right side */

const struct value *right_bounds(const struct join_params *params, struct batch *batch,
                                 const struct value *rows, struct operands *operands,
                                 struct error *err)
{
    if (!evaluate(params, &params->right_bounds, batch, operands, err))
        return NULL;
    return pack(&params->inequalities, operands, rows, batch, err);
}

static bool is_compact_date(struct value value)
{
    struct instant instant;

    return value.len == strlen("YYYYMMDD") && value_as_time(value, &instant) == TIME_READ &&
           number_of_instant(instant).kind == NUMBER_DATE;
}

bool settle_classes(const struct join_params *params, const struct batch *batch,
                    const struct operands *operands, struct bound_classes *classes,
                    struct error *err)
{
    for (size_t nth = 0; nth < params->inequalities.count; nth++) {
        for (size_t i = 0; i < batch->count; i++) {
            const struct inequality *inequality = &params->inequalities.items[nth];
            struct value value = operands->values[nth][i];
            uint8_t tag = tag_of(inequality, value, operands->keys[nth][i]);

            if (!classes->may_be_dates[nth])
                classes->may_be_dates[nth] = is_compact_date(value);
            if (tag == classes->tags[nth] || tag == TAG_OF_NIL ||
                (!inequality->as_text && reads_as_nil(value)))
                continue;
            if (classes->tags[nth])
                return reject(batch, i, params->right_bounds.items[nth].expr, value,
                              classes->ranks[nth], err);
            classes->tags[nth] = tag;
            classes->ranks[nth] = value_rank(value).class;
        }
    }
    return true;
}

/* The left side */

/* Read a value as one of the right's class, if it can be. */
static bool convert(const struct bound_classes *classes, size_t nth, struct value *value)
{
    enum rank_class own = value_rank(*value).class, wanted = classes->ranks[nth];
    struct instant instant;

    if (own == RANK_TEXT || wanted == RANK_TEXT || classes->may_be_dates[nth] ||
        value_as_time(*value, &instant) != TIME_READ)
        return false;

    struct number number = number_of_instant(instant);

    if (wanted == RANK_NUMBER)
        number.kind = number.scale ? NUMBER_DECIMAL : NUMBER_INT;
    *value = value_of_number(number);
    return true;
}

static bool conform(const struct join_params *params, const struct bound_classes *classes,
                    size_t nth, struct batch *batch, struct operands *operands, struct error *err)
{
    const struct inequality *inequality = &params->inequalities.items[nth];
    const struct value *values = operands->values[nth], *keys = operands->keys[nth];
    struct value *converted = NULL;

    for (size_t i = 0; classes->tags[nth] && i < batch->count; i++) {
        uint8_t tag = tag_of(inequality, values[i], keys[i]);

        if (LIKELY(tag == classes->tags[nth]) || tag == TAG_OF_NIL || reads_as_nil(values[i]))
            continue;
        if (!converted) {
            converted = ARENA_ARRAY(batch->arena, struct value, batch->count);
            if (!converted)
                return error_memory(err);
            operands->values[nth] = memcpy(converted, values, batch->count * sizeof *values);
        }
        if (!convert(classes, nth, &converted[i]))
            return reject(batch, i, params->left_bounds.items[nth].expr, values[i],
                          classes->ranks[nth], err);
    }
    return !converted || make_keys(params, &params->left_bounds, nth, batch, operands, err);
}

const struct value *left_bounds(const struct join_params *params,
                                const struct bound_classes *classes, struct batch *batch,
                                struct error *err)
{
    struct operands operands;

    if (!evaluate(params, &params->left_bounds, batch, &operands, err))
        return NULL;
    for (size_t nth = 0; nth < params->inequalities.count; nth++)
        if (!conform(params, classes, nth, batch, &operands, err))
            return NULL;
    return pack(&params->inequalities, &operands, NULL, batch, err);
}
