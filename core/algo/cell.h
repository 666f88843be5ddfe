/*
 * A value as a tag and some bytes, for rows and batches that are put away. The tag is its kind and
 * its flags. A computed number is its eight bytes; a value with a twin is followed by its own
 * length.
 */
#pragma once

#include "batch/value.h"

enum { CELL_FLAGS_SHIFT = 4, CELL_KIND_MASK = (1 << CELL_FLAGS_SHIFT) - 1 };

static inline char cell_tag(struct value v)
{
    return (char)(v.kind | v.flags << CELL_FLAGS_SHIFT);
}

static inline size_t cell_size(struct value v)
{
    if (!value_has_text(v))
        return sizeof v.integer;
    return UNLIKELY(v.flags & VALUE_EDN_TWIN) ? value_extent(v) + sizeof v.len : v.len;
}

/* Into padded room; gives the end. */
static inline char *cell_put(char *to, struct value v)
{
    if (!value_has_text(v))
        return mempcpy(to, &v.integer, sizeof v.integer);
    to = copy_padded(to, v.bytes, value_extent(v));
    return UNLIKELY(v.flags & VALUE_EDN_TWIN) ? mempcpy(to, &v.len, sizeof v.len) : to;
}

static inline struct value cell_at(struct str bytes, char tag)
{
    struct value v = { .bytes = bytes.bytes,
                       (uint32_t)bytes.len,
                       (uint8_t)tag & CELL_KIND_MASK,
                       (uint8_t)tag >> CELL_FLAGS_SHIFT };

    if (!value_has_text(v))
        v = (struct value){ .integer = (int64_t)load_u64(v.bytes), 0, v.kind, v.flags };
    else if (UNLIKELY(v.flags & VALUE_EDN_TWIN))
        v.len = (uint32_t)load_u64(v.bytes + v.len - sizeof v.len);
    return v;
}
