#include "format/json/descend.h"

static void add_step(struct json_descent *descent, const struct json_walk *walk)
{
    struct buf *path = &descent->path;

    if (!walk->map) {
        buf_add_text(path, "[]");
    } else if (!descent->as_pointer) {
        buf_add_byte(path, '.');
        buf_add_str(path, value_str(walk->key));
    } else {
        buf_add_byte(path, '/');
        for (const char *c = walk->key.bytes; c < walk->key.bytes + walk->key.len; c++)
            buf_add_str(path, *c == '~' ? STR("~0") : *c == '/' ? STR("~1") : (struct str){ c, 1 });
    }
}

bool json_descend(struct json_descent *descent, struct value value)
{
    if (!buf_reserve(&descent->path, 1) || descent->path.failed || !descent->visit(descent, value))
        return false;
    if (value.kind != VALUE_MAP && (value.kind != VALUE_LIST || !descent->into_lists))
        return true;

    struct json_walk walk = json_walk(descent->arena, value);

    for (size_t len = descent->path.len; json_next(&walk); descent->path.len = len) {
        add_step(descent, &walk);
        if (!json_descend(descent, walk.value))
            return false;
    }
    return !walk.failed;
}
