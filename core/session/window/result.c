/* The window of a result that a cell shows. */
#include "session/session.h"

/* Of a spell that can run again, only so much is kept as it is shown. */
enum { FIRST_ROWS = 10000, FIRST_BYTES = 16 << 20 };

struct keeping {
    struct result_window *window;
    uint64_t rows_max, bytes_max;
    batch_visitor *visit;
    void *arg;
    bool cut_short;
};

static bool is_costly(const struct rel *plan)
{
    return plan && (rel_is_costly(plan) || is_costly(plan->input) || is_costly(plan->side));
}

void window_note_plan(struct result_window *window, struct run *run, const struct rel *plan)
{
    window->costly = is_costly(plan);
    if (!run_effects(run, plan) && !run->lineage.outside)
        window->sources = run_sources(run);
}

bool window_start_rows(struct result_window *window, const struct binder *binder)
{
    if (!window_set_schema(window, binder_schema(binder), binder->error))
        return false;

    bool ok = window->input ? sample_copy_computed(&window->sample, &window->input->sample)
                            : sample_note_computed(&window->sample, binder->head);

    return ok || error_memory(binder->error);
}

/* A command's listing comes from no stage. */
static bool has_stages(const struct rel *plan)
{
    while (plan && !plan->at.end)
        plan = plan->input;
    return plan;
}

/* A failure to keep rows only ends the window early: the result is still shown. */
static enum flow keep_and_visit(void *arg, struct worker *worker, struct batch *batch)
{
    struct keeping *keeping = arg;
    struct result_window *window = keeping->window;
    uint64_t seen = window->reached;

    if (window->kept == seen && seen < keeping->rows_max && window->bytes < keeping->bytes_max) {
        struct str encoded = batch_encode(batch, &window->schema);

        if (!encoded.bytes)
            return flow_if_memory(worker, false);
        window_lock(window);
        window_keep(window, batch, encoded, &window->problem);
        window_unlock(window);
    }
    window->reached = seen + batch->count;

    enum flow flow = keeping->visit(keeping->arg, worker, batch);

    keeping->cut_short |= flow != FLOW_MORE;
    return flow;
}

static void settle(struct result_window *window, bool counted)
{
    bool whole = counted && window->kept == window->reached;

    window->counted = counted;
    window->ended = whole || !window->sources || window->problem.kind;
    if (whole || !window->ended || window->problem.kind)
        return;
    (void)error_failed(&window->problem, "later rows were not kept, and the spell has effects");
    error_set_hint(&window->problem, "to keep them all, name it: NAME = SPELL");
}

void window_forget_result(struct run *run)
{
    struct weir *weir = run->weir;
    uint64_t former = weir->windows.last_result;

    /* Only a notebook leaves earlier results in reach. */
    weir->windows.last_result = 0;
    if (run->output->medium != WEIR_NOTEBOOK)
        weir_window_close(weir, former);
}

bool window_visit_result(struct run *run, struct binder *binder, batch_visitor *visit, void *arg,
                         uint64_t *id)
{
    struct weir *weir = run->weir;

    window_forget_result(run);

    struct result_window *window = window_new(weir, run->error);
    struct keeping keeping = { window, FIRST_ROWS, FIRST_BYTES, visit, arg };
    bool is_spell = has_stages(binder->head);

    if (!window)
        return false;
    window->is_result = true;
    window->spell = window->program =
        arena_str(&window->arena, is_spell ? run->spell_text : STR("")).bytes;
    if (!(window->spell ? window_start_rows(window, binder) : error_memory(run->error))) {
        weir_window_close(weir, window->id);
        return false;
    }
    if (!is_spell || run_effects(run, binder->head)) {
        keeping.rows_max = UINT64_MAX;
        keeping.bytes_max = max_size(weir->cache.limit, FIRST_BYTES);
    }

    bool ok = run_visit(run, binder, true, keep_and_visit, &keeping);

    if (is_spell)
        window_note_plan(window, run, binder->head);
    settle(window, ok && !keeping.cut_short);
    *id = weir->windows.last_result = window->id;
    return ok;
}

void window_set_shown(struct weir *weir, uint64_t id, uint64_t rows)
{
    struct error ignored;
    struct result_window *window = window_by_id(weir, id, &ignored);

    if (window)
        window->shown = rows;
}

static bool load_page(struct result_window *window, size_t rows, struct error *err)
{
    if (!window_sample_rows(window, window->shown, rows, err))
        return false;
    window_lock(window);
    window->sample.total = window->reached;
    window->sample.cut_short = !window->counted;
    window_unlock(window);
    return true;
}

struct result_window *window_next_page(struct run *run, size_t rows)
{
    struct error closed;
    struct result_window *window = window_by_id(run->weir, run->weir->windows.last_result, &closed);

    /* One more row tells whether this page is the last. */
    if (window && !window_await(window, window->shown + rows + 1, UINT64_MAX)) {
        window_suspend(window);
        error_interrupted(run->error);
        return NULL;
    }
    if (window && window->shown < window_kept(window))
        return load_page(window, rows, run->error) ? window : NULL;
    if (window && window->problem.kind) {
        *run->error = window->problem;
        run->error->at = NO_SPAN;
    } else {
        (void)error_failed(run->error, "there are no more rows to show");
    }
    return NULL;
}
