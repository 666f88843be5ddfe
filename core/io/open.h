/* What other operators need of the readers and writers. */
#pragma once

#include "plan/bind.h"

/* Append files, globs, folders or URLs, read as `open` reads them with no options. */
bool bind_open(struct binder *binder, const struct word *paths, size_t count);

/* Add the files that a path or a glob stands for. On S3, a folder stands for its files too. */
bool binder_expand(struct binder *binder, struct paths *paths, const char *pattern);

/* Guard the paths from `first` on, which a glob or a folder stood for, against being replaced. */
bool binder_matched(struct binder *binder, struct paths *paths, size_t first, const char *pattern);

/* Add the paths of the files that a plan reads. */
bool binder_list_files(struct binder *binder, const struct rel *plan, struct paths *files);

/* Whether a bare file of this name is opened where a verb comes next. */
bool path_opens_itself(const char *path);

/* Lines are read as JSON, and a table's rows or named records printed: all are then JSON text. */
bool bind_as_records(struct binder *binder);
