/*
 * Dictionary encoding: each distinct value is numbered in the order of its first appearance.
 *
 * All the columns share one table, which sees their cells row by row. Once the table is full, rows
 * are deferred (see deferred_rows.h), and each cell that it lacks is a probe with a serial number.
 * The result is the serial of the first cell that had the same value. A bitmap over the serials
 * marks those firsts, so a value's number is its rank in the bitmap.
 */
#include "lang/ni/cells/numbering.h"

#include "algo/hash/key_table.h"
#include "engine/deferred_rows.h"
#include "lang/ni/cells/cells.h"

#define KNOWN (UINT64_C(1) << 63) /* marks a result that is an id in the table, not a serial */

struct firsts {
    _Atomic uint64_t bits; /* for 64 serials */
    uint64_t before;       /* how many values are numbered ahead of these */
};

struct numbering {
    struct key_table table;
    struct deferred_rows deferred;
    uint64_t serials;
    struct slab firsts;
};

/* Of one batch, row by row. */
struct numbered_cells {
    const struct key *keys;
    uint32_t *ids;
    size_t count;
};

static const struct value *interleave(struct batch *batch, const struct columns *columns)
{
    if (columns->count == 1)
        return batch_column(batch, columns->items[0]);

    struct value *cells = ARENA_ARRAY(batch->arena, struct value, batch->count * columns->count);

    for (size_t i = 0; cells && i < columns->count; i++) {
        const struct value *column = batch_column(batch, columns->items[i]);

        if (!column)
            return NULL;
        for (size_t row = 0; row < batch->count; row++)
            cells[row * columns->count + i] = column[row];
    }
    return cells;
}

static bool numbering_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = step->params;
    struct numbered_cells *cells = step_local(step, worker->id);
    const struct value *values = interleave(batch, columns);

    cells->count = batch->count * columns->count;
    cells->keys = values ? keys_of(batch->arena, &values, 1, cells->count, KEYS_BY_BYTES) : NULL;
    cells->ids = ARENA_ARRAY(batch->arena, uint32_t, cells->count);
    return (cells->keys && cells->ids) || error_memory(&worker->error);
}

static bool put_result(struct spill_stream *results, uint64_t result, struct error *err)
{
    const uint64_t padded[1 + PADDING / sizeof result] = { result };

    return results_add_one(results, (struct str){ (const char *)padded, sizeof result }, err);
}

static bool defer_rows(struct numbering *state, struct worker *worker, struct batch *batch,
                       const struct numbered_cells *cells)
{
    uint64_t *serial = ARENA_ARRAY(batch->arena, uint64_t, cells->count);
    struct value *carried = ARENA_ARRAY(batch->arena, struct value, cells->count);
    struct spill_stream *results = deferred_direct_results(&state->deferred);
    struct probes probes;

    if (!serial || !carried ||
        !probes_for_absent(&probes, &state->table, cells->keys, cells->count, batch->arena))
        return error_memory(&worker->error);
    probes.items.rows = carried;
    for (size_t i = 0; i < cells->count; i++) {
        if (probes.ids[i] == KEY_ABSENT) {
            *serial = state->serials++;
            *carried++ = value_cell((struct str){ (char *)serial++, sizeof *serial });
        } else if (!put_result(results, KNOWN | probes.ids[i], &worker->error)) {
            return false;
        }
    }
    return deferred_add(&state->deferred, worker, batch, &probes);
}

static enum flow numbering_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct numbering *state = step->state;
    const struct numbered_cells *cells = step_local(step, worker->id);

    if (state->deferred.active)
        return flow_of(defer_rows(state, worker, batch, cells));
    if (!key_table_add(&state->table, cells->keys, cells->count, cells->ids))
        return flow_if_memory(worker, false);
    return flow_of(
        deferred_table_fits(&state->deferred, step->context, key_table_bytes(&state->table)) ||
        deferred_open(&state->deferred, step, DEFERRED_PAYLOADS, &worker->error));
}

static uint64_t id_of_result(const struct numbering *state, uint64_t result)
{
    if (result & KNOWN)
        return result & ~KNOWN;

    const struct firsts *firsts = (const struct firsts *)state->firsts.items + result / 64;

    return firsts->before + __builtin_popcountll(firsts->bits & ~(UINT64_MAX << result % 64));
}

/* With no results, the ids are those that push has found. */
static bool put_numbers(struct step *step, struct worker *worker, struct batch *batch,
                        const struct value *results)
{
    const struct columns *columns = step->params;
    const struct numbered_cells *cells = step_local(step, worker->id);

    for (size_t i = 0; i < columns->count; i++) {
        struct value *numbers = ARENA_ARRAY(batch->arena, struct value, batch->count);

        for (size_t row = 0, cell = i; numbers && row < batch->count; row++, cell += columns->count)
            numbers[row] = value_int(
                1 + (int64_t)(results ? id_of_result(step->state, load_u64(results[cell].bytes))
                                      : cells->ids[cell]));
        if (!numbers || !batch_replace_column(batch, columns->items[i], numbers))
            return error_memory(&worker->error);
    }
    return true;
}

static bool numbering_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    return put_numbers(step, worker, batch, NULL);
}

/* Finishing */

/* The table's payload is the serial of each value's first cell. */
static bool resolve_block(void *arg, struct lookup_partition *partition)
{
    struct firsts *firsts = arg;
    size_t next = partition->table->count;

    if (!lookup_partition_add_keys(partition, partition->table))
        return false;
    for (size_t i = 0; i < partition->block.count; i++) {
        uint64_t *first = key_table_payload(partition->table, partition->ids[i]);

        if (partition->ids[i] == next) {
            next++;
            *first = load_u64(partition->block.rows[i].bytes);
            firsts[*first / 64].bits |= UINT64_C(1) << *first % 64;
        }
        if (!put_result(partition->results, *first, partition->error))
            return false;
    }
    lookup_partition_check_size(partition, partition->table->count,
                                key_table_bytes(partition->table));
    return true;
}

static bool resolve_partition(void *step, struct lookup_partition *partition)
{
    const struct numbering *state = ((struct step *)step)->state;

    partition->table->payload = sizeof(uint64_t);
    return lookup_partition_scan(partition, resolve_block, state->firsts.items);
}

static bool numbering_finish(struct step *step, struct error *err)
{
    struct numbering *state = step->state;
    uint64_t numbered = state->table.count;
    size_t words = state->serials / 64 + 1;

    key_table_release(&state->table);
    if (!slab_reserve(&state->firsts, words * sizeof(struct firsts)))
        return error_memory(err);
    if (!step_resolve_deferred(step, &state->deferred, resolve_partition, err))
        return false;
    for (struct firsts *firsts = state->firsts.items; words--; firsts++) {
        firsts->before = numbered;
        numbered += __builtin_popcountll(firsts->bits);
    }
    return step_drive_deferred(step, &state->deferred, COLLECT_MATCHED | COLLECT_ROUNDS,
                               put_numbers, err);
}

static void numbering_close(struct step *step)
{
    struct numbering *state = step->state;

    key_table_release(&state->table);
    deferred_close(&state->deferred, step->context);
    slab_release(&state->firsts);
}

const struct node_type numbering_node = {
    .name = "number by first sight",
    .state_size = sizeof(struct numbering),
    .local_size = sizeof(struct numbered_cells),
    .ordered = true,
    .prepare = numbering_prepare,
    .push = numbering_push,
    .conclude = numbering_conclude,
    .finish = numbering_finish,
    .close = numbering_close,
};
