/* Some rows of a result, copied out of their batches to be shown. */
#pragma once

#include "algo/hash/name_set.h"
#include "batch/batch.h"
#include "batch/schema.h"

struct rel;

struct sample_row {
    const struct value *cells;
    size_t count; /* may be less than the sample's width */
};

struct sample {
    struct arena name_arena, row_arena;
    enum shape shape;
    bool keyed; /* rows are JSON text, whose keys become the names in first-seen order */

    struct name_set keys;     /* if keyed */
    struct name_set computed; /* keys whose numbers are rounded on a screen */
    struct str *names;        /* NULL for lines */
    size_t width;
    struct sample_row *rows;
    size_t count;
    size_t bytes;     /* of those rows */
    size_t limit;     /* rows past this many, or past some megabytes, are counted but not kept */
    size_t key_limit; /* if keyed, the keys of this many rows are learned, kept or not; may be 0 */

    uint64_t total; /* of rows seen */
    /* Whoever ran the plan sets these. */
    bool cut_short; /* there may be more rows than that */
    uint64_t nanoseconds;
};

/* A limit of SIZE_MAX keeps every row, whatever its size. These fail only for want of memory. */
bool sample_start(struct sample *sample, const struct schema *schema, size_t limit);
/* JSON text does not tell which of its numbers were computed, but the plan that gives it does. */
bool sample_note_computed(struct sample *sample, const struct rel *plan);
bool sample_copy_computed(struct sample *sample, const struct sample *from);
bool sample_add(struct sample *sample, struct batch *batch);
/* Let go of the rows, to make room for the next. The names and the total stay. */
void sample_forget_rows(struct sample *sample);
void sample_release(struct sample *sample); /* a zeroed one is fine */

bool sample_is_full(const struct sample *sample);

/* Every cell has its exact text. A screen shows its figure_text. */
static inline struct value sample_cell(const struct sample *sample, size_t row, size_t column)
{
    const struct sample_row *cells = &sample->rows[row];

    return column < cells->count ? cells->cells[column] : value_missing();
}

/* Whether all that is not nil in these rows of a column is numbers, and so is set flush right. */
bool sample_is_numeric(const struct sample *sample, size_t column, size_t first, size_t count);

/* The longest figure_tail in these rows of a numeric column. */
size_t sample_tail(const struct sample *sample, size_t column, size_t first, size_t count);
