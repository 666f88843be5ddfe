#include "format/typed/array.h"

#include <math.h>
#include <stdlib.h>

static enum array_layout layout_of(const struct declared_type *type)
{
    switch (type->kind) {
    case DECLARED_DECIMAL:
        return type->precision > WORD_DECIMAL_DIGITS ? ARRAY_BYTES : ARRAY_WORDS;
    case DECLARED_STRING:
    case DECLARED_BINARY:
    case DECLARED_JSON:
    case DECLARED_UUID:
        return ARRAY_BYTES;
    case DECLARED_LIST:
    case DECLARED_MAP:
        return ARRAY_ITEMS;
    case DECLARED_STRUCT:
        return ARRAY_FIELDS;
    default:
        return ARRAY_WORDS;
    }
}

size_t fixed_length_of(const struct declared_type *type)
{
    /* A byte holds 2.408 digits, and one bit is the sign. */
    if (type->kind == DECLARED_DECIMAL)
        return (size_t)ceil((type->precision * log2(10) + 1) / 8);
    return type->kind == DECLARED_UUID ? UUID_BYTES : type->length;
}

bool array_open(struct array *array, const struct declared_type *type)
{
    *array = (struct array){ type, layout_of(type) };
    buf_repeat(&array->offsets, 0, sizeof(uint32_t));
    if (array->offsets.failed || !buf_reserve(&array->valid, 1) || !buf_reserve(&array->data, 1))
        return false;
    array->children = calloc(type->child_count + 1, sizeof *array->children);
    for (size_t i = 0; array->children && i < type->child_count; i++)
        if (!array_open(&array->children[i], &type->children[i]))
            return false;
    return array->children;
}

bool array_use_codes(struct array *array)
{
    if (array->layout != ARRAY_BYTES)
        return true;
    array->layout = ARRAY_CODES;
    array->entries = calloc(1, sizeof *array->entries);
    return array->entries && array_open(array->entries, array->type);
}

void array_clear(struct array *array)
{
    if (array->entries)
        array_clear(array->entries);
    array->count = array->valid.len = array->data.len = 0;
    array->offsets.len = sizeof(uint32_t);
    array->borrowed = NULL;
    for (size_t i = 0; i < array->type->child_count; i++)
        array_clear(&array->children[i]);
}

void array_release(struct array *array)
{
    for (size_t i = 0; array->children && i < array->type->child_count; i++)
        array_release(&array->children[i]);
    if (array->entries)
        array_release(array->entries);
    free(array->entries);
    free(array->children);
    buf_release(&array->valid);
    buf_release(&array->data);
    buf_release(&array->offsets);
    *array = (struct array){ 0 };
}

static void append_offsets(struct array *to, const uint32_t *restrict offsets, size_t count)
{
    uint32_t shift = array_offsets(to)[to->count] - offsets[0];
    uint32_t *restrict room = (uint32_t *)buf_reserve(&to->offsets, count * sizeof *room);

    if (!room)
        return;
    for (size_t i = 0; i < count; i++)
        room[i] = offsets[i + 1] + shift;
    to->offsets.len += count * sizeof *room;
}

/* Only the entries from the least code to the greatest come along. */
static bool append_codes(struct array *to, const struct array *entries,
                         const uint32_t *restrict codes, size_t count)
{
    uint32_t *restrict room = (uint32_t *)buf_reserve(&to->data, count * sizeof *room);
    uint32_t least = UINT32_MAX, most = 0;

    if (!room || !count)
        return room;
    for (size_t i = 0; i < count; i++) {
        least = codes[i] < least ? codes[i] : least;
        most = codes[i] > most ? codes[i] : most;
    }

    uint32_t shift = (uint32_t)to->entries->count - least;

    for (size_t i = 0; i < count; i++)
        room[i] = codes[i] + shift;
    to->data.len += count * sizeof *room;
    return array_append(to->entries, entries, least, (size_t)most + 1);
}

bool array_append(struct array *to, const struct array *from, size_t first, size_t end)
{
    size_t count = end - first;

    buf_add(&to->valid, array_valid(from) + first, count);
    if (to->layout == ARRAY_BYTES || to->layout == ARRAY_ITEMS) {
        append_offsets(to, array_offsets(from) + first, count);
        first = array_offsets(from)[first];
        end = array_offsets(from)[end];
    }
    to->count += count;
    if (to->layout == ARRAY_CODES &&
        !append_codes(to, from->entries, array_codes(from) + first, count))
        return false;
    if (to->layout == ARRAY_WORDS)
        buf_add(&to->data, array_words(from) + first, count * sizeof(uint64_t));
    else if (to->layout == ARRAY_BYTES)
        buf_add(&to->data, from->data.bytes + first, end - first);
    for (size_t i = 0; i < to->type->child_count; i++)
        if (!array_append(&to->children[i], &from->children[i], first, end))
            return false;
    return !to->valid.failed && !to->data.failed && !to->offsets.failed;
}

size_t array_weight(const struct array *array, size_t first, size_t end)
{
    size_t weight = (end - first) * (1 + sizeof(uint64_t));

    if (array->layout == ARRAY_BYTES || array->layout == ARRAY_ITEMS) {
        first = array_offsets(array)[first];
        end = array_offsets(array)[end];
    }
    if (array->layout == ARRAY_BYTES)
        weight += end - first;
    for (size_t i = first; array->layout == ARRAY_CODES && i < end; i++)
        weight += array_bytes(array->entries, array_codes(array)[i]).len;
    for (size_t i = 0; i < array->type->child_count; i++)
        weight += array_weight(&array->children[i], first, end);
    return weight;
}

size_t array_count_valid(const struct array *array, size_t first, size_t end)
{
    const uint8_t *valid = array_valid(array);
    size_t count = 0;

    for (; first + 8 <= end; first += 8)
        count += load_u64(valid + first) * EACH_BYTE(1) >> 56;
    while (first < end)
        count += valid[first++];
    return count;
}

/* The nearest IEEE half. */
static uint16_t half_of(double real)
{
    unsigned sign = signbit(real) ? 0x8000 : 0;

    if (!(fabs(real) < 65520))
        return (uint16_t)(sign | (isnan(real) ? 0x7e00 : 0x7c00));

    int exponent = fabs(real) < 0x1p-14 ? -14 : ilogb(real);
    long significand = lrint(ldexp(fabs(real), 10 - exponent));

    return (uint16_t)(sign | (((exponent + 14) << 10) + significand));
}

static void narrow_reals(char *to, const double *reals, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        if (size == sizeof(float))
            memcpy(to + i * size, &(float){ (float)reals[i] }, sizeof(float));
        else
            memcpy(to + i * size, &(uint16_t){ half_of(reals[i]) }, sizeof(uint16_t));
    }
}

/* Each store may run into the next number's place, or into the padding. */
static void narrow_integers(char *to, const uint64_t *words, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        __int128 extended = (int64_t)words[i];

        memcpy(to + i * size, &extended, sizeof extended);
    }
}

void words_narrow(struct buf *out, const struct declared_type *type, const uint64_t *words,
                  size_t count, size_t size)
{
    size_t len = size ? count * size : (count + 7) / 8;
    char *to = buf_reserve(out, len);

    if (!to)
        return;
    out->len += len;
    if (!size) {
        memset(to, 0, len);
        for (size_t i = 0; i < count; i++)
            to[i / 8] = (char)(to[i / 8] | words[i] << i % 8);
    } else if (size == sizeof *words) {
        memcpy(to, words, len);
    } else if (type->kind == DECLARED_FLOAT) {
        narrow_reals(to, (const double *)words, count, size);
    } else {
        narrow_integers(to, words, count, size);
    }
}
