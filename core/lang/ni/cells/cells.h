/* ni's cell operators, which follow a comma, and change some columns where they stand. */
#pragma once

#include "lang/ni/cells/scalar.h"
#include "lang/ops.h"

struct cell_params {
    const struct cell_kind *kind;
    struct columns columns;
    uint32_t column; /* the one that a node changes */
    double amount, bias;
    uint64_t count;
    uint64_t seed;            /* of random draws */
    struct cell_params *next; /* of an operator that shares the comma */
};

/* What an ordered operator remembers of its column. */
struct cell_memory {
    uint64_t count;
    struct scalar number;
    struct buf kept;
};

/* One column of one batch. */
struct cell_job {
    const struct cell_params *params;
    struct cell_memory *memory;
    struct batch *batch;
    struct arena *arena;
    struct error *error;
    size_t count;
    const struct value *in;       /* all have text, unless the kind is numeric */
    const struct scalar *numbers; /* if it is */
    struct value *out;
};

/* The traits of an entry. */
struct cell_kind {
    bool (*apply)(struct cell_job *job); /* fills job->out, or sets job->error */
    bool numeric, ordered;
    bool whole; /* it computes no doubles */
    bool needs_column;
    double amount; /* where none is given */
    /*
     * `parse` reads what follows the columns. `bind` replaces the default of a node for each
     * column. Either may be NULL.
     */
    bool (*parse)(struct parser *parser, struct cell_params *params);
    bool (*bind)(struct binder *binder, const struct cell_params *params);
};

bool cells_parse(struct parser *parser, struct stage *stage);
bool cells_bind(struct binder *binder, const struct stage *stage);

#define CELL_OPERATOR(...)                                                                         \
    .traits = &(const struct cell_kind){ __VA_ARGS__ }, .parse = cells_parse, .bind = cells_bind

/* For a kind's parse. Each leaves the parameter as it is where no number follows. */
bool parse_cell_amount(struct parser *parser, struct cell_params *params);
bool parse_cell_count(struct parser *parser, struct cell_params *params);

/* For a kind's bind. */
bool bind_each_column(struct binder *binder, const struct cell_params *params);
/* Put a node on top that changes columns up to `highest`. A table must have them. */
bool bind_in_place(struct binder *binder, const struct node_type *type, const void *params,
                   uint32_t highest);
