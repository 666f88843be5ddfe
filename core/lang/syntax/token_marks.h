/*
 * What the parser took each part of a statement for, as far as it got. Colours, hints and
 * completion follow this, so they agree with the parser even on a half-typed line.
 */
#pragma once

#include "plan/op.h"

enum mark_kind {
    MARK_START,    /* a word at which a stage may start */
    MARK_STAGE,    /* its end is stage->at.end, which is its start if it did not parse */
    MARK_OPTION,   /* the name of one */
    MARK_ARGUMENT, /* of a verb or of its option */
};

struct mark {
    enum mark_kind kind;
    struct span at;            /* the end is 0 where it is not known */
    const struct spell *spell; /* that a start or a stage is in */
    const struct stage *stage;
    const struct parameter *parameter;
};

/* Marks are in the order of their starts. Those of the stages in a def are left out. */
struct token_marks {
    struct mark *marks;
    size_t count;
};
