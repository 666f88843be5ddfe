/*
 * count_distinct. Each group has a hash set of its own, as most are too small for a key_table.
 *
 * Its members are keys, with two more forms for integers, however those were given. Ids tend to lie
 * close together, so a block of 32 small integers shares one slot, with a bit for each:
 *
 *   block     32 bits that are its members | the low 24 of its number     | 001 and the high 5
 *   integer   any other, whole                                            | 0x48
 */
#include "algo/hash/key.h"
#include "base/digits.h"
#include "expr/aggregates/aggregate.h"

enum {
    SLOTS_MIN = 2,
    QUADRUPLE_FROM = 1 << 6, /* between these sizes, a set of narrow slots grows fourfold */
    QUADRUPLE_TO = 1 << 16,
    PREFETCH_AHEAD = 16,
    BLOCK_SIZE = 32,
    BLOCK_NUMBER_BITS = 29,
};

/* A slot is one word until a key comes that does not fit one, and from then on a whole key. */
struct set {
    struct blob slots; /* in review, the last item */
    uint64_t count;    /* of values */
    uint64_t used : 63, wide : 1;
};

#define LAST_BYTE (UINT64_C(0xff) << 56)
#define INTEGER_TAIL (UINT64_C(0x48) << 56)

/* Members */

/* A key of up to seven bytes leaves the last byte of its head free for that of its tail. */
static inline struct key key_of_word(uint64_t word)
{
    return (struct key){ .head = word & ~LAST_BYTE, .tail = word & LAST_BYTE };
}

static inline struct key member_of_integer(int64_t n)
{
    uint64_t block = (uint64_t)n / BLOCK_SIZE;

    if (block >> BLOCK_NUMBER_BITS)
        return (struct key){ .head = (uint64_t)n, .tail = INTEGER_TAIL };
    return key_of_word((block | 1 << BLOCK_NUMBER_BITS) << BLOCK_SIZE | 1U << n % BLOCK_SIZE);
}

/* The bits of its head that are not part of its identity. */
static inline uint64_t block_bits(struct key member)
{
    return member.tail >> (BLOCK_SIZE + BLOCK_NUMBER_BITS) == 1 ? UINT32_MAX : 0;
}

/*
 * The high bits of the hash choose the slot, so one set drains into another in order. Fibonacci
 * hashing spreads a run of blocks evenly, with almost no collisions.
 */
static inline size_t home_of(struct key member, size_t slots)
{
    uint32_t hash = block_bits(member)
                        ? (uint32_t)((member.head | member.tail) >> BLOCK_SIZE) * 0x9e3779b9
                        : key_hash(member);

    return (size_t)((unsigned __int128)hash * slots >> 32);
}

static inline bool needs_wide_slot(struct key member)
{
    return member.tail >= (uint64_t)sizeof member.head << 56 && !block_bits(member) &&
           !key_is_nil(member);
}

/* A free slot is all zeros. So is the key of "", which is therefore held as nil's. */
static inline bool is_free(struct key slot)
{
    return !slot.tail;
}

/* In these, nil, which is not counted, gives a free slot. They give NULL where memory runs out. */

static const struct key *members_of_values(const struct value *values, size_t count,
                                           struct arena *arena)
{
    const struct key *keys = keys_of(arena, &values, 1, count, KEYS_BY_TEXT);
    struct key *members = keys ? ARENA_ARRAY(arena, struct key, count) : NULL;
    int64_t n;

    for (size_t i = 0; members && i < count; i++) {
        if (text_is_printed_integer(key_text(&keys[i]), &n))
            members[i] = member_of_integer(n);
        else
            members[i] = key_is_nil(keys[i]) ? KEY_EMPTY : is_free(keys[i]) ? KEY_NIL : keys[i];
    }
    return members;
}

static const struct key *members_of_integers(struct vector integers, size_t first, size_t count,
                                             struct arena *arena)
{
    struct key *members = ARENA_ARRAY(arena, struct key, count);

    for (size_t i = 0, row = first; members && i < count; i++, row++)
        members[i] =
            vector_is_valid(&integers, row) ? member_of_integer(integers.integers[row]) : KEY_EMPTY;
    return members;
}

/* Where all rows go to one set, a dictionary's entry is added only once. */
static const struct key *members_of_entries(const struct aggregate_rows *rows, size_t *count)
{
    const struct vector coded = rows->vectors[0];
    bool once = !rows->groups && coded.entry_count < *count;
    struct value *values = ARENA_ARRAY(rows->batch->arena, struct value, *count);
    bool *taken = ARENA_ZEROS(rows->batch->arena, bool, once ? coded.entry_count : 0);

    if (!values || !taken)
        return NULL;
    *count = 0;
    for (size_t row = rows->first, end = rows->end; row < end; row++) {
        if (once && taken[coded.codes[row]])
            continue;
        if (once)
            taken[coded.codes[row]] = true;
        values[(*count)++] = coded.entries[coded.codes[row]];
    }
    return members_of_values(values, *count, rows->batch->arena);
}

static const struct key *members_of(const struct aggregate_rows *rows, size_t *count)
{
    *count = rows->end - rows->first;
    if (rows->values[0])
        return members_of_values(rows->values[0] + rows->first, *count, rows->batch->arena);
    if (rows->vectors[0].type == VECTOR_DICTIONARY)
        return members_of_entries(rows, count);
    return members_of_integers(rows->vectors[0], rows->first, *count, rows->batch->arena);
}

/* Sets. Loops pass a constant for `wide`, and are thus compiled for each width. */

static ALWAYS_INLINE size_t slot_bytes(bool wide)
{
    return wide ? sizeof(struct key) : sizeof(uint64_t);
}

static ALWAYS_INLINE size_t slot_count(const struct set *set, bool wide)
{
    return set->slots.len / slot_bytes(wide);
}

static ALWAYS_INLINE struct key slot_get(const char *slots, bool wide, size_t at)
{
    return wide ? ((const struct key *)slots)[at] : key_of_word(((const uint64_t *)slots)[at]);
}

static ALWAYS_INLINE void slot_put(char *slots, bool wide, size_t at, struct key member)
{
    if (wide)
        ((struct key *)slots)[at] = member;
    else
        ((uint64_t *)slots)[at] = member.head | member.tail;
}

/* The set must have room. Gives the member's slot if that was free, and else NULL. */
static ALWAYS_INLINE void *insert(struct set *set, bool wide, struct key member)
{
    char *slots = set->slots.bytes;
    size_t mask = slot_count(set, wide) - 1, at = home_of(member, mask + 1);
    uint64_t bits = block_bits(member);

    for (; !is_free(slot_get(slots, wide, at)); at = (at + 1) & mask) {
        struct key held = slot_get(slots, wide, at);

        if ((held.tail == member.tail && !((held.head ^ member.head) & ~bits)) ||
            (wide && key_equal(held, member))) {
            set->count += (uint64_t)__builtin_popcountll(member.head & ~held.head & bits);
            held.head |= member.head & bits;
            slot_put(slots, wide, at, held);
            return NULL;
        }
    }
    slot_put(slots, wide, at, member);
    set->count += bits ? (uint64_t)__builtin_popcountll(member.head & bits) : 1;
    set->used++;
    return slots + at * slot_bytes(wide);
}

/* The members are first packed without a branch, as which slots are free is unpredictable. */
static ALWAYS_INLINE void move_members(struct set *into, bool wide, struct set *from,
                                       bool from_wide)
{
    char *slots = from->slots.bytes;
    struct set ours = *into; /* so that the counts can stay in registers */
    size_t count = 0;

    for (size_t at = 0, end = slot_count(from, from_wide); at < end; at++) {
        struct key member = slot_get(slots, from_wide, at);

        slot_put(slots, from_wide, count, member);
        count += !is_free(member);
    }
    for (size_t i = 0; i < count; i++)
        insert(&ours, wide, slot_get(slots, from_wide, i));
    *into = ours;
}

/* Empty one set into another, which has room and is at least as wide. */
static void drain(struct set *into, struct set *from)
{
    if (from->wide)
        move_members(into, true, from, true);
    else if (into->wide)
        move_members(into, true, from, false);
    else
        move_members(into, false, from, false);
    blob_release(&from->slots);
}

static inline bool has_room(size_t slots, size_t used)
{
    return 3 * used <= 2 * slots;
}

static bool reserve(struct set *set, size_t used, bool wide, struct pool *pool)
{
    struct set larger = { .wide = wide || set->wide };
    size_t slots = max_size(slot_count(set, set->wide), SLOTS_MIN);

    while (!has_room(slots, used))
        slots *= !larger.wide && slots >= QUADRUPLE_FROM && slots < QUADRUPLE_TO ? 4 : 2;
    if (slots * slot_bytes(larger.wide) == set->slots.len)
        return true;
    if (!blob_zeros(&larger.slots, slots * slot_bytes(larger.wide), pool))
        return false;
    drain(&larger, set);
    *set = larger;
    return true;
}

static inline bool set_add(struct set *set, struct key member, struct pool *pool)
{
    if (UNLIKELY(!has_room(slot_count(set, set->wide), set->used + 1ULL) ||
                 (!set->wide && needs_wide_slot(member))) &&
        !reserve(set, set->used + 1ULL, needs_wide_slot(member), pool))
        return false;
    if (!set->wide) {
        insert(set, false, member);
        return true;
    }

    struct key *added = insert(set, true, member);

    return !added || !key_is_long(member) || key_keep(added, &pool->arena);
}

/* The aggregate */

static bool set_update(const struct aggregate_rows *given, struct error *err)
{
    const struct aggregate_rows rows = *given;
    size_t count;
    const struct key *members = members_of(given, &count);

    if (!members)
        return error_memory(err);
    for (size_t i = 0; i < count + PREFETCH_AHEAD; i++) {
        const struct set *later = i < count ? aggregate_state(&rows, rows.first + i) : NULL;
        size_t now = i - PREFETCH_AHEAD;

        if (later && later->used)
            __builtin_prefetch(later->slots.bytes + home_of(members[i], later->slots.len));
        if (now < count && !is_free(members[now]) &&
            !set_add(aggregate_state(&rows, rows.first + now), members[now], rows.pool))
            return error_memory(err);
    }
    return true;
}

static bool set_merge(void *into, void *from, struct pool *pool)
{
    struct set *ours = into, *theirs = from;

    if (!theirs->used)
        return true;
    /* All at once: keys that come in hash order would pile up in a table that grew as they came. */
    if (!reserve(ours, (size_t)ours->used + theirs->used, theirs->wide, pool))
        return false;
    drain(ours, theirs);
    return true;
}

static bool set_result(void *state, UNUSED struct arena *arena, struct value *out,
                       UNUSED struct error *err)
{
    *out = value_int((int64_t)((struct set *)state)->count);
    return true;
}

/* An item is the key of one value's text. */
static bool spill_key(struct key key, struct buf *item, item_sink *sink, void *arg)
{
    item->len = 0;
    key_serialize(&key, item);
    return !item->failed && sink(arg, buf_str(item));
}

static bool spill_integer(int64_t n, struct buf *item, item_sink *sink, void *arg)
{
    char text[NUMBER_TEXT_MAX + PADDING] = "";

    return spill_key(key_of_text(str_between(text, print_int(text, n))), item, sink, arg);
}

static bool spill_member(struct key member, struct buf *item, item_sink *sink, void *arg)
{
    if (member.tail == INTEGER_TAIL)
        return spill_integer((int64_t)member.head, item, sink, arg);
    if (!block_bits(member))
        return spill_key(member, item, sink, arg);

    int64_t block = (int64_t)((member.head | member.tail) >> BLOCK_SIZE) - (1 << BLOCK_NUMBER_BITS);

    for (uint32_t bits = (uint32_t)member.head; bits; bits &= bits - 1)
        if (!spill_integer(block * BLOCK_SIZE + __builtin_ctz(bits), item, sink, arg))
            return false;
    return true;
}

static bool set_spill_items(void *state, item_sink *sink, void *arg)
{
    struct set *set = state;
    struct buf item = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < slot_count(set, set->wide); i++) {
        struct key member = slot_get(set->slots.bytes, set->wide, i);

        ok = is_free(member) || spill_member(member, &item, sink, arg);
    }
    buf_release(&item);
    blob_release(&set->slots);
    *set = (struct set){ 0 };
    return ok;
}

static bool set_merge_items(void *state, struct str item, struct pool *pool)
{
    struct set *set = state;

    if (str_equal(blob_str(set->slots), item))
        return true;
    set->count++;
    set->slots.len = 0;
    return blob_append(&set->slots, item, pool);
}

const struct aggregate aggregate_count_distinct = {
    .signature = {
        .name = "count_distinct",
        .synopsis = "count_distinct(x)",
        .help = "The exact number of distinct values. Values match by text, like keys. For very many values, approx_distinct is faster and uses almost no memory.",
        .examples = { { "i7 i007 i7 | reduce n = count_distinct(A)", "n\n2\n" } },
        .least = 1,
        .most = 1,
    },
    .ignores_order = true,
    .vector_types = VECTOR_INTEGER | VECTOR_DICTIONARY,
    .state_size = sizeof(struct set),
    .blobs = 1,
    .update = set_update,
    .merge = set_merge,
    .result = set_result,
    .spill_items = set_spill_items,
    .merge_items = set_merge_items,
};
