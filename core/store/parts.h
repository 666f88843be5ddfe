/*
 * Rows that are kept in parts, so that a refresh need only make those whose sources have changed.
 * Each part is a checkpoint in a pack. A refresh writes one pack, with the new parts and an index
 * of all, and shares the earlier packs that hold the others. share/doc/store.md gives the format.
 */
#pragma once

#include "store/pack.h"
#include "store/store.h"

/* What a part was made from. Units are those of plan/splits.h, and each is known by a hash. */
struct part_source {
    uint64_t first, count, digest; /* its first unit, how many it has, and a hash of them all */
    uint64_t bytes;

    /* Where it is a range of a file, as in struct byte_range; else all are 0. */
    uint64_t file; /* a hash of its path and of how it is read, whatever its stamp */
    uint64_t from, to, is_open, end, end_lines, hash;
};

/* On the disk it is these words, in this order. */
struct part {
    uint64_t pack; /* the id of its file */
    struct block footer;
    uint64_t bytes, rows;
    uint64_t identity; /* equal only where the rows are */
    struct key_sightings keys;
    struct part_source source;
};

struct part_index {
    uint64_t key;       /* a hash of the plan that made each part, and of all else that that read */
    struct part result; /* the merged rows; or zeroed, where the rows are just those of the parts */
    struct block layouts; /* of the source's files, in the same pack: see struct layout_memo */
    struct part *parts;
    size_t count;
};

/* The open files of some stored rows, which last until the binder's plan has run. */
struct packs {
    size_t count;
    struct open_pack {
        uint64_t id, bytes;
        int fd;
    } items[SHARED_PACKS_MAX + 2]; /* one more than rows have, for a pack that is being written */
    bool is_touched;               /* a stamp differs, so nothing vouches for the bytes */
    const char *title;             /* these two are as for checkpoint_open */
    atomic_bool *damaged;
};

/* These give NULL or false with the binder's error set. */

struct packs *packs_open(struct binder *binder, const struct store *store,
                         const struct stored_rows *rows, const char *title, atomic_bool *damaged);

/* Read the index of the first pack, or a block that it locates, into the binder's arena. */
bool packs_read_index(struct binder *binder, const struct packs *packs, struct part_index *index);
bool packs_read_block(struct binder *binder, const struct packs *packs, struct block place,
                      struct str *bytes);

const struct checkpoint *packs_open_part(struct binder *binder, const struct packs *packs,
                                         const struct part *part);

/* Some parts as one checkpoint; see checkpoint_join. */
const struct checkpoint *packs_open_parts(struct binder *binder, const struct packs *packs,
                                          const struct part *parts, size_t count,
                                          bool numbers_parts);

/* The rows themselves, whether they are in parts or not. */
const struct checkpoint *packs_open_rows(struct binder *binder, const struct packs *packs,
                                         const struct stored_rows *rows);

/*
 * Move parts into the new pack from those of the `old` rows that are small, mostly out of date or
 * too many. List in `rows` the packs that are still shared.
 */
bool packs_compact(struct binder *binder, const struct packs *packs, const struct stored_rows *old,
                   struct part_index *index, struct pack *to, uint64_t to_id,
                   struct stored_rows *rows);

/* End a pack with its index. */
bool pack_add_index(struct pack *pack, const struct part_index *index, struct error *err);
