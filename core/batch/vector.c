#include "batch/vector.h"

#include "base/decimal.h"
#include "batch/batch.h"

static ALWAYS_INLINE void widen(struct vector vector, enum vector_type type, size_t count,
                                struct number *restrict out)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out[i] = vector_number(&vector, type, i);
}

const struct number *vector_numbers(const struct vector *vector, size_t count, struct arena *arena)
{
    if (vector->type == VECTOR_NUMBER)
        return vector->numbers;

    struct number *numbers = ARENA_ARRAY(arena, struct number, count);

    if (!numbers)
        return NULL;
    if (vector->type == VECTOR_INTEGER && !vector->validity)
        widen((struct vector){ .data = vector->data }, VECTOR_INTEGER, count, numbers);
    else if (vector->type == VECTOR_DECIMAL)
        widen(*vector, VECTOR_DECIMAL, count, numbers);
    else
        widen(*vector, vector->type, count, numbers);
    return numbers;
}

static bool spell_decimals(const struct vector *vector, size_t count, struct value *out,
                           struct arena *arena)
{
    char *to = arena_alloc(arena, count * DECIMAL_TEXT_MAX);

    if (!to)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *start = to;

        to = print_decimal(to, (uint64_t)vector->integers[i], vector->scale, '.');
        out[i] = vector_is_valid(vector, i) ? value_of_text(VALUE_NUMERAL, str_between(start, to))
                                            : value_nil();
    }
    arena_trim(arena, to);
    return true;
}

bool vector_values(const struct vector *given, size_t count, struct value *restrict out,
                   struct arena *arena)
{
    const struct vector vector = *given;

    if (vector.type == VECTOR_DECIMAL)
        return spell_decimals(given, count, out, arena);
    if (vector.type == VECTOR_DICTIONARY)
        for (size_t i = 0; i < count; i++)
            out[i] = vector.entries[vector.codes[i]];
    else
        for (size_t i = 0; i < count; i++)
            out[i] = value_of_number(vector_number(&vector, vector.type, i));
    return true;
}

const uint8_t *validity_pick(const uint8_t *validity, const uint32_t *selection, size_t count,
                             struct arena *arena)
{
    uint8_t *picked = ARENA_ZEROS(arena, uint8_t, count / 8 + 1);

    for (size_t i = 0; picked && i < count; i++)
        picked[i / 8] |= (uint8_t)((validity[selection[i] / 8] >> selection[i] % 8 & 1) << i % 8);
    return picked;
}

static ALWAYS_INLINE const void *gather(const char *items, size_t size, const uint32_t *selection,
                                        size_t count, struct arena *arena)
{
    char *restrict picked = arena_alloc(arena, count * size);

    for (size_t i = 0; picked && i < count; i++)
        memcpy(picked + i * size, items + selection[i] * size, size);
    return picked;
}

bool vector_pick(struct vector *vector, const uint32_t *selection, size_t count,
                 struct arena *arena)
{
    if (vector->type == VECTOR_DICTIONARY)
        vector->data = gather(vector->data, sizeof *vector->codes, selection, count, arena);
    else if (vector->type == VECTOR_NUMBER)
        vector->data = gather(vector->data, sizeof *vector->numbers, selection, count, arena);
    else
        vector->data = gather(vector->data, sizeof *vector->integers, selection, count, arena);
    if (!vector->data || !vector->validity)
        return vector->data;
    vector->validity = validity_pick(vector->validity, selection, count, arena);
    return vector->validity;
}

struct memo_item {
    struct memo_item *next;
    const void *owner;
    uint64_t bytes[];
};

void *vector_memo(const struct vector *coded, const void *owner, size_t size, struct arena *arena)
{
    struct memo *memo = coded->memo ? coded->memo : &(struct memo){ arena };
    struct memo_item *item = memo->items;

    while (item && item->owner != owner)
        item = item->next;
    if (item)
        return item->bytes;
    item = (struct memo_item *)ARENA_ZEROS(memo->arena, char, sizeof *item + size);
    if (!item)
        return NULL;
    *item = (struct memo_item){ memo->items, owner };
    memo->items = item;
    return item->bytes;
}

struct vector_reader {
    struct column_reader reader;
    struct vector vector;
};

static bool read_as_vector(const struct column_reader *reader, UNUSED uint32_t field,
                           const uint32_t *selection, size_t count, unsigned types,
                           struct vector *out, struct arena *arena)
{
    *out = ((const struct vector_reader *)reader)->vector;
    if (out->memo && out->entry_count >= count && !(types & VECTOR_MEMOIZED))
        return false;
    return out->type & types && (!selection || vector_pick(out, selection, count, arena));
}

static bool read_as_values(const struct column_reader *reader, uint32_t field,
                           const uint32_t *selection, size_t count, struct value *out,
                           struct arena *arena)
{
    struct vector vector;

    return read_as_vector(reader, field, selection, count, VECTOR_ANY | VECTOR_MEMOIZED, &vector,
                          arena) &&
           vector_values(&vector, count, out, arena);
}

const struct column_reader *vector_reader(struct vector vector, struct arena *arena)
{
    struct vector_reader *made = ARENA_ARRAY(arena, struct vector_reader, 1);

    if (!made)
        return NULL;
    *made = (struct vector_reader){ { read_as_values, read_as_vector, .typed = true }, vector };
    return &made->reader;
}
