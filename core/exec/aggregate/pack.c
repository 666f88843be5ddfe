/*
 * A group without its key, as bytes that can be spilled:
 *
 *     start   states   the EDN twins of its keys   the bytes of its blobs
 *
 * Most words of the first two hold small numbers. So each part is a byte for each word, which says
 * how many of that word's bytes count, and then only those.
 */
#include "exec/aggregate/internal.h"

static char *pack_words(char *to, const void *words, size_t size)
{
    char *widths = to;

    to += size / sizeof(uint64_t);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = load_u64((const char *)words + at);
        unsigned width = sizeof(uint32_t) * ((word != 0) + (word > UINT32_MAX));

        *widths++ = (char)width;
        memcpy(to, &word, sizeof word);
        to += width;
    }
    return to;
}

static const char *unpack_words(const char *from, void *words, size_t size)
{
    static const uint64_t window[2] = { UINT64_MAX, 0 };
    const unsigned char *widths = (const unsigned char *)from;

    from += size / sizeof(uint64_t);
    for (size_t at = 0; at < size; at += sizeof(uint64_t), from += *widths++) {
        uint64_t word = load_u64(from) & load_u64((const char *)&window[1] - *widths);

        memcpy((char *)words + at, &word, sizeof word);
    }
    return from;
}

static size_t kept_keys(const struct grouping *grouping)
{
    return grouping->plan.bare ? 0 : grouping->plan.key_width;
}

static struct blob *blob_of(const struct grouping *grouping, const struct group *group, size_t nth)
{
    return (struct blob *)(group->states + grouping->blob_offsets[nth]);
}

void group_pack(const struct grouping *grouping, const struct group *group, struct buf *out)
{
    size_t size = grouping->start_size + grouping->states_size;
    char *to = buf_reserve(out, size + size / sizeof(uint64_t));

    if (!to)
        return;
    to = pack_words(to, group->start, grouping->start_size);
    out->len = (size_t)(pack_words(to, group->states, grouping->states_size) - out->bytes);
    for (size_t c = 0; c < kept_keys(grouping); c++) {
        struct value key = group->start->keys[c];

        if (UNLIKELY(key.flags & VALUE_EDN_TWIN))
            buf_add(out, key.bytes, value_extent(key));
    }
    for (size_t b = 0; b < grouping->blob_count; b++)
        if (blob_of(grouping, group, b)->len)
            buf_add_str(out, blob_str(*blob_of(grouping, group, b)));
}

bool group_unpack(const struct grouping *grouping, const char *from, const struct group *group,
                  struct pool *pool)
{
    from = unpack_words(from, group->start, grouping->start_size);
    from = unpack_words(from, group->states, grouping->states_size);
    for (size_t c = 0; c < kept_keys(grouping); c++) {
        struct value *key = &group->start->keys[c];

        if (LIKELY(!(key->flags & VALUE_EDN_TWIN)))
            continue;
        key->bytes = from;
        from += value_extent(*key);
        if (!(key->bytes = arena_str(&pool->arena, str_between(key->bytes, from)).bytes))
            return false;
    }
    for (size_t b = 0; b < grouping->blob_count; b++) {
        struct blob *blob = blob_of(grouping, group, b);
        struct str bytes = { from, blob->len };

        *blob = (struct blob){ 0 };
        if (bytes.len && !blob_append(blob, bytes, pool))
            return false;
        from += bytes.len;
    }
    return true;
}
