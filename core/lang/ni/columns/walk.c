#include "lang/ni/columns/walk.h"

#include "batch/coerce.h"
#include "engine/drive.h"
#include "lang/syntax/parser.h"

#include <stdlib.h>

struct walk_params {
    const struct walker *walker;
    size_t key_width;
    const void *params;
};

struct walking {
    struct walk walk;
    struct step *step;
    struct worker *worker; /* NULL at the end */
    bool in_run;
    size_t key_len;    /* as the run's first row had it */
    size_t unfinished; /* bytes of the output that are known to hold no newline */
    enum flow flow;    /* as the next step last answered */
};

static bool walk_open(struct step *step, struct error *err)
{
    const struct walk_params *params = step->params;
    struct walking *walking = step->state;

    walking->step = step;
    walking->walk = (struct walk){ params->params, calloc(1, params->walker->state_size + 1),
                                   .context = step->context };
    return walking->walk.state || error_memory(err);
}

static bool walk_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct field_index **index = step_local(step, worker->id);
    struct str text = batch_text(batch);

    *index =
        text.bytes ? field_index_of_lines(batch->arena, batch->simd, text, batch->count) : NULL;
    return *index || error_memory(&worker->error);
}

/* Move the whole lines of the output into a batch. False where memory runs out. */
static bool take_lines(struct walking *walking, struct batch *batch)
{
    const struct schema *schema = &walking->step->node->schema;
    struct buf *out = &walking->walk.out;
    struct str fresh = str_after(buf_str(out), walking->unfinished);
    const char *last = memrchr(fresh.bytes, '\n', fresh.len);
    struct str lines = { buf_str(out).bytes, last ? (size_t)(last + 1 - out->bytes) : 0 };

    if (out->failed)
        return false;
    lines = arena_str(batch->arena, lines);
    if (!lines.bytes)
        return false;
    buf_drop(out, lines.len);
    walking->unfinished = out->len - (out->len > 0); /* the last byte may yet end a line */
    batch_set_text(batch, lines);
    return !schema->names || !batch->count || batch_fix_width(batch, schema->width);
}

static bool pass_on(struct walking *walking)
{
    struct worker *worker = walking->worker;
    struct arena_mark mark = arena_mark(&worker->arena);
    struct batch piece = { &worker->arena, walking->step->context->simd };

    walking->flow = take_lines(walking, &piece) ? step_emit(walking->step, worker, &piece)
                                                : flow_if_memory(worker, false);
    arena_rewind(&worker->arena, mark);
    return walking->flow == FLOW_MORE;
}

bool walk_relieve(struct walk *walk)
{
    struct walking *walking = (struct walking *)walk;

    if (UNLIKELY(walk->out.failed))
        return error_memory(walk->error);
    return !walking->worker ||
           LIKELY(walk->out.len - walking->unfinished < 8 * walking->step->context->chunk_bytes) ||
           pass_on(walking);
}

static bool start_run(struct walking *walking, const struct walk_params *params, struct str key,
                      size_t fields)
{
    struct walk *walk = &walking->walk;

    if (walking->in_run && params->walker->end && !params->walker->end(walk))
        return false;
    walking->in_run = true;
    walking->key_len = key.len;
    walk->key.len = 0;

    char *room = buf_reserve(&walk->key, key.len + params->key_width);

    if (!room)
        return error_memory(walk->error);

    char *end = copy_padded(room, key.bytes, key.len);

    for (size_t field = fields; params->key_width && field <= params->key_width; field++)
        *end++ = '\t';
    walk->key.len = (size_t)(end - room);
    return true;
}

static bool walk_row(struct walking *walking, const struct walk_params *params, size_t row)
{
    struct walk *walk = &walking->walk;
    size_t first = walk->index.starts[row], fields = walk->index.starts[row + 1] - first;
    size_t keyed = min_size(fields, params->key_width);
    struct str key = keyed ? field_index_span(&walk->index, first, first + keyed - 1)
                           : (struct str){ value_no_text, 0 };

    walk->starts_run =
        !walking->in_run || !str_equal(key, (struct str){ walk->key.bytes, walking->key_len });
    if (walk->starts_run && !start_run(walking, params, key, keyed))
        return false;
    walk->first = first + keyed;
    walk->count = fields - keyed;
    return params->walker->row(walk) && walk_relieve(walk);
}

/* Pass on the lines before a bad row first, as later stages may want no more than those. */
static enum flow fail_at(struct walking *walking, const struct batch *batch, size_t row)
{
    struct error failure = walking->worker->error;

    error_blame_row(&failure, batch, row);
    if (!pass_on(walking))
        return walking->flow;
    walking->worker->error = failure;
    return FLOW_FAILED;
}

static enum flow walk_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct walking *walking = step->state;
    const struct batch input = *batch;

    walking->worker = worker;
    walking->walk.error = &worker->error;
    walking->walk.index = **(const struct field_index **)step_local(step, worker->id);
    batch_clear(batch);
    for (size_t row = 0; row < input.count; row++)
        if (!walk_row(walking, step->params, row))
            return walking->flow == FLOW_MORE ? fail_at(walking, &input, row) : walking->flow;
    return flow_if_memory(worker, take_lines(walking, batch));
}

static bool walk_finish(struct step *step, struct error *err)
{
    const struct walker *walker = ((const struct walk_params *)step->params)->walker;
    struct walking *walking = step->state;
    struct arena arena = { 0 };
    struct batch last = { &arena, step->context->simd };

    walking->worker = NULL;
    walking->walk.error = err;
    if (!walking->in_run || !walker->end || !step_has_consumer(step))
        return true;

    bool ok =
        walker->end(&walking->walk) && (take_lines(walking, &last) || error_memory(err)) &&
        (last.columns ? step_drive_batch(step, &last, err) : step_drive_text(step, last.text, err));

    arena_release(&arena);
    return ok;
}

static void walk_close(struct step *step)
{
    const struct walker *walker = ((const struct walk_params *)step->params)->walker;
    struct walk *walk = step->state;

    if (walk->state && walker->release)
        walker->release(walk->state);
    free(walk->state);
    buf_release(&walk->out);
    buf_release(&walk->key);
}

static void walk_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct walk_params *)node->params)->walker->name);
}

static const struct node_type walk_node = {
    .name = "in order:",
    .state_size = sizeof(struct walking),
    .local_size = sizeof(const struct field_index *),
    .ordered = true,
    .open = walk_open,
    .prepare = walk_prepare,
    .push = walk_push,
    .finish = walk_finish,
    .close = walk_close,
    .describe = walk_describe,
};

bool bind_walk(struct binder *binder, const struct walker *walker, size_t key_width,
               const void *params, struct schema output)
{
    struct walk_params *all = BINDER_NEW(binder, struct walk_params);

    if (!all)
        return false;
    *all = (struct walk_params){ walker, key_width, params };
    return bind_node(binder, (struct node){ &walk_node, all, .schema = output });
}

bool key_before_parse(struct parser *parser, struct stage *stage)
{
    uint32_t column = 0;

    stage->arguments[0].given = parser_at_column(parser);

    bool ok = !stage->arguments[0].given || parse_column(parser, &column);

    stage->arguments[0].count = column;
    return ok;
}
