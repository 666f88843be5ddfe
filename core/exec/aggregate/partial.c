/*
 * Partial and final aggregation, across runs and processes. A partial aggregation gives its groups
 * as rows of a key, a state and the number of its split. A state starts with its section:
 *
 *   STATES   the group, serialized as it is for spilling
 *   ITEM     the number of an aggregate, and one item of its state
 *   TOTALS   how many rows and chunks the split had; its key is empty
 *
 * A key may have many rows. Positions count from the start of the split. The final aggregation
 * gives each split an equal share of all positions, in the order of their numbers, so that ties
 * fall as they would in one run, in whatever order the rows arrive.
 */
#include "engine/replay.h"
#include "exec/aggregate/internal.h"
#include "plan/rules/split.h"

enum { EXPORT_BYTES = 256 << 10, CHUNK_SHIFT = 32 };

struct totals {
    uint64_t rows, chunks;
};

bool partials_open(struct hash_aggregate *aggregation, struct error *err)
{
    size_t most = aggregation->plan.phase.most_bytes;

    if (most)
        aggregation->table_limit = min_size(aggregation->table_limit, most);
    aggregation->partials = spool_open(aggregation->context, &partial_schema, err);
    return aggregation->partials;
}

/* Exporting */

struct exporter {
    const struct hash_aggregate *aggregation;
    struct arena *arena;
    struct error *err;
    bool failed;      /* and err is set */
    struct buf bytes; /* of the rows that wait: a key, a state, a key… */
    struct buf ends;  /* of size_t: where each of those stops */

    const struct key *key; /* of the group in hand, or NULL */
    uint32_t aggregate;
};

static bool spool_rows(struct exporter *exporter)
{
    const struct hash_aggregate *aggregation = exporter->aggregation;
    const size_t *ends = (const size_t *)exporter->ends.bytes;
    size_t count = exporter->ends.len / sizeof *ends / 2;
    struct value *cells = ARENA_ARRAY(exporter->arena, struct value, 2 * count);
    struct value split = value_int((int64_t)aggregation->plan.phase.split);
    struct column columns[PARTIAL_COLUMNS] = { { cells },
                                               { cells + count },
                                               { values_repeat(exporter->arena, split, count) } };
    struct batch batch = { exporter->arena, aggregation->context->simd };

    if (!cells || !columns[PARTIAL_SPLIT].values || exporter->bytes.failed ||
        exporter->ends.failed || exporter->bytes.len > UINT32_MAX)
        return error_memory(exporter->err);
    for (size_t i = 0, start = 0; i < 2 * count; start = ends[i++])
        cells[i % 2 * count + i / 2] = value_of_text(
            VALUE_STRING, (struct str){ exporter->bytes.bytes + start, ends[i] - start });
    batch_set_columns(&batch, columns, PARTIAL_COLUMNS, count);
    return context_check(aggregation->context, exporter->err) &&
           spool_add(aggregation->partials, &batch, 0, exporter->err);
}

static bool flush(struct exporter *exporter)
{
    struct arena_mark mark = arena_mark(exporter->arena);

    exporter->failed = !spool_rows(exporter);
    exporter->bytes.len = exporter->ends.len = 0;
    arena_rewind(exporter->arena, mark);
    return !exporter->failed;
}

static void begin_row(struct exporter *exporter, enum section section)
{
    if (exporter->key)
        key_serialize(exporter->key, &exporter->bytes);
    buf_add(&exporter->ends, &exporter->bytes.len, sizeof(size_t));
    buf_add_byte(&exporter->bytes, (char)section);
}

static bool end_row(struct exporter *exporter)
{
    buf_add(&exporter->ends, &exporter->bytes.len, sizeof(size_t));
    return exporter->bytes.len < EXPORT_BYTES || flush(exporter);
}

static bool exporter_end(struct exporter *exporter, bool ok)
{
    ok = ok && ((!exporter->ends.len && !exporter->ends.failed) || flush(exporter));
    buf_release(&exporter->bytes);
    buf_release(&exporter->ends);
    return ok;
}

static bool export_item(void *arg, struct str item)
{
    struct exporter *exporter = arg;

    begin_row(exporter, ITEM);
    buf_add(&exporter->bytes, &exporter->aggregate, sizeof exporter->aggregate);
    buf_add_str(&exporter->bytes, item);
    return end_row(exporter);
}

static bool export_group(struct exporter *exporter, const struct group *group)
{
    const struct hash_aggregate *aggregation = exporter->aggregation;

    exporter->key = group->key;
    for (uint32_t a = 0; a < aggregation->plan.aggregate_count; a++) {
        const struct aggregate *aggregate = aggregation->plan.aggregates[a];

        exporter->aggregate = a;
        if (aggregate->spill_items &&
            !aggregate->spill_items(group->states + aggregation->offsets[a], export_item, exporter))
            return !exporter->failed && error_memory(exporter->err);
    }
    begin_row(exporter, STATES);
    group_serialize(aggregation, group, &exporter->bytes);
    return end_row(exporter);
}

bool groups_export(const struct hash_aggregate *aggregation, const struct group *groups,
                   size_t count, struct arena *arena, struct error *err)
{
    struct exporter exporter = { aggregation, arena, err };
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++)
        ok = export_group(&exporter, &groups[i]);
    return exporter_end(&exporter, ok);
}

bool step_drive_partials(struct step *step, struct hash_aggregate *aggregation, struct error *err)
{
    struct totals totals = { aggregation->rows,
                             aggregation->context->chunks - aggregation->first_chunk };
    struct exporter exporter = { aggregation, &aggregation->tables->scratch, err };

    begin_row(&exporter, TOTALS);
    buf_add(&exporter.bytes, &totals, sizeof totals);
    return exporter_end(&exporter, end_row(&exporter)) &&
           hash_aggregate_finish(aggregation, NULL, NULL, err) &&
           step_drive_spool(step, aggregation->partials, err);
}

/* Importing */

/* The rows of one batch, by section. */
struct imported {
    struct key *keys;
    struct value *states;
    uint64_t *distances;
    size_t groups;
    struct value *items; /* as keys for the sorter */
    size_t item_count;
};

static uint64_t chunks_per_split(const struct hash_aggregate *aggregation)
{
    return (UINT64_C(1) << (AGGREGATE_POSITION_BITS - CHUNK_SHIFT)) /
           aggregation->plan.phase.splits;
}

static bool import_totals(struct hash_aggregate *aggregation, struct str state, struct error *err)
{
    struct totals totals;

    memcpy(&totals, state.bytes + 1, sizeof totals);
    aggregation->rows += totals.rows;
    return totals.chunks <= chunks_per_split(aggregation) ||
           error_failed(err, "a split is too large to be merged with so many others");
}

/* The key followed by the state is the sort key under which spill.c keeps an item. */
static bool import_item(const struct hash_aggregate *aggregation, struct arena *arena,
                        struct str key, struct str state, uint64_t distance, struct value *out)
{
    uint32_t a;
    size_t len = key.len + state.len, start = key.len + 1 + sizeof a;
    char *record = arena_alloc(arena, len);

    if (!record)
        return false;
    memcpy(mempcpy(record, key.bytes, key.len), state.bytes, state.len);
    memcpy(&a, state.bytes + 1, sizeof a);
    if (aggregation->plan.aggregates[a]->shift_item)
        aggregation->plan.aggregates[a]->shift_item(record + start, len - start, distance);
    *out = value_cell((struct str){ record, len });
    return true;
}

static bool import_rows(struct hash_aggregate *aggregation, struct batch *batch,
                        struct imported *to, struct error *err)
{
    const struct value *keys = batch_column(batch, PARTIAL_KEY),
                       *states = batch_column(batch, PARTIAL_STATE);
    const struct value *splits = batch_column(batch, PARTIAL_SPLIT);
    uint64_t share = chunks_per_split(aggregation) << CHUNK_SHIFT;

    if (!keys || !states || !splits)
        return error_memory(err);
    for (size_t i = 0; i < batch->count; i++) {
        struct str key = value_str(keys[i]), state = value_str(states[i]);
        uint64_t distance = (uint64_t)splits[i].integer * share;

        if (*state.bytes == STATES) {
            to->keys[to->groups] = key_deserialize(&key);
            to->states[to->groups] = value_cell(str_after(state, 1));
            to->distances[to->groups++] = distance;
        } else if (*state.bytes == ITEM) {
            if (!import_item(aggregation, batch->arena, key, state, distance,
                             &to->items[to->item_count++]))
                return error_memory(err);
        } else if (!import_totals(aggregation, state, err)) {
            return false;
        }
    }
    return true;
}

bool hash_aggregate_add_partials(struct hash_aggregate *aggregation, unsigned worker,
                                 struct batch *batch, struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct imported rows = { ARENA_ARRAY(batch->arena, struct key, batch->count),
                             ARENA_ARRAY(batch->arena, struct value, batch->count),
                             ARENA_ARRAY(batch->arena, uint64_t, batch->count),
                             .items = ARENA_ARRAY(batch->arena, struct value, batch->count) };

    if (!rows.keys || !rows.states || !rows.distances || !rows.items)
        return error_memory(err);
    if (!import_rows(aggregation, batch, &rows, err))
        return false;
    if (rows.item_count) {
        aggregation->sorts = true;
        if (!sorter_add(aggregation->sorter, worker,
                        &(struct keyed_rows){ rows.items, .count = rows.item_count }, err))
            return false;
    }
    if (!rows.groups)
        return true;
    arena_reset(&table->scratch);
    if (!group_table_take(aggregation, table,
                          &(struct partition_rows){ rows.keys, rows.states, .count = rows.groups },
                          rows.distances))
        return error_memory(err);
    return group_table_settle(aggregation, worker, err);
}
