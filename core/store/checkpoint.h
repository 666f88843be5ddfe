/*
 * A checkpoint: rows in an immutable, versioned and checksummed file of row groups. A table is
 * stored by column, and a column is not read from the disk until a stage asks for it.
 * share/doc/store.md gives the format.
 */
#pragma once

#include "plan/bind.h"

#define CHECKPOINT_MAGIC "weirrows"

enum { STORE_VERSION = 3 }; /* each version so far only adds to the last */

/* Where some bytes lie. A row group is a block for each column, then a block that lists those. */
struct block {
    uint64_t offset, size;
    uint64_t unpacked_size; /* 0 unless the bytes are compressed */
    uint64_t checksum;
};

struct row_group {
    struct block list;
    uint64_t rows; /* 0 for lines and bytes, which are one block of text */
};

static inline bool schema_has_columns(const struct schema *schema)
{
    return !schema_is_text(schema) && schema->names;
}

static inline size_t schema_blocks(const struct schema *schema)
{
    return schema_has_columns(schema) ? schema->width : 1;
}

/* A checkpoint to write while a plan runs. It must last as long as the plan. */
struct recording {
    int fd;         /* an empty file, which stays the caller's */
    bool durable;   /* it will be synced and kept: compress it, and start it for the disk */
    uint64_t limit; /* if not 0, a failure or more bytes than this only leave it incomplete */
    bool drains;    /* read all the input, even if nothing downstream wants it */

    struct pack *pack; /* to add it to, in place of fd; then to pass the limit is a failure */

    bool complete;
    uint64_t rows, bytes;
    struct block footer;
};

/* Record the rows of the plan so far, and pass them on. */
bool bind_recording(struct binder *binder, struct recording *recording);
bool is_recording(const struct node *node);

/* An open checkpoint. It has a descriptor of its own, so the file may be removed meanwhile. */
struct checkpoint;

/*
 * Open one in the binder's arena, until its plan has run. The title is for messages. Whenever it
 * proves damaged, now or while it is read, *damaged is set beside the error, so that its
 * owner can make it again.
 */
const struct checkpoint *checkpoint_open(struct binder *binder, int fd, const char *title,
                                         atomic_bool *damaged);

/* Check the head of a file, and find the block that its tail locates. */
bool checkpoint_find_tail(int fd, uint64_t size, struct block *place);

struct checkpoint_place {
    int fd; /* it must stay open until the plan has run */
    uint64_t file_bytes;
    struct block footer;
    uint64_t bytes;
    uint64_t identity; /* equal only where the rows are */
};

/* As checkpoint_open, for one whose file may hold others. */
const struct checkpoint *checkpoint_open_at(struct binder *binder, struct checkpoint_place place,
                                            const char *title, atomic_bool *damaged);

/*
 * One or more with the same columns, one after another. The array must last as they do. With
 * `numbers_parts` they hold partial aggregates, and each row's split is the number of its part.
 */
const struct checkpoint *checkpoint_join(struct binder *binder,
                                         const struct checkpoint *const *parts, size_t count,
                                         bool numbers_parts);

/* Add one that is not joined to a pack, without decoding it. */
bool checkpoint_copy(const struct checkpoint *checkpoint, struct pack *to,
                     const struct context *context, struct block *footer, struct error *err);

/* Check every byte, which reading otherwise does only for the columns that it needs. */
bool checkpoint_verify(const struct checkpoint *checkpoint, struct context *context,
                       struct error *err);

/* Append its rows to the plan so far. */
bool bind_checkpoint(struct binder *binder, const struct checkpoint *checkpoint);
