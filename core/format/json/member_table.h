/*
 * A hash table of the members of a batch's wide maps. A search of a map takes time in step with its
 * width, which is quadratic where a spell names all of its thousands of keys.
 */
#pragma once

#include "format/json/scan.h"

enum {
    WIDE_MAP_TOKENS = 256,
    SEARCHED_PATHS = 32, /* so few are quicker to search for than the table is to fill */
};

struct member_table {
    size_t paths; /* that have been read from the batch */
    size_t size;
    bool cleared;
    struct member_slot *slots;
};

/* Only reserves room, which most runs never touch. NULL where memory runs out. */
struct member_table *member_table_new(struct arena *arena, size_t tokens);

/* The token after the value of a map's last member with this key; 0 if it has none. */
size_t member_table_find(const struct json_index *index, size_t closer, struct str key);

/* The colon of the member whose value ends at a token. */
static inline size_t member_colon(const struct json_index *index, size_t after)
{
    return index->mates[after - 1] - 1;
}
