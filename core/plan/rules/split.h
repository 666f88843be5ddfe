/*
 * The rule that cuts a plan in two: a part that runs on each split of its source, and a merge that
 * is given the rows of all the parts, in order, and gives just what the whole plan would.
 * Incremental names keep the parts' rows on the disk, and Spark runs the parts on its workers.
 */
#pragma once

#include "plan/splits.h"

enum split_kind {
    SPLIT_NONE,      /* it is empty, or an operator runs its own input */
    SPLIT_ROWS,      /* the part is row-wise, and the merge is whatever follows that */
    SPLIT_AGGREGATE, /* the part ends in a partial aggregate, and the merge starts with the final */
    SPLIT_TOP,       /* each has the same top-k, which may be by key */
    SPLIT_DISTINCT,  /* each takes the first rows of each key */
};

struct split_plan {
    enum split_kind kind;
    const struct rel *whole, *source; /* these and the next two point into the plan that was cut */
    const struct rel *rowwise;        /* the last operator that only the part has */
    const struct rel *last;           /* the part's last operator: that, or one that both have */
    const struct rel *part;           /* on the whole source; its schema is that of any part */
};

/* The rows of a partial aggregate. The key and the state are opaque; a group has one key. */
extern const struct schema partial_schema;

/* Whether it gives the same rows however its input is divided. Its effects are not considered. */
bool rel_is_rowwise(const struct rel *rel);

/* Whether its rows read back as they were. Lines are kept as text, which rounds computed numbers.
 */
bool split_keeps_exactly(const struct split_plan *split, const struct rel *rel);

/* Cut a plan that has been optimized. Ask source_list whether its source has splits. False, with
 * the error set, where memory runs out. */
bool plan_split(struct binder *binder, const struct rel *plan, struct split_plan *split);

/* For a caller that cuts again after an exchange, or that judges operators for itself. */
struct split_terms {
    const struct rel *source; /* any operator of the plan whose rows come in splits; or NULL */
    bool (*admits)(void *arg, const struct rel *rel); /* in place of rel_is_rowwise */
    void *arg;
    bool keeps_numbers;  /* the lines of a part reach the merge with their numbers unrounded */
    size_t settled_keys; /* how many of a sort's keys have their markers settled by the caller */
};

bool plan_split_on(struct binder *binder, const struct rel *plan, struct split_terms terms,
                   struct split_plan *split);

const struct rel *plan_split_source(const struct rel *plan); /* that plan_split takes */

/* The operator of a plan whose input is `rel`, or NULL. */
const struct rel *rel_above(const struct rel *plan, const struct rel *rel);

/* Copy the operators from `top` down to `old`, and put `new` in the place of that. */
const struct rel *rel_graft(struct binder *binder, const struct rel *top, const struct rel *old,
                            const struct rel *new);

/* One run of the part. It must last as long as that. */
struct part_run {
    uint64_t number;           /* of its split, from 0 */
    size_t most_bytes;         /* as in struct aggregate_phase */
    bool reports_joins;        /* each adds its split_join_bit to the keys */
    struct key_sightings keys; /* it adds to these */
};

/* The `params` of a join in a part that reports whether any row has matched. */
struct join_report {
    struct key_sightings *to;
    uint64_t bit;
};

/* The bit of the sightings that an operator of the part has, if it is a join with a note; or 0. */
uint64_t split_join_bit(const struct rel *rel);

/* Given the sightings of all parts: whether the whole plan would fail, as no record has a key. */
static inline bool key_is_absent(struct key_sightings all)
{
    return all.missed & ~all.seen;
}

/* These give plans for plan_lower; or NULL, with the error set. */

/* The part, on a source from source_narrow. */
const struct rel *split_bind_part(struct binder *binder, const struct split_plan *split,
                                  const struct rel *source, struct part_run *run);

/* The merge, on a plan that gives the rows of all `count` parts. */
const struct rel *split_bind_merge(struct binder *binder, const struct split_plan *split,
                                   const struct rel *parts, uint64_t count);
