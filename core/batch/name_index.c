#include "batch/name_index.h"

#include "base/unicode.h"

#include <utf8proc.h>
#include <xxhash.h>

#define SEVERAL_COLUMNS SIZE_MAX

enum { LETTER_CHARACTERS = 8 };

struct name_slot {
    struct str name; /* NULL bytes while the slot is free */
    size_t number;
};

/* The length of a letter with its accents; 0 for a byte that starts no character. */
static size_t letter_length(struct str text)
{
    size_t at = 0;

    for (size_t count = 0; at < text.len && count < LETTER_CHARACTERS; count++) {
        int32_t character;
        ptrdiff_t len = utf8proc_iterate((const uint8_t *)text.bytes + at,
                                         (ptrdiff_t)(text.len - at), &character);

        if (len <= 0 || (at && !character_combines(character)))
            break;
        at += (size_t)len;
    }
    return at;
}

/* Take a letter, as a number that is the same in either case and either composition. */
static uint64_t take_folded(struct str *text)
{
    int32_t parts[4 * LETTER_CHARACTERS]; /* no character has more than four */
    const uint8_t *start = (const uint8_t *)text->bytes;
    size_t len = letter_length(*text);

    *text = str_after(*text, max_size(len, 1));
    if (len <= 1)
        return is_letter((char)*start) ? *start | 0x20U : *start;

    size_t count = (size_t)utf8proc_decompose(start, (ptrdiff_t)len, parts, COUNT_OF(parts),
                                              UTF8PROC_DECOMPOSE);

    parts[0] = utf8proc_tolower(parts[0]);
    return count == 1 && parts[0] < 0x80 ? (uint64_t)parts[0]
                                         : XXH3_64bits(parts, count * sizeof *parts);
}

bool names_alike_but_for_case(struct str a, struct str b)
{
    while (a.len && b.len)
        if (take_folded(&a) != take_folded(&b))
            return false;
    return !a.len && !b.len;
}

static uint64_t hash_any_case(struct str name)
{
    uint64_t hash = 0;

    while (name.len)
        hash = XXH3_64bits_withSeed(&(uint64_t){ take_folded(&name) }, sizeof(uint64_t), hash);
    return hash;
}

/* The name's slot, or the free one where it would go. */
static struct name_slot *find_slot(const struct name_index *index, struct str name)
{
    bool (*same)(struct str, struct str) = index->any_case ? names_alike_but_for_case : str_equal;
    uint64_t hash = index->any_case ? hash_any_case(name) : XXH3_64bits(name.bytes, name.len);
    size_t slot = hash % index->size;

    while (index->slots[slot].name.bytes && !same(index->slots[slot].name, name))
        slot = (slot + 1) % index->size;
    return &index->slots[slot];
}

bool name_index_start(struct name_index *index, struct arena *arena, size_t most, bool any_case)
{
    size_t size = 2 * most + 1;

    *index = (struct name_index){ ARENA_ZEROS(arena, struct name_slot, size), size, 0, any_case };
    return index->slots;
}

size_t *name_index_put(struct name_index *index, struct str name)
{
    struct name_slot *slot = find_slot(index, name);

    slot->name = name;
    index->longest = max_size(index->longest, name.len);
    return &slot->number;
}

/* The parser asks about all the rest of a list. In another case a letter may be three times as
 * long. */
size_t name_index_get(const struct name_index *index, struct str name)
{
    return name.len > 3 * index->longest ? 0 : find_slot(index, name)->number;
}

/* A name's number is one more than its column. */
bool schema_index_make(struct schema_index *index, struct arena *arena, const struct schema *schema)
{
    size_t width = schema->names ? schema->width : 0;

    if (!name_index_start(&index->exact, arena, width, false) ||
        !name_index_start(&index->any_case, arena, width, true))
        return false;
    for (size_t c = width; c--;) {
        size_t *alike = name_index_put(&index->any_case, schema->names[c]);

        *alike = *alike ? SEVERAL_COLUMNS : c + 1;
        *name_index_put(&index->exact, schema->names[c]) = c + 1;
    }
    return true;
}

bool schema_index_find(const struct schema_index *index, struct str name, size_t *column)
{
    size_t number = name_index_get(&index->exact, name);

    if (!number)
        number = name_index_get(&index->any_case, name);
    *column = number - 1;
    return number && number != SEVERAL_COLUMNS;
}
