/* What the verbs need of the databases, beside their connectors. */
#pragma once

#include "plan/bind.h"

/* Whether a path, or the first file that a glob matches, is an SQLite database by its content. */
bool path_is_sqlite(struct arena *arena, const char *pattern);

/* Append a table of each file. The stage has the options of `open`, or is NULL. */
bool bind_open_sqlite(struct binder *binder, const struct word *paths, size_t count,
                      const struct stage *open);

bool bind_save_sqlite(struct binder *binder, const struct stage *save);
bool bind_save_postgres(struct binder *binder, const struct stage *save);
