/*
 * The spelling that equal values share. It is only compared, never read: a scalar is its length and
 * text, and a list or a map its parts between two marks that are no length.
 */
#include "format/json/json.h"

#include "algo/hash/key.h"

#include <stdlib.h>

enum { MARK_NIL = -1, MARK_LIST = -2, MARK_MAP = -3, MARK_END = -4 };

struct member {
    struct value key, value;
    size_t place;
};

static void put_mark(struct buf *out, int32_t mark)
{
    buf_add(out, &mark, sizeof mark);
}

static int by_key(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    int order = str_compare(value_str(x->key), value_str(y->key));

    return order ? order : (x->place > y->place) - (x->place < y->place);
}

static void put_text(struct buf *out, struct str text)
{
    put_mark(out, (int32_t)text.len);
    buf_add_str(out, text);
}

static bool put_members(struct buf *out, struct arena *arena, struct value map)
{
    struct json_walk walk = json_walk(arena, map);
    struct member *members = NULL;
    size_t count = 0;

    for (; json_next(&walk); count++) {
        if (!(members = arena_grow(arena, members, count, sizeof *members)))
            return false;
        members[count] = (struct member){ walk.key, walk.value, count };
    }
    if (count)
        qsort(members, count, sizeof *members, by_key);
    for (const struct member *m = members; count--; m++) {
        bool overridden = count && str_equal(value_str(m->key), value_str(m[1].key));

        if (overridden || value_is_nil(m->value))
            continue;
        put_text(out, value_str(m->key));
        if (!json_canonical(out, arena, m->value))
            return false;
    }
    return !walk.failed;
}

static bool put_items(struct buf *out, struct arena *arena, struct value list)
{
    struct json_walk walk = json_walk(arena, list);

    while (json_next(&walk))
        if (!json_canonical(out, arena, walk.value))
            return false;
    return !walk.failed;
}

bool json_canonical(struct buf *out, struct arena *arena, struct value value)
{
    if (value.kind != VALUE_MAP && value.kind != VALUE_LIST) {
        struct number_text room;
        struct str text = value_text(value_has_text(value) ? key_part(value) : value, &room);

        if (value_is_nil(value))
            put_mark(out, MARK_NIL);
        else
            put_text(out, text);
        return !out->failed;
    }
    put_mark(out, value.kind == VALUE_MAP ? MARK_MAP : MARK_LIST);
    bool ok = (value.kind == VALUE_MAP ? put_members : put_items)(out, arena, value);

    put_mark(out, MARK_END);
    return ok && !out->failed;
}
