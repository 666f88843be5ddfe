/*
 * A hash table with open addressing and linear probing. A 32-bit slot holds a key's id in its low
 * bits, and the hash's remaining bits as a tag, so most mismatches need no look at the key.
 *
 * Keys are probed a block at a time, so that their cache misses overlap (group prefetching). The
 * first pass prefetches each key's home slot, the second guesses its id from the tags and
 * prefetches that entry, the third prefetches the text of long keys, and the last checks the
 * guesses.
 */
#include "algo/hash/key_table.h"

#include "base/os/parallel.h"

enum {
    BLOCK = 256,
    SLOTS_MIN = 1 << 10,
    SLOTS_SPARSE = 1 << 16,    /* a table up to this size stays in cache, and is kept emptier */
    SLOTS_QUADRUPLE = 1 << 24, /* and up to this size it grows fourfold */
    SLOTS_MAX_BITS = 31,
    TASK_KEYS = 64 * BLOCK,
    TASK_SLOTS = 512 << 10, /* a huge page of them */
    PAGE_SLOTS = 1 << 10,
    CACHE_LINE = 64,
    TEXT_PIECE = 8 << 10,
    CACHED_BYTES = 256 << 10, /* so much is likely to be in the cache already */
};

static size_t slots_for(size_t keys)
{
    size_t slots = SLOTS_MIN;

    while (keys > slots / (slots < SLOTS_SPARSE ? 16 : 2))
        slots *= slots < SLOTS_QUADRUPLE ? 4 : 2;
    return slots;
}

/*
 * A local copy of the table's fields, so that the compiler need not reload them after each store.
 */
struct view {
    uint32_t *slots;
    char *entries;
    size_t stride;
    uint32_t mask;
    bool has_text; /* of long keys, and too much of it for the cache */
};

static inline struct view view_of(const struct key_table *table)
{
    return (struct view){ table->slots.items, table->entries.items, key_table_stride(table),
                          table->mask, table->text.held > CACHED_BYTES };
}

static inline struct key *entry_at(struct view view, size_t id)
{
    return (struct key *)(view.entries + id * view.stride);
}

static inline uint32_t slot_of(struct view view, uint32_t hash, size_t id)
{
    return (hash & ~view.mask) | (uint32_t)(id + 1);
}

/* A free slot is 0, which gives KEY_ABSENT. */
static inline uint32_t id_in(struct view view, uint32_t slot)
{
    return (slot & view.mask) - 1;
}

/* From `at` on, the first slot that is free or has the hash's upper bits. */
static inline uint32_t scan(struct view view, uint32_t at, uint32_t hash)
{
    for (at &= view.mask; view.slots[at] && (view.slots[at] ^ hash) > view.mask;)
        at = (at + 1) & view.mask;
    return at;
}

/* Where the key is, or else the free slot where it belongs. */
static inline uint32_t *probe(struct view view, struct key key, uint32_t hash)
{
    uint32_t at = scan(view, hash, hash);

    while (view.slots[at] && !key_equal(*entry_at(view, id_in(view, view.slots[at])), key))
        at = scan(view, at + 1, hash);
    return &view.slots[at];
}

static bool renew_slots(struct key_table *table, size_t count)
{
    slab_release(&table->slots);
    table->mask = 0;
    if (count > (size_t)1 << SLOTS_MAX_BITS ||
        !slab_reserve(&table->slots, count * sizeof(uint32_t)))
        return false;
    table->mask = (uint32_t)(count - 1);
    return true;
}

static inline void hash_entries(struct view view, size_t first, size_t count, uint32_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        hashes[i] = key_hash(*entry_at(view, first + i));
        __builtin_prefetch(&view.slots[hashes[i] & view.mask], 1);
    }
}

static bool rehash(struct key_table *table, size_t count)
{
    if (!renew_slots(table, count))
        return false;
    slab_populate(&table->slots, count * sizeof(uint32_t));

    struct view view = view_of(table);

    for (size_t first = 0; first < table->count; first += BLOCK) {
        size_t some = min_size(BLOCK, table->count - first);
        uint32_t hashes[BLOCK];

        hash_entries(view, first, some, hashes);
        for (size_t i = 0; i < some; i++) {
            uint32_t at = hashes[i] & view.mask;

            while (view.slots[at])
                at = (at + 1) & view.mask;
            view.slots[at] = slot_of(view, hashes[i], first + i);
        }
    }
    return true;
}

static bool make_room(struct key_table *table, size_t more)
{
    size_t count = table->count + more;

    if (!slab_reserve(&table->entries, count * key_table_stride(table)))
        return false;
    if (table->mask >= SLOTS_SPARSE && count <= table->mask / 2)
        return true;
    return slots_for(count) - 1 <= table->mask || rehash(table, slots_for(count));
}

static inline void prefetch_bytes(const char *bytes, size_t len)
{
    __builtin_prefetch(bytes);
    for (size_t at = CACHE_LINE; UNLIKELY(at < len); at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + len - 1);
}

void key_table_prefetch(const struct key_table *table, const uint32_t *ids, size_t count)
{
    if (table->count * key_table_stride(table) < CACHED_BYTES)
        return;
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(key_table_payload(table, ids[i]), table->payload);
}

static inline void guess(struct view view, const struct key *restrict keys, size_t count,
                         uint32_t *restrict hashes, uint32_t *restrict ids)
{
    for (size_t i = 0; i < count; i++) {
        hashes[i] = key_hash(keys[i]);
        __builtin_prefetch(&view.slots[hashes[i] & view.mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = view.slots[scan(view, hashes[i], hashes[i])];

        ids[i] = id_in(view, slot);
        prefetch_bytes((const char *)entry_at(view, ids[i] + !slot), view.stride);
    }
    for (size_t i = 0; view.has_text && i < count; i++) {
        const struct key *held = entry_at(view, ids[i] + (ids[i] == KEY_ABSENT));

        __builtin_prefetch(held->bytes);
        __builtin_prefetch(held->bytes + min_size(key_text(held).len, CACHE_LINE));
    }
}

static inline bool is_right(struct view view, struct key key, uint32_t guessed)
{
    return LIKELY(guessed != KEY_ABSENT) && key_equal(*entry_at(view, guessed), key);
}

/*
 * The fast path for a table in the cache. It stops at the first new key, and gives how many it
 * found.
 */
static size_t find_at_home(struct view view, const struct key *restrict keys, size_t count,
                           uint32_t *restrict ids)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = key_hash(keys[i]), slot = view.slots[hash & view.mask];

        if (UNLIKELY(!slot || !key_equal(*entry_at(view, id_in(view, slot)), keys[i]))) {
            slot = *probe(view, keys[i], hash);
            if (!slot)
                return i;
        }
        ids[i] = id_in(view, slot);
    }
    return count;
}

/* As key_keep, but with no gaps for alignment. */
static inline bool keep_text(struct key_table *table, struct key *key)
{
    struct str text = key_text(key);

    if (!key_is_long(*key) || UNLIKELY(text.len > TEXT_PIECE / 16))
        return !key_is_long(*key) || key_keep(key, &table->text);
    if (UNLIKELY(text.len > table->text_room)) {
        table->text_room = 0;
        table->text_next = arena_alloc(&table->text, TEXT_PIECE + PADDING);
        if (!table->text_next)
            return false;
        table->text_room = TEXT_PIECE;
    }
    key->bytes = table->text_next;
    table->text_next = copy_padded(table->text_next, text.bytes, text.len);
    table->text_room -= text.len;
    return true;
}

static bool add_block(struct key_table *table, const struct key *keys, size_t count, uint32_t *ids)
{
    if (!make_room(table, count))
        return false;

    struct view view = view_of(table);
    uint32_t hashes[BLOCK];
    size_t found = view.mask < SLOTS_SPARSE ? find_at_home(view, keys, count, ids) : 0;

    keys += found;
    ids += found;
    count -= found;
    guess(view, keys, count, hashes, ids);
    for (size_t i = 0; i < count; i++) {
        if (is_right(view, keys[i], ids[i]))
            continue;

        uint32_t *slot = probe(view, keys[i], hashes[i]);

        if (!*slot) {
            struct key *kept = entry_at(view, table->count);

            *kept = keys[i];
            if (!keep_text(table, kept))
                return false;
            *slot = slot_of(view, hashes[i], table->count++);
        }
        ids[i] = id_in(view, *slot);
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

bool key_table_extend(struct key_table *table, size_t count, size_t text_len, char **text)
{
    *text = text_len ? arena_alloc(&table->text, text_len) : NULL;
    if ((text_len && !*text) ||
        !slab_reserve(&table->entries, (table->count + count) * sizeof(struct key)))
        return false;
    table->count += count;
    return true;
}

struct bulk_load {
    const struct key_table *table;
    atomic_bool repeats;
};

/* A page is written before it is read, or it would fault twice. */
static bool touch_slots(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct view view = view_of(arg);
    size_t end = min_size((task + 1) * TASK_SLOTS, (size_t)view.mask + 1);

    for (size_t at = task * TASK_SLOTS; at < end; at += PAGE_SLOTS)
        view.slots[at] = 0;
    return true;
}

/* Take a slot that other threads may be after too. False if an equal key has one. */
static inline bool claim_slot(struct view view, uint32_t hash, size_t id)
{
    for (uint32_t at = hash;; at++) {
        _Atomic uint32_t *slot = (_Atomic uint32_t *)&view.slots[at & view.mask];
        uint32_t held = atomic_load_explicit(slot, memory_order_relaxed);

        if (!held && atomic_compare_exchange_strong(slot, &held, slot_of(view, hash, id)))
            return true;
        if ((held ^ hash) <= view.mask &&
            key_equal(*entry_at(view, id_in(view, held)), *entry_at(view, id)))
            return false;
    }
}

static bool claim_slots(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct bulk_load *load = arg;
    struct view view = view_of(load->table);
    size_t end = min_size((task + 1) * TASK_KEYS, load->table->count);

    for (size_t first = task * TASK_KEYS; first < end && !load->repeats; first += BLOCK) {
        size_t some = min_size(BLOCK, end - first);
        uint32_t hashes[BLOCK];

        hash_entries(view, first, some, hashes);
        for (size_t i = 0; i < some; i++)
            if (!claim_slot(view, hashes[i], first + i))
                load->repeats = true;
    }
    return true;
}

/* Add the keys again, in place: no key moves to a later entry. */
static bool drop_repeats(struct key_table *table, struct context *context, uint32_t *ids,
                         struct error *err)
{
    size_t count = table->count;
    struct arena text = table->text;
    bool ok = true;

    table->count = 0;
    table->text = (struct arena){ 0 };
    table->text_room = 0;
    memset(table->slots.items, 0, ((size_t)table->mask + 1) * sizeof(uint32_t));
    for (size_t first = 0; ok && first < count; first += BLOCK) {
        size_t some = min_size(BLOCK, count - first);
        struct key keys[BLOCK];

        memcpy(keys, key_table_key(table, first), some * sizeof *keys);
        ok = context_check(context, err) &&
             (add_block(table, keys, some, ids + first) || error_memory(err));
    }
    arena_release(&text);
    return ok;
}

bool key_table_hash_all(struct key_table *table, struct context *context, struct slab *ids,
                        struct error *err)
{
    struct bulk_load load = { table };

    if (!renew_slots(table, slots_for(table->count)))
        return error_memory(err);
    if (!parallel_for(context, table->mask / TASK_SLOTS + 1, touch_slots, table, err) ||
        !parallel_for(context, table->count / TASK_KEYS + 1, claim_slots, &load, err))
        return false;
    if (!load.repeats)
        return true;
    if (!slab_reserve(ids, table->count * sizeof(uint32_t)))
        return error_memory(err);
    return drop_repeats(table, context, ids->items, err);
}

static void find_block(struct view view, const struct key *keys, size_t count, uint32_t *ids)
{
    uint32_t hashes[BLOCK], guessed[BLOCK];
    size_t some = 0;

    guess(view, keys, count, hashes, ids);
    /* The keys with a guess are listed without a branch, as a join may match any share of them. */
    for (size_t i = 0; i < count; i++) {
        guessed[some] = (uint32_t)i;
        some += ids[i] != KEY_ABSENT;
    }
    for (const uint32_t *i = guessed; i < guessed + some; i++)
        if (!is_right(view, keys[*i], ids[*i]))
            ids[*i] = id_in(view, *probe(view, keys[*i], hashes[*i]));
}

void key_table_find(const struct key_table *table, const struct key *keys, size_t count,
                    uint32_t *ids)
{
    for (size_t i = 0; !table->count && i < count; i++)
        ids[i] = KEY_ABSENT;
    for (size_t done = 0; table->count && done < count; done += BLOCK)
        find_block(view_of(table), keys + done, min_size(BLOCK, count - done), ids + done);
}

bool key_table_pick_new(struct key_table *table, const struct key *keys, bool add,
                        uint32_t *selection, size_t *count)
{
    uint32_t wanted = add ? (uint32_t)table->count : KEY_ABSENT;
    size_t kept = 0;

    if (!add)
        key_table_find(table, keys, *count, selection);
    else if (!key_table_add(table, keys, *count, selection))
        return false;
    for (size_t row = 0; row < *count; row++) {
        bool is_new = selection[row] == wanted;

        selection[kept] = (uint32_t)row;
        kept += is_new;
        wanted += is_new && add;
    }
    *count = kept;
    return true;
}

/* No real id has the top bit. */
bool any_absent(const uint32_t *ids, size_t count)
{
    uint64_t all = count % 2 ? ids[count - 1] : 0;

#pragma GCC unroll 4
    for (size_t pair = 0; pair < count / 2; pair++)
        all |= load_u64(ids + 2 * pair);
    return all & (UINT64_C(1) << 63 | UINT64_C(1) << 31);
}

const uint32_t *absent_rows(const uint32_t *ids, size_t count, size_t *absent, struct arena *arena)
{
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, count);
    size_t found = 0, end = rows && any_absent(ids, count) ? count : 0;

    for (size_t row = 0; row < end; row++) {
        rows[found] = (uint32_t)row;
        found += ids[row] == KEY_ABSENT;
    }
    *absent = found;
    return rows;
}

size_t key_table_bytes(const struct key_table *table)
{
    return slots_for(table->count + BLOCK) * sizeof(uint32_t) +
           table->count * key_table_stride(table) + table->text.held +
           direct_index_bytes(&table->direct);
}

void key_table_clear(struct key_table *table)
{
    if (!table->count)
        return;
    memset(table->slots.items, 0, ((size_t)table->mask + 1) * sizeof(uint32_t));
    if (table->payload)
        memset(table->entries.items, 0, table->count * key_table_stride(table));
    arena_reset(&table->text);
    table->text_room = 0;
    direct_index_release(&table->direct);
    table->count = 0;
}

void key_table_release(struct key_table *table)
{
    slab_release(&table->slots);
    slab_release(&table->entries);
    arena_release(&table->text);
    direct_index_release(&table->direct);
    *table = (struct key_table){ .payload = table->payload };
}
