/* The pages of a Parquet column chunk. */
#pragma once

#include "format/parquet/spec.h"
#include "format/typed/encoder.h"

/* A longer bound is left out of the statistics, as every reader loads all of the footer. */
enum { BOUND_BYTES = 128 };

struct bound {
    char bytes[BOUND_BYTES];
    size_t len;
};

/* What the footer says of a chunk. An encoded column's notes have one for each of its leaves. */
struct chunk_note {
    size_t levels, nulls;
    size_t dictionary_bytes; /* of that page, which comes first; 0 if there is none */
    size_t bytes, uncompressed_bytes;
    bool bounded;
    struct bound min, max;
};

struct physical_type {
    enum parquet_type type;
    size_t size; /* of a value; 0 for a boolean, and where lengths differ */
};

struct physical_type physical_type_of(const struct declared_type *type);

bool parquet_encode_column(const struct array *column, struct encoder_scratch *scratch,
                           struct encoded_column *out);
