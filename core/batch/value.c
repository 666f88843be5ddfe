#include "batch/value.h"

const char value_no_text[PADDING];

bool text_is_marker(struct str text)
{
    static const char markers[][8] = { "NA",   "N/A", "n/a", "#N/A", "NULL",
                                       "null", "NaN", "nan", "\\N" };

    if (text.len < 2 || text.len > 4 || !text.bytes[text.len - 1])
        return false;

    uint64_t word = load_u64(text.bytes) & ((UINT64_C(1) << 8 * text.len) - 1);

    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (word == load_u64(markers[i]))
            return true;
    return false;
}

const struct value *values_copy(struct arena *arena, const struct value *values, size_t count)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += value_extent(values[i]);

    struct value *copies = ARENA_ARRAY(arena, struct value, count);
    char *text = arena_alloc(arena, total);

    if (!copies || !text)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        copies[i] = values[i];
        if (value_has_text(values[i])) {
            copies[i].bytes = text;
            text = copy_padded(text, values[i].bytes, value_extent(values[i]));
        }
    }
    return copies;
}

const struct value *values_repeat(struct arena *arena, struct value value, size_t count)
{
    struct value *values = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; values && i < count; i++)
        values[i] = value;
    return values;
}

const struct value *values_as_text(struct arena *arena, const struct value *values, size_t count)
{
    size_t computed = 0;

    for (size_t i = 0; i < count; i++)
        computed += !value_has_text(values[i]);
    if (!computed)
        return values;

    struct value *printed = ARENA_ARRAY(arena, struct value, count);
    char *text = arena_alloc(arena, computed * NUMBER_TEXT_MAX);

    if (!printed || !text)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        printed[i] = values[i];
        if (!value_has_text(values[i])) {
            char *end = value_print(text, values[i]);

            printed[i] = value_of_text(values[i].kind < VALUE_DATE ? VALUE_NUMERAL : VALUE_STRING,
                                       str_between(text, end));
            text = end;
        }
    }
    arena_trim(arena, text);
    return printed;
}

bool values_are_alike(const struct value *values, size_t count)
{
    typedef uint32_t parts __attribute__((vector_size(sizeof *values), aligned(8), may_alias));
    parts model = *(const parts *)values, differences = { 0 };

#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        differences |= *(const parts *)&values[i] ^ model;
    return !differences[offsetof(struct value, kind) / sizeof(uint32_t)];
}
