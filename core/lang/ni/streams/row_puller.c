#include "lang/ni/streams/row_puller.h"

enum flow supply_fill(struct supply *supply, struct error *err)
{
    while (supply->used == supply->count) {
        struct batch batch = { &supply->arena, supply->simd };

        arena_reset(&supply->arena);
        batch_clear(&batch);

        enum flow flow = supply->inlet->next(supply->inlet, &batch, err);

        if (flow != FLOW_MORE)
            return flow;
        if (!(supply->rows = rows_encode(&batch, supply->schema)))
            return flow_of(error_memory(err));
        supply->count = batch.count;
        supply->used = 0;
    }
    return FLOW_MORE;
}

static bool copy_rows(struct value *to, const struct value *from, size_t count, struct arena *arena)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += from[i].len;

    char *text = arena_alloc(arena, size);

    for (size_t i = 0; text && i < count; i++) {
        to[i] = value_cell((struct str){ text, from[i].len });
        text = copy_padded(text, from[i].bytes, from[i].len);
    }
    return text;
}

const struct value *supply_take(struct supply *supply, size_t *count, struct arena *arena,
                                struct error *err)
{
    struct value *rows = ARENA_ARRAY(arena, struct value, *count);
    enum flow flow = flow_of(rows || error_memory(err));
    size_t taken = 0;

    while (flow == FLOW_MORE && taken < *count && (flow = supply_fill(supply, err)) == FLOW_MORE) {
        size_t some = min_size(*count - taken, supply->count - supply->used);

        flow = flow_of(copy_rows(rows + taken, supply->rows + supply->used, some, arena) ||
                       error_memory(err));
        supply->used += some;
        taken += some;
    }
    *count = taken;
    return flow == FLOW_FAILED ? NULL : rows;
}

void supply_release(struct supply *supply)
{
    arena_release(&supply->arena);
}
