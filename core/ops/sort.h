/* The one sort, behind g, o, O and the verb. Rewrites match its parameters. */
#pragma once

#include "algo/sort_key.h"
#include "algo/sorter.h"
#include "ops/exprs.h"

struct sort_key {
    const struct expr *expr; /* of the verb; NULL for one of ni's columns */
    uint32_t column;         /* where there is no expr */
    enum collation collation;
    bool descending;
};

struct sort_params {
    /* `g` has no keys, so it goes by ties alone. `o` has WHOLE_ROW by COLLATE_GENERAL. */
    const struct sort_key *keys;
    size_t key_count;
    const struct expr_scope *scope; /* of the exprs */
    bool ties_by_row;               /* by the printed row, which brings equal rows together */
    bool reversed;                  /* the whole order, that of ties too, as in `O` */
    uint64_t limit;                 /* 0 for all rows */
};

extern const struct node_type sort_node; /* its params are a struct sort_params */

/* Whether the node is a sort after which equal rows, and all of them, stand together. */
bool sort_gathers_equal_rows(const struct node *node);

/* A rewrite for a head that wants only its input's first rows: a sort there keeps no others. */
bool sort_rewrite_limit(struct binder *binder, uint64_t rows);

/* The rest is for the sorts within this folder. */

/* Read columns with their suffixes n, g and -. A key with neither letter is collated as `plain`. */
bool parse_sort_keys(struct parser *parser, enum collation plain, struct sort_params *params);
void sort_describe(const struct sort_params *params, struct buf *out);

struct sorter *sort_open(struct step *step, const struct sort_params *params, struct error *err);

/* Keys that order rows by themselves, as each ends in its printed row. */
bool sort_keys_with_ties(const struct sort_params *params, struct batch *batch,
                         const struct value **keys, struct error *err);

/* Add a batch of the step's input. Any values in `before` are a key ahead of all the others. */
bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before);
