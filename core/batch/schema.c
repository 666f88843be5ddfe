#include "batch/schema.h"

#include "base/buf.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <utf8proc.h>
#include <xxhash.h>

static int32_t take_folded(struct str *text)
{
    int32_t character;
    utf8proc_ssize_t len =
        utf8proc_iterate((const uint8_t *)text->bytes, (utf8proc_ssize_t)text->len, &character);

    character = len > 0 ? utf8proc_tolower(character) : -(unsigned char)text->bytes[0];
    *text = str_after(*text, len > 0 ? (size_t)len : 1);
    return character;
}

static bool same_but_for_case(struct str a, struct str b)
{
    while (a.len && b.len)
        if (take_folded(&a) != take_folded(&b))
            return false;
    return !a.len && !b.len;
}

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
        if (same_but_for_case(schema->names[i], name)) {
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

    if (!names || !columns)
        return false;
    for (size_t i = 0; i < first->width; i++) {
        names[i] = first->names[i];
        columns[i] = (uint32_t)second->width;
    }
    for (size_t i = 0; i < second->width; i++) {
        size_t place, back;

        if (!schema_find(first, second->names[i], &place) ||
            !schema_find(second, first->names[place], &back) || back != i) {
            place = width++;
            names[place] = second->names[i];
        }
        columns[place] = (uint32_t)i;
    }
    *lineup = (struct lineup){ { first->shape, names, width }, columns };
    return true;
}

struct taken_name {
    struct str name;
    size_t last_suffix; /* 0 until a column has claimed the name */
};

static struct taken_name *find_name(struct taken_name *table, size_t size, struct str name)
{
    size_t slot = XXH3_64bits(name.bytes, name.len) % size;

    while (table[slot].name.bytes && !str_equal(table[slot].name, name))
        slot = (slot + 1) % size;
    return &table[slot];
}

bool names_make_unique(struct arena *arena, struct str *names, size_t count)
{
    size_t size = 4 * count + 1;
    struct taken_name *table = ARENA_ZEROS(arena, struct taken_name, size);

    if (!table)
        return false;
    for (size_t i = 0; i < count; i++)
        find_name(table, size, names[i])->name = names[i];
    for (size_t i = 0; i < count; i++) {
        struct taken_name *first = find_name(table, size, names[i]), *slot = first;

        if (!first->last_suffix) {
            first->last_suffix = 1;
            continue;
        }
        while (slot->name.bytes) {
            names[i] = arena_printf(arena, "%.*s_%zu", STR_ARG(first->name), ++first->last_suffix);
            if (!names[i].bytes)
                return false;
            slot = find_name(table, size, names[i]);
        }
        slot->name = names[i];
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
