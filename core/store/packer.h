/* Encoding and compressing one row group. Functions fail only where memory runs out. */
#pragma once

#include "store/checkpoint.h"

#include <zstd.h>

/*
 * One worker's encoder, and its latest row group. Start with simd and transient set, and the rest
 * zero.
 */
struct packer {
    ZSTD_CCtx *zstd;
    const struct simd *simd;
    struct column_stats *stats; /* of each column */
    struct buf cells;           /* one column's values */
    struct buf plain;           /* one column, on its way to be compressed */
    struct buf bytes, blocks;
    struct buf encodings, ranges; /* of the columns, for the group's list */
    struct buf types;             /* a struct column_type for each column of this group */
    size_t width, rows, lines;
    bool ready;
    bool transient; /* for rows that are not kept long: no compression, and no zone maps */

    /*
     * FSST is quicker and zstd is smaller, so an occasional group tests whether FSST saves enough.
     */
    size_t groups;
    bool uses_symbols;
    bool has_symbols, has_learned; /* in this group */
};

bool packer_pack_batch(struct packer *packer, const struct schema *schema, struct batch *batch);

/* Or in parts: start, add the text or each column in turn, and ask whether all went well. */
bool packer_start(struct packer *packer, const struct schema *schema, size_t rows);
void packer_add_text(struct packer *packer, struct str text);
void packer_add_column(struct packer *packer, size_t column, const struct value *values,
                       struct arena *scratch);
bool packer_is_whole(const struct packer *packer);

void packer_release(struct packer *packer);

/* What is stored as that column: one of a table's, or the rows of records. */
const struct value *stored_column(const struct schema *schema, struct batch *batch, size_t column);
