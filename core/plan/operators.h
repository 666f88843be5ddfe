/*
 * The parameters of the relational operators. They are plain data: a verb fills them in, the rules
 * read and change them, and lowering hands them to an executor.
 */
#pragma once

#include "algo/hash/range_index.h"
#include "algo/sort/sort_key.h"
#include "expr/predicate.h"
#include "plan/op.h"

#define ALL_ROWS UINT64_MAX
#define NO_COLUMN UINT32_MAX

/* Scan */

struct scan {
    const struct connector *connector;
    const void *table; /* what the connector found when it described the source */
    uint64_t bytes;    /* an estimate of its size, or 0 if there is none */
    bool is_quiet;     /* it tells nothing as it reads, so it may be run twice */
    unsigned dates;    /* VALUE_DAY_FIRST or VALUE_MONTH_FIRST, where the user has said which */

    /* The rules set these. They are hints: the operators above still filter and count. */
    const struct predicate *predicates;
    size_t predicate_count;
    uint64_t limit; /* 0 for all rows */
};

/* Expect */

/* Bit masks of the keys that some records had, and of those that were sought in vain. */
struct key_sightings {
    uint64_t seen, missed;
};

/* Where the search of one split reports, as it cannot tell that no other split has a key. */
struct key_report {
    struct key_sightings *to; /* NULL where the search sees all the records */
    unsigned first_bit, count;
};

/* Filter */

enum filter_mode {
    FILTER_EXACT,
    FILTER_EARLY, /* also keeps the rows on which the condition fails */
    FILTER_CHECK, /* stands above an early filter, so it drops no row, but fails on those */
};

struct filter {
    const struct expr *condition;
    const struct expr_scope *scope;
    enum filter_mode mode;
    /* For each column of the scope, the input's column or NO_COLUMN; NULL if they are the same. */
    const uint32_t *columns;
};

/* Project */

enum projection_kind {
    PROJECT_PICK,    /* columns as they are */
    PROJECT_SELECT,  /* a column for each item of the list */
    PROJECT_SET,     /* the input's columns, with the items in their places */
    PROJECT_DROP,    /* records without the items' keys */
    PROJECT_RENAME,  /* records with new names for the items' keys */
    PROJECT_RESULTS, /* an aggregate's keys, and the items computed from its calls */
};

struct projection {
    enum projection_kind kind;
    const struct expr_list *list;
    const size_t *places;   /* of a set's items, where there are columns */
    struct columns columns; /* of a pick; COLUMNS_REST only where the input's width is not known */
    bool pads;              /* a pick gives an empty field for one that a line lacks */
};

/* Window */

enum window_kind {
    WINDOW_NUMBER,
    WINDOW_LAG,
    WINDOW_PREVIOUS, /* the last value above that is not nil */
    WINDOW_FILL_DOWN,
    WINDOW_FILL_UP,
    WINDOW_LEAD,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_NTILE,
    /* The rest are aggregates. */
    WINDOW_WHOLE,
    WINDOW_RUNNING,
    WINDOW_MOVING,
};

struct window {
    enum window_kind kind;
    const struct expr_call *call;
    const struct aggregate *aggregate;
    const struct sort_params *order; /* of a rank, a dense rank or an ntile; else NULL */
    uint64_t distance;  /* in rows, of a lag, a lead or a frame; or the number of tiles */
    struct number span; /* of a frame, where the call has a time */
    size_t offset;      /* of its state among those of a key */
    size_t column;      /* in the held outputs, if it is spooled */
};

struct windows {
    const struct expr_list *list, *keys;
    struct window *items;
    size_t count, stride;
    struct schema outputs, held_outputs;
    bool holds, goes_backwards;
};

static inline bool window_looks_ahead(const struct window *window)
{
    return window->kind >= WINDOW_FILL_UP && window->kind <= WINDOW_WHOLE;
}

static inline bool window_is_spooled(const struct window *window)
{
    return window->kind != WINDOW_WHOLE && !window->order;
}

static inline bool window_goes_backwards(const struct window *window, const struct windows *windows)
{
    return window->kind == WINDOW_FILL_UP || (window->kind == WINDOW_LEAD && windows->keys->count);
}

/* Aggregate */

/* What an aggregation does in a plan that has been split: see rules/split.h. */
struct aggregate_phase {
    enum { PHASE_WHOLE, PHASE_PARTIAL, PHASE_FINAL } kind;
    uint64_t split;    /* of a partial one: the number of its split */
    size_t most_bytes; /* of a partial one: it fails if its groups take more; or 0 */
    uint64_t splits;   /* of a final one: how many there are */
};

enum partial_column { PARTIAL_KEY, PARTIAL_STATE, PARTIAL_SPLIT, PARTIAL_COLUMNS };

struct group_params {
    struct expr_list keys;
    struct expr_list results; /* over the same scope; the aggregate computes only their calls */
    bool frequencies;         /* no results, but a count and a percent; commonest first */
    bool across;              /* the last key is not sorted by, and equal others come together */

    /* The rules set these. */
    uint64_t limit;                /* 0 for all groups */
    const struct filter *having;   /* an early filter of the groups, ahead of their sort; or NULL */
    const struct sort_params *top; /* a top-k just above, whose keys are columns; or NULL */
    bool unordered; /* groups come in the order of their first rows, which costs less */
    struct aggregate_phase phase;
};

/* Sort */

struct sort_key {
    const struct expr *expr; /* of the verb; NULL for one of ni's columns */
    uint32_t column;         /* where there is no expr */
    enum collation collation;
    bool descending;
    atomic_bool *numeric; /* where no column settles markers: whether a number has been seen */
};

struct sort_params {
    /* `g` has no keys, so it goes by ties alone. `o` has WHOLE_ROW by COLLATE_GENERAL. */
    const struct sort_key *keys;
    size_t key_count;
    const struct expr_scope *scope; /* of the exprs */
    bool ties_by_row;               /* by the printed row, which brings equal rows together */
    bool reversed;                  /* the whole order, that of ties too, as in `O` */
    uint64_t limit;                 /* 0 for all rows */
    struct aggregate_phase phase;   /* of a hash count */
};

/* Limit */

struct limit_params {
    uint64_t skip, take; /* take may be ALL_ROWS */
};

#define WHOLE_RECORD (WHOLE_ROW - 1) /* as a column: a row of JSON text, by what it means */

/* What rows are matched by: a verb's expression, or one of ni's columns. */
struct row_key {
    const struct expr *expr; /* NULL for a column */
    uint32_t column;         /* or WHOLE_ROW, or WHOLE_RECORD */
    struct str name;         /* of the expr */
};

struct row_keys {
    const struct row_key *items;
    size_t count;
    struct expr_scope *scope; /* of the exprs */
    bool by_bytes;            /* as ni's operators match, so that 7 is not 7.0 */
};

enum per_key { PER_KEY_TAKE, PER_KEY_SKIP, PER_KEY_TAIL };

/* A limit within the rows of each key. `distinct` takes one. */
struct per_key_params {
    enum per_key which;
    uint64_t rows;
    struct row_keys keys;
};

/* Drops some of the rows that cannot be among the first of their key, once they are sorted. */
struct early_limit {
    uint64_t rows;
    struct row_keys keys;
    const struct sort_params *order; /* NULL for the order of the input, where rows is 1 */
};

/* Join */

/* A key that stands as it is on both sides: by columns, or by names in records that have none. */
struct shared_key {
    size_t left, right;
    struct str left_name, right_name;
};

/* How a join makes one row of two: the left, then the right without the keys that they share. */
struct join_output {
    struct schema left, right, both;
    struct shared_key *shared;
    size_t shared_count;
    bool *dropped;   /* for each of the right's columns, up to the last that is shared */
    size_t reach;    /* how many those are */
    bool always_tab; /* a line gets a tab even from a right that is nothing but keys */
    struct key_clashes *clashes; /* of records that have no names; else NULL */
};

struct join_params {
    const char *kind; /* for an explanation */
    struct row_keys left_keys, right_keys;
    struct inequalities inequalities;
    struct row_keys left_bounds, right_bounds; /* the operands of those */
    struct join_output output;                 /* unused where only keys are kept */
    enum join_keeps keeps;
    bool matched, unmatched; /* which left rows pass */
    bool orphans;            /* whether right rows that match nothing come last */
    bool nil_matches;        /* as empty text; else a key with any nil in it matches nothing */
    bool notes_no_match;     /* a note says so where no row finds a match */
    bool is_filtered;        /* a later filter has been pushed into an input */
    bool needs_value;        /* a right row that is only its key is left out */
    size_t right_width;      /* that lines are taken to have; 0 to go by the widest */
};

static inline bool join_output_drops(const struct join_output *output, size_t right_column)
{
    return right_column < output->reach && output->dropped[right_column];
}

static inline struct row_key sort_key_source(const struct sort_key *key)
{
    return (struct row_key){ key->expr, key->column };
}

/* Whether the key is a column as it stands, and which. */
static inline bool row_key_is_column(struct row_key key, size_t *column)
{
    *column = key.column;
    return key.expr ? expr_is_column(key.expr, column) : key.column < WHOLE_RECORD;
}
