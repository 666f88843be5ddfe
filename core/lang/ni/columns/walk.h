/*
 * A walk serves ni's operators that turn lines into other lines, in order, a run at a time. A run
 * is the adjacent rows that share a key, which is their first few fields; with no key, it is all
 * rows.
 */
#pragma once

#include "batch/field_index.h"
#include "plan/bind.h"

struct walk {
    const void *params;
    void *state; /* the walker's own, which starts zeroed */
    struct error *error;
    struct context *context;
    struct buf out; /* its whole lines are passed on */

    struct buf key; /* of the run, with a tab after each field */
    bool starts_run;
    struct field_index index;
    size_t first, count; /* the row's fields after its key */
};

/* The functions give false with walk->error set. */
struct walker {
    const char *name;
    size_t state_size;
    bool (*row)(struct walk *walk);
    bool (*end)(struct walk *walk); /* of a run; may be NULL */
    void (*release)(void *state);   /* may be NULL */
};

bool bind_walk(struct binder *binder, const struct walker *walker, size_t key_width,
               const void *params, struct schema output);

/* Parse the first column past the key, if one is next; its number is arguments[0].count. */
bool key_before_parse(struct parser *parser, struct stage *stage);

/* Flush the output if there is much of it. Call this where one row may make any amount. */
bool walk_relieve(struct walk *walk);

/* A field after the key, or all from it on; empty past the row's end. */
static inline struct str walk_field(const struct walk *walk, size_t nth)
{
    return nth < walk->count ? field_index_span(&walk->index, walk->first + nth, walk->first + nth)
                             : (struct str){ value_no_text, 0 };
}

static inline struct str walk_rest(const struct walk *walk, size_t nth)
{
    return nth < walk->count
               ? field_index_span(&walk->index, walk->first + nth, walk->first + walk->count - 1)
               : (struct str){ value_no_text, 0 };
}

/* How many fields there are up to the last that is not empty. */
static inline size_t walk_filled(const struct walk *walk)
{
    size_t count = walk->count;

    while (count && !walk_field(walk, count - 1).len)
        count--;
    return count;
}

/* Write padded text, and the byte that ends it. */
static inline void walk_add(struct walk *walk, struct str text, char end)
{
    char *room = buf_reserve(&walk->out, text.len + 1);

    if (LIKELY(room)) {
        *copy_padded(room, text.bytes, text.len) = end;
        walk->out.len += text.len + 1;
    }
}

static inline void walk_add_key(struct walk *walk)
{
    if (walk->key.len)
        walk_add(walk, (struct str){ walk->key.bytes, walk->key.len - 1 }, '\t');
}

/* Make a newline of the byte that ended the last field. */
static inline void walk_end_line(struct walk *walk)
{
    if (!walk->out.failed)
        walk->out.bytes[walk->out.len - 1] = '\n';
}
