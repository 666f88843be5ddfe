#include "lang/ni/streams/row_puller.h"

enum flow puller_fill(struct row_puller *puller, struct error *err)
{
    while (puller->used == puller->count) {
        struct batch batch = { &puller->arena, puller->simd };

        arena_reset(&puller->arena);
        batch_clear(&batch);

        enum flow flow = puller->inlet->next(puller->inlet, &batch, err);

        if (flow != FLOW_MORE)
            return flow;
        if (!(puller->rows = rows_encode(&batch, puller->schema)))
            return flow_of(error_memory(err));
        puller->count = batch.count;
        puller->used = 0;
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

const struct value *puller_take(struct row_puller *puller, size_t *count, struct arena *arena,
                                struct error *err)
{
    struct value *rows = ARENA_ARRAY(arena, struct value, *count);
    enum flow flow = flow_of(rows || error_memory(err));
    size_t taken = 0;

    while (flow == FLOW_MORE && taken < *count) {
        flow = puller_fill(puller, err);
        if (flow != FLOW_MORE)
            break;

        size_t some = min_size(*count - taken, puller->count - puller->used);

        flow = flow_of(copy_rows(rows + taken, puller->rows + puller->used, some, arena) ||
                       error_memory(err));
        puller->used += some;
        taken += some;
    }
    *count = taken;
    return flow == FLOW_FAILED ? NULL : rows;
}

void puller_release(struct row_puller *puller)
{
    arena_release(&puller->arena);
}
