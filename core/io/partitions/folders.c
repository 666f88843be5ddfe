#include "io/partitions/folders.h"

#include "algo/hash/name_set.h"
#include "base/percent.h"

bool name_is_hidden(const char *name)
{
    if (*name != '_')
        return *name == '.' || str_starts_with(str_of(name), STR("~$")); /* Excel's lock */
    return !strchr(name, '=') && !str_starts_with(str_of(name), STR(NIL_PARTITION));
}

/* Move past the next folder that is written key=value. False if there is none. */
static bool next_folder(const char **path, struct str *key, struct str *value)
{
    for (const char *slash; (slash = strchr(*path, '/'));) {
        const char *start = *path, *equals = memchr(start, '=', (size_t)(slash - start));

        *path = slash + 1;
        if (equals && equals > start) {
            *key = str_between(start, equals);
            *value = str_between(equals + 1, slash);
            return true;
        }
    }
    return false;
}

static uint32_t add_key(struct name_set *keys, struct str key, struct arena *arena)
{
    struct str name = percent_decode(arena, key, "");

    return name.bytes ? name_set_add(keys, name) : NAME_SET_FAILED;
}

/* An empty cell would be nil, which has a spelling of its own here. */
static struct value value_of(struct str spelled, struct arena *arena)
{
    if (str_is(spelled, NIL_PARTITION))
        return value_nil();
    return value_of_text(spelled.len ? VALUE_CELL : VALUE_STRING,
                         percent_decode(arena, spelled, ""));
}

static bool read_values(struct partitions *partitions, struct name_set *keys,
                        const char *const *paths, size_t count, struct arena *arena)
{
    size_t width = partitions->keys.width;
    struct str key, spelled;

    partitions->values = (struct value *)values_repeat(arena, value_missing(), count * width);
    for (size_t file = 0; partitions->values && file < count; file++) {
        for (const char *path = paths[file]; next_folder(&path, &key, &spelled);) {
            uint32_t column = add_key(keys, key, arena);
            struct value value = value_of(spelled, arena);

            if (column == NAME_SET_FAILED || !value.bytes)
                return false;
            partitions->values[file * width + column] = value;
        }
    }
    return partitions->values;
}

/* The values of a key settle what they mean together, as the cells of a column do. */
static bool settle_types(struct partitions *partitions, size_t count, struct arena *arena)
{
    size_t width = partitions->keys.width;
    struct column_type *types = ARENA_ZEROS(arena, struct column_type, width);
    struct value *cells = ARENA_ARRAY(arena, struct value, count);

    if (!types || !cells)
        return false;
    for (size_t key = 0; key < width; key++) {
        for (size_t file = 0; file < count; file++)
            cells[file] = partition_of(partitions, file)[key];
        column_type_infer(&types[key], cells, count);
        for (size_t file = 0; file < count; file++)
            if (cells[file].kind == VALUE_CELL)
                partitions->values[file * width + key].flags = types[key].flags;
    }
    partitions->keys.types = types;
    return true;
}

bool partitions_find(struct partitions *partitions, const char *const *paths, size_t count,
                     struct arena *arena)
{
    struct name_set keys = { 0 };
    struct str key, spelled;
    bool ok = true;

    *partitions = (struct partitions){ 0 };
    for (size_t file = 0; ok && file < count; file++)
        for (const char *path = paths[file]; ok && next_folder(&path, &key, &spelled);)
            ok = add_key(&keys, key, arena) != NAME_SET_FAILED;
    if (ok && keys.table.count) {
        partitions->keys =
            (struct schema){ SHAPE_TABLE, name_set_copy(&keys, arena, 0), keys.table.count };
        ok = partitions->keys.names && read_values(partitions, &keys, paths, count, arena) &&
             settle_types(partitions, count, arena);
    }
    name_set_release(&keys);
    return ok;
}
