/* A visit to all that lies inside a value, each part with its path. */
#pragma once

#include "format/json/json.h"

/* Embed it first in a struct of your own, and release the path afterwards. */
struct json_descent {
    bool (*visit)(struct json_descent *descent, struct value value);
    struct arena *arena;
    bool into_lists; /* whose elements all have the step [] */
    bool as_pointer; /* /user/name, and not user.name */
    struct buf path;
};

/* Visit a value at the path so far, and then its parts. False if a visit is, or memory runs out. */
bool json_descend(struct json_descent *descent, struct value value);

static inline bool json_has_members(struct value value)
{
    return value.kind == VALUE_MAP && value.len > 2;
}
