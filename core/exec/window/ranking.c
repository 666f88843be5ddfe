#include "exec/window/ranking.h"

#include "base/os/parallel.h"

#include <endian.h>

enum { PIECE_ROWS = 4096 };

static const struct sorter_options by_key_then_row = { .ties_by_row = true };

bool ranking_open(struct ranking *ranking, const struct window *window, bool keyed,
                  struct context *context, struct error *err)
{
    *ranking =
        (struct ranking){ window, keyed, context, sorter_open(context, by_key_then_row, err) };
    return ranking->sorter;
}

void ranking_close(struct ranking *ranking)
{
    sorter_close(ranking->sorter);
    slab_release(&ranking->ranks);
    spool_close(ranking->spool);
    if (ranking->reserved)
        budget_return(ranking->context, ranking->reserved);
    *ranking = (struct ranking){ 0 };
}

/* Words as the byte strings that a sorter takes; NULL where memory runs out. */
static const struct value *words_as_cells(const uint64_t *words, size_t count, struct arena *arena)
{
    struct value *cells = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; cells && i < count; i++)
        cells[i] = value_cell((struct str){ (const char *)&words[i], sizeof *words });
    return cells;
}

static const struct value *prefix_ids(const struct value *keys, const uint32_t *ids, size_t count,
                                      struct arena *arena)
{
    struct value *prefixed = ARENA_ARRAY(arena, struct value, count);
    size_t room = count * sizeof *ids;

    for (size_t i = 0; i < count; i++)
        room += keys[i].len;

    char *to = arena_alloc(arena, room);

    if (!prefixed || !to)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = htobe32(ids[i]);
        const char *start = to;

        to = copy_padded(mempcpy(to, &id, sizeof id), keys[i].bytes, keys[i].len);
        prefixed[i] = value_cell(str_between(start, to));
    }
    return prefixed;
}

bool ranking_add(struct ranking *ranking, unsigned worker, struct keyed_rows rows,
                 const uint32_t *ids, struct arena *arena, struct error *err)
{
    uint64_t *numbers = ARENA_ARRAY(arena, uint64_t, rows.count);

    if (!numbers)
        return error_memory(err);
    for (size_t i = 0; i < rows.count; i++)
        numbers[i] = htobe64(rows.first_position + i);
    rows.rows = words_as_cells(numbers, rows.count, arena);
    if (ids)
        rows.keys = prefix_ids(rows.keys, ids, rows.count, arena);
    return rows.rows && rows.keys ? sorter_add(ranking->sorter, worker, &rows, err)
                                  : error_memory(err);
}

/* The walk in sort order. Workers sort its parts side by side, and take turns to number them. */

struct walk {
    struct ranking *ranking;
    size_t id_size; /* at the start of each key */
    const char *sizes;
    size_t stride;
    struct sorter *by_row; /* where there is no array */

    pthread_mutex_t lock; /* of the sorter's claims, and of the next three */
    uint64_t claimed, turn;
    bool ended;
    pthread_cond_t turn_moved;

    struct buf last; /* the key before those in hand */
    uint32_t id;
    uint64_t place, rank; /* within the partition */
};

/* Where the rows do not divide evenly, the first tiles have one more. */
static uint64_t tile_of(uint64_t place, uint64_t rows, uint64_t tiles)
{
    uint64_t size = rows / tiles, larger = rows % tiles;

    return 1 + (place < larger * (size + 1) ? place / (size + 1) : (place - larger) / size);
}

static inline uint64_t next_rank(struct walk *walk, struct value key, struct value last)
{
    const struct window *window = walk->ranking->window;
    uint32_t id = walk->id_size ? be32toh((uint32_t)load_u64(key.bytes)) : 0;

    if (sort_key_is_nil(key.bytes + walk->id_size))
        return 0;
    if (id != walk->id) {
        walk->id = id;
        walk->place = walk->rank = 0;
    }
    if (window->kind == WINDOW_NTILE)
        return tile_of(walk->place++, load_u64(walk->sizes + id * walk->stride), window->distance);
    walk->place++;
    if (!texts_equal(key, last))
        walk->rank = window->kind == WINDOW_RANK ? walk->place : walk->rank + 1;
    return walk->rank;
}

static bool put_ranks(struct walk *walk, unsigned worker, const struct keyed_rows *rows,
                      const uint64_t *ranks, struct arena *arena, struct error *err)
{
    if (!walk->by_row) {
        uint32_t *by_row = walk->ranking->ranks.items;

        for (size_t i = 0; i < rows->count; i++)
            by_row[be64toh(load_u64(rows->rows[i].bytes))] = (uint32_t)ranks[i];
        return true;
    }

    struct keyed_rows results = { rows->rows, words_as_cells(ranks, rows->count, arena),
                                  .count = rows->count };

    return results.rows ? sorter_add(walk->by_row, worker, &results, err) : error_memory(err);
}

/* NULL where memory runs out. */
static const uint64_t *rank_part(struct walk *walk, const struct keyed_rows *rows,
                                 struct arena *arena)
{
    uint64_t *ranks = ARENA_ARRAY(arena, uint64_t, rows->count);

    if (!ranks || !buf_reserve(&walk->last, 0))
        return NULL;

    struct value last = value_cell(buf_str(&walk->last));

    for (size_t i = 0; i < rows->count; last = rows->keys[i++])
        ranks[i] = next_rank(walk, rows->keys[i], last);
    if (rows->count) {
        walk->last.len = 0;
        buf_add_str(&walk->last, value_str(last));
    }
    return walk->last.failed ? NULL : ranks;
}

/* A part takes its turn even if it has failed, so that no later one waits for ever. */
static bool walk_part(struct walk *walk, unsigned worker, uint64_t part, struct arena *arena,
                      struct error *err)
{
    struct keyed_rows rows;
    bool ok = context_check(walk->ranking->context, err) &&
              sorter_read(walk->ranking->sorter, worker, arena, &rows, err);

    pthread_mutex_lock(&walk->lock);
    while (walk->turn != part)
        pthread_cond_wait(&walk->turn_moved, &walk->lock);

    const uint64_t *ranks = ok ? rank_part(walk, &rows, arena) : NULL;

    walk->ended |= !ranks;
    walk->turn++;
    pthread_cond_broadcast(&walk->turn_moved);
    pthread_mutex_unlock(&walk->lock);
    return ok && (ranks ? put_ranks(walk, worker, &rows, ranks, arena, err) : error_memory(err));
}

static bool walk_parts(void *arg, size_t worker, UNUSED unsigned thread, struct error *err)
{
    struct walk *walk = arg;
    struct arena arena = { 0 };
    bool ok = true;

    for (bool ended = false; !ended; arena_reset(&arena)) {
        pthread_mutex_lock(&walk->lock);
        if (ok && !walk->ended)
            ok = sorter_claim(walk->ranking->sorter, (unsigned)worker, &walk->ended, err);
        walk->ended |= !ok;
        ended = walk->ended;

        uint64_t part = walk->claimed++;

        pthread_mutex_unlock(&walk->lock);
        if (!ended)
            ok = walk_part(walk, (unsigned)worker, part, &arena, err);
    }
    arena_release(&arena);
    return ok;
}

static bool spool_part(void *arg, const struct keyed_rows *rows, struct arena *arena,
                       struct error *err)
{
    struct ranking *ranking = arg;
    struct value *values = ARENA_ARRAY(arena, struct value, PIECE_ROWS);

    if (!values)
        return error_memory(err);
    for (size_t first = 0; first < rows->count; first += PIECE_ROWS) {
        size_t count = min_size(rows->count - first, PIECE_ROWS);
        struct batch piece = { arena, ranking->context->simd };
        struct column column = { .values = values };

        for (size_t i = 0; i < count; i++)
            values[i] = value_of_rank(load_u64(rows->rows[first + i].bytes));
        batch_set_columns(&piece, &column, 1, count);
        if (!spool_add(ranking->spool, &piece, be64toh(load_u64(rows->keys[first].bytes)), err))
            return false;
    }
    return true;
}

static bool spool_ranks(struct ranking *ranking, struct sorter *by_row, struct error *err)
{
    static const struct str name = { "rank", 4 };

    ranking->spool = spool_open(ranking->context, &(struct schema){ SHAPE_TABLE, &name, 1 }, err);
    if (!ranking->spool || !sorter_visit(by_row, spool_part, ranking, err))
        return false;
    spool_seal(ranking->spool);
    return true;
}

static bool make_room(struct walk *walk, uint64_t rows, struct error *err)
{
    struct ranking *ranking = walk->ranking;
    size_t bytes = rows * sizeof(uint32_t);

    if (rows <= UINT32_MAX && budget_reserve(ranking->context, bytes)) {
        ranking->reserved = bytes;
        return slab_reserve(&ranking->ranks, bytes) || error_memory(err);
    }
    walk->by_row = sorter_open(ranking->context, by_key_then_row, err);
    return walk->by_row;
}

bool ranking_finish(struct ranking *ranking, unsigned workers, uint64_t rows, const char *sizes,
                    size_t stride, struct error *err)
{
    struct walk walk = {
        ranking, ranking->keyed ? sizeof walk.id : 0, sizes,
        stride,  .lock = PTHREAD_MUTEX_INITIALIZER,   .turn_moved = PTHREAD_COND_INITIALIZER
    };
    bool ok = make_room(&walk, rows, err) && sorter_seal(ranking->sorter, err) &&
              parallel_for(ranking->context, workers, walk_parts, &walk, err);

    sorter_close(ranking->sorter);
    ranking->sorter = NULL;
    ok = ok && (!walk.by_row || spool_ranks(ranking, walk.by_row, err));
    sorter_close(walk.by_row);
    buf_release(&walk.last);
    return ok;
}
