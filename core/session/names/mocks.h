/* The names that --with and --let have replaced. One that replaces nothing is misspelt, and an
 * error. */
#pragma once

#include "session/session.h"

bool mocks_add(struct weir *weir, const char *name, bool is_let);
void mocks_remove(struct weir *weir, const char *name);

/* A statement has read a name, or would have defined it. Tells whether it is a mock. */
bool mocks_note_use(struct weir *weir, const char *name);

/* Before a script runs, and so before it can write anything: fail if it cannot reach a mock. */
bool mocks_check_reachable(struct weir *weir, struct str script, struct error *err);

/* For struct host: fail if a job's task would read a stored name in place of what --with made. */
bool mocks_check_task(struct binder *binder, struct str spell);

/* Afterwards: fail if it did not. */
bool mocks_check_used(const struct weir *weir, struct error *err);
