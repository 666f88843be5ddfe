/*
 * The encodings of levels and values, as Encodings.md has them. The input must be padded, and
 * damage fails it.
 */
#pragma once

#include "base/limits.h"
#include "format/parquet/read/fields.h"

/* What a page may grow to, whatever its header claims. */
enum { PAGE_BYTES_MAX = 2 * LIMIT_RECORD_BYTES, PAGE_VALUES_MAX = 64 << 20 };

typedef uint32_t quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Decoded values, any of which can be found at once. A boolean takes a byte. */
struct plain_values {
    const char *bytes;
    uint32_t count;
    uint32_t width;          /* of each; 0 for byte arrays */
    const uint32_t *offsets; /* of each byte array, and of one more */
    uint32_t gap;            /* the bytes between the end of one and the offset of the next */
};

static inline struct str plain_array(const struct plain_values *values, size_t i)
{
    return (struct str){ values->bytes + values->offsets[i],
                         values->offsets[i + 1] - values->offsets[i] - values->gap };
}

static inline struct str plain_value(const struct plain_values *values, size_t i)
{
    return values->width ? (struct str){ values->bytes + i * values->width, values->width }
                         : plain_array(values, i);
}

static inline uint32_t load_u32(const void *from)
{
    uint32_t word;

    memcpy(&word, from, sizeof word);
    return word;
}

/* Bytes that follow their length, of 32 bits. */
struct str in_prefixed(struct bytes_in *in);

/* The hybrid of runs and bit packing, into padded room. Each number must be below the limit. */
void decode_hybrid(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count, uint32_t *out);

/* Whether that would give one number count times, as far as its first run tells. */
bool hybrid_repeats(struct str encoded, unsigned bits, uint32_t number, size_t count);

/* The deprecated packing of levels, in which the highest bit comes first. */
void decode_bit_packed(struct bytes_in *in, unsigned bits, uint32_t limit, size_t count,
                       uint32_t *out);

/* Whether the next function knows an encoding for a type. It knows none that uses a dictionary. */
bool encoding_fits(uint32_t encoding, enum parquet_type type);

/* False where memory runs out. There is room for a word after numbers, if the input has that. */
bool decode_values(struct bytes_in *in, enum parquet_encoding encoding,
                   const struct parquet_leaf *leaf, uint32_t count, struct arena *arena,
                   struct plain_values *values);
