/* Dividing a source among tasks. */
#pragma once

#include "plan/splits.h"

/* What one task reads: some whole units, or a piece of one. It is shipped as it stands. */
struct task_range {
    uint64_t first, count; /* units */
    uint64_t bytes;        /* an estimate */
    enum { READS_UNITS, READS_TEXT, READS_SHARE } kind;

    /*
     * Of text. Only a task that has read up to `to` can be sure that a record ends there, so it is
     * a guess until that task has reported.
     */
    uint64_t from, to, size;

    uint64_t share, shares; /* of the splits that a connector counts */
};

struct task_ranges {
    struct task_range *items;
    size_t count;
};

/*
 * A task does not know how many lines come before its range. It counts from here, and the driver
 * corrects the numbers in its messages, as a linker does addresses.
 */
#define UNKNOWN_LINES UINT64_C(7000000000000000)

static inline uint64_t range_first_line(const struct task_range *range)
{
    return range->from ? UNKNOWN_LINES : 0;
}

/* Whether more of its file follows. */
static inline bool range_is_open(const struct task_range *range)
{
    return range->kind == READS_TEXT && range->to < range->size;
}

/* The most that a task is to read, which WEIR_SPLIT may set. */
bool read_split_bytes(uint64_t *bytes, struct error *err);

/* Cut the units of a source into ranges, for so many cores and of about `most` bytes at most. */
bool source_divide(struct binder *binder, const struct rel *source, struct source_units units,
                   size_t cores, uint64_t most, struct task_ranges *ranges);

/* A source that reads one range, and tells in *text where that ended. NULL, with the error set. */
const struct rel *source_of_range(struct binder *binder, const struct rel *source,
                                  const struct task_range *range, struct byte_range *text);

/* For a brief. */
void put_ranges(struct buf *out, struct task_ranges ranges);
bool take_ranges(struct str *brief, struct task_ranges *ranges, struct binder *binder);

/* Append a task's message, where so many lines came before its range. */
void add_renumbered(struct buf *out, struct str message, uint64_t lines);
