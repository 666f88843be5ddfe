#include "batch/schema.h"

#include "base/buf.h"
#include "base/suggest.h"
#include "batch/name_index.h"

bool schema_find(const struct schema *schema, struct str name, size_t *column)
{
    size_t width = schema->names ? schema->width : 0, alike = 0;

    for (size_t i = 0; i < width; i++) {
        if (str_equal(schema->names[i], name)) {
            *column = i;
            return true;
        }
    }
    for (size_t i = 0; i < width; i++) {
        if (names_alike_but_for_case(schema->names[i], name)) {
            *column = i;
            alike++;
        }
    }
    return alike == 1;
}

bool schema_require(const struct schema *schema, struct str name, struct span at, size_t *column,
                    struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    struct buf all = { 0 };

    if (schema_find(schema, name, column))
        return true;
    for (size_t i = 0; schema->names && i < schema->width; i++) {
        suggestion_consider(&nearest, schema->names[i]);
        if (all.len < sizeof err->hint - 80)
            buf_printf(&all, "%s%.*s", i ? ", " : "", STR_ARG(schema->names[i]));
        else if (i + 1 == schema->width)
            buf_add_text(&all, " and more");
    }
    (void)error_spell(err, at, "no column is named %.*s", STR_ARG(name));
    if (schema->shape == SHAPE_TABLE && !schema->width)
        return error_hint(err, "the input is empty, so it has no columns");
    if (all.len)
        error_set_hint(err, "the columns are %.*s", STR_ARG(buf_str(&all)));
    buf_release(&all);
    if (str_is(name, "count") && !nearest.best[0])
        return error_hint(err, "the number of rows is count(), in group or reduce");
    return suggestion_offer(&nearest, err);
}

bool schemas_line_up(struct arena *arena, const struct schema *first, const struct schema *second,
                     struct lineup *lineup)
{
    size_t most = first->width + second->width, width = first->width;
    struct str *names = ARENA_ARRAY(arena, struct str, most);
    uint32_t *columns = ARENA_ARRAY(arena, uint32_t, most);
    struct arena_mark mark = arena_mark(arena);
    struct schema_index firsts, seconds;

    if (!names || !columns || !schema_index_make(&firsts, arena, first) ||
        !schema_index_make(&seconds, arena, second))
        return false;
    for (size_t i = 0; i < first->width; i++) {
        names[i] = first->names[i];
        columns[i] = (uint32_t)second->width;
    }
    for (size_t i = 0; i < second->width; i++) {
        size_t place, back;

        if (!schema_index_find(&firsts, second->names[i], &place) ||
            !schema_index_find(&seconds, first->names[place], &back) || back != i) {
            place = width++;
            names[place] = second->names[i];
        }
        columns[place] = (uint32_t)i;
    }
    arena_rewind(arena, mark);
    *lineup = (struct lineup){ { first->shape, names, width }, columns };
    return true;
}

bool names_make_unique(struct arena *arena, struct str *names, size_t count)
{
    enum { UNCLAIMED = 1 }; /* once a column has claimed a name, its number is the next suffix */
    struct name_index taken;

    if (!name_index_start(&taken, arena, 2 * count, false))
        return false;
    for (size_t i = 0; i < count; i++)
        *name_index_put(&taken, names[i]) = UNCLAIMED;
    for (size_t i = 0; i < count; i++) {
        struct str name = names[i];
        size_t *suffix = name_index_put(&taken, name);

        if (*suffix == UNCLAIMED) {
            ++*suffix;
            continue;
        }
        while (name_index_get(&taken, names[i])) {
            names[i] = arena_printf(arena, "%.*s_%zu", STR_ARG(name), (*suffix)++);
            if (!names[i].bytes)
                return false;
        }
        *name_index_put(&taken, names[i]) = UNCLAIMED;
    }
    return true;
}

struct str column_letters(struct arena *arena, size_t column)
{
    char letters[16], *end = letters + sizeof letters, *start = end;

    for (size_t n = column + 1; n; n = (n - 1) / 26)
        *--start = (char)('A' + (n - 1) % 26);
    return arena_str(arena, str_between(start, end));
}
