/* Choosing columns by their place. */
#pragma once

#include "plan/bind.h"
#include "syntax/parser.h"

struct pick_params {
    struct columns columns; /* COLUMNS_REST only where the input's width is not known */
    bool pads;              /* a field that a row lacks becomes an empty one */
};

extern const struct node_type pick_node; /* its params are a struct pick_params */

/* Pick columns as `f` does, keeping their names. */
bool bind_pick(struct binder *binder, struct columns columns);
