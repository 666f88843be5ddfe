/* save 'out/{city}.csv': a file for each value. */
#pragma once

#include "plan/bind.h"

struct file_content {
    /* Turn the plan so far into the text or the bytes of one file. */
    bool (*bind)(struct binder *binder, const struct stage *save);
    /* Fail if what is at a path must not be replaced. May be NULL. */
    bool (*check)(struct binder *binder, const char *path);
    bool is_table, is_typed; /* all the files are to have the same columns, or also their types */
};

bool bind_save_each(struct binder *binder, const struct stage *save, struct file_content content);
