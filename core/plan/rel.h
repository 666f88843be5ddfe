/*
 * The logical plan: a tree of relational operators that says which rows a spell gives, and not how
 * they are computed. Both vocabularies build it, the rules rewrite a copy of it, and lowering turns
 * that into the engine's nodes. An operator that the rules know nothing of is opaque: it names its
 * executor, and is taken to read every column of every row, in order.
 */
#pragma once

#include "plan/operators.h"

enum rel_kind {
    REL_OPAQUE,
    REL_SCAN,   /* has an input only where its connector reads a stream of bytes */
    REL_EXPECT, /* passes records on, and fails if none had some key; it names its executor */
    REL_FILTER,
    REL_PROJECT,
    REL_WINDOW,
    REL_AGGREGATE,
    REL_COUNT,
    REL_COUNT_EQUAL,   /* each different row after its count, in the order of `sort` */
    REL_COUNT_RUNS,    /* ni's c */
    REL_FIRST_OF_RUNS, /* ni's u */
    REL_SORT,
    REL_LIMIT,
    REL_LIMIT_BY,
    REL_EARLY_LIMIT,
    REL_JOIN,
    REL_UNION, /* the input's rows, and then the side's */
};

struct rel {
    enum rel_kind kind;
    const struct rel *input; /* NULL for a source */
    const struct rel *side;  /* a second input, as a join has */
    struct schema schema;    /* of its output */
    struct span at;
    unsigned effects;    /* of this operator and of all that feeds it */
    uint64_t origin;     /* a hash of the spell up to the end of the stage that made it */
    bool by_origin;      /* its parameters alone do not tell what it does */
    uint64_t stands_for; /* of a scan of cached rows: the hash of the plan that made them */

    const struct node_type *type; /* the executor, where it names one; else NULL */
    const void *params;           /* of that executor */
    union {
        struct scan scan;
        struct key_report report;
        struct filter filter;
        struct projection projection;
        struct windows windows;
        struct group_params aggregate;
        struct sort_params sort;
        struct limit_params limit;
        struct per_key_params limit_by;
        struct early_limit early_limit;
        struct join_params join;
    };
};

/* Whether it gives nothing until its input has ended, and meanwhile grows with that input. */
bool rel_is_blocking(const struct rel *rel);
/* Whether all that it makes of a chunk of rows passes on with that chunk. */
bool rel_is_streaming(const struct rel *rel);
/* Whether it takes its whole input before it gives a row. */
bool rel_is_sink(const struct rel *rel);
/* Whether its output is worth caching. */
bool rel_is_costly(const struct rel *rel);

/*
 * For each column of a projection, an aggregate or a join, the input's column that it copies, or
 * NO_COLUMN; with `of_side`, the side's. Sets *sources to NULL where the columns have no names.
 * This and the next give false where memory runs out.
 */
bool rel_column_sources(struct arena *arena, const struct rel *rel, bool of_side,
                        const uint32_t **sources);

/* Give each column the type of the one that it copies. An opaque operator loses its input's. */
bool rel_derive_types(struct arena *arena, struct rel *rel);

/* The source that surely keeps a plan from ever ending, or NULL. */
const struct rel *plan_endless_source(const struct rel *plan);

/* Describe a plan, an operator a line, from its source to its result. */
void plan_explain(const struct rel *plan, struct buf *out);

/*
 * A hash that is equal for two plans only if they give the same rows from the same sources. It
 * leaves out which columns are needed. False where memory runs out.
 */
bool plan_hash(const struct rel *plan, uint64_t *hash);

/* Parts of an explanation, which opaque operators also use. */

void exprs_describe(const struct expr_list *list, struct buf *out);
void row_keys_describe(const struct row_keys *keys, struct buf *out);
void sort_describe(const struct sort_params *sort, struct buf *out);
