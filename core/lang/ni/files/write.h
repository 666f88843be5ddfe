/* Writing a stream to a file. */
#pragma once

#include "plan/bind.h"

/* Write the text of the plan so far to a file, whole or not at all, and give its path as a row. */
bool bind_write(struct binder *binder, const char *path);

/*
 * Fail if the extension of path promises another format than the plan so far gives. What code or a
 * command has printed may be in any format.
 */
bool check_extension(const struct binder *binder, const char *path);

/* A new name in the folder for temporary files; NULL with the error set. */
const char *binder_temporary_path(struct binder *binder);
