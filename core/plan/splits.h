/*
 * Reading only some of a source. A source is a series of units, such as files. A split is some
 * units in a row, or a range of the bytes of one. Its rows are just those that the whole source
 * gives there, as the columns and their types stay as they were settled from all the units.
 */
#pragma once

#include "plan/input/files.h"

struct source_unit {
    const char *path; /* NULL for a part of a stored name */
    uint64_t bytes;
    uint64_t reading;  /* a hash of all that decides its rows, other than the bytes of its file */
    bool is_divisible; /* it may be read by ranges, unless it is compressed */
    bool is_part;      /* of a name that is kept in parts */
};

struct source_units {
    struct source_unit *items;
    size_t count;
};

struct split_range {
    size_t first, count;      /* units */
    struct byte_range *bytes; /* of the only one, or NULL; it must last as long as the plan */
};

/* Whether an operator, with whatever it reads its bytes from, is a source of some kind that splits.
 */
bool rel_has_splits(const struct rel *rel);

/* List the units of any source. There are none where it cannot be split. */
bool source_list(struct binder *binder, const struct rel *source, struct source_units *units);

/* A copy that reads one split; or NULL, with the error set. */
const struct rel *source_narrow(struct binder *binder, const struct rel *source,
                                struct split_range range);

/* For connectors: narrow the `read` that a copied operator takes its bytes from. */
bool narrow_files_below(struct binder *binder, struct rel *rel, const struct split_range *range);
