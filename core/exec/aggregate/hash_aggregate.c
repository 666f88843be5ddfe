#include "base/os/parallel.h"
#include "exec/aggregate/internal.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    SLICE_ROWS = 256, /* few enough that their groups stay in the nearest cache */
    HASTE = 16, /* times the rows of a table that gathered too few, before one is tried again */
};

static bool lay_out_states(struct grouping *grouping)
{
    const struct grouping_plan *plan = &grouping->plan;
    size_t blobs = 0;

    for (size_t a = 0; a < plan->aggregate_count; a++)
        blobs += plan->aggregates[a]->blobs;
    grouping->offsets = calloc(plan->aggregate_count + 1, sizeof(size_t));
    grouping->blob_offsets = calloc(blobs + 1, sizeof(size_t));
    if (!grouping->offsets || !grouping->blob_offsets)
        return false;
    for (size_t a = 0; a < plan->aggregate_count; a++) {
        const struct aggregate *aggregate = plan->aggregates[a];

        grouping->offsets[a] = grouping->states_size;
        for (size_t b = 0; b < aggregate->blobs; b++)
            grouping->blob_offsets[grouping->blob_count++] =
                grouping->states_size + b * aggregate->blob_stride;
        grouping->states_size += aggregate->state_size;
        grouping->sheds |= aggregate->shed != NULL;
    }
    return true;
}

struct grouping *grouping_open(struct context *context, struct grouping_plan plan,
                               struct error *err)
{
    struct grouping *grouping = malloc(sizeof *grouping);
    size_t unused = context->memory - min_size(context->memory, context->memory_used);
    size_t table_bytes = context->threads * sizeof(struct group_table);

    if (!grouping) {
        error_memory(err);
        return NULL;
    }
    *grouping = (struct grouping){
        .context = context,
        .plan = plan,
        .table_limit = unused / (plan.has_twin ? 4 : 2) / context->threads,
        .start_size =
            plan.bare ? 0 : sizeof(struct group_start) + plan.key_width * sizeof(struct value),
        .tables = aligned_alloc(alignof(struct group_table), table_bytes),
        .opening = PTHREAD_MUTEX_INITIALIZER,
        .sorter = sorter_open(context, (struct sorter_options){ .ties_by_row = true }, err),
    };
    if (grouping->tables)
        memset(grouping->tables, 0, table_bytes);
    if (!grouping->tables || !grouping->sorter || !lay_out_states(grouping)) {
        grouping_close(grouping);
        error_memory(err);
        return NULL;
    }
    for (unsigned i = 0; i < context->threads; i++)
        grouping->tables[i].keys.payload = grouping->states_size;
    return grouping;
}

size_t group_table_bytes(const struct grouping *grouping, const struct group_table *table)
{
    return key_table_bytes(&table->keys) + table->keys.count * grouping->start_size +
           pool_bytes(&table->pool);
}

bool group_table_add(const struct grouping *grouping, struct group_table *table,
                     const struct key *keys, size_t count, uint32_t *ids)
{
    return key_table_add(&table->keys, keys, count, ids) &&
           slab_reserve(&table->starts, table->keys.count * grouping->start_size);
}

void group_table_clear(struct group_table *table)
{
    key_table_clear(&table->keys);
    pool_reset(&table->pool);
}

void group_table_release(struct group_table *table)
{
    key_table_release(&table->keys);
    slab_release(&table->starts);
    pool_release(&table->pool);
}

static void release_tables(struct grouping *grouping)
{
    for (unsigned i = 0; grouping->tables && i < grouping->context->threads; i++) {
        struct group_table *table = &grouping->tables[i];

        group_table_release(table);
        arena_release(&table->scratch);
        budget_return(grouping->context, table->reserved);
        table->reserved = 0;
    }
    if (grouping->partitions || grouping->sorts)
        malloc_trim(0); /* or what the arenas freed would stay resident beside the sorters */
}

void grouping_close(struct grouping *grouping)
{
    if (!grouping)
        return;
    release_tables(grouping);
    partitions_close(grouping->partitions);
    sorter_close(grouping->sorter);
    free(grouping->tables);
    free(grouping->offsets);
    free(grouping->blob_offsets);
    free(grouping);
}

/* Adding */

static bool note_start(const struct grouping *grouping, struct group_table *table, size_t id,
                       const struct grouping_rows *rows, size_t row)
{
    struct group_start *start = group_at(grouping, table, id).start;

    start->position = rows->position + row;
    for (size_t c = 0; c < grouping->plan.key_width; c++) {
        struct value key = rows->keys[c][row];

        if (UNLIKELY(key.flags & VALUE_EDN_TWIN)) {
            key.bytes =
                arena_str(&table->pool.arena, (struct str){ key.bytes, value_extent(key) }).bytes;
            if (!key.bytes)
                return false;
        } else if (value_has_text(key)) {
            key.bytes = NULL;
        }
        start->keys[c] = key;
    }
    return true;
}

/* Write the groups of rows first to end, starting any that are new. */
static bool find_groups(const struct grouping *grouping, struct group_table *table,
                        const struct grouping_rows *rows, size_t first, size_t end, uint32_t *ids)
{
    size_t width = grouping->plan.key_width, next = table->keys.count;

    arena_reset(&table->scratch);

    const struct value **columns = ARENA_ARRAY(&table->scratch, const struct value *, width);

    for (size_t c = 0; columns && c < width; c++)
        columns[c] = rows->keys[c] + first;

    const struct key *keys = columns ? keys_of(&table->scratch, columns, width, end - first) : NULL;

    if (!keys || !group_table_add(grouping, table, keys, end - first, ids + first))
        return false;
    for (size_t row = first; !grouping->plan.bare && next < table->keys.count; row++)
        if (ids[row] == next && !note_start(grouping, table, next++, rows, row))
            return false;
    return true;
}

/* With no ids, all rows are of the group `only`. */
static bool update_states(const struct grouping *grouping, struct group_table *table,
                          const struct grouping_rows *rows, size_t first, size_t end,
                          const uint32_t *ids, uint32_t only, struct error *err)
{
    for (size_t a = 0; a < grouping->plan.aggregate_count; a++) {
        struct aggregate_rows *input = &rows->inputs[a];

        input->first = first;
        input->end = end;
        input->states = group_at(grouping, table, only).states + grouping->offsets[a];
        input->groups = ids;
        input->stride = key_table_stride(&table->keys);
        input->position = rows->position;
        input->pool = &table->pool;
        if (!grouping->plan.aggregates[a]->update(input, err))
            return false;
    }
    return true;
}

static bool add_to_one(const struct grouping *grouping, struct group_table *table,
                       const struct grouping_rows *rows, struct error *err)
{
    uint32_t id;

    return (find_groups(grouping, table, rows, 0, 1, &id) || error_memory(err)) &&
           update_states(grouping, table, rows, 0, rows->count, NULL, id, err);
}

static bool add_by_keys(const struct grouping *grouping, struct group_table *table,
                        const struct grouping_rows *rows, struct error *err)
{
    uint32_t *ids = ARENA_ARRAY(rows->batch->arena, uint32_t, rows->count);

    for (size_t first = 0, end; first < rows->count; first = end) {
        end = min_size(first + SLICE_ROWS, rows->count);
        if (!ids || !find_groups(grouping, table, rows, first, end, ids))
            return error_memory(err);
        if (!update_states(grouping, table, rows, first, end, ids, 0, err))
            return false;
    }
    return true;
}

/* Each entry is looked up once. False unless every row's group is there already. */
static bool find_coded_groups(const struct group_table *table, const struct grouping_rows *rows,
                              uint32_t *restrict ids)
{
    const struct vector *coded = rows->coded;
    struct arena *arena = rows->batch->arena;
    const struct key *keys = keys_of(arena, &coded->entries, 1, coded->entry_count);
    uint32_t *known = ARENA_ARRAY(arena, uint32_t, coded->entry_count), all = 0;

    if (!keys || !known)
        return false;
    key_table_find(&table->keys, keys, coded->entry_count, known);
    for (size_t row = 0; row < rows->count; row++)
        all |= ids[row] = known[coded->codes[row]];
    return all != KEY_ABSENT;
}

static bool add_by_codes(const struct grouping *grouping, struct group_table *table,
                         const struct grouping_rows *rows, struct error *err)
{
    uint32_t *ids = ARENA_ARRAY(rows->batch->arena, uint32_t, rows->count);
    struct column column = { rows->coded->entries, .picks = rows->coded->codes };
    struct grouping_rows spelled = *rows;

    if (ids && rows->coded->entry_count < rows->count && find_coded_groups(table, rows, ids))
        return update_states(grouping, table, rows, 0, rows->count, ids, 0, err);
    spelled.keys = &column.values;
    return (batch_resolve(rows->batch, &column) || error_memory(err)) &&
           add_by_keys(grouping, table, &spelled, err);
}

static bool fits_budget(const struct grouping *grouping, struct group_table *table)
{
    struct context *context = grouping->context;
    size_t bytes = group_table_bytes(grouping, table);

    bytes += bytes / 2; /* for pages barely begun, and for what merging and pouring take */

    if (bytes <= table->reserved)
        return true;
    if (bytes > grouping->table_limit || !budget_reserve(context, bytes - table->reserved))
        return false;
    table->reserved = bytes;
    return true;
}

static bool pour(struct grouping *grouping, unsigned worker, struct error *err)
{
    return (grouping->sheds ? grouping_pour_to_sorter : grouping_pour_to_partitions)(grouping,
                                                                                     worker, err);
}

/* A table in which few rows met is not worth its misses in the cache. */
static bool pour_full_table(struct grouping *grouping, unsigned worker, struct error *err)
{
    struct group_table *table = &grouping->tables[worker];

    if (table->keys.count > table->rows / 4 * 3)
        table->hasty_rows = HASTE * table->rows;
    table->rows = 0;

    bool ok = pour(grouping, worker, err);

    group_table_release(table);
    return ok;
}

bool grouping_add(struct grouping *grouping, unsigned worker, const struct grouping_rows *rows,
                  struct error *err)
{
    struct group_table *table = &grouping->tables[worker];
    bool one_key = rows->one_key || !grouping->plan.key_width;

    if (!(one_key       ? add_to_one
          : rows->coded ? add_by_codes
                        : add_by_keys)(grouping, table, rows, err))
        return false;
    if (!table->hasty_rows) {
        table->rows += rows->count;
        return fits_budget(grouping, table) || pour_full_table(grouping, worker, err);
    }
    table->hasty_rows -= min_size(table->hasty_rows, rows->count);

    bool ok = pour(grouping, worker, err);

    group_table_clear(table);
    return ok;
}

/* Finishing */

/* Without a branch, as which of two starts is earlier cannot be foreseen. */
static void keep_earlier(struct group_start *ours, const struct group_start *theirs, size_t width)
{
    const struct group_start *both[] = { ours, theirs };
    const struct group_start *earlier = both[theirs->position < ours->position];

    for (size_t c = 0; c < width; c++)
        ours->keys[c] = earlier->keys[c];
    ours->position = earlier->position;
}

bool groups_merge(const struct grouping *grouping, const struct group *into,
                  const struct group *from, size_t count, struct pool *pool)
{
    const struct grouping_plan *plan = &grouping->plan;

    for (size_t i = 0; !plan->bare && i < count; i++)
        keep_earlier(into[i].start, from[i].start, plan->key_width);
    for (size_t a = 0; a < plan->aggregate_count; a++) {
        const struct aggregate *aggregate = plan->aggregates[a];
        size_t offset = grouping->offsets[a];

        for (size_t i = 0; i < count; i++)
            if (!aggregate->merge(into[i].states + offset, from[i].states + offset, pool))
                return false;
    }
    return true;
}

static bool pour_table(void *arg, size_t table, UNUSED unsigned worker, struct error *err)
{
    return pour(arg, (unsigned)table, err);
}

/* Start the one group that there is with no keys, as if after all rows. */
static bool start_only_group(struct grouping *grouping, struct error *err)
{
    struct grouping_rows none = { .position = UINT64_MAX };
    uint32_t id;

    return find_groups(grouping, grouping->tables, &none, 0, 1, &id) || error_memory(err);
}

bool grouping_finish(struct grouping *grouping, groups_visitor *visit, void *arg, struct error *err)
{
    struct context *context = grouping->context;

    grouping->visit = visit;
    grouping->arg = arg;
    if (!grouping->plan.key_width && !start_only_group(grouping, err))
        return false;
    if (!grouping->partitions && !grouping->sorts)
        return grouping_merge_tables(grouping, err);
    if (!parallel_for(context, context->threads, pour_table, grouping, err))
        return false;
    release_tables(grouping);
    if (grouping->partitions && !grouping_merge_partitions(grouping, err))
        return false;
    release_tables(grouping);
    return !grouping->sorts || grouping_merge_sorted(grouping, err);
}
