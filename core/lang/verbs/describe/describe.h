/*
 * describe. Two groupings do the work: one by column, for its figures, and one by column and value,
 * for the commonest value and the exact number of different ones. A column leaves the second once
 * its sketch shows that it has too many.
 *
 * NA and its like are nil among numbers but text among text, which is not known until the end. So
 * each column is taken as two parts, those values and all others.
 */
#pragma once

#include "algo/hash/name_set.h"
#include "batch/value_type.h"
#include "exec/aggregate/hash_aggregate.h"
#include "plan/bind.h"

enum {
    EXACT_MAX = 100000,    /* different values, by the estimate */
    CLEARLY_OVER = 110000, /* an estimate of some values that no estimate of more falls back from */
    ESTIMATE_EVERY = 32768, /* rows */
};

enum figure { COUNT, MIN, MAX, MEAN, MEDIAN, FIGURES };

struct part {
    atomic_uint types;     /* a bit for each that was seen */
    _Atomic uint64_t seen; /* of the first part of a path: its values, with the nils */
    atomic_bool crowded, unclear, unclear_dates;

    /* At the end. */
    struct value figures[FIGURES];
    uint64_t distinct, top_count;
    struct value top;
};

struct describe_params {
    struct schema table;
    const struct name_set *keys; /* of records, which may be too sparse for a table; else NULL */
    struct name_set paths;       /* inside records; they come after the columns */
    const struct expr *record;
};

struct describe_state {
    const struct str *names;
    size_t width;
    struct part *parts; /* two for each column */
    struct hash_aggregate *by_part, *by_value;
    _Atomic uint64_t rows;
    pthread_mutex_t lock; /* of the arena and the parts, at the end */
    struct arena arena;
};

struct describe_local {
    struct hll *sketches; /* of each part */
    struct pool pool;
    uint64_t rows; /* since they were last estimated */
};

/* Finish both groupings, and drive a row for each column. */
bool describe_finish(struct step *step, struct error *err);

/* Run the plan, which gives records, for the paths inside them. */
bool describe_bind_paths(struct binder *binder, struct describe_params *params);

/* The values of a batch at each of those paths; or NULL, with the error set. */
const struct key_values *describe_inner_values(const struct describe_params *params,
                                               struct batch *batch, struct error *err);
