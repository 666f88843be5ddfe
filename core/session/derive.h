/* Making the rows of names, and making them again. */
#pragma once

#include "session/session.h"

/* Run a spell that the run has parsed, and store its rows under run->defining. */
bool derive_define(struct run *run, const struct spell *spell);

/* Run a name's definition again, whatever its effects. */
bool derive_refresh(struct run *run, const char *name);

/* The host's bind_name: bring a name up to date, and append its rows. */
bool derive_bind_name(struct binder *binder, const struct word *name);

/* After a statement has failed: have the next use check the names that it found damaged. */
void derive_mark_damage(struct run *run);

/* After a statement: pin each name that it has saved over the name's own source. */
bool derive_pin_overwritten(struct run *run);

/* Run the plan so far into the store, or as far as `then` takes it; gives the JSON of its rows. */
typedef bool derive_sink(struct binder *binder, void *arg);
json_t *derive_store(struct run *run, struct binder *binder, derive_sink *then, void *arg);

/* Open stored rows, and check them in full if their file has been touched. */
const struct checkpoint *derive_open(struct run *run, struct binder *binder, const json_t *rows,
                                     const char *title, atomic_bool *damaged);

/* The host's bind_kept_file: ni's `:file`. */
bool kept_bind(struct binder *binder, const struct word *path);
