/* Files that a statement reads in such a way that it must not also replace them. */
#pragma once

#include "base/dict.h"
#include "plan/bind.h"

/* The statement's guard, which is made on first use; NULL with the error set. */
struct guard *binder_guard(struct binder *binder);

/* Each of these may be called from any thread. */

/* Guard files that a glob or a folder stood for. */
bool guard_matches(struct guard *guard, const char *pattern, const char *const *paths, size_t count,
                   struct error *err);

/* Guard a file whose bad records are left out. */
bool guard_skipping(struct guard *guard, const char *path, struct error *err);

/* Add the real paths of those files to a dict, as keys. False where memory runs out. */
bool guard_list_skipping(struct guard *guard, struct dict *paths);

/* Fail if path is a guarded file, under any of its names. */
bool guard_permits(struct guard *guard, const char *path, struct error *err);
