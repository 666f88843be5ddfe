/* assert. It fails only at the end, so that it can count, but before any file is put in place. */
#include "expr/tree.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"
#include "plan/subset.h"

#include <inttypes.h>

enum { SHOWN_ROWS = 3, SHOWN_BYTES = 100 };

struct tally {
    uint64_t rows, failures;
    struct buf shown;
};

/* Of a worker's batch: for each row, the first condition that it fails, or NULL. */
struct verdicts {
    const struct expr **failed;
};

static bool assert_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = step->params;
    struct eval eval = eval_start(list, worker, batch);
    const struct expr **failed = ARENA_ZEROS(batch->arena, const struct expr *, batch->count);

    if (!failed)
        return error_memory(&worker->error);
    for (size_t i = 0; i < list->count; i++) {
        const uint8_t *truths = expr_truths(&eval, list->items[i].expr);

        if (!truths)
            return false;
        for (size_t row = 0; row < batch->count; row++)
            if (truths[row] != TRUTH_TRUE && !failed[row])
                failed[row] = list->items[i].expr;
    }
    ((struct verdicts *)step_local(step, worker->id))->failed = failed;
    return true;
}

static bool show_row(struct step *step, struct batch batch, size_t row, const struct expr *failed)
{
    struct tally *tally = step->state;
    const struct value *text = batch_slice(&batch, row, 1) ? batch_rows(&batch) : NULL;

    if (!text)
        return false;

    size_t len = min_size(text->len, SHOWN_BYTES);

    while (len && len < text->len && (text->bytes[len] & 0xc0) == 0x80)
        len--;
    buf_printf(&tally->shown, "%srow %" PRIu64, tally->shown.len ? "; " : "",
               tally->rows + row + 1);
    if (((const struct expr_list *)step->params)->count > 1)
        buf_printf(&tally->shown, " fails %.*s", STR_ARG(expr_text(failed)));
    buf_add_text(&tally->shown, " (");
    for (size_t i = 0; i < len; i++)
        buf_add_str(&tally->shown,
                    text->bytes[i] == '\t' ? STR(", ") : (struct str){ text->bytes + i, 1 });
    buf_add_text(&tally->shown, len < text->len ? "…)" : ")");
    return !tally->shown.failed;
}

static enum flow assert_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr **failed = ((struct verdicts *)step_local(step, worker->id))->failed;
    struct tally *tally = step->state;

    for (size_t row = 0; row < batch->count; row++)
        if (failed[row] && tally->failures++ < SHOWN_ROWS &&
            !show_row(step, *batch, row, failed[row]))
            return flow_if_memory(worker, false);
    tally->rows += batch->count;
    return FLOW_MORE;
}

static bool assert_finish(struct step *step, struct error *err)
{
    const struct tally *tally = step->state;

    return !tally->failures ||
           error_failed(err, "the assertion fails for %" PRIu64 " of %" PRIu64 " rows: %.*s%s",
                        tally->failures, tally->rows, STR_ARG(buf_str(&tally->shown)),
                        tally->failures > SHOWN_ROWS ? "; …" : "");
}

static void assert_close(struct step *step)
{
    buf_release(&((struct tally *)step->state)->shown);
}

static const struct node_type assert_node = {
    .name = "assert",
    .state_size = sizeof(struct tally),
    .local_size = sizeof(struct verdicts),
    .ordered = true,
    .drains = true,
    .prepare = assert_prepare,
    .push = assert_push,
    .finish = assert_finish,
    .close = assert_close,
    .describe = list_describe,
};

static bool assert_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    return list && bind_exprs(binder, &stage->arguments[0].word, 0, list) &&
           bind_subset(binder, &assert_node, list);
}

const struct op ops_assert[] = {
    {
        .name = "assert",
        .synopsis = "assert EXPR",
        .help = "Pass all rows through, and fail at the end if a condition is false or nil for any "
                "of them. The error reports how many rows failed and shows the first few, and no "
                "file is saved. You can give several conditions, as in each(*, it != nil).",
        .examples = { { "n2 | assert A > 0", "1\n2\n" } },
        .verb = true,
        .arguments = { { "EXPR", ARGUMENT_EXPRS } },
        .bind = assert_bind,
    },
    { 0 },
};
