/* The passes over rows that were held. */
#include "engine/drive.h"
#include "ops/window_state.h"

bool hold_open(struct step *step, struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;

    if (!(state->held = spool_open(step->context, &windows->list->scope->schema, err)))
        return false;
    spool_keep_origins(state->held);
    return (state->margins = spool_open(step->context, &windows->margin, err));
}

/* Read a margin, and give the numbers of its keys. */
static const uint32_t *read_margin(const struct spool *margins, size_t nth, struct batch *margin,
                                   struct error *err)
{
    if (!spool_read(margins, nth, margin, err))
        return NULL;

    const struct value *keys = batch_column(margin, margin->width - 1);
    uint32_t *ids = keys ? ARENA_ARRAY(margin->arena, uint32_t, margin->count) : NULL;

    for (size_t row = 0; ids && row < margin->count; row++)
        ids[row] = (uint32_t)keys[row].integer;
    if (!ids)
        error_memory(err);
    return ids;
}

static bool lead_margin(struct step *step, struct batch *margin, const uint32_t *ids)
{
    const struct windows *windows = step->params;

    for (size_t i = 0; i < windows->count; i++) {
        if (windows->items[i].kind != WINDOW_LEAD)
            continue;

        const struct value *own = batch_column(margin, i);
        struct value *values = ARENA_ARRAY(margin->arena, struct value, margin->count);

        if (!own || !values)
            return false;
        margin->columns[i].values = memcpy(values, own, margin->count * sizeof *own);
        if (!window_shift(step, &windows->items[i], margin, ids, values))
            return false;
    }
    return true;
}

static bool lead_all(struct step *step, struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;
    struct spool *unled = state->margins;
    struct arena arena = { 0 };
    bool ok = (state->margins = spool_open(step->context, &windows->margin, err));

    for (size_t nth = spool_seal(unled); ok && nth--; arena_reset(&arena)) {
        struct batch margin = { &arena, step->context->simd };
        const uint32_t *ids = read_margin(unled, nth, &margin, err);

        ok = ids && context_check(step->context, err) &&
             (lead_margin(step, &margin, ids) || error_memory(err)) &&
             spool_add(state->margins, &margin, nth, err);
    }
    arena_release(&arena);
    spool_close(unled);
    return ok;
}

struct replay {
    struct source source;
    const struct windows *windows;
    const struct windowing *state;
    struct value **totals; /* for each call that spans all rows, its result for each key */
};

static enum flow replay_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct replay *replay = (struct replay *)source;
    struct batch margin = { batch->arena, batch->simd };
    const uint32_t *ids =
        read_margin(replay->state->margins, worker->chunk, &margin, &worker->error);

    if (!ids || !spool_read(replay->state->held, worker->chunk, batch, &worker->error))
        return FLOW_FAILED;
    for (size_t i = 0; i < replay->windows->count; i++)
        if (replay->totals[i])
            margin.columns[i] = (struct column){ replay->totals[i], .picks = ids };
    return flow_if_memory(worker, attach_margin(replay->windows, batch, &margin));
}

static bool find_totals(struct step *step, struct arena *arena, struct value **totals,
                        struct error *err)
{
    const struct windows *windows = step->params;
    size_t keys = key_count(step->state);

    for (size_t i = 0; i < windows->count; i++) {
        const struct window *window = &windows->items[i];

        if (window->kind != WINDOW_WHOLE)
            continue;
        if (!(totals[i] = ARENA_ARRAY(arena, struct value, keys)))
            return error_memory(err);
        for (size_t key = 0; key < keys; key++)
            if (!context_check(step->context, err) ||
                !window->aggregate->result(state_of(step, window, key), arena, &totals[i][key],
                                           err))
                return false;
    }
    return true;
}

bool hold_finish(struct step *step, struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;

    if (!state->rows || (windows->leads && !lead_all(step, err)))
        return !state->rows;

    struct arena arena = { 0 };
    struct replay replay = { { .read = replay_read, .chunks = spool_seal(state->held) },
                             windows,
                             state,
                             ARENA_ZEROS(&arena, struct value *, windows->count) };

    spool_seal(state->margins);

    bool ok = (replay.totals || error_memory(err)) &&
              find_totals(step, &arena, replay.totals, err) &&
              step_drive(step, &replay.source, err);

    arena_release(&arena);
    return ok;
}
