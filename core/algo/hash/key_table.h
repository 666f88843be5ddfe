/*
 * Keys to dense ids, a batch at a time. Ids count from 0 in the order in which keys were first
 * added, so whatever belongs to a key can live in a plain array. A zeroed table is empty. Any
 * number of threads may find at once, while none adds.
 */
#pragma once

#include "algo/hash/direct_index.h"
#include "algo/hash/key.h"
#include "base/context.h"

#define KEY_ABSENT UINT32_MAX

struct key_table {
    size_t count;
    uint32_t mask;       /* the number of slots, less one */
    struct slab slots;   /* of uint32_t: a hash's bits above the mask, and 1 + an id within it */
    struct slab entries; /* by id: a key, and its payload */
    struct arena text;   /* of long keys, which lie end to end in pieces of it */
    char *text_next;
    size_t text_room;
    struct direct_index direct;

    /* This may be set while it is empty. */
    size_t payload; /* bytes beside each key, a multiple of 8, which start zeroed */
};

/* Give each key its id. A row is the first of its key where its id is the next unseen. */
bool key_table_add(struct key_table *table, const struct key *keys, size_t count, uint32_t *ids);

/*
 * Bulk loading, for a table with no payload. Extending it makes room for more keys, and for the
 * text of the long ones, which the caller writes. Nothing may be added or found until they are all
 * hashed, which is done on all threads. If any key turns out to repeat, the table keeps the first
 * of each, and `ids` gets each key's new id.
 */
bool key_table_extend(struct key_table *table, size_t count, size_t text_len, char **text);
bool key_table_hash_all(struct key_table *table, struct context *context, struct slab *ids,
                        struct error *err);

/* Give each key its id, or KEY_ABSENT. */
void key_table_find(const struct key_table *table, const struct key *keys, size_t count,
                    uint32_t *ids);

/*
 * Of *count keys, pick the rows of those that the table lacks, and set *count to how many they are.
 * With `add`, each is added as it comes, so that only its first row is picked.
 */
bool key_table_pick_new(struct key_table *table, const struct key *keys, bool add,
                        uint32_t *selection, size_t *count);

bool any_absent(const uint32_t *ids, size_t count);

/* The rows whose ids are KEY_ABSENT, and how many they are. NULL where memory runs out. */
const uint32_t *absent_rows(const uint32_t *ids, size_t count, size_t *absent, struct arena *arena);

/* Start loading the payloads of ids that were found by other means. */
void key_table_prefetch(const struct key_table *table, const uint32_t *ids, size_t count);

static inline size_t key_table_stride(const struct key_table *table)
{
    return sizeof(struct key) + table->payload;
}

/* Keys move when others are added. */
static inline struct key *key_table_key(const struct key_table *table, size_t id)
{
    return (struct key *)((char *)table->entries.items + id * key_table_stride(table));
}

static inline void *key_table_payload(const struct key_table *table, size_t id)
{
    return key_table_key(table, id) + 1;
}

/* All of them, where there is no payload. */
static inline const struct key *key_table_keys(const struct key_table *table)
{
    return table->entries.items;
}

/* How many bytes the table takes. Its owner charges them to the budget. */
size_t key_table_bytes(const struct key_table *table);

void key_table_clear(struct key_table *table);   /* keeps the memory */
void key_table_release(struct key_table *table); /* leaves it empty, and fit for use */
