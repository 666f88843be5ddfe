/*
 * Columns that expressions derive. Each keeps the form in which it was made, and gives values or a
 * vector only when it is read. The functions give false or NULL only where memory runs out.
 */
#pragma once

#include "batch/batch.h"

/* As batch_vector, for a column that is not in the batch. False is no failure. */
static inline bool column_vector(const struct batch *batch, const struct column *column,
                                 unsigned types, struct vector *vector)
{
    return !column->values && column->reader->read_vector &&
           column->reader->read_vector(column->reader, column->field, column->selection,
                                       batch->count, types, vector, batch->arena);
}

/* Written with ==, this would become one load of both fields, which waits for their two stores. */
static inline bool share_type(struct number a, struct number b)
{
    return !((a.kind ^ b.kind) | (a.scale ^ b.scale));
}

/* A vector of one row, which points into the number. It is typed unless that is nil. */
static inline struct vector vector_of_number(const struct number *n)
{
    if (n->kind == NUMBER_INT)
        return (struct vector){ VECTOR_INTEGER, .integers = &n->integer };
    if (n->kind == NUMBER_DECIMAL && n->scale)
        return (struct vector){ VECTOR_DECIMAL, n->scale, .integers = &n->integer };
    if (n->kind == NUMBER_REAL)
        return (struct vector){ VECTOR_DOUBLE, .reals = &n->real };
    if (n->kind >= NUMBER_DATE && n->kind <= NUMBER_LOCAL_TIME)
        return (struct vector){ VECTOR_DATE << (n->kind - NUMBER_DATE), n->scale,
                                .integers = &n->integer };
    return vector_of_numbers(n);
}

/* Computed numbers, which have no spellings: a decimal prints with no trailing zeros. */
bool column_of_numbers(struct vector numbers, struct arena *arena, struct column *out);

/* Some rows of a merged column. Row i of its own column is row rows[i] of that. */
struct column_part {
    const uint32_t *rows; /* rising */
    size_t count;
    const struct value *constant; /* of all its rows; if NULL, they are in the column */
    struct column column;
};

/* Every row must be in a part, and has its value from the last that it is in. */
bool column_of_parts(const struct batch *batch, const struct column_part *parts, size_t part_count,
                     struct column *out);

/* As a table holds them: with nil for empty text. Gives values itself if none changes. */
const struct value *values_as_cells(struct arena *arena, const struct value *values, size_t count);
bool column_as_cells(struct batch *batch, struct column *column);

/* Whether it is one of these, and has not been read yet. */
bool column_is_derived(const struct column *column);

/* A byte for each row, which is 1 for nil. NULL, which is no failure, unless a vector tells. */
uint8_t *column_nils(const struct batch *batch, const struct column *column);
