/* `.stages`: one run of a spell, with a probe after each stage. */
#include "base/redact.h"
#include "engine/drive.h"
#include "session/commands.h"
#include "session/output/plots.h"
#include "view/text.h"

enum {
    FIRST_ROWS = 5,
    FIRST_BYTES = 4096,
    /* How long rows are still counted once a later stage has had enough: they may be endless. */
    COUNTING_NANOSECONDS = 2000000000,
};

struct stage_probe {
    const struct stage *stage;
    const struct node *node;
    struct arena arena;
    struct batch batches[FIRST_ROWS];
    size_t batch_count, kept;
    struct buf bytes;              /* the start of a stream that is not cut into rows */
    const struct drawing *drawing; /* of a plot on a screen; else NULL */
    uint64_t rows;
    bool mid_line, complete;
    uint64_t first_batch, unheard, finished; /* by clock_now() */
    struct stage_probe *next;
};

static void probe_release(void *thing)
{
    struct stage_probe *probe = thing;

    arena_release(&probe->arena);
    buf_release(&probe->bytes);
}

static bool keep_rows(struct stage_probe *probe, const struct batch *batch)
{
    struct batch first = *batch;

    probe->rows += batch->count;
    if (probe->kept == FIRST_ROWS || !batch->count)
        return true;

    struct batch *copy = &probe->batches[probe->batch_count++];

    *copy = (struct batch){ &probe->arena, batch->simd };
    if (!batch_slice(&first, 0, min_size(batch->count, FIRST_ROWS - probe->kept)))
        return false;
    probe->kept += first.count;
    return batch_copy(copy, &first);
}

static bool keep_bytes(struct stage_probe *probe, const struct batch *batch)
{
    struct str text = batch->text;

    buf_add(&probe->bytes, text.bytes, min_size(text.len, FIRST_BYTES - probe->bytes.len));
    probe->rows += batch->simd->count(text, '\n');
    probe->mid_line = text.len ? text.bytes[text.len - 1] != '\n' : probe->mid_line;
    if (batch->origin.ends_file && probe->mid_line) {
        buf_add(&probe->bytes, "\n", probe->bytes.len < FIRST_BYTES);
        probe->rows++;
        probe->mid_line = false;
    }
    return !probe->bytes.failed;
}

static enum flow probe_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct stage_probe *probe = (struct stage_probe *)step->params;
    uint64_t now = clock_now();

    if (!(step->node->schema.shape == SHAPE_BYTES ? keep_bytes : keep_rows)(probe, batch))
        return flow_if_memory(worker, false);
    if (!probe->first_batch)
        probe->first_batch = now;
    if (!probe->unheard && !step_has_consumer(step))
        probe->unheard = now;
    if (!probe->unheard || now - probe->unheard < COUNTING_NANOSECONDS)
        return FLOW_MORE;
    probe->complete = false;
    return FLOW_DONE;
}

static bool probe_open(struct step *step, UNUSED struct error *err)
{
    struct stage_probe *probe = (struct stage_probe *)step->params;

    probe->node = step->node;
    probe->complete = true;
    return true;
}

static bool probe_finish(struct step *step, UNUSED struct error *err)
{
    ((struct stage_probe *)step->params)->finished = clock_now();
    return true;
}

static const struct node_type probe_node = {
    .name = "probe",
    .ordered = true,
    .drains = true,
    .open = probe_open,
    .push = probe_push,
    .finish = probe_finish,
};

/* The workers' time in a stage, and any that it took between its input's end and its first row. */
static uint64_t time_of(const struct stage_probe *probe, const struct stage_probe *before)
{
    uint64_t total = time_in(probe->node->input, before ? before->node : NULL);

    if (before && before->finished && probe->first_batch > before->finished)
        total += probe->first_batch - before->finished;
    return total;
}

static bool first_lines(struct run *run, struct stage_probe *probe)
{
    struct batch *batch = probe->batches;

    if (probe->bytes.len && !str_ends_with(buf_str(&probe->bytes), STR("\n")))
        buf_add_byte(&probe->bytes, '\n');
    probe->rows += probe->mid_line;
    probe->batch_count = probe->bytes.len > 0;
    *batch = (struct batch){ &probe->arena, run->context.simd };
    if (probe->bytes.len)
        batch_set_text(batch, buf_str(&probe->bytes));
    return !probe->bytes.failed && batch_slice(batch, 0, min_size(batch->count, FIRST_ROWS));
}

static bool show_probe(struct run *run, struct stage_probe *probe, const struct stage_probe *before,
                       size_t nth)
{
    bool bytes = probe->node->schema.shape == SHAPE_BYTES;
    struct buf title = { 0 };
    bool ok = !bytes || first_lines(run, probe);

    buf_printf(&title, "%zu. ", nth);
    redact_shown(&title, probe->stage->text);
    buf_add_text(&title, ": ");
    if (!probe->drawing) {
        buf_add_text(&title, probe->complete ? "" : "at least ");
        text_counted(&title, probe->rows, "row");
        buf_add_text(&title, ", ");
    }
    text_duration(&title, time_of(probe, before));
    if (!ok || !buf_text(&title))
        ok = error_memory(run->error);
    else if (probe->drawing)
        ok = plot_show_drawing(run, probe->drawing, title.bytes);
    else
        ok = show_batches(run, bytes ? &SCHEMA_LINES : &probe->node->schema, probe->batches,
                          probe->batch_count, title.bytes);
    buf_release(&title);
    return ok;
}

static bool bind_probes(struct run *run, struct binder *binder, const struct spell *spell,
                        struct stage_probe **next)
{
    unsigned refused = EFFECT_WRITES | (run->repeats || run->continues ? EFFECT_COMMAND : 0);

    for (const struct stage *stage = spell->first; stage; stage = stage->next) {
        if (stage->effects & refused) {
            result_remark(run, "stopped before %s, which %s", stage->op->name,
                          stage->effects & EFFECT_WRITES ? "writes" : "would run a command again");
            break;
        }

        struct stage_probe *probe = *next = BINDER_NEW(binder, struct stage_probe);

        if (!probe || !binder_defer(binder, probe_release, probe) || !bind_stage(binder, stage))
            return false;
        if (!binder->head) {
            *next = NULL;
            continue;
        }
        if (is_plot(binder->head) && run->output->medium != WEIR_PIPE) {
            probe->drawing = plot_bind_for_screen(run, binder);
            if (!probe->drawing)
                return false;
        }
        if (!bind_step(binder, &probe_node, probe))
            return false;
        probe->stage = stage;
        next = &probe->next;
    }
    return true;
}

bool command_stages(struct run *run, const struct spell *spell)
{
    struct stage_probe *first = NULL, *before = NULL;
    struct binder binder;
    size_t nth = 0;

    run->context.metered = true;
    if (!run_binder(run, &binder, spell) || !bind_probes(run, &binder, spell, &first) ||
        !run_unseen(run, &binder))
        return false;
    for (struct stage_probe *probe = first; probe; before = probe, probe = probe->next)
        if (!show_probe(run, probe, before, ++nth))
            return false;
    return true;
}
