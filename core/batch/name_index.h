/* Hash tables of names, for binding. They live in an arena, and do not copy the names. */
#pragma once

#include "batch/schema.h"

/* A number for each name, which is 0 until one is put. */
struct name_index {
    struct name_slot *slots;
    size_t size;
    size_t longest;
    bool any_case;
};

/* With room for `most` names. False where memory runs out. */
bool name_index_start(struct name_index *index, struct arena *arena, size_t most, bool any_case);
size_t *name_index_put(struct name_index *index, struct str name);
size_t name_index_get(const struct name_index *index, struct str name);

bool names_alike_but_for_case(struct str a, struct str b);

/* For finding many names in one schema, as schema_find does. */
struct schema_index {
    struct name_index exact, any_case;
};

bool schema_index_make(struct schema_index *index, struct arena *arena,
                       const struct schema *schema);
bool schema_index_find(const struct schema_index *index, struct str name, size_t *column);
