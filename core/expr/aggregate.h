/*
 * An aggregate is defined once: its entry gives its help and examples, and how to fold values into
 * a state. A state starts as state_size zero bytes, aligned to 8, and may be moved with memcpy.
 * Whatever else it needs comes from an arena that must last as long as it does.
 *
 * No result depends on how rows were shared out among states that were then merged: sums are
 * exact, and ties go by input position.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "batch/value.h"

enum { AGGREGATE_ARGUMENTS_MAX = 2 };

/* What the evaluator is to give for an argument. */
enum aggregate_argument {
    AGGREGATE_NONE,
    AGGREGATE_VALUE,    /* any value */
    AGGREGATE_NUMBER,   /* VALUE_INT, VALUE_REAL or nil: other text is the evaluator's error */
    AGGREGATE_FRACTION, /* the same, from a literal between 0 and 1 */
    AGGREGATE_ROW,      /* is not typed: `_`, the whole row */
};

/* Rows to fold in. Each state must see its rows in input order. */
struct aggregate_rows {
    size_t count;
    const struct value *arguments[AGGREGATE_ARGUMENTS_MAX]; /* NULL where one was left out */
    uint64_t position;                                      /* of the first; the rest follow */

    /* Row i belongs to the state at states + groups[i] * stride. With stride 0, all to one. */
    char *states;
    const uint32_t *groups;
    size_t stride;

    struct arena *arena;   /* of the states */
    struct arena *scratch; /* need only last for the call */
};

struct aggregate {
    const char *name;
    const char *synopsis; /* "quantile(x, q)" */
    const char *help;
    struct {
        const char *spell, *output;
    } example;

    enum aggregate_argument arguments[AGGREGATE_ARGUMENTS_MAX];
    bool optional; /* its argument may be left out, as in count() */
    size_t state_size;

    /* A failure that one row is to blame for sets err->row. */
    bool (*update)(const struct aggregate_rows *rows, struct error *err);
    /* `from` is used up, but its arena must last. False where memory runs out. */
    bool (*merge)(void *into, void *from, struct arena *arena);
    /*
     * The result so far: more rows may follow. Its text is in `arena` or in the state's own, where
     * the next update may overwrite it.
     */
    bool (*result)(void *state, struct arena *arena, struct value *out, struct error *err);
};

const struct aggregate *aggregate_find(struct str name); /* or NULL */
const struct aggregate *aggregate_nth(size_t nth);       /* NULL past the last */
