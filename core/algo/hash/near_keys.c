#include "algo/hash/near_keys.h"

#include "base/simd/lanes.h"
#include "base/unicode.h"

enum { MOST_KEYS = 1 << 17, SHOWN_BYTES = 60 };

static inline lanes is_nul_or_beyond_ascii(lanes bytes)
{
    return ~lanes_within(bytes, 1, 0x7f);
}

static inline bool part_is_normal(struct str part)
{
    return !part.len ||
           (part.bytes[0] > ' ' && part.bytes[part.len - 1] > ' ' &&
            span_until(part, is_nul_or_beyond_ascii) == part.len) ||
           text_is_surely_normal(part);
}

/* The first column of a key that may not be normal; NULL bytes if there is none. */
static inline struct str odd_part(const struct key *key, size_t width)
{
    struct str text = key_text(key);
    const char *from = text.bytes;

    for (size_t c = 0; c < width; c++) {
        struct str part = width == 1 ? text : value_str(varstr_take(&from));

        if (!part_is_normal(part))
            return part;
    }
    return (struct str){ 0 };
}

/* A short key holds its own text, which must be padded to be read. */
struct padded_key {
    struct key key;
    char padding[PADDING];
};

static const struct key *normal_key(const struct key *key, size_t width, struct arena *arena)
{
    struct value *parts = ARENA_ARRAY(arena, struct value, width);
    const struct value **columns = ARENA_ARRAY(arena, const struct value *, width);

    if (!parts || !columns)
        return NULL;
    key_split(key, width, parts);
    for (size_t c = 0; c < width; c++) {
        parts[c] = value_of_text(parts[c].kind, text_normalize(arena, value_str(parts[c])));
        columns[c] = &parts[c];
        if (!parts[c].bytes)
            return NULL;
    }
    return keys_of(arena, columns, width, 1, KEYS_BY_TEXT);
}

static void note(struct near_keys *near, const struct key *odd)
{
    struct padded_key held = { *odd };
    struct str part = odd_part(&held.key, near->width);

    if (atomic_exchange(&near->noted, true))
        return;
    part.len = min_size(part.len, SHOWN_BYTES);
    context_note(near->context,
                 "keys that differ only by surrounding space, NULs or Unicode composition do not "
                 "match, such as \"%.*s\"; normalize(x) removes those differences",
                 STR_ARG(part));
}

static bool table_has(const struct key_table *table, const struct key *key, uint32_t *id)
{
    key_table_find(table, key, 1, id);
    return *id != KEY_ABSENT;
}

/* Note a key that is near another. Sets *normal to its normal form if that differs, else NULL. */
static bool examine(struct near_keys *near, const struct key *key, struct arena *arena,
                    const struct key **normal)
{
    uint32_t id;

    *normal = NULL;
    if (!odd_part(key, near->width).bytes)
        return true;

    const struct key *made = normal_key(key, near->width, arena);

    if (!made || key_equal(*made, *key))
        return made;
    *normal = made;
    for (size_t t = 0; t < near->table_count; t++)
        if (table_has(near->tables[t], made, &id))
            note(near, key);
    if (table_has(&near->odd, made, &id) &&
        !key_equal(*key, *(const struct key *)key_table_payload(&near->odd, id)))
        note(near, key);
    return true;
}

static bool scan_table(struct near_keys *near, const struct key_table *table, struct arena *arena)
{
    size_t count = min_size(table->count, MOST_KEYS / near->table_count);
    struct padded_key held = { 0 };

    for (size_t i = 0; i < count && !near->noted; i++) {
        const struct key *normal;
        uint32_t id;

        held.key = *key_table_key(table, i);
        if (!examine(near, &held.key, arena, &normal))
            return false;
        if (!normal)
            continue;
        if (!key_table_add(&near->odd, normal, 1, &id))
            return false;
        *(struct key *)key_table_payload(&near->odd, id) = held.key;
        arena_reset(arena);
    }
    return true;
}

bool near_keys_scan(struct near_keys *near)
{
    struct arena arena = { 0 };
    bool ok = true;

    near->odd.payload = sizeof(struct key);
    for (size_t t = 0; ok && t < near->table_count; t++)
        ok = scan_table(near, near->tables[t], &arena);
    arena_release(&arena);
    return ok;
}

bool near_keys_probe(struct near_keys *near, const struct key *keys, const uint32_t *ids,
                     size_t count, struct arena *arena)
{
    if (near->noted || atomic_fetch_add(&near->seen, count) >= MOST_KEYS)
        return true;
    for (size_t i = 0; i < count; i++) {
        const struct key *normal;
        uint32_t id;

        if (ids[i] != KEY_ABSENT || key_is_nil(keys[i]))
            continue;
        if (!examine(near, &keys[i], arena, &normal))
            return false;
        if (!normal && table_has(&near->odd, &keys[i], &id))
            note(near, key_table_payload(&near->odd, id));
    }
    return true;
}

void near_keys_release(struct near_keys *near)
{
    key_table_release(&near->odd);
}

bool note_near_keys(struct near_keys near)
{
    bool ok = near_keys_scan(&near);

    near_keys_release(&near);
    return ok;
}
