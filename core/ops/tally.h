/* Rewrites that put a hash table in the place of some sorting. */
#pragma once

#include "plan/bind.h"

/* For a head that counts runs: beneath it, a sort of all rows becomes a sort of their counts. */
bool rewrite_sorted_count(struct binder *binder);

/* For a head that keeps the first of each run: most repeats are dropped before a sort beneath. */
bool rewrite_sorted_first(struct binder *binder);
