/* Opaque operators that only choose among their input's rows. */
#pragma once

#include "plan/bind.h"

/* As bind_step, but the columns keep their types, since no value changes. */
static inline bool bind_subset(struct binder *binder, const struct node_type *type,
                               const void *params)
{
    const struct column_type *types = binder_schema(binder)->types;

    if (!bind_step(binder, type, params))
        return false;
    ((struct rel *)binder->head)->schema.types = types;
    return true;
}
