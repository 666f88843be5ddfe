/* What the encodings of a column share. Each gives false where it does not suit the values. */
#pragma once

#include "store/column.h"

struct encoder {
    struct buf *out;
    struct arena *scratch;
    const struct simd *simd;
    const struct value *values;
    size_t count;
    bool computed, twins; /* whether any value is, or has one */
    bool computed_times;
    uint64_t *first, *second;   /* room for an integer a value */
    bool alike;                 /* all values have one tag */
    struct column_range *range; /* to be found, or NULL. An encoding that finds it clears this */
};

/* Rows of form 0 take a neighbour's integer, so as not to widen the range. */
void fill_gaps(const uint64_t *forms, uint64_t *digits, size_t count);

bool encode_numbers(struct encoder *e);
bool encode_pattern(struct encoder *e);
