/*
 * A group without its key, as bytes that can be spilled:
 *
 *     start   states   the EDN twins of its keys   the bytes of its blobs
 *
 * Most words of the first two hold small numbers. So each part is a byte for each word, which says
 * how many of that word's bytes count, and then only those.
 */
#include "exec/aggregate/internal.h"

static char *shrink_words(char *to, const void *words, size_t size)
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

static const char *expand_words(const char *from, void *words, size_t size)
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

static size_t kept_keys(const struct hash_aggregate *aggregation)
{
    return aggregation->plan.bare ? 0 : aggregation->plan.key_width;
}

static struct blob *blob_of(const struct hash_aggregate *aggregation, const struct group *group,
                            size_t nth)
{
    return (struct blob *)(group->states + aggregation->blob_offsets[nth]);
}

void group_serialize(const struct hash_aggregate *aggregation, const struct group *group,
                     struct buf *out)
{
    size_t size = aggregation->start_size + aggregation->states_size;
    char *to = buf_reserve(out, size + size / sizeof(uint64_t));

    if (!to)
        return;
    to = shrink_words(to, group->start, aggregation->start_size);
    out->len = (size_t)(shrink_words(to, group->states, aggregation->states_size) - out->bytes);
    for (size_t c = 0; c < kept_keys(aggregation); c++) {
        struct value key = group->start->keys[c];

        if (UNLIKELY(key.flags & VALUE_EDN_TWIN))
            buf_add(out, key.bytes, value_extent(key));
    }
    for (size_t b = 0; b < aggregation->blob_count; b++)
        if (blob_of(aggregation, group, b)->len)
            buf_add_str(out, blob_str(*blob_of(aggregation, group, b)));
}

bool group_deserialize(const struct hash_aggregate *aggregation, const char *from,
                       const struct group *group, struct pool *pool)
{
    from = expand_words(from, group->start, aggregation->start_size);
    from = expand_words(from, group->states, aggregation->states_size);
    for (size_t c = 0; c < kept_keys(aggregation); c++) {
        struct value *key = &group->start->keys[c];

        if (LIKELY(!(key->flags & VALUE_EDN_TWIN)))
            continue;
        key->bytes = from;
        from += value_extent(*key);
        if (!(key->bytes = arena_str(&pool->arena, str_between(key->bytes, from)).bytes))
            return false;
    }
    for (size_t b = 0; b < aggregation->blob_count; b++) {
        struct blob *blob = blob_of(aggregation, group, b);
        struct str bytes = { from, blob->len };

        *blob = (struct blob){ 0 };
        if (bytes.len && !blob_append(blob, bytes, pool))
            return false;
        from += bytes.len;
    }
    return true;
}
