/*
 * A column of one declared type, as a typed target takes it. There are four layouts:
 *
 *   words    eight bytes each: a double, or an integer. A decimal, a time and a timestamp are
 *            scaled by their type's scale, a date counts days, and a boolean is 0 or 1
 *   bytes    text, binary, a UUID, or a decimal of over 18 digits in big-endian two's complement
 *   codes    bytes by way of a dictionary: a uint32_t each, which numbers one of the entries. Those
 *            may repeat, or be unused. An array has this layout only if array_use_codes asks for it
 *   nested   a list or a map has offsets into its children; a struct's children are as long as it
 *
 * A null is a zero word, no bytes, a null entry, no items, or a null in each child.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "batch/declared.h"

enum array_layout { ARRAY_WORDS, ARRAY_BYTES, ARRAY_CODES, ARRAY_ITEMS, ARRAY_FIELDS };

enum { WORD_DECIMAL_DIGITS = 18, UUID_BYTES = 16 };

struct array {
    const struct declared_type *type;
    enum array_layout layout;
    size_t count;
    struct buf valid;   /* a byte for each value: 0 for a null, else 1 */
    struct buf data;    /* words, bytes or codes */
    struct buf offsets; /* of bytes or items: count + 1 of uint32_t, from 0 */
    struct array *children;
    struct array *entries;
    const uint64_t *borrowed; /* a batch's own words, which stand in for the data; or NULL */
};

/* Start an empty array. It must be released even where this fails, as memory has run out. */
bool array_open(struct array *array, const struct declared_type *type);
/* Give an empty array of bytes the layout of codes. Any other is left as it is. */
bool array_use_codes(struct array *array);
void array_clear(struct array *array);
void array_release(struct array *array); /* safe on a zeroed array */

/* Add values first to end - 1 of an array of the same type and layout. False where memory runs out.
 */
bool array_append(struct array *to, const struct array *from, size_t first, size_t end);

/* The bytes that those values take, with any codes spelled out. */
size_t array_weight(const struct array *array, size_t first, size_t end);

size_t array_count_valid(const struct array *array, size_t first, size_t end);

static inline const uint8_t *array_valid(const struct array *array)
{
    return (const uint8_t *)array->valid.bytes;
}

static inline const uint64_t *array_words(const struct array *array)
{
    return array->borrowed ? array->borrowed : (const uint64_t *)array->data.bytes;
}

static inline const uint32_t *array_codes(const struct array *array)
{
    return (const uint32_t *)array->data.bytes;
}

static inline const uint32_t *array_offsets(const struct array *array)
{
    return (const uint32_t *)array->offsets.bytes;
}

static inline struct str array_bytes(const struct array *array, size_t index)
{
    const uint32_t *offsets = array_offsets(array) + index;

    return (struct str){ array->data.bytes + offsets[0], offsets[1] - offsets[0] };
}

/* The length that every value of a type of bytes has, or 0. */
size_t fixed_length_of(const struct declared_type *type);

/* Append words as little-endian numbers of `size` bytes; or as bits, where that is 0. */
void words_narrow(struct buf *out, const struct declared_type *type, const uint64_t *words,
                  size_t count, size_t size);
