/* Reading stored rows in a spell. */
#pragma once

#include "session/session.h"

/* The host's bind_name: bring a name up to date, and append its rows. */
bool use_name(struct binder *binder, const struct word *name);

/* After a statement has failed: have the next use check the names that it found damaged. */
void use_mark_damage(struct run *run);

/* After a statement: pin each name that it has saved over the name's own source. */
bool use_pin_overwritten(struct run *run);

/* Open stored rows, and check them in full if their file has been touched. */
const struct checkpoint *use_rows(struct run *run, struct binder *binder,
                                  const struct stored_rows *rows, const char *title,
                                  atomic_bool *damaged);

/* The host's bind_kept_file: ni's `:file`. */
bool kept_bind(struct binder *binder, const struct word *path);
