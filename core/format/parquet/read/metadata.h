/* A file's footer, and the headers of its pages. */
#pragma once

#include "base/os/byte_source.h"
#include "format/parquet/read/fields.h"

enum { BOUND_BYTES = 16 };

/* The least or the greatest of some values, in the plain encoding. */
struct parquet_bound {
    uint32_t len;
    char bytes[BOUND_BYTES]; /* only the first, where it has more */
};

struct parquet_statistics {
    bool has_bounds;
    bool is_old;      /* the bounds are in the fields whose order is that of signed values */
    bool has_no_null; /* surely */
    bool is_all_null; /* likewise */
    struct parquet_bound least, most;
};

/* The pages of one leaf in one row group. */
struct parquet_chunk {
    uint64_t offset, values, plain_bytes, stored_bytes;
    uint32_t codec;
    struct parquet_statistics statistics;
    uint64_t index_offset; /* of the statistics of its pages, or 0 */
    uint32_t index_len;
};

struct parquet_group {
    uint64_t rows;
    struct str chunks; /* still encoded, since a scan that stops early needs few of them */
};

struct parquet_footer {
    struct parquet_schema schema;
    struct parquet_group *groups;
    size_t group_count;
    uint64_t rows;
    uint64_t offset; /* where it starts, and so where the pages end */
};

bool parquet_footer_read(struct parquet_footer *footer, struct byte_source *source,
                         struct arena *arena, struct error *err);

/* Fill in a chunk for each leaf. */
bool parquet_chunks_read(const struct parquet_footer *footer, const struct parquet_group *group,
                         struct parquet_chunk *chunks, const char *name, struct error *err);

struct parquet_page_header {
    uint32_t type, plain_len, stored_len;
    uint32_t count; /* of values, with the nulls */
    uint32_t encoding;
    uint32_t definition_encoding, repetition_encoding; /* of version 1 */
    uint32_t rows, definition_len, repetition_len;     /* of version 2 */
    bool is_compressed, has_crc;
    uint32_t crc;
    struct parquet_statistics statistics;
};

struct parquet_page_header parquet_page_header_read(struct bytes_in *in);

/* The statistics of each data page, from a ColumnIndex. NULL only where memory runs out. */
const struct parquet_statistics *parquet_index_read(struct bytes_in *in, struct arena *arena,
                                                    size_t *count);
