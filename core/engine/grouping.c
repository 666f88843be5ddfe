#include "base/parallel.h"
#include "engine/grouping_parts.h"

#include <malloc.h>
#include <stdlib.h>

enum { SLICE_ROWS = 256 }; /* few enough that their groups stay in the nearest cache */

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
        .table_limit = unused / 2 / context->threads,
        .start_size =
            plan.bare ? 0 : sizeof(struct group_start) + plan.key_width * sizeof(struct value),
        .offsets = calloc(plan.aggregate_count + 1, sizeof(size_t)),
        .tables = aligned_alloc(alignof(struct group_table), table_bytes),
        .sorter = sorter_open(context, (struct sorter_options){ .ties_by_row = true }, err),
    };
    if (grouping->tables)
        memset(grouping->tables, 0, table_bytes);
    if (!grouping->offsets || !grouping->tables || !grouping->sorter) {
        grouping_close(grouping);
        error_memory(err);
        return NULL;
    }
    for (size_t a = 0; a < plan.aggregate_count; a++) {
        grouping->offsets[a] = grouping->states_size;
        grouping->states_size += plan.aggregates[a]->state_size;
    }
    for (unsigned i = 0; i < context->threads; i++)
        grouping->tables[i].keys.payload = grouping->states_size;
    return grouping;
}

size_t group_table_bytes(const struct grouping *grouping, const struct group_table *table)
{
    return key_table_bytes(&table->keys, 0) + table->keys.count * grouping->start_size +
           pool_bytes(&table->pool);
}

void group_table_clear(struct group_table *table)
{
    key_table_release(&table->keys);
    slab_release(&table->starts);
    pool_release(&table->pool);
}

static void release_tables(struct grouping *grouping)
{
    for (unsigned i = 0; grouping->tables && i < grouping->context->threads; i++) {
        struct group_table *table = &grouping->tables[i];

        group_table_clear(table);
        arena_release(&table->scratch);
        budget_return(grouping->context, table->reserved);
        table->reserved = 0;
    }
}

void grouping_close(struct grouping *grouping)
{
    if (!grouping)
        return;
    release_tables(grouping);
    sorter_close(grouping->sorter);
    free(grouping->tables);
    free(grouping->offsets);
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

    if (!keys || !key_table_add(&table->keys, keys, end - first, ids + first) ||
        !slab_reserve(&table->starts, table->keys.count * grouping->start_size))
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

bool grouping_add(struct grouping *grouping, unsigned worker, const struct grouping_rows *rows,
                  struct error *err)
{
    struct group_table *table = &grouping->tables[worker];
    bool one_key = rows->one_key || !grouping->plan.key_width;

    if (!(one_key ? add_to_one : add_by_keys)(grouping, table, rows, err))
        return false;
    return fits_budget(grouping, table) || grouping_pour(grouping, worker, err);
}

/* Finishing */

bool group_merge(const struct grouping *grouping, struct group into, struct group from,
                 struct pool *pool)
{
    if (!grouping->plan.bare && from.start->position < into.start->position)
        memcpy(into.start, from.start, grouping->start_size);
    for (size_t a = 0; a < grouping->plan.aggregate_count; a++) {
        size_t offset = grouping->offsets[a];

        if (!grouping->plan.aggregates[a]->merge(into.states + offset, from.states + offset, pool))
            return false;
    }
    return true;
}

/* Write a group's keys and then its results. */
static bool group_row(const struct grouping *grouping, struct group group, struct arena *arena,
                      struct value *row, struct error *err)
{
    const struct grouping_plan *plan = &grouping->plan;

    key_split(group.key, plan->key_width, row);
    for (size_t c = 0; c < plan->key_width; c++) {
        struct value first =
            plan->bare ? value_cell((struct str){ NULL, row[c].len }) : group.start->keys[c];

        if (value_has_text(first) && !first.bytes)
            first.bytes = row[c].bytes;
        row[c] = value_is_nil(first) ? value_nil() : first;
    }
    row += plan->key_width;
    for (size_t a = 0; a < plan->aggregate_count; a++)
        if (!plan->aggregates[a]->result(group.states + grouping->offsets[a], arena, &row[a], err))
            return false;
    return true;
}

/* Deliver about a chunk's worth of the groups, and set *count to how many that was. */
static bool deliver_some(const struct grouping *grouping, unsigned worker,
                         const struct group *groups, size_t *count, struct arena *arena,
                         struct error *err)
{
    size_t width = grouping->plan.key_width + grouping->plan.aggregate_count;
    size_t chunk = grouping->context->chunk_bytes, done = 0;
    size_t most = min_size(*count, 1 + chunk / (1 + width) / sizeof(struct value));
    struct value *cells = ARENA_ARRAY(arena, struct value, (most + 1) * width);
    struct column *columns = ARENA_ARRAY(arena, struct column, width);
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, most);
    struct batch batch = { .arena = arena, .simd = grouping->context->simd };

    if (!cells || !columns || !positions)
        return error_memory(err);
    for (size_t bytes = 0; done < most && bytes < chunk; done++) {
        struct value *row = cells + most * width;

        if (!group_row(grouping, groups[done], arena, row, err))
            return false;
        for (size_t c = 0; c < width; c++) {
            cells[c * most + done] = row[c];
            bytes += row[c].len;
        }
        positions[done] = grouping->plan.bare ? 0 : groups[done].start->position;
    }
    for (size_t c = 0; c < width; c++)
        columns[c] = (struct column){ .values = cells + c * most };
    batch_set_columns(&batch, columns, width, done);
    *count = done;
    return context_check(grouping->context, err) &&
           grouping->visit(grouping->arg, worker, &batch, positions, err);
}

bool groups_deliver(const struct grouping *grouping, unsigned worker, const struct group *groups,
                    size_t count, struct arena *arena, struct error *err)
{
    struct arena_mark mark = arena_mark(arena);

    for (size_t done = 0, some; done < count; done += some) {
        some = count - done;
        if (!deliver_some(grouping, worker, groups + done, &some, arena, err))
            return false;
        arena_rewind(arena, mark);
    }
    return true;
}

static bool pour_table(void *arg, size_t table, UNUSED unsigned worker, struct error *err)
{
    return grouping_pour(arg, (unsigned)table, err);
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
    bool poured = false;

    grouping->visit = visit;
    grouping->arg = arg;
    if (!grouping->plan.key_width && !start_only_group(grouping, err))
        return false;
    for (unsigned i = 0; i < context->threads; i++)
        poured |= grouping->tables[i].poured;
    if (!poured)
        return grouping_merge_tables(grouping, err);
    if (!parallel_for(context, context->threads, pour_table, grouping, err))
        return false;
    release_tables(grouping);
    malloc_trim(0); /* or what the arenas freed would stay resident beside the sorters */
    return grouping_merge_poured(grouping, err);
}
