/*
 * A columnar file format, as its writer sees it: a head, groups of rows, and a tail. The columns of
 * a group are encoded side by side, and then lie one after another, behind the group's head.
 */
#pragma once

#include "base/error.h"
#include "base/simd/simd.h"
#include "format/typed/array.h"

#include <zstd.h>

struct encoded_column {
    struct buf bytes;
    struct buf notes; /* what the format needs for the group's head or the file's tail */
};

/* What a worker keeps from one column to the next. */
struct encoder_scratch {
    const struct simd *simd;
    struct arena arena; /* reset before each column */
    struct buf page, packed;
    ZSTD_CCtx *zstd; /* made on first use */
};

struct encoded_file {
    const struct declared_type *table; /* a struct, whose fields are the columns */
    uint64_t offset;                   /* the bytes that came before `out` */
    uint64_t rows, groups;             /* before this group */
    size_t dictionaries;               /* of the entries of `index`, those that come first */
    struct buf index;                  /* what the format keeps for the tail */
    struct buf out;                    /* for a head or the tail */
};

/* A failure to grow a buffer is left in that buffer. */
struct encoder {
    const char *name;
    bool (*head)(struct encoded_file *file, struct error *err);
    /* False where memory runs out. */
    bool (*column)(const struct array *array, struct encoder_scratch *scratch,
                   struct encoded_column *out);
    void (*group_head)(struct encoded_file *file, const struct encoded_column *columns,
                       size_t rows);
    void (*tail)(struct encoded_file *file);
    bool lists_categories; /* so its table must have their codes, even where they have no order */
    bool takes_codes;      /* so a column of bytes comes in that layout */
};

/* Append the message with which an Arrow stream starts. */
void arrow_put_schema(struct buf *out, const struct declared_type *table);

extern const struct encoder parquet_encoder, arrow_stream_encoder, arrow_file_encoder;
extern const struct encoder
    feather_encoder; /* an Arrow file whose buffers are compressed with lz4 */
