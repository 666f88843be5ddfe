/*
 * One thread's window on the pages of a column chunk. Headers are read as far as the rows that are
 * asked for, and a page is decompressed only when one of its values is. It is then decoded whole,
 * into a form in which any row is found at once, and kept until the window moves past it.
 */
#pragma once

#include "batch/vector.h"
#include "format/parquet/read/decode.h"
#include "format/parquet/read/decompress.h"
#include "format/parquet/read/metadata.h"

/* What one thread's windows on a file share. */
struct page_source {
    struct byte_source *bytes;
    uint64_t end;        /* of the pages */
    struct error *error; /* where any function of a window that fails says why */
    struct decompressor decompressor;
    struct buf stored;
    uint32_t most_values; /* of the data pages that have been loaded */
};

void page_source_release(struct page_source *source);

/* A slot is a value or a null. Only in a repeated leaf can a row have several. */
struct page {
    struct page *next;
    struct parquet_page_header header;
    uint64_t offset;    /* of what follows the header */
    size_t number;      /* among the chunk's data pages */
    uint64_t first_row; /* the first that starts in it */
    uint32_t rows;      /* that start in it */

    /* The rest is set once it is loaded. */
    const struct plain_values *values; /* its own, or the dictionary */
    /* Of each slot's value, or values->count for a null. NULL if slot i has value i. */
    const uint32_t *indices;
    bool has_nulls;
    const uint32_t *definitions; /* NULL if it has no nulls, or only one level of them */
    const uint32_t *repetitions, *row_slots; /* of a repeated leaf */
    struct plain_values own;
    struct arena arena;
};

struct page_window {
    struct page_source *source;
    const struct parquet_leaf *leaf;
    const struct parquet_chunk *chunk;
    uint64_t floor; /* set this to the first row that may still be asked for */

    struct page *first, *last, *recent, *spare;
    uint64_t offset, slots, rows; /* after the last page */
    size_t pages;

    struct page dictionary; /* its offset is 0 if there is none */
    const struct value *entries;
    struct memo memo;
    uint64_t coded_rows; /* whose codes have been asked for */
    const struct parquet_statistics *index;
    size_t indexed_pages;
};

/* Turn a window, which may be zeroed, to the start of a chunk. It keeps its memory. */
void window_open(struct page_window *window, struct page_source *source,
                 const struct parquet_leaf *leaf, const struct parquet_chunk *chunk);
void window_release(struct page_window *window);

/* The page in which a row starts; or NULL. This frees the pages before the floor. */
struct page *window_find(struct page_window *window, uint64_t row);
/* Set *page to the one after it, or to NULL at the end of the chunk. */
bool window_next(struct page_window *window, struct page **page);
bool window_load(struct page_window *window, struct page *page);
bool window_load_dictionary(struct page_window *window); /* once any page has been found */

/* From the chunk's index, or else from the page's header; or NULL. */
const struct parquet_statistics *window_statistics(struct page_window *window,
                                                   const struct page *page);

/* Say that the file is damaged, as in "a page of column x is too short". Gives false. */
bool window_damaged(const struct page_window *window, const char *subject, const char *problem);

static inline uint32_t page_index(const struct page *page, size_t slot)
{
    return page->indices ? page->indices[slot] : (uint32_t)slot;
}
