/* Complete groups as batches, for the visitor. */
#include "exec/aggregate/internal.h"

/* Write a group's keys and then its results. */
static bool group_row(const struct hash_aggregate *aggregation, struct group group,
                      struct arena *arena, struct value *row, struct error *err)
{
    const struct hash_aggregate_plan *plan = &aggregation->plan;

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
        if (!plan->aggregates[a]->result(group.states + aggregation->offsets[a], arena, &row[a],
                                         err))
            return false;
    return true;
}

/* Deliver about a chunk's worth of the groups, and set *count to how many that was. */
static bool deliver_some(const struct hash_aggregate *aggregation, unsigned worker,
                         const struct group *groups, size_t *count, struct arena *arena,
                         struct error *err)
{
    size_t width = aggregation->plan.key_width + aggregation->plan.aggregate_count;
    size_t chunk = aggregation->context->chunk_bytes, done = 0;
    size_t most = min_size(*count, 1 + chunk / (1 + width) / sizeof(struct value));
    struct value *cells = ARENA_ARRAY(arena, struct value, (most + 1) * width);
    struct column *columns = ARENA_ARRAY(arena, struct column, width);
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, most);
    struct batch batch = { .arena = arena, .simd = aggregation->context->simd };

    if (!cells || !columns || !positions)
        return error_memory(err);
    for (size_t bytes = 0; done < most && bytes < chunk; done++) {
        struct value *row = cells + most * width;

        if (!group_row(aggregation, groups[done], arena, row, err))
            return false;
        for (size_t c = 0; c < width; c++) {
            cells[c * most + done] = row[c];
            bytes += row[c].len;
        }
        positions[done] = aggregation->plan.bare ? 0 : groups[done].start->position;
    }
    for (size_t c = 0; c < width; c++)
        columns[c] = (struct column){ .values = cells + c * most };
    batch_set_columns(&batch, columns, width, done);
    *count = done;
    return context_check(aggregation->context, err) &&
           aggregation->visit(aggregation->arg, worker, &batch, positions, err);
}

bool groups_deliver(const struct hash_aggregate *aggregation, unsigned worker,
                    const struct group *groups, size_t count, struct arena *arena,
                    struct error *err)
{
    struct arena_mark mark = arena_mark(arena);

    for (size_t done = 0, some; done < count; done += some) {
        some = count - done;
        if (!deliver_some(aggregation, worker, groups + done, &some, arena, err))
            return false;
        arena_rewind(arena, mark);
    }
    return true;
}
