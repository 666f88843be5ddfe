/* Making the rows of names, and making them again. */
#pragma once

#include "session/names/names.h"

/* Run a spell that the run has parsed, and store its rows under run->defining. */
bool materialize_definition(struct run *run, const struct spell *spell);

/* Run a name's definition again, whatever its effects. */
bool materialize_refresh(struct run *run, struct name *name);

/* Bring a stale name up to date. That is refused where its spell has effects. */
bool materialize_again(struct run *run, struct name *name);

/* After the error that its rows are damaged: make them again, if they would come out the same. */
bool materialize_repair(struct run *run, struct name *name);

/* Run the plan so far into the store, or as far as `then` takes it. */
typedef bool materialize_sink(struct binder *binder, void *arg);
bool materialize_plan(struct run *run, struct binder *binder, materialize_sink *then, void *arg,
                      struct stored_rows *rows);
