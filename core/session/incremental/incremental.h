/*
 * Incremental names. Where the plan of a name splits, the rows of its parts are kept, and a refresh
 * runs only the parts whose sources have changed. Whatever goes wrong on that path, the whole plan
 * is run instead, so that any failure is reported just as a fresh run would report it.
 */
#pragma once

#include "session/session.h"
#include "store/parts.h"

/* What an earlier run of the same spell has left. Zeroed, it is nothing. */
struct earlier_parts {
    bool is_refresh; /* the sources have changed before, so parts are worth more */
    struct stored_rows rows;
    struct packs *packs;
    struct part_index index;
};

/*
 * Between parsing a spell and binding it: open the parts of its `old` rows, unless they cannot be
 * trusted, and let binding use the layouts that they were read with. `old` is NULL for a new name.
 */
bool incremental_recall(struct run *run, const struct stored_rows *old,
                        struct earlier_parts *earlier);

/*
 * Store the rows of the plan so far, which has no effects, in parts. They are then held. Where
 * rows->id stays 0, the caller must run the whole plan. It fails only if it is interrupted.
 */
bool incremental_store(struct run *run, struct binder *binder, const struct earlier_parts *earlier,
                       struct stored_rows *rows);

/* Add to the explanation of a plan a line that says how a name of it is refreshed, where that
 * matters. */
bool incremental_explain(struct run *run, struct binder *binder, const struct rel *plan,
                         struct buf *out);
