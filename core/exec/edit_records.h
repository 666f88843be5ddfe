/* Changing some members of records, and leaving the others as they were spelled. */
#pragma once

#include "base/error.h"
#include "batch/batch.h"

enum edit_kind {
    EDIT_SET, /* replace a member, or else add it */
    EDIT_ADD, /* add a member unless it is missing, as NAME_2 if the name is taken */
    EDIT_DROP,
    EDIT_RENAME,
};

struct edit {
    enum edit_kind kind;
    struct str name; /* padded. user.name is inside user, where a record has such a map */
    struct str new_name;
    const struct value *values; /* for each row */
};

/* Edit a batch of JSON rows. A record that is no map can lose nothing, and may gain nothing. */
bool records_edit(struct batch *batch, const struct edit *edits, size_t count, struct error *err);
