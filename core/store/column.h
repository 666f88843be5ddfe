/*
 * The lightweight encodings of one column of one row group. Every value comes back exactly: kind,
 * flags, spelling and EDN twin. share/doc/store.md gives the layouts.
 */
#pragma once

#include "expr/predicate.h"
#include "store/packed.h"

enum encoding {
    ENCODING_NUMBERS,    /* decimals that print back the same, after any common prefix */
    ENCODING_DICTIONARY, /* each text once, and a code for each row */
    ENCODING_PATTERN,    /* text of one length, such as codes: only the bits that vary */
    ENCODING_TEXT,       /* anything */
    ENCODING_SYMBOLS,    /* anything, with a byte for each common run of bytes */
    ENCODING_TIMES,      /* dates or times, computed or in ISO 8601 */
    ENCODINGS,
};

enum {
    DECIMAL_DIGITS_MAX = 18,
    PREFIX_BYTES_MAX = 8,
    PATTERN_BYTES_MAX = 32,
};

enum { BACKOFF_GROUPS = 15 };

/*
 * An encoding that saved nothing is skipped for the next few row groups. This tells whether to skip
 * the current one, and counts it.
 */
static inline bool in_backoff(uint8_t *groups_left)
{
    return *groups_left && (*groups_left)--;
}

/* What the encoder has learned from a column's recent row groups. It starts zeroed. */
struct encoder_stats {
    uint8_t backoff[ENCODINGS]; /* groups for which an encoding that did not pay is not tried */
    struct symbols *symbols;    /* the caller's to free */
    double symbols_ratio;       /* of codes to text, in the group that they were learned from */
    size_t symbols_age;         /* groups since */
};

struct encoding_job {
    const struct value *values;
    size_t count;      /* at least one */
    size_t text_least; /* bytes of text from which it is stored as symbols */
    struct encoder_stats *stats;
    struct arena *scratch;
    const struct simd *simd;
    struct column_range *range; /* if not NULL, it is set to that of the values */
};

/* Gives the encoding; where memory runs out, out->failed is set. */
enum encoding column_encode(struct buf *out, struct encoding_job job);

/* Which rows of a group to decode: selection[0 … count), or the first count if that is NULL. */
struct wanted {
    size_t rows; /* of the group */
    const uint32_t *selection;
    size_t count;
};

static inline size_t row_at(struct wanted wanted, size_t i)
{
    return wanted.selection ? wanted.selection[i] : i;
}

static inline uint64_t tag_at(struct packed tags, size_t row)
{
    return tags.width ? packed_at(tags, row) : tags.base;
}

/* The wanted rows' integers, or NULL after a fault. */
int64_t *unpack_wanted(struct unpacker *in, struct packed packed, struct wanted wanted);

/* The values point into the bytes and the unpacker's arena. The caller checks in->failed. */
void column_decode(struct unpacker *in, struct wanted wanted, struct value *out);

/* The same as a vector of one of those types. False unless it is stored as one. */
bool column_decode_vector(struct unpacker *in, struct wanted wanted, unsigned types,
                          struct vector *out);

/* The types of vector that a column of that encoding may give. */
static inline unsigned encoding_vectors(unsigned encoding)
{
    if (encoding == ENCODING_NUMBERS)
        return VECTOR_NUMERIC;
    if (encoding == ENCODING_TIMES)
        return VECTOR_TEMPORAL | VECTOR_NUMBER;
    return encoding == ENCODING_DICTIONARY ? VECTOR_DICTIONARY : 0;
}

/* Whether values with this tag read as the decimals that they spell, and an empty one as nil. */
bool tag_reads_as_decimal(uint64_t tag, char mark);

/* The size of a range's bounds, which are stored as they are in memory. */
static inline size_t range_bytes(enum range_kind kind)
{
    return kind == RANGE_NUMBERS || kind == RANGE_TIMES ? 2 * sizeof(double)
           : kind == RANGE_TEXT                         ? 2 * sizeof(text_prefix)
                                                        : 0;
}

void pack_range(struct buf *out, const struct column_range *range);
struct column_range unpack_range(struct unpacker *in);
