/* The type of a column that has none declared: the narrowest that loses nothing of any value. */
#pragma once

#include "batch/declared.h"
#include "batch/value.h"

struct simd;

/* What some values have shown. A zeroed profile has seen none. Its parts are in an arena. */
struct profile {
    unsigned traits;
    struct str name;         /* of a field */
    struct profile *element; /* of all the items of lists, or NULL */
    struct profile *fields;  /* of maps, by key, in first-seen order */
    size_t field_count;
    size_t whole_digits, scale; /* the most that any decimal has before its point, and after */
};

/* These are false where memory runs out. */

bool profile_add(struct profile *profile, const struct value *values, size_t count,
                 const struct simd *simd, struct arena *arena);

/* For a source's decimals of no stated precision, which are to lose no digit. This cannot fail. */
void profile_add_decimals(struct profile *profile, const struct value *values, size_t count);

/* Add what came later. `into` then owes nothing to it. */
bool profile_merge(struct profile *into, const struct profile *later, struct arena *arena);

bool profile_type(const struct profile *profile, struct arena *arena, struct declared_type *type);

/* Whether the values are text, whatever others may follow. */
bool profile_is_text(const struct profile *profile);

enum { MICROSECOND_SCALE = 6, WIDE_DECIMAL_DIGITS = 38 };

/* Whether 64 bits of nanoseconds reach the years of all the values that are times. */
bool timestamps_fit_nanoseconds(const struct value *values, size_t count);
