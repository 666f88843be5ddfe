/*
 * Groups that partitions cannot finish: those whose aggregates shed items, as one group alone may
 * then outgrow memory, and those of a partition that is too large. They are poured into a sorter as
 * records of two kinds:
 *
 *   sort key                        row
 *   key, STATES                     the packed group
 *   key, ITEM, aggregate, item      nothing
 *
 * So each key's states come back together, followed by the items that its aggregates have shed.
 */
#include "engine/replay.h"
#include "exec/aggregate/internal.h"

enum section { STATES, ITEM };

enum { POUR_BYTES = 64 << 10, FOLD_BYTES = 1 << 20, FOLD_GROUPS = 1024 };

/* Pouring */

struct pourer {
    const struct hash_aggregate *aggregation;
    unsigned worker;
    struct error *err;
    bool failed;      /* and err is set */
    struct buf bytes; /* of the records that wait: a sort key, a row, a sort key… */
    struct buf ends;  /* of size_t: where each of those stops */

    const struct key *key; /* whose items are being shed */
    uint32_t aggregate;
};

static void end_piece(struct pourer *pourer)
{
    buf_add(&pourer->ends, &pourer->bytes.len, sizeof(size_t));
}

static bool flush(struct pourer *pourer)
{
    struct arena *arena = &pourer->aggregation->tables[pourer->worker].scratch;
    const size_t *ends = (const size_t *)pourer->ends.bytes;
    size_t count = pourer->ends.len / sizeof *ends / 2;

    arena_reset(arena);

    struct value *pieces = ARENA_ARRAY(arena, struct value, 2 * count);

    if (!pieces || pourer->bytes.failed || pourer->ends.failed || pourer->bytes.len > UINT32_MAX)
        return error_memory(pourer->err);
    for (size_t i = 0, start = 0; i < 2 * count; start = ends[i++])
        pieces[i % 2 * count + i / 2] =
            value_cell((struct str){ pourer->bytes.bytes + start, ends[i] - start });
    pourer->bytes.len = pourer->ends.len = 0;
    return context_check(pourer->aggregation->context, pourer->err) &&
           sorter_add(pourer->aggregation->sorter, pourer->worker,
                      &(struct keyed_rows){ pieces, pieces + count, .count = count }, pourer->err);
}

static bool end_record(struct pourer *pourer)
{
    end_piece(pourer);
    pourer->failed = pourer->bytes.len >= POUR_BYTES && !flush(pourer);
    return !pourer->failed;
}

static bool pour_item(void *arg, struct str item)
{
    struct pourer *pourer = arg;

    key_serialize(pourer->key, &pourer->bytes);
    buf_add_byte(&pourer->bytes, ITEM);
    buf_add(&pourer->bytes, &pourer->aggregate, sizeof pourer->aggregate);
    buf_add_str(&pourer->bytes, item);
    end_piece(pourer);
    return end_record(pourer);
}

static bool spill_group_items(struct pourer *pourer, struct group group)
{
    const struct hash_aggregate *aggregation = pourer->aggregation;

    pourer->key = group.key;
    for (uint32_t a = 0; a < aggregation->plan.aggregate_count; a++) {
        const struct aggregate *aggregate = aggregation->plan.aggregates[a];

        pourer->aggregate = a;
        if (aggregate->spill_items &&
            !aggregate->spill_items(group.states + aggregation->offsets[a], pour_item, pourer))
            return !pourer->failed && error_memory(pourer->err);
    }
    return true;
}

static bool pour_states(struct pourer *pourer, struct group group)
{
    const struct hash_aggregate *aggregation = pourer->aggregation;
    struct buf *out = &pourer->bytes;

    key_serialize(group.key, out);
    buf_add_byte(out, STATES);
    end_piece(pourer);
    group_pack(aggregation, &group, out);
    return end_record(pourer);
}

bool hash_aggregate_pour_to_sorter(struct hash_aggregate *aggregation, unsigned worker,
                                   struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct pourer pourer = { aggregation, worker, err };
    bool ok = true;

    for (size_t id = 0; ok && id < table->keys.count; id++)
        ok = spill_group_items(&pourer, group_at(aggregation, table, id)) &&
             pour_states(&pourer, group_at(aggregation, table, id));
    ok = ok && flush(&pourer);
    buf_release(&pourer.bytes);
    buf_release(&pourer.ends);
    aggregation->sorts = true;
    return ok;
}

/* Folding what comes back */

struct folder {
    const struct hash_aggregate *aggregation;
    struct pool pool; /* of all the groups below, of which the last may be incomplete */
    size_t bytes;     /* that were loaded into it */
    struct group groups[FOLD_GROUPS];
    size_t count;
    struct arena scratch;
};

static struct str take(struct str *from, size_t len)
{
    struct str taken = { from->bytes, len };

    *from = str_after(*from, len);
    return taken;
}

static bool load_group(struct folder *folder, struct str row, struct group *group)
{
    const struct hash_aggregate *aggregation = folder->aggregation;
    size_t size = aggregation->start_size + aggregation->states_size;
    char *room = arena_alloc(&folder->pool.arena, size);

    if (!room)
        return false;
    folder->bytes += size + row.len;
    *group = group_in(aggregation, room);
    return group_unpack(aggregation, row.bytes, group, &folder->pool);
}

static bool deliver(struct folder *folder, unsigned worker, struct error *err)
{
    bool ok = groups_deliver(folder->aggregation, worker, folder->groups, folder->count,
                             &folder->scratch, err);

    pool_reset(&folder->pool);
    folder->count = folder->bytes = 0;
    return ok;
}

static bool start_group(struct folder *folder, struct key key, struct str row)
{
    struct group *group = &folder->groups[folder->count++];
    struct key *kept = ARENA_ARRAY(&folder->pool.arena, struct key, 1);

    if (!kept || !load_group(folder, row, group))
        return false;
    *kept = key;
    group->key = kept;
    folder->bytes += key_text(kept).len;
    return key_keep(kept, &folder->pool.arena);
}

/* Fold in a later record of the last group. `section` is what follows the key. */
static bool continue_group(struct folder *folder, struct str section, struct str row)
{
    const struct hash_aggregate *aggregation = folder->aggregation;
    struct group *group = &folder->groups[folder->count - 1], more;
    uint32_t a;

    if (*take(&section, 1).bytes == STATES)
        return load_group(folder, row, &more) &&
               groups_merge(aggregation, group, &more, 1, &folder->pool);
    memcpy(&a, take(&section, sizeof a).bytes, sizeof a);
    return aggregation->plan.aggregates[a]->merge_items(group->states + aggregation->offsets[a],
                                                        section, &folder->pool);
}

static enum flow fold(void *arg, struct worker *worker, struct batch *batch)
{
    struct folder *folder = arg;
    const struct value *keys = batch_column(batch, 0), *rows = batch_column(batch, 1);
    bool ok = true;

    for (size_t i = 0; ok && i < batch->count; i++) {
        struct str section = value_str(keys[i]);
        struct key key = key_deserialize(&section);

        if (folder->count && key_equal(key, *folder->groups[folder->count - 1].key)) {
            ok = continue_group(folder, section, value_str(rows[i]));
            continue;
        }
        if ((folder->count == FOLD_GROUPS || folder->bytes > FOLD_BYTES) &&
            !deliver(folder, worker->id, &worker->error))
            return FLOW_FAILED;
        ok = start_group(folder, key, value_str(rows[i]));
    }
    return flow_if_memory(worker, ok);
}

static bool records_as_columns(UNUSED struct step *step, struct worker *worker,
                               const struct keyed_rows *records, struct batch *batch)
{
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, 2);

    if (!columns)
        return error_memory(&worker->error);
    columns[0].values = records->keys;
    columns[1].values = records->rows;
    batch_set_columns(batch, columns, 2, records->count);
    return true;
}

static bool drive_poured(struct step *step, struct error *err)
{
    const struct hash_aggregate *aggregation = step->params;

    return step_drive_sorter(step, aggregation->sorter, records_as_columns, err);
}

bool hash_aggregate_merge_sorted(struct hash_aggregate *aggregation, struct error *err)
{
    static const struct node_type poured_node = { .name = "poured groups", .finish = drive_poured };
    struct meter meter = { 0 };
    struct node plan = { &poured_node, aggregation, .schema = SCHEMA_LINES, .meter = &meter };
    struct folder folder = { aggregation };
    bool ok = plan_visit(aggregation->context, &plan, true, fold, &folder, err) &&
              deliver(&folder, 0, err);

    pool_release(&folder.pool);
    arena_release(&folder.scratch);
    return ok;
}
