/*
 * Open addressing, probed in blocks. A first pass guesses each key's id from its home slot, and a
 * second checks the guesses. Neither branches on data, so their cache misses overlap. Only keys
 * that are new, displaced or long are then probed one by one.
 */
#include "algo/key_table.h"

enum {
    BLOCK = 256,
    SLOTS_MIN = 1 << 10,
    SLOTS_SPARSE = 1 << 16, /* a table up to this size stays in cache, and is kept emptier */
    SLOTS_MAX_BITS = 31,
    REHASH_AHEAD = 16,
};

struct block {
    uint32_t hashes[BLOCK];
    uint16_t doubts[BLOCK]; /* the rows whose guess failed */
    size_t doubt_count;
};

static size_t slots_for(size_t keys)
{
    size_t slots = SLOTS_MIN;

    while (keys > slots / (slots < SLOTS_SPARSE ? 16 : 2))
        slots *= 2;
    return slots;
}

static size_t slot_count(const struct key_table *table)
{
    return table->mask ? (size_t)table->mask + 1 : 0;
}

/* Where the key is, or else the free slot where it belongs. */
static inline uint32_t *probe(const struct key_table *table, struct key key, uint32_t hash)
{
    const struct key *keys = table->keys.items;
    uint32_t *slots = table->slots.items;
    uint32_t mask = table->mask;

    for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
        uint32_t slot = slots[at];

        if (!slot || ((slot ^ hash) <= mask && key_equal(keys[(slot & mask) - 1], key)))
            return &slots[at];
    }
}

static bool rehash(struct key_table *table, size_t count)
{
    const struct key *keys = table->keys.items;
    uint32_t mask = (uint32_t)(count - 1);

    slab_release(&table->slots);
    table->mask = 0;
    if (count > (size_t)1 << SLOTS_MAX_BITS || !slab_reserve(&table->slots, count * sizeof mask))
        return false;
    table->mask = mask;

    uint32_t *slots = table->slots.items;

    for (size_t id = 0; id < table->count; id++) {
        uint32_t hash = key_hash(keys[id]), at = hash & mask;

        if (id + REHASH_AHEAD < table->count)
            __builtin_prefetch(&slots[key_hash(keys[id + REHASH_AHEAD]) & mask], 1);
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = (hash & ~mask) | (uint32_t)(id + 1);
    }
    return true;
}

bool key_table_reserve(struct key_table *table, size_t more)
{
    size_t slots = slots_for(table->count + more);

    return slab_reserve(&table->keys, (table->count + more) * sizeof(struct key)) &&
           (slots <= slot_count(table) || rehash(table, slots));
}

static void guess(const struct key_table *table, const struct key *keys, size_t count,
                  uint32_t *ids, struct block *block)
{
    const struct key *held = table->keys.items;
    const uint32_t *slots = table->slots.items;
    uint32_t mask = table->mask;
    size_t doubts = 0;

    for (size_t i = 0; i < count; i++) {
        block->hashes[i] = key_hash(keys[i]);
        __builtin_prefetch(&slots[block->hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = slots[block->hashes[i] & mask];
        uint32_t likely = -(uint32_t)((slot != 0) & ((slot ^ block->hashes[i]) <= mask));

        ids[i] = ((slot & mask) - 1) & likely;
        __builtin_prefetch(&held[ids[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        struct key found = held[ids[i]];

        block->doubts[doubts] = (uint16_t)i;
        doubts += ((found.head ^ keys[i].head) | (found.tail ^ keys[i].tail)) != 0 || !table->count;
    }
    for (size_t d = 0; d < doubts; d++) {
        struct key found = held[ids[block->doubts[d]]];

        if (key_is_long(found))
            __builtin_prefetch(found.bytes);
    }
    block->doubt_count = doubts;
}

static bool add_block(struct key_table *table, const struct key *keys, size_t count, uint32_t *ids)
{
    struct block block;

    if (!key_table_reserve(table, count))
        return false;
    guess(table, keys, count, ids, &block);
    for (size_t d = 0; d < block.doubt_count; d++) {
        size_t i = block.doubts[d];
        uint32_t *slot = probe(table, keys[i], block.hashes[i]);

        if (!*slot) {
            struct key *kept = (struct key *)table->keys.items + table->count;

            *kept = keys[i];
            if (key_is_long(*kept) && !table->borrows && !key_keep(kept, &table->text))
                return false;
            *slot = (block.hashes[i] & ~table->mask) | (uint32_t)++table->count;
        }
        ids[i] = (*slot & table->mask) - 1;
    }
    return true;
}

bool key_table_add(struct key_table *table, const struct key *keys, size_t count, uint32_t *ids)
{
    for (size_t done = 0; done < count; done += BLOCK)
        if (!add_block(table, keys + done, min_size(BLOCK, count - done), ids + done))
            return false;
    return true;
}

void key_table_find(const struct key_table *table, const struct key *keys, size_t count,
                    uint32_t *ids)
{
    struct block block;

    if (!table->count) {
        for (size_t i = 0; i < count; i++)
            ids[i] = KEY_ABSENT;
        return;
    }
    for (size_t done = 0; done < count; done += BLOCK) {
        guess(table, keys + done, min_size(BLOCK, count - done), ids + done, &block);
        for (size_t d = 0; d < block.doubt_count; d++) {
            size_t i = block.doubts[d];

            /* A free slot is 0, which gives KEY_ABSENT. */
            ids[done + i] = (*probe(table, keys[done + i], block.hashes[i]) & table->mask) - 1;
        }
    }
}

bool key_table_pick_new(struct key_table *table, const struct key *keys, bool add, uint32_t *picks,
                        size_t *count)
{
    uint32_t wanted = add ? (uint32_t)table->count : KEY_ABSENT;
    size_t kept = 0;

    if (!add)
        key_table_find(table, keys, *count, picks);
    else if (!key_table_add(table, keys, *count, picks))
        return false;
    for (size_t row = 0; row < *count; row++) {
        bool is_new = picks[row] == wanted;

        picks[kept] = (uint32_t)row;
        kept += is_new;
        wanted += is_new && add;
    }
    *count = kept;
    return true;
}

size_t key_table_bytes(const struct key_table *table, size_t more)
{
    size_t count = table->count + more;

    return slots_for(count + BLOCK) * sizeof(uint32_t) + count * sizeof(struct key) +
           table->text.held;
}

void key_table_release(struct key_table *table)
{
    slab_release(&table->slots);
    slab_release(&table->keys);
    arena_release(&table->text);
    *table = (struct key_table){ .borrows = table->borrows };
}
