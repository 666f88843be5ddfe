#include "store/parts.h"

#include <errno.h>
#include <stddef.h>

/* A pack that holds less than this is cheaper to copy than to keep open and to list. */
enum { SMALL_PACK_BYTES = 64 << 10 };

/* An index is the members of struct part_index up to `parts`, and then those. */
#define INDEX_HEAD_BYTES offsetof(struct part_index, parts)

static bool error_damaged(const struct packs *packs, struct error *err)
{
    *packs->damaged = true;
    return error_failed(err, "the stored rows of %s are damaged", packs->title);
}

/* Reading */

static void packs_close(void *thing)
{
    struct packs *packs = thing;

    for (size_t i = 0; i < packs->count; i++)
        fd_close(&packs->items[i].fd);
}

struct packs *packs_open(struct binder *binder, const struct store *store,
                         const struct stored_rows *rows, const char *title, atomic_bool *damaged)
{
    struct packs *packs = BINDER_NEW(binder, struct packs);
    struct stat info;

    if (!packs || !binder_defer(binder, packs_close, packs))
        return NULL;
    *packs = (struct packs){ .title = title, .damaged = damaged };
    for (size_t nth = 0; rows->id && nth <= rows->shared_count; nth++) {
        struct open_pack *pack = &packs->items[packs->count++];

        pack->id = stored_file(rows, nth);
        pack->fd = store_open_file(store, pack->id);
        if (pack->fd < 0 || fstat(pack->fd, &info)) {
            *damaged = errno == ENOENT;
            (void)error_errno(binder->error, "the stored rows of %s cannot be read", title);
            return NULL;
        }
        pack->bytes = (uint64_t)info.st_size;
        packs->is_touched |=
            !stamp_matches((nth ? &rows->shared[nth - 1].stamp : &rows->stamp)->text, &info);
    }
    return packs;
}

bool packs_read_block(struct binder *binder, const struct packs *packs, struct block place,
                      struct str *bytes)
{
    const struct open_pack *pack = packs->items;

    if (place.size > pack->bytes)
        return error_damaged(packs, binder->error);

    char *room = binder_alloc(binder, place.size + 1, 1);

    if (!room)
        return false;
    *bytes = (struct str){ room, place.size };
    return (fd_read_at(pack->fd, room, place.size, place.offset) == (ssize_t)place.size &&
            block_at(0, *bytes).checksum == place.checksum) ||
           error_damaged(packs, binder->error);
}

bool packs_read_index(struct binder *binder, const struct packs *packs, struct part_index *index)
{
    struct block place;
    struct str bytes;

    if (!checkpoint_find_tail(packs->items->fd, packs->items->bytes, &place) ||
        place.size < INDEX_HEAD_BYTES + sizeof(struct part))
        return error_damaged(packs, binder->error);
    if (!packs_read_block(binder, packs, place, &bytes))
        return false;
    memcpy(index, bytes.bytes, INDEX_HEAD_BYTES);
    index->parts = (struct part *)(bytes.bytes + INDEX_HEAD_BYTES);
    index->count = (bytes.len - INDEX_HEAD_BYTES) / sizeof(struct part);
    return true;
}

const struct checkpoint *packs_open_part(struct binder *binder, const struct packs *packs,
                                         const struct part *part)
{
    for (const struct open_pack *pack = packs->items; pack < packs->items + packs->count; pack++)
        if (pack->id == part->pack)
            return checkpoint_open_at(binder,
                                      (struct checkpoint_place){ pack->fd, pack->bytes,
                                                                 part->footer, part->bytes,
                                                                 part->identity },
                                      packs->title, packs->damaged);
    error_damaged(packs, binder->error);
    return NULL;
}

const struct checkpoint *packs_open_parts(struct binder *binder, const struct packs *packs,
                                          const struct part *parts, size_t count,
                                          bool numbers_parts)
{
    const struct checkpoint **opened = BINDER_ARRAY(binder, const struct checkpoint *, count);

    for (size_t i = 0; opened && i < count; i++) {
        opened[i] = packs_open_part(binder, packs, &parts[i]);
        if (!opened[i])
            return NULL;
    }
    return opened ? checkpoint_join(binder, opened, count, numbers_parts) : NULL;
}

const struct checkpoint *packs_open_rows(struct binder *binder, const struct packs *packs,
                                         const struct stored_rows *rows)
{
    struct part_index index = { .result = { rows->id, .bytes = packs->items->bytes,
                                            .identity = rows->id } };

    if (!rows->in_parts &&
        !checkpoint_find_tail(packs->items->fd, packs->items->bytes, &index.result.footer)) {
        error_damaged(packs, binder->error);
        return NULL;
    }
    if (rows->in_parts && !packs_read_index(binder, packs, &index))
        return NULL;
    if (packs->is_touched && rows->in_parts &&
        !packs_read_block(binder, packs, index.layouts, &(struct str){ 0 }))
        return NULL;
    return index.result.pack ? packs_open_part(binder, packs, &index.result)
                             : packs_open_parts(binder, packs, index.parts, index.count, false);
}

/* Writing */

static uint64_t live_bytes(const struct part_index *index, uint64_t pack)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < index->count; i++)
        bytes += index->parts[i].pack == pack ? index->parts[i].bytes : 0;
    return bytes;
}

/*
 * Size-tiered compaction: where there are too many packs, the smallest goes, and so does each next
 * that is not much larger than those that have gone. So a part is copied only a few times.
 */
static void choose_shared(uint64_t *live, const struct packs *packs, size_t count)
{
    size_t shared = 0;
    uint64_t moved = 0;

    for (size_t i = 0; i < count; i++) {
        if (live[i] < SMALL_PACK_BYTES || live[i] < packs->items[i].bytes / 2)
            live[i] = 0;
        shared += live[i] != 0;
    }
    for (bool too_many = shared > SHARED_PACKS_MAX; too_many;) {
        size_t least = count;

        for (size_t i = 0; i < count; i++)
            if (live[i] && (least == count || live[i] < live[least]))
                least = i;
        if (least == count || (moved && live[least] > 2 * moved))
            return;
        moved += live[least];
        live[least] = 0;
    }
}

static bool move_parts(struct binder *binder, const struct packs *packs, struct part_index *index,
                       uint64_t from_id, struct pack *to, uint64_t to_id)
{
    for (struct part *part = index->parts; part < index->parts + index->count; part++) {
        if (part->pack != from_id)
            continue;

        const struct checkpoint *checkpoint = packs_open_part(binder, packs, part);

        if (!checkpoint ||
            !checkpoint_copy(checkpoint, to, binder->context, &part->footer, binder->error))
            return false;
        part->pack = to_id;
    }
    return true;
}

bool packs_compact(struct binder *binder, const struct packs *packs, const struct stored_rows *old,
                   struct part_index *index, struct pack *to, uint64_t to_id,
                   struct stored_rows *rows)
{
    size_t count = old->id ? old->shared_count + 1 : 0;
    uint64_t live[SHARED_PACKS_MAX + 1];

    for (size_t nth = 0; nth < count; nth++)
        live[nth] = live_bytes(index, packs->items[nth].id);
    choose_shared(live, packs, count);
    for (size_t nth = 0; nth < count; nth++) {
        const struct open_pack *pack = &packs->items[nth];

        if (live[nth])
            rows->shared[rows->shared_count++] =
                (struct shared_pack){ pack->id, pack->bytes,
                                      nth ? old->shared[nth - 1].stamp : old->stamp };
        else if (!move_parts(binder, packs, index, pack->id, to, to_id))
            return false;
    }
    return true;
}

bool pack_add_index(struct pack *pack, const struct part_index *index, struct error *err)
{
    struct buf bytes = { 0 };
    struct block place;

    buf_add(&bytes, index, INDEX_HEAD_BYTES);
    buf_add(&bytes, index->parts, index->count * sizeof *index->parts);

    bool ok = (!bytes.failed || error_memory(err)) &&
              pack_add(pack, buf_str(&bytes), &place, err) && pack_end(pack, place, err);

    buf_release(&bytes);
    return ok;
}
