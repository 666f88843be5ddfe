/*
 * As much of FlatBuffers as Arrow's metadata needs. A field of a table goes by its slot: its place
 * in the table's definition, where a union takes two, for its tag and its value.
 */
#pragma once

#include "base/buf.h"

/* Reading. An offset that leads outside the bytes sets `damaged`, and reads as an absent field. */

struct flat_buffer {
    struct str bytes;
    bool damaged;
};

struct flat_table {
    struct flat_buffer *in;
    size_t at; /* 0 if the table is absent, and so are all of its fields */
};

struct flat_vector {
    struct flat_buffer *in;
    size_t at, count;
};

struct flat_table flat_root(struct flat_buffer *in);
int64_t flat_integer(struct flat_table table, unsigned slot, size_t size, int64_t absent);
struct flat_table flat_table(struct flat_table table, unsigned slot);
struct flat_vector flat_structs(struct flat_table table, unsigned slot, size_t item_size);
struct flat_vector flat_tables(struct flat_table table, unsigned slot);
struct str flat_string(struct flat_table table, unsigned slot);

/* These take an index that is within the vector. */
struct flat_table flat_nth_table(struct flat_vector tables, size_t index);

/* A vector of structs is read as 64-bit words. */
static inline uint64_t flat_nth_word(struct flat_vector structs, size_t index)
{
    return load_u64(structs.in->bytes.bytes + structs.at + 8 * index);
}

/*
 * Writing, front to back, into a buffer that starts empty. Each object is added after its parent,
 * and `link` is the place in the parent that is to point to it.
 */

#define FLAT_ABSENT INT64_MIN
enum { FLAT_LINK = 0 }; /* the value of a field that a later object will fill in */

size_t flat_add_root(struct buf *out); /* gives the link to the root table */
size_t flat_add_table(struct buf *out, size_t link, const int64_t *fields, size_t count);
size_t flat_add_tables(struct buf *out, size_t link, size_t count);
void flat_add_structs(struct buf *out, size_t link, struct str items, size_t item_size);
void flat_add_string(struct buf *out, size_t link, struct str text);

#define FLAT_ADD_TABLE(out, link, ...)                                                             \
    flat_add_table(out, link, (int64_t[]){ __VA_ARGS__ },                                          \
                   sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))

/* Each field that is written takes eight bytes, which aligns a scalar of any size. */
static inline size_t flat_field_link(size_t table, unsigned slot)
{
    return table + 8 + 8 * (size_t)slot;
}

static inline size_t flat_item_link(size_t tables, size_t index)
{
    return tables + 4 * index;
}
