/* Making the rows of names, and making them again. */
#pragma once

#include "session/session.h"

/* Run a spell that the run has parsed, and store its rows under run->defining. */
bool derive_define(struct run *run, const struct spell *spell);

/* Run a name's definition again, whatever its effects. */
bool derive_refresh(struct run *run, const char *name);

/*
 * Bring a stale name up to date, from the first step that has drifted. That is refused where it has
 * effects; and where a source is gone, the stored rows stand.
 */
bool derive_recompute(struct run *run, const char *name, size_t first, const struct drift *drift);

/* After the error that its rows are damaged: make them again, if they would come out the same. */
bool derive_repair(struct run *run, const char *name);

/* Run the plan so far into the store, or as far as `then` takes it; gives the JSON of its rows. */
typedef bool derive_sink(struct binder *binder, void *arg);
json_t *derive_store(struct run *run, struct binder *binder, derive_sink *then, void *arg);
