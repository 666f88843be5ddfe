#include "format/json/member_table.h"

#include <xxhash.h>

/* Tokens. A slot whose `after` is its map's opener says that the map has been entered. */
struct member_slot {
    uint32_t closer, after;
};

struct member_table *member_table_new(struct arena *arena, size_t tokens)
{
    struct member_table *table = ARENA_NEW(arena, struct member_table);
    /* A member has two tokens of its own, so about half of the slots stay empty. */
    struct member_slot *slots = ARENA_ARRAY(arena, struct member_slot, tokens);

    if (!table || !slots)
        return NULL;
    *table = (struct member_table){ .size = tokens, .slots = slots };
    return table;
}

/* NULL bytes for the slot of a map itself. */
static struct str key_of(const struct json_index *index, struct member_slot slot)
{
    if (slot.after == index->mates[slot.closer])
        return (struct str){ 0 };

    size_t colon = member_colon(index, slot.after);

    return str_between(index->text.bytes + index->tokens[colon - 1] + 2,
                       index->text.bytes + index->tokens[colon] - 1);
}

/* The slot of a key, or the empty one where it belongs. NULL bytes are the map's own key. */
static struct member_slot *probe(const struct json_index *index, size_t closer, struct str key)
{
    const struct member_table *table = index->members;
    uint32_t hash = (uint32_t)XXH3_64bits_withSeed(key.bytes, key.len, closer);

    for (size_t at = hash * table->size >> 32;; at = at + 1 < table->size ? at + 1 : 0) {
        struct member_slot *slot = &table->slots[at];

        if (!slot->closer)
            return slot;
        if (slot->closer != closer)
            continue;

        struct str found = key_of(index, *slot);

        if (found.bytes && key.bytes ? str_equal(found, key) : found.bytes == key.bytes)
            return slot;
    }
}

/* Backwards, as the last of equal keys counts. */
static void enter_map(const struct json_index *index, size_t closer)
{
    for (size_t after = closer, first = index->mates[closer] + 1; after > first;) {
        struct member_slot member = { (uint32_t)closer, (uint32_t)after };
        struct member_slot *slot = probe(index, closer, key_of(index, member));

        if (!slot->closer)
            *slot = member;
        after = member_colon(index, after) - 1;
    }
}

size_t member_table_find(const struct json_index *index, size_t closer, struct str key)
{
    struct member_table *table = index->members;

    if (!table->cleared)
        memset(table->slots, 0, table->size * sizeof *table->slots);
    table->cleared = true;

    struct member_slot *own = probe(index, closer, (struct str){ 0 });

    if (!own->closer) {
        *own = (struct member_slot){ (uint32_t)closer, index->mates[closer] };
        enter_map(index, closer);
    }
    return probe(index, closer, key)->after;
}
