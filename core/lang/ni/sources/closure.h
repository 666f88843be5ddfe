/* ni's closures: the rows of a sub-spell, made once, under a name that later stages can use. */
#pragma once

#include "plan/bind.h"

struct closure {
    struct definition definition;
    const struct spell *spell;
    bool on_disk; /* code is to see the address of a file, and not the rows */
};

/* The closure of that name where the stage being bound stands, or NULL. */
const struct closure *closure_find(const struct binder *binder, struct str name);

/* Append its rows. */
bool bind_closure(struct binder *binder, const struct closure *closure);
