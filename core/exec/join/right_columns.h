/*
 * The right side's columns, for the matches of a join whose table is in memory.
 *
 * The table holds encoded rows, so a match costs a copy and a decoding. When later stages have
 * asked for a column as a vector for enough matches, the workers that ask decode the whole column
 * between them, into narrow integers or dictionary codes. From then on a match costs one load.
 */
#pragma once

#include "algo/hash/join_table.h"
#include "base/context.h"
#include "plan/operators.h"

struct right_columns;

/* For a sealed table, of rows with named columns and no bounds. NULL where memory runs out. */
struct right_columns *right_columns_open(const struct join_table *table,
                                         const struct join_params *join, struct context *context);
void right_columns_close(struct right_columns *columns); /* NULL is fine */

/*
 * Start a batch with those rows of the table, in which NO_ROW is all nil. The array must last as
 * long as the batch. False where memory runs out.
 */
bool right_columns_pick(struct right_columns *columns, const uint32_t *rows, size_t count,
                        struct batch *batch);
