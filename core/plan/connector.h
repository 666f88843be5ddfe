/*
 * A connector is what weir knows of one kind of source. It works in three steps:
 *
 *   describe   while binding: learn the columns, tell the listener what was read, and bind a scan
 *   plan       as the scan starts: count the splits that its columns, predicates and limit leave
 *   read       on all workers at once: fill a batch from one split
 *
 * Text cannot be split until it has been framed, in order. Such a source has `bind_stream` in place
 * of the last two.
 */
#pragma once

#include "plan/bind.h"

/* A worker's turn to read. */
struct split {
    const struct scan *scan;
    uint64_t number;
    struct step *step; /* its node's schema tells which columns are needed; see also step_emit */
    void *reader;      /* the worker's own reader_size bytes, which start zeroed */
    uint64_t more;     /* how many of the next splits it takes too: see `coalesce` */
};

struct column_range;
struct source_units;
struct split_range;

struct connector {
    /* What `open` gives to it, each separated by spaces: schemes of URLs, and file extensions. */
    const char *schemes, *extensions;
    bool skips; /* it can use a scan's predicates and limit */
    size_t reader_size;

    /* Whether it knows what `open` was given by other signs, such as its content. May be NULL. */
    bool (*claims)(struct binder *binder, const struct stage *open);
    bool (*describe)(struct binder *binder, const struct stage *open);
    void (*explain)(const void *table, struct buf *out);

    bool (*plan)(const struct scan *scan, const struct step *step, uint64_t *splits,
                 struct error *err);
    enum flow (*read)(const struct split *split, struct worker *worker, struct batch *batch);
    void (*close)(void *reader); /* may be NULL */
    /* One worker at a time: how many of the next splits it is to read with this one. May be NULL.
     */
    uint64_t (*coalesce)(const struct split *split, const struct worker *worker);
    /*
     * Write the range of a column in each split, and so agree to read the splits in any order.
     * False, which is no failure, where it cannot. May be NULL.
     */
    bool (*zone_maps)(const struct scan *scan, const struct step *step, size_t column,
                      struct column_range *ranges);

    /* In place of plan and read, where the workers share a connection: see step_drive. */
    bool (*drive)(const struct scan *scan, struct step *step, struct error *err);

    /* While lowering: add the executors that give the rows, on top of the scan's input. */
    bool (*bind_stream)(struct binder *binder, const struct scan *scan);

    /* As source_list and source_narrow in splits.h. NULL where a scan is only ever run whole. */
    bool (*list)(struct binder *binder, const struct rel *scan, struct source_units *units);
    bool (*narrow)(struct binder *binder, struct rel *scan, const struct split_range *range);
};

/* Put a scan that has no input after the rows so far. */
bool bind_scan(struct binder *binder, struct scan scan, struct schema schema, unsigned effects);

/* As bind_node, for an executor that decodes typed rows or passes them on: its types stand. */
bool bind_typed_node(struct binder *binder, struct node node);
