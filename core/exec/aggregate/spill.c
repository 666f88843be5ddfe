/*
 * External hash aggregation. The partial groups of a full table are serialized and hash-partitioned
 * to disk. At the end each partition is merged alone in a table, and its groups are then complete,
 * since all partial groups of a key are in one partition.
 *
 * Where that is not enough, aggregation falls back to sorting: see the second half of this file.
 */
#include "engine/replay.h"
#include "exec/aggregate/internal.h"

enum { SPILL_GROUPS = 512, SPILL_BYTES = 64 << 10 };

/*
 * A serialized group, which leaves out the key:
 *
 *     position   spellings   states   the text of its spellings   the bytes of its blobs
 *
 * Most 64-bit words of the first three parts hold small numbers. So each of those parts is written
 * as a byte for each word, which says whether it needs 0, 4 or 8 bytes, and then only those bytes.
 */

static char *shrink_words(char *to, const void *words, size_t size)
{
    char *widths = to;

    to += size / sizeof(uint64_t);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = load_u64((const char *)words + at);
        unsigned width = sizeof(uint32_t) * ((word != 0) + (word > UINT32_MAX));

        *widths++ = (char)width;
        memcpy(to, &word, sizeof word);
        to += width;
    }
    return to;
}

static const char *expand_words(const char *from, void *words, size_t size)
{
    static const uint64_t window[2] = { UINT64_MAX, 0 };
    const unsigned char *widths = (const unsigned char *)from;

    from += size / sizeof(uint64_t);
    for (size_t at = 0; at < size; at += sizeof(uint64_t), from += *widths++) {
        uint64_t word = load_u64(from) & load_u64((const char *)&window[1] - *widths);

        memcpy((char *)words + at, &word, sizeof word);
    }
    return from;
}

static size_t kept_keys(const struct hash_aggregate *aggregation)
{
    return aggregation->plan.bare ? 0 : aggregation->plan.key_width;
}

static bool holds_text(struct value key)
{
    return value_has_text(key) && key.bytes;
}

static struct blob *blob_of(const struct hash_aggregate *aggregation, const struct group *group,
                            size_t nth)
{
    return (struct blob *)(group->states + aggregation->blob_offsets[nth]);
}

void group_serialize(const struct hash_aggregate *aggregation, const struct group *group,
                     struct buf *out)
{
    size_t spellings_size = kept_keys(aggregation) * sizeof(struct value);
    size_t size = aggregation->start_size + spellings_size + aggregation->states_size;
    char *to = buf_reserve(out, size + size / sizeof(uint64_t));

    if (!to)
        return;
    if (!aggregation->plan.bare) {
        to = shrink_words(to, &group->start->position, sizeof(uint64_t));
        to = shrink_words(to, group->start->spellings, spellings_size);
    }
    out->len = (size_t)(shrink_words(to, group->states, aggregation->states_size) - out->bytes);
    for (size_t c = 0; c < kept_keys(aggregation); c++) {
        struct value key = group->start->spellings[c];

        if (UNLIKELY(holds_text(key)))
            buf_add(out, key.bytes, value_extent(key));
    }
    for (size_t b = 0; b < aggregation->blob_count; b++)
        if (blob_length(*blob_of(aggregation, group, b)))
            buf_add_str(out, blob_str(*blob_of(aggregation, group, b)));
}

/* Given the arena's latest array: that, or else an equal one, which may be NULL, in its place. */
static const struct value *spellings_share(const struct hash_aggregate *aggregation,
                                           struct value *made, const struct value *earlier,
                                           struct arena *arena)
{
    if (!earlier || memcmp((char *)made, earlier, aggregation->plan.key_width * sizeof *made) != 0)
        return made;
    arena_trim(arena, (char *)made);
    return earlier;
}

/* The group may come to share the `earlier` spellings, which may be NULL. */
static bool group_deserialize(const struct hash_aggregate *aggregation, const char *from,
                              const struct group *group, const struct value *earlier,
                              struct pool *pool)
{
    struct value *spellings = ARENA_ARRAY(&pool->arena, struct value, kept_keys(aggregation));

    if (!spellings)
        return false;
    if (!aggregation->plan.bare) {
        from = expand_words(from, &group->start->position, sizeof(uint64_t));
        from = expand_words(from, spellings, kept_keys(aggregation) * sizeof *spellings);
    }
    from = expand_words(from, group->states, aggregation->states_size);
    for (size_t c = 0; c < kept_keys(aggregation); c++) {
        struct value *key = &spellings[c];

        if (LIKELY(!holds_text(*key)))
            continue;
        key->bytes = from;
        from += value_extent(*key);
        key->bytes = arena_str(&pool->arena, str_between(key->bytes, from)).bytes;
        if (!key->bytes)
            return false;
    }
    if (!aggregation->plan.bare)
        group->start->spellings = spellings_share(aggregation, spellings, earlier, &pool->arena);
    for (size_t b = 0; b < aggregation->blob_count; b++) {
        struct blob *blob = blob_of(aggregation, group, b);
        struct str bytes = { from, blob->len };

        if (blob_is_absent(*blob))
            continue;
        *blob = (struct blob){ 0 };
        if (bytes.len && !blob_append(blob, bytes, pool))
            return false;
        from += bytes.len;
    }
    return true;
}

/* Spilling to partitions */

/* Spill some groups, starting at *next, and advance it past them. */
static bool spill_some(struct hash_aggregate *aggregation, unsigned worker, size_t *next,
                       struct buf *bytes, struct error *err)
{
    const struct group_table *table = &aggregation->tables[worker];
    struct key keys[SPILL_GROUPS + PADDING / sizeof(struct key)];
    struct value rows[SPILL_GROUPS];
    size_t count = 0;

    for (bytes->len = 0;
         count < SPILL_GROUPS && bytes->len < SPILL_BYTES && *next < table->keys.count; count++) {
        struct group group = group_at(aggregation, table, (*next)++);
        size_t start = bytes->len;

        group_serialize(aggregation, &group, bytes);
        keys[count] = *group.key;
        rows[count].len = (uint32_t)(bytes->len - start);
    }
    if (!buf_reserve(bytes, 0) || bytes->failed || bytes->len > UINT32_MAX)
        return error_memory(err);
    for (size_t i = 0, start = 0; i < count; start += rows[i++].len)
        rows[i].bytes = bytes->bytes + start;
    return context_check(aggregation->context, err) &&
           partitions_add(aggregation->partitions, worker,
                          &(struct partition_rows){ keys, rows, .count = count }, err);
}

static bool open_partitions(struct hash_aggregate *aggregation, struct error *err)
{
    struct partition_options options = { aggregation->context->threads, .has_rows = true };

    pthread_mutex_lock(&aggregation->opening);
    if (!aggregation->partitions)
        aggregation->partitions = partitions_open(aggregation->context, options, err);

    bool ok = aggregation->partitions;

    pthread_mutex_unlock(&aggregation->opening);
    return ok;
}

bool hash_aggregate_spill_to_partitions(struct hash_aggregate *aggregation, unsigned worker,
                                        struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct buf bytes = { 0 };
    bool ok = open_partitions(aggregation, err);

    for (size_t next = 0; ok && next < table->keys.count;)
        ok = spill_some(aggregation, worker, &next, &bytes, err);
    buf_release(&bytes);
    return ok;
}

static void group_shift(const struct hash_aggregate *aggregation, const struct group *group,
                        uint64_t distance)
{
    const struct hash_aggregate_plan *plan = &aggregation->plan;

    if (!plan->bare)
        group->start->position += distance;
    for (size_t a = 0; a < plan->aggregate_count; a++)
        if (plan->aggregates[a]->shift)
            plan->aggregates[a]->shift(group->states + aggregation->offsets[a], distance);
}

bool group_table_take(const struct hash_aggregate *aggregation, struct group_table *table,
                      const struct partition_rows *rows, const uint64_t *distances)
{
    size_t size = aggregation->start_size + aggregation->states_size, next = table->keys.count,
           known = 0;
    uint32_t *ids = ARENA_ARRAY(&table->scratch, uint32_t, rows->count);
    struct group *ours = ARENA_ARRAY(&table->scratch, struct group, rows->count);
    struct group *theirs = ARENA_ARRAY(&table->scratch, struct group, rows->count);
    char *room = arena_alloc(&table->scratch, rows->count * size);

    if (!ids || !ours || !theirs || !room ||
        !group_table_add(aggregation, table, rows->keys, rows->count, ids))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        bool is_new = ids[i] == next;

        ours[known] = group_at(aggregation, table, ids[i]);
        theirs[known] = group_in(aggregation, room + known * size);
        if (!group_deserialize(aggregation, rows->rows[i].bytes, (is_new ? ours : theirs) + known,
                               spellings_before(aggregation, table, next), &table->pool))
            return false;
        if (distances)
            group_shift(aggregation, (is_new ? ours : theirs) + known, distances[i]);
        next += is_new;
        known += !is_new;
    }
    return groups_merge(aggregation, ours, theirs, known, &table->pool);
}

bool group_table_deliver(const struct hash_aggregate *aggregation, unsigned worker,
                         struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct group groups[SPILL_GROUPS];

    for (size_t first = 0, count; first < table->keys.count; first += count) {
        count = min_size(table->keys.count - first, SPILL_GROUPS);
        for (size_t i = 0; i < count; i++)
            groups[i] = group_at(aggregation, table, first + i);
        if (!groups_deliver(aggregation, worker, groups, count, &table->scratch, err))
            return false;
    }
    return true;
}

static bool finish_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    struct hash_aggregate *aggregation = arg;
    struct group_table *table = &aggregation->tables[worker];
    bool overflowed = false;

    group_table_clear(table);
    for (size_t block = 0; block < partition_blocks(aggregation->partitions, partition); block++) {
        struct partition_rows rows;

        arena_reset(&table->scratch);
        if (!partition_read(aggregation->partitions, partition, block, &table->scratch, &rows, err))
            return false;
        if (!group_table_take(aggregation, table, &rows, NULL))
            return error_memory(err);
        if (group_table_bytes(aggregation, table) <= partition_share(aggregation->context))
            continue;
        overflowed = true;
        if (!hash_aggregate_spill_to_sorter(aggregation, worker, err))
            return false;
        group_table_release(table);
    }
    return overflowed ? hash_aggregate_spill_to_sorter(aggregation, worker, err)
                      : group_table_deliver(aggregation, worker, err);
}

bool hash_aggregate_merge_partitions(struct hash_aggregate *aggregation, struct error *err)
{
    bool ok = partitions_seal(aggregation->partitions, err) &&
              partitions_finish_each(aggregation->context, finish_partition, aggregation, err);

    partitions_close(aggregation->partitions);
    aggregation->partitions = NULL;
    return ok;
}

/*
 * Sort-based aggregation, for the groups of a partition that is too large, and for aggregates that
 * keep their items (such as a median), where one group alone may outgrow memory. The sorter is
 * given records of two kinds:
 *
 *   sort key                        row
 *   key, STATES                     the serialized group
 *   key, ITEM, aggregate, item      nothing
 *
 * So each key's partial states come back together, followed by the items of each aggregate.
 */

enum { MERGE_BYTES = 1 << 20, MERGE_GROUPS = 1024 };

struct record_writer {
    const struct hash_aggregate *aggregation;
    unsigned worker;
    struct error *err;
    bool failed;      /* and err is set */
    struct buf bytes; /* of the records that wait: a sort key, a row, a sort key… */
    struct buf ends;  /* of size_t: where each of those stops */

    const struct key *key; /* whose items are being written */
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

/* Merging the sorted records */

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
    merger->bytes += size + kept_keys(aggregation) * sizeof(struct value) + row.len;
    *group = group_in(aggregation, room);
    return group_deserialize(aggregation, row.bytes, group, NULL, &merger->pool);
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

/* Merge a later record into the last group. `section` is what follows the key. */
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
