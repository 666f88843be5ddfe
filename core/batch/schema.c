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

/* A hash table of names, with a number for each that starts as 0. */
struct name_table {
    struct name_slot {
        struct str name;
        size_t number;
    } * slots;
    size_t size;
};

static bool name_table_start(struct name_table *table, struct arena *arena, size_t most)
{
    table->size = 2 * most + 1;
    table->slots = ARENA_ZEROS(arena, struct name_slot, table->size);
    return table->slots;
}

/* The name's slot, or the free one where it would go. */
static struct name_slot *find_name(struct name_table table, struct str name)
{
    size_t slot = XXH3_64bits(name.bytes, name.len) % table.size;

    while (table.slots[slot].name.bytes && !str_equal(table.slots[slot].name, name))
        slot = (slot + 1) % table.size;
    return &table.slots[slot];
}

/* Bytes that are equal for names that are the same but for case. NULL where memory runs out. */
static struct str fold_name(struct arena *arena, struct str name)
{
    int32_t *characters = ARENA_ARRAY(arena, int32_t, name.len);
    size_t count = 0;

    while (characters && name.len)
        characters[count++] = take_folded(&name);
    return (struct str){ (const char *)characters, count * sizeof *characters };
}

#define SEVERAL_COLUMNS SIZE_MAX

/* Number each name, or each folded name, with 1 + its column; or with SEVERAL_COLUMNS. */
static bool index_names(struct name_table *table, struct arena *arena, const struct schema *schema,
                        bool folded)
{
    if (!name_table_start(table, arena, schema->width))
        return false;
    for (size_t i = 0; i < schema->width; i++) {
        struct str name = folded ? fold_name(arena, schema->names[i]) : schema->names[i];

        if (!name.bytes)
            return false;

        struct name_slot *slot = find_name(*table, name);

        *slot = (struct name_slot){ name, slot->number ? SEVERAL_COLUMNS : i + 1 };
    }
    return true;
}

/* Give each column of the first the second's whose name is its only match; folded, if asked. */
static bool match_names(struct arena *arena, const struct schema *first,
                        const struct schema *second, bool folded, uint32_t *mates)
{
    struct arena_mark mark = arena_mark(arena);
    struct name_table ours, theirs;
    bool ok =
        index_names(&ours, arena, first, folded) && index_names(&theirs, arena, second, folded);

    for (size_t slot = 0; ok && slot < ours.size; slot++) {
        struct name_slot own = ours.slots[slot];
        size_t other = own.number ? find_name(theirs, own.name)->number : 0;

        if (other && other != SEVERAL_COLUMNS && own.number != SEVERAL_COLUMNS)
            mates[own.number - 1] = (uint32_t)(other - 1);
    }
    arena_rewind(arena, mark);
    return ok;
}

bool schemas_line_up(struct arena *arena, const struct schema *first, const struct schema *second,
                     struct lineup *lineup)
{
    size_t most = first->width + second->width, width = first->width;
    struct str *names = ARENA_ARRAY(arena, struct str, most);
    uint32_t *columns = ARENA_ARRAY(arena, uint32_t, most);
    bool *matched = ARENA_ZEROS(arena, bool, second->width + 1);

    if (!names || !columns || !matched)
        return false;
    for (size_t i = 0; i < first->width; i++) {
        names[i] = first->names[i];
        columns[i] = (uint32_t)second->width;
    }
    if (!match_names(arena, first, second, false, columns) ||
        !match_names(arena, first, second, true, columns))
        return false;
    for (size_t i = 0; i < first->width; i++)
        matched[columns[i]] = true;
    for (size_t i = 0; i < second->width; i++) {
        if (!matched[i]) {
            names[width] = second->names[i];
            columns[width++] = (uint32_t)i;
        }
    }
    *lineup = (struct lineup){ { first->shape, names, width }, columns };
    return true;
}

/* A name's number is its last suffix: 0 until a column has claimed it. */
bool names_make_unique(struct arena *arena, struct str *names, size_t count)
{
    struct name_table table;

    if (!name_table_start(&table, arena, 2 * count))
        return false;
    for (size_t i = 0; i < count; i++)
        find_name(table, names[i])->name = names[i];
    for (size_t i = 0; i < count; i++) {
        struct name_slot *first = find_name(table, names[i]), *slot = first;

        if (!first->number) {
            first->number = 1;
            continue;
        }
        while (slot->name.bytes) {
            names[i] = arena_printf(arena, "%.*s_%zu", STR_ARG(first->name), ++first->number);
            if (!names[i].bytes)
                return false;
            slot = find_name(table, names[i]);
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
