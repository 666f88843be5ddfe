#pragma once

#include "base/str.h"
#include "weir.h"

/* Give input to the parser of that name, in the current folder. False if there is none. */
bool fuzz_one(struct weir *weir, const char *name, struct str input);
