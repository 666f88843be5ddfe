/*
 * One column of one row group, as bytes. Every value comes back exactly: kind, flags, spelling and
 * EDN twin. share/doc/store.md gives the layouts.
 */
#pragma once

#include "batch/batch.h"
#include "store/packed.h"

enum encoding {
    ENCODING_NUMBERS,    /* decimals that print back the same, after any common prefix */
    ENCODING_DICTIONARY, /* each text once, and a code for each row */
    ENCODING_PATTERN,    /* text of one length, such as dates: only the bits that vary */
    ENCODING_TEXT,       /* anything */
    ENCODING_SYMBOLS,    /* anything, with a byte for each common run of bytes */
    ENCODINGS,
};

enum {
    DECIMAL_DIGITS_MAX = 18,
    PREFIX_BYTES_MAX = 8,
    PATTERN_BYTES_MAX = 32,
};

enum { REST_GROUPS = 15 };

/* What did not pay rests for some groups. Whether it still does; this group counts as one. */
static inline bool is_resting(uint8_t *rest)
{
    return *rest && (*rest)--;
}

/* What a column's recent groups have taught. It starts zeroed. */
struct column_habits {
    uint8_t rests[ENCODINGS]; /* groups for which an encoding that did not pay is not tried */
    struct symbols *symbols;  /* the caller's to free */
    double symbols_ratio;     /* of codes to text, in the group that they were learned from */
    size_t symbols_age;       /* groups since */
};

struct encoding_job {
    const struct value *values;
    size_t count;      /* at least one */
    size_t text_least; /* bytes of text from which it is stored as symbols */
    struct column_habits *habits;
    struct arena *scratch;
    const struct simd *simd;
};

/* Gives the encoding; where memory runs out, out->failed is set. */
enum encoding column_encode(struct buf *out, struct encoding_job job);

/* Which of a group's rows to decode: picks[0 … count), or the first count if picks is NULL. */
struct wanted {
    size_t rows; /* of the group */
    const uint32_t *picks;
    size_t count;
};

/* The values point into the bytes and the unpacker's arena. The caller checks in->failed. */
void column_decode(struct unpacker *in, struct wanted wanted, struct value *out);

/* The same as numbers, without spelling them. False unless each is plainly a number or nil. */
bool column_decode_numbers(struct unpacker *in, struct wanted wanted, struct number *out);

/* The same as codes. False unless it is stored so. */
bool column_decode_codes(struct unpacker *in, struct wanted wanted, struct coded_column *out);
