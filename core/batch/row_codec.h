/*
 * The row format of sorts, joins and spilling: rows as byte strings that read back exactly. A line
 * is its own text. Other rows keep the kind, the flags and the EDN twin of every cell, but leave
 * out the columns that their schema does not need. The bytes mean something only to the process
 * that made them, and equal rows may be encoded differently.
 */
#pragma once

#include "batch/batch.h"
#include "batch/schema.h"

/*
 * Each row's bytes, in the batch's arena or in the batch itself; NULL where memory runs out. It is
 * quickest before any column has been read, while the rows are still the text of a file.
 */
const struct value *rows_encode(struct batch *batch, const struct schema *schema);

/*
 * Start the batch again with these rows, of the same schema. They must be padded and last as long
 * as the batch, as a column is not decoded until it is read. No bytes at all stand for a row whose
 * cells are nil. False where memory runs out.
 */
bool rows_decode(struct batch *batch, const struct schema *schema, const struct value *rows,
                 size_t count);

/* A whole batch as one run of bytes, in its arena or its own text. NULL where memory runs out. */
struct str batch_encode(struct batch *batch, const struct schema *schema);

/* The bytes are padded, and must last as long as the batch. False where memory runs out. */
bool batch_decode(struct batch *batch, const struct schema *schema, struct str bytes, size_t count);

/* What the sorter and partitions take and give back. Keys and rows are any padded bytes. */
struct keyed_rows {
    const struct value *keys;
    const struct value *rows; /* NULL stands for empty ones, as it does for keys */
    /* Row i stood at positions[i] in the input; or, if that is NULL, at first_position + i. */
    const uint64_t *positions;
    uint64_t first_position;
    size_t count;
};

static inline uint64_t keyed_position(const struct keyed_rows *rows, size_t i)
{
    return rows->positions ? rows->positions[i] : rows->first_position + i;
}

/* Whether selection[0 … count) are just all of that many rows, each once and in order. */
static inline bool selection_is_all(const uint32_t *selection, size_t count, size_t rows)
{
    uint32_t differ = count != rows;

    for (uint32_t i = 0; i < count; i++)
        differ |= selection[i] ^ i;
    return !differ;
}

/* Keep rows selection[0 … count), as batch_pick does. False where memory runs out. */
bool keyed_rows_pick(struct keyed_rows *rows, struct arena *arena, const uint32_t *selection,
                     size_t count);
