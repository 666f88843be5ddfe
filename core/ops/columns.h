/* Choosing columns by their place. */
#pragma once

#include "plan/bind.h"
#include "syntax/parser.h"

/* Pick columns as `f` does, keeping their names. */
bool bind_pick(struct binder *binder, struct columns columns);
