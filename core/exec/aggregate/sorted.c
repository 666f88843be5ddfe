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

enum { SPILL_BYTES = 64 << 10, MERGE_BYTES = 1 << 20, MERGE_GROUPS = 1024 };

/* Pouring */

struct record_writer {
    const struct hash_aggregate *aggregation;
    unsigned worker;
    struct error *err;
    bool failed;      /* and err is set */
    struct buf bytes; /* of the records that wait: a sort key, a row, a sort key… */
    struct buf ends;  /* of size_t: where each of those stops */

    const struct key *key; /* whose items are being shed */
    uint32_t aggregate;
};

static void end_piece(struct record_writer *writer)
{
    buf_add(&writer->ends, &writer->bytes.len, sizeof(size_t));
}

static bool flush(struct record_writer *writer)
{
    struct arena *arena = &writer->aggregation->tables[writer->worker].scratch;
    const size_t *ends = (const size_t *)writer->ends.bytes;
    size_t count = writer->ends.len / sizeof *ends / 2;

    arena_reset(arena);

    struct value *pieces = ARENA_ARRAY(arena, struct value, 2 * count);

    if (!pieces || writer->bytes.failed || writer->ends.failed || writer->bytes.len > UINT32_MAX)
        return error_memory(writer->err);
    for (size_t i = 0, start = 0; i < 2 * count; start = ends[i++])
        pieces[i % 2 * count + i / 2] =
            value_cell((struct str){ writer->bytes.bytes + start, ends[i] - start });
    writer->bytes.len = writer->ends.len = 0;
    return context_check(writer->aggregation->context, writer->err) &&
           sorter_add(writer->aggregation->sorter, writer->worker,
                      &(struct keyed_rows){ pieces, pieces + count, .count = count }, writer->err);
}

static bool end_record(struct record_writer *writer)
{
    end_piece(writer);
    writer->failed = writer->bytes.len >= SPILL_BYTES && !flush(writer);
    return !writer->failed;
}

static bool write_item(void *arg, struct str item)
{
    struct record_writer *writer = arg;

    key_serialize(writer->key, &writer->bytes);
    buf_add_byte(&writer->bytes, ITEM);
    buf_add(&writer->bytes, &writer->aggregate, sizeof writer->aggregate);
    buf_add_str(&writer->bytes, item);
    end_piece(writer);
    return end_record(writer);
}

static bool spill_group_items(struct record_writer *writer, struct group group)
{
    const struct hash_aggregate *aggregation = writer->aggregation;

    writer->key = group.key;
    for (uint32_t a = 0; a < aggregation->plan.aggregate_count; a++) {
        const struct aggregate *aggregate = aggregation->plan.aggregates[a];

        writer->aggregate = a;
        if (aggregate->spill_items &&
            !aggregate->spill_items(group.states + aggregation->offsets[a], write_item, writer))
            return !writer->failed && error_memory(writer->err);
    }
    return true;
}

static bool write_states(struct record_writer *writer, struct group group)
{
    const struct hash_aggregate *aggregation = writer->aggregation;
    struct buf *out = &writer->bytes;

    key_serialize(group.key, out);
    buf_add_byte(out, STATES);
    end_piece(writer);
    group_serialize(aggregation, &group, out);
    return end_record(writer);
}

bool hash_aggregate_spill_to_sorter(struct hash_aggregate *aggregation, unsigned worker,
                                    struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct record_writer writer = { aggregation, worker, err };
    bool ok = true;

    for (size_t id = 0; ok && id < table->keys.count; id++)
        ok = spill_group_items(&writer, group_at(aggregation, table, id)) &&
             write_states(&writer, group_at(aggregation, table, id));
    ok = ok && flush(&writer);
    buf_release(&writer.bytes);
    buf_release(&writer.ends);
    aggregation->sorts = true;
    return ok;
}

/* Folding what comes back */

struct run_merger {
    const struct hash_aggregate *aggregation;
    struct pool pool; /* of all the groups below, of which the last may be incomplete */
    size_t bytes;     /* that were loaded into it */
    struct group groups[MERGE_GROUPS];
    size_t count;
    struct arena scratch;
};

static struct str take(struct str *from, size_t len)
{
    struct str taken = { from->bytes, len };

    *from = str_after(*from, len);
    return taken;
}

static bool load_group(struct run_merger *merger, struct str row, struct group *group)
{
    const struct hash_aggregate *aggregation = merger->aggregation;
    size_t size = aggregation->start_size + aggregation->states_size;
    char *room = arena_alloc(&merger->pool.arena, size);

    if (!room)
        return false;
    merger->bytes += size + row.len;
    *group = group_in(aggregation, room);
    return group_deserialize(aggregation, row.bytes, group, &merger->pool);
}

static bool deliver(struct run_merger *merger, unsigned worker, struct error *err)
{
    bool ok = groups_deliver(merger->aggregation, worker, merger->groups, merger->count,
                             &merger->scratch, err);

    pool_reset(&merger->pool);
    merger->count = merger->bytes = 0;
    return ok;
}

static bool start_group(struct run_merger *merger, struct key key, struct str row)
{
    struct group *group = &merger->groups[merger->count++];
    struct key *kept = ARENA_ARRAY(&merger->pool.arena, struct key, 1);

    if (!kept || !load_group(merger, row, group))
        return false;
    *kept = key;
    group->key = kept;
    merger->bytes += key_text(kept).len;
    return key_keep(kept, &merger->pool.arena);
}

/* Fold in a later record of the last group. `section` is what follows the key. */
static bool continue_group(struct run_merger *merger, struct str section, struct str row)
{
    const struct hash_aggregate *aggregation = merger->aggregation;
    struct group *group = &merger->groups[merger->count - 1], more;
    uint32_t a;

    if (*take(&section, 1).bytes == STATES)
        return load_group(merger, row, &more) &&
               groups_merge(aggregation, group, &more, 1, &merger->pool);
    memcpy(&a, take(&section, sizeof a).bytes, sizeof a);
    return aggregation->plan.aggregates[a]->merge_items(group->states + aggregation->offsets[a],
                                                        section, &merger->pool);
}

static enum flow merge_records(void *arg, struct worker *worker, struct batch *batch)
{
    struct run_merger *merger = arg;
    const struct value *keys = batch_column(batch, 0), *rows = batch_column(batch, 1);
    bool ok = true;

    for (size_t i = 0; ok && i < batch->count; i++) {
        struct str section = value_str(keys[i]);
        struct key key = key_deserialize(&section);

        if (merger->count && key_equal(key, *merger->groups[merger->count - 1].key)) {
            ok = continue_group(merger, section, value_str(rows[i]));
            continue;
        }
        if ((merger->count == MERGE_GROUPS || merger->bytes > MERGE_BYTES) &&
            !deliver(merger, worker->id, &worker->error))
            return FLOW_FAILED;
        ok = start_group(merger, key, value_str(rows[i]));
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

static bool drive_records(struct step *step, struct error *err)
{
    const struct hash_aggregate *aggregation = step->params;

    return step_drive_sorter(step, aggregation->sorter, records_as_columns, err);
}

bool hash_aggregate_merge_sorted(struct hash_aggregate *aggregation, struct error *err)
{
    static const struct node_type records_node = { .name = "spilled groups",
                                                   .finish = drive_records };
    struct meter meter = { 0 };
    struct node plan = { &records_node, aggregation, .schema = SCHEMA_LINES, .meter = &meter };
    struct run_merger merger = { aggregation };
    bool ok = plan_visit(aggregation->context, &plan, true, merge_records, &merger, err) &&
              deliver(&merger, 0, err);

    pool_release(&merger.pool);
    arena_release(&merger.scratch);
    return ok;
}
