/* Names, numbered from 0 in the order in which they were first seen. A zeroed set is empty. */
#pragma once

#include "algo/hash/key_table.h"

#define NAME_SET_FAILED UINT32_MAX /* memory ran out */

struct name_set {
    struct key_table table;
};

/* The number of a name, which must be padded. */
static inline uint32_t name_set_add(struct name_set *set, struct str name)
{
    struct key key = key_of_text(name);
    uint32_t number;

    return key_table_add(&set->table, &key, 1, &number) ? number : NAME_SET_FAILED;
}

/* Any number of threads may find at once. */
static inline uint32_t name_set_find(const struct name_set *set, struct str name)
{
    struct key key = key_of_text(name);
    uint32_t number;

    key_table_find(&set->table, &key, 1, &number);
    return number;
}

/* It moves when a name is added. */
static inline struct str name_set_name(const struct name_set *set, size_t number)
{
    return key_text(&key_table_keys(&set->table)[number]);
}

/* All the names, with room for `extra` more; or NULL. */
static inline struct str *name_set_copy(const struct name_set *set, struct arena *arena,
                                        size_t extra)
{
    struct str *names = ARENA_ARRAY(arena, struct str, set->table.count + extra);

    for (size_t i = 0; names && i < set->table.count; i++)
        if (!(names[i] = arena_str(arena, name_set_name(set, i))).bytes)
            return NULL;
    return names;
}

static inline void name_set_release(struct name_set *set)
{
    key_table_release(&set->table);
}
