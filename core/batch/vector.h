/*
 * A typed vector: a column as its reader has it, which operators can use without spelling a value.
 *
 * The layout is Arrow's, so a reader can hand over its buffers as they are: one array of fixed
 * width, and a validity bitmap. A vector owns nothing, and lasts as long as its batch.
 */
#pragma once

#include "batch/value.h"

/* The types are bits, so that a caller can ask for any of several. */
enum vector_type {
    VECTOR_INTEGER = 1,
    VECTOR_DECIMAL = 2, /* integers[i] / 10^scale */
    VECTOR_DOUBLE = 4,  /* NaN is nil */
    VECTOR_NUMBER = 8,  /* numbers of any kind and nils mixed, as arithmetic gives them */
    VECTOR_DICTIONARY = 16,
    VECTOR_DATE = 32, /* these three are seconds since 1970, integers[i] / 10^scale */
    VECTOR_TIME = 64,
    VECTOR_LOCAL_TIME = 128,
};

enum {
    VECTOR_NUMERIC = VECTOR_INTEGER | VECTOR_DECIMAL | VECTOR_DOUBLE | VECTOR_NUMBER,
    VECTOR_TEMPORAL = VECTOR_DATE | VECTOR_TIME | VECTOR_LOCAL_TIME,
    VECTOR_ANY = VECTOR_NUMERIC | VECTOR_TEMPORAL | VECTOR_DICTIONARY,
    /* A caller that uses the memo adds this, to get even a dictionary with more entries than rows.
     */
    VECTOR_MEMOIZED = 256,
};

/* What has been computed from a dictionary that outlasts a batch. Each worker has its own. */
struct memo {
    struct arena *arena; /* which lasts as long as the entries */
    struct memo_item *items;
};

struct vector {
    enum vector_type type;
    unsigned scale; /* of decimals, from 1 to DECIMAL_SCALE_MAX, and of times */
    union {
        const void *data;
        const int64_t *integers;
        const double *reals;
        const struct number *numbers;
        const uint32_t *codes; /* row i has entries[codes[i]] */
    };
    /*
     * A bit for each row, lowest first, which is clear for nil; NULL if no row is nil. Mixed
     * numbers and dictionaries have none, as they hold nil among their data.
     */
    const uint8_t *validity;
    const struct value *entries;
    size_t entry_count;
    struct memo *memo; /* or NULL */
};

/* Whether work on each entry of a dictionary costs less than work on each of `count` rows. */
static inline bool entries_pay(const struct vector *coded, size_t count)
{
    return coded->memo || coded->entry_count < count;
}

static inline struct vector vector_of_numbers(const struct number *numbers)
{
    return (struct vector){ VECTOR_NUMBER, .numbers = numbers };
}

static inline bool vector_is_valid(const struct vector *vector, size_t row)
{
    return !vector->validity || vector->validity[row / 8] >> row % 8 & 1;
}

/* A row of numbers or times. A loop that passes a constant type is compiled for that type alone. */
static ALWAYS_INLINE struct number vector_number(const struct vector *vector, enum vector_type type,
                                                 size_t row)
{
    if (type == VECTOR_NUMBER)
        return vector->numbers[row];
    if (!vector_is_valid(vector, row) ||
        (type == VECTOR_DOUBLE && __builtin_isnan(vector->reals[row])))
        return (struct number){ NUMBER_NONE };
    if (type == VECTOR_INTEGER)
        return (struct number){ NUMBER_INT, .integer = vector->integers[row] };
    if (type & VECTOR_TEMPORAL)
        return (struct number){ NUMBER_DATE + (type > VECTOR_DATE) + (type > VECTOR_TIME),
                                vector->scale, .integer = vector->integers[row] };
    if (type == VECTOR_DOUBLE)
        return (struct number){ NUMBER_REAL, .real = vector->reals[row] };
    return (struct number){ NUMBER_DECIMAL, vector->scale, .integer = vector->integers[row] };
}

/* These allocate in the arena, and give NULL or false only where memory runs out. */

/*
 * The bytes that `owner` keeps beside a dictionary's entries, which start zeroed. If it has no
 * memo, they are new each time, and in the arena.
 */
void *vector_memo(const struct vector *coded, const void *owner, size_t size, struct arena *arena);

/* The first count rows of a numeric vector. */
const struct number *vector_numbers(const struct vector *vector, size_t count, struct arena *arena);

/* The conversion for all that takes no vector. A decimal is spelled with all of its scale. */
bool vector_values(const struct vector *vector, size_t count, struct value *out,
                   struct arena *arena);

/* Keep rows selection[0 … count). */
bool vector_pick(struct vector *vector, const uint32_t *selection, size_t count,
                 struct arena *arena);

/* The bits of rows selection[0 … count) of a validity bitmap. */
const uint8_t *validity_pick(const uint8_t *validity, const uint32_t *selection, size_t count,
                             struct arena *arena);

/* A column reader whose one field is the vector. */
const struct column_reader *vector_reader(struct vector vector, struct arena *arena);
