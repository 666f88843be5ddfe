/* Choosing columns by their place. */
#pragma once

#include "lang/syntax/parser.h"
#include "plan/bind.h"

/* Pick columns as `f` does, keeping their names. */
bool bind_pick(struct binder *binder, struct columns columns);
