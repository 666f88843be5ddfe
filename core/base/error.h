/* An error is a value that its caller owns, so reporting one never allocates. */
#pragma once

#include "base/str.h"

/* A span is a range of bytes in the cell or the command line. An empty one at 0 marks nothing. */
struct span {
    uint32_t start, end;
};

#define NO_SPAN ((struct span){ 0, 0 })

/* The values are the exit statuses. */
enum error_kind {
    ERROR_NONE = 0,
    ERROR_FAILED = 1, /* the run failed */
    ERROR_SPELL = 2,  /* the spell does not parse, or names something that is not there */
    ERROR_INTERRUPTED = 130,
};

struct error {
    enum error_kind kind;
    struct span at;     /* where empty, the engine blames the stage that failed */
    size_t row;         /* 1 + the batch's row that is to blame, or 0: see node_type.is_stateless */
    char message[1024]; /* lower case, problem first, no full stop */
    char hint[256];     /* the fix, if one is known */
};

/* Each of these returns false, so that a caller can `return error_failed(…)`. */

void error_set(struct error *err, enum error_kind kind, struct span at, int number,
               const char *format, ...) PRINTF_LIKE(5, 6);
void error_set_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Inline, so that the compiler and the analyzer see the result. */
static inline bool error_false(void)
{
    return false;
}

#define error_failed(err, ...)                                                                     \
    (error_set(err, ERROR_FAILED, NO_SPAN, 0, __VA_ARGS__), error_false())
#define error_spell(err, at, ...) (error_set(err, ERROR_SPELL, at, 0, __VA_ARGS__), error_false())
/* Appends the text of errno. */
#define error_errno(err, ...)                                                                      \
    (error_set(err, ERROR_FAILED, NO_SPAN, -1, __VA_ARGS__), error_false())
/* Call after the message is set. */
#define error_hint(err, ...) (error_set_hint(err, __VA_ARGS__), error_false())

static inline bool error_memory(struct error *err)
{
    return error_failed(err, "out of memory");
}

static inline bool error_interrupted(struct error *err)
{
    error_set(err, ERROR_INTERRUPTED, NO_SPAN, 0, "interrupted");
    return false;
}
