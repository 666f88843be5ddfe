#include "exec/join/join_bounds.h"

#include "batch/times.h"
#include "exec/row_keys.h"

#include <endian.h>

static inline uint8_t tag_of(struct rank rank)
{
    return 1 + rank.class;
}

/* A marker such as NA that no column has settled is nil, unless it stands beside text. */
static bool reads_as_nil(struct value value)
{
    return value_number(value, &(struct number){ 0 }) == READING_NIL;
}

/* Evaluating */

static inline bool needs_key(struct rank rank)
{
    return (rank.class == RANK_TEXT) | rank.inexact | (rank.rest != 0);
}

static bool rank_operands(struct operands *operands, bool as_text, const struct expr *expr,
                          struct batch *batch, struct error *err)
{
    struct key_column column = { operands->values, as_text ? COLLATE_BYTES : COLLATE_VALUE };
    struct rank *ranks = ARENA_ARRAY(batch->arena, struct rank, batch->count);
    bool keyed = false;

    if (!ranks)
        return error_memory(err);
    if (!as_text)
        values_rank(column.values, batch->count, ranks);
    for (size_t i = 0; as_text && i < batch->count; i++)
        ranks[i] = (struct rank){ .class = value_is_nil(column.values[i]) ? RANK_NIL : RANK_TEXT };
    for (size_t i = 0; i < batch->count; i++)
        keyed |= needs_key(ranks[i]);
    operands->ranks = ranks;
    operands->keys = keyed ? sort_keys(batch->arena, &column, 1, batch->count) : NULL;
    if (keyed && !operands->keys)
        return error_memory(err);
    return !column.unclear || error_not_number(err, batch, column.unclear - 1, expr_text(expr),
                                               column.values[column.unclear - 1]);
}

/* The classes are those of the right side, if this is the left; else NULL. */
static bool evaluate(const struct inequalities *inequalities, const struct row_keys *side,
                     const struct bound_classes *classes, struct batch *batch,
                     struct operands *operands, struct error *err)
{
    struct eval eval = { .scope = side->scope, .batch = batch, .error = err };
    const struct value *columns[INEQUALITIES_MAX];

    for (size_t nth = 0; nth < inequalities->count; nth++) {
        /* Beside times, no time can be rejected, so none need be spelled. */
        bool wants_times =
            classes && classes->tags[nth] == tag_of((struct rank){ .class = RANK_TIME });

        columns[nth] =
            row_key_unspelled(side->items[nth], wants_times ? VECTOR_TEMPORAL : 0, &eval);
        if (!columns[nth])
            return false;
    }
    for (size_t nth = 0; nth < inequalities->count; nth++) {
        bool as_text = inequalities->items[nth].as_text;

        operands[nth].values = columns[nth];
        /* The two ends of a range are usually compared with one column. */
        if (nth && columns[nth] == columns[nth - 1] &&
            as_text == inequalities->items[nth - 1].as_text)
            operands[nth] = operands[nth - 1];
        else if (!rank_operands(&operands[nth], as_text, side->items[nth].expr, batch, err))
            return false;
    }
    return true;
}

/* Packing */

/* An operand's key is its rank's, unless it is text, and then its sort key if that tells more. */
static inline char *put_operand(char *to, const struct operands *operands, size_t row,
                                bool descending)
{
    struct rank rank = operands->ranks[row];
    /* A long decimal lies between two keys, and extends the one that comes first. */
    bool takes_next = descending & (rank.class == RANK_NUMBER) & (rank.rest != 0);
    uint64_t word = htobe64(rank.key + takes_next) ^ -(uint64_t)descending;

    if (LIKELY(!operands->keys || !needs_key(rank)))
        return mempcpy(operand_start(to, tag_of(rank), sizeof word), &word, sizeof word);

    struct str key = value_str(operands->keys[row]);
    size_t lead = rank.class == RANK_TEXT ? 0 : sizeof word;

    to = mempcpy(operand_start(to, tag_of(rank), lead + key.len), &word, lead);
    for (size_t i = 0; i < key.len; i++)
        to[i] = (char)(key.bytes[i] ^ -descending);
    return to + key.len;
}

static const struct value *pack(const struct inequalities *inequalities,
                                const struct operands *operands, const struct value *rows,
                                struct batch *batch, struct error *err)
{
    size_t count = batch->count, width = inequalities->count;
    size_t room = count * width * (OPERAND_OVERHEAD + sizeof(uint64_t));

    for (size_t nth = 0; nth < width; nth++)
        for (size_t i = 0; operands[nth].keys && i < count; i++)
            room += operands[nth].keys[i].len;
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

        for (size_t nth = 0; nth < width; nth++)
            to = put_operand(to, &operands[nth], i, inequalities->items[nth].left_is_less);
        if (rows)
            to = copy_padded(to, rows[i].bytes, rows[i].len);
        packed[i] = value_cell(str_between(start, to));
    }
    return packed;
}

static bool reject(const struct batch *batch, size_t row, const struct expr *expr,
                   struct value value, uint8_t wanted, struct error *err)
{
    static const char *const faults[] = {
        [1 + RANK_NUMBER] = "but the join compares numbers",
        [1 + RANK_TIME] = "but the join compares times",
        [1 + RANK_TEXT] = "but the join compares text",
    };

    error_value(err, batch, row, expr_text(expr), value, faults[wanted]);
    return error_hint(err, "compare both sides as num(x), time(x) or str(x)");
}

/* The right side */

const struct value *right_bounds(const struct join_params *params, struct batch *batch,
                                 const struct value *rows,
                                 struct operands operands[INEQUALITIES_MAX], struct error *err)
{
    if (!evaluate(&params->inequalities, &params->right_bounds, NULL, batch, operands, err))
        return NULL;
    return pack(&params->inequalities, operands, rows, batch, err);
}

static bool is_compact_date(struct value value)
{
    struct instant instant;

    return value.len == strlen("YYYYMMDD") && value_as_time(value, &instant) == TIME_READ &&
           instant.form & TIME_DATE;
}

bool settle_classes(const struct join_params *params, const struct batch *batch,
                    const struct operands operands[INEQUALITIES_MAX], struct bound_classes *classes,
                    struct error *err)
{
    for (size_t nth = 0; nth < params->inequalities.count; nth++) {
        for (size_t i = 0; i < batch->count; i++) {
            struct value value = operands[nth].values[i];
            struct rank rank = operands[nth].ranks[i];

            if (rank.class == RANK_NUMBER && !classes->may_be_dates[nth])
                classes->may_be_dates[nth] = is_compact_date(value);
            if (tag_of(rank) == classes->tags[nth] || rank.class == RANK_NIL ||
                (!params->inequalities.items[nth].as_text && reads_as_nil(value)))
                continue;
            if (classes->tags[nth])
                return reject(batch, i, params->right_bounds.items[nth].expr, value,
                              classes->tags[nth], err);
            classes->tags[nth] = tag_of(rank);
        }
    }
    return true;
}

/* The left side */

/* Read a number as a time, or a time as a number, if the right has those. */
static bool convert(const struct bound_classes *classes, size_t nth, struct rank rank,
                    struct value *value)
{
    enum rank_class wanted = classes->tags[nth] - 1;
    struct instant instant;

    if (rank.class == RANK_TEXT || wanted == RANK_TEXT || classes->may_be_dates[nth] ||
        value_as_time(*value, &instant) != TIME_READ)
        return false;

    struct number number = number_of_instant(instant);

    if (wanted == RANK_NUMBER)
        number.kind = number.scale ? NUMBER_DECIMAL : NUMBER_INT;
    *value = value_of_number(number);
    return true;
}

static bool conform(const struct bound_classes *classes, size_t nth, const struct expr *expr,
                    struct batch *batch, struct operands *operands, struct error *err)
{
    const struct value *values = operands->values;
    const struct rank *ranks = operands->ranks;
    uint8_t wanted = classes->tags[nth];
    struct value *converted = NULL;

    for (size_t i = 0; wanted && i < batch->count; i++) {
        if (LIKELY(tag_of(ranks[i]) == wanted) || ranks[i].class == RANK_NIL ||
            reads_as_nil(values[i]))
            continue;
        if (!converted) {
            converted = ARENA_ARRAY(batch->arena, struct value, batch->count);
            if (!converted)
                return error_memory(err);
            operands->values = memcpy(converted, values, batch->count * sizeof *values);
        }
        if (!convert(classes, nth, ranks[i], &converted[i]))
            return reject(batch, i, expr, values[i], wanted, err);
    }
    return !converted || rank_operands(operands, false, expr, batch, err);
}

const struct value *left_bounds(const struct join_params *params,
                                const struct bound_classes *classes, struct batch *batch,
                                struct error *err)
{
    struct operands operands[INEQUALITIES_MAX];

    if (!evaluate(&params->inequalities, &params->left_bounds, classes, batch, operands, err))
        return NULL;
    for (size_t nth = 0; nth < params->inequalities.count; nth++)
        if (!conform(classes, nth, params->left_bounds.items[nth].expr, batch, &operands[nth], err))
            return NULL;
    return pack(&params->inequalities, operands, NULL, batch, err);
}
