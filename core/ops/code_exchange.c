/*
 * Code that answers a batch at a time. A worker writes its batch to an interpreter and waits for
 * the reply, so the rows keep their place in the chunk: a filter only narrows the batch, and code
 * that keeps no state runs on every core with no more said about order.
 */
#include "ops/code.h"

#include "base/file.h"
#include "engine/drive.h"
#include "plan/files.h"

enum {
    EARLY_BYTES = 4 << 20, /* a reply longer than this is passed on in pieces */
    SHOWN_BYTES = 200,     /* of a row that fails an assertion */
};

struct errand {
    struct process process; /* the first worker's serves all, where the code keeps state */
    struct buf request, reply;
    size_t scanned, lines; /* of the reply */
};

static struct errand *errand_of(const struct step *step, unsigned worker)
{
    return step_local(step, worker);
}

static bool exchange_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct buf *request = &errand_of(step, worker->id)->request;

    request->len = 0;
    return exchange_request(step->params, batch, request) || error_memory(&worker->error);
}

static bool is_answered(const struct step *step, struct errand *errand, size_t asked)
{
    const struct exchange *exchange = step->params;
    struct str reply = buf_str(&errand->reply);

    if (exchange->kind == EXCHANGE_MAP)
        return str_ends_with(reply, exchange->end);
    if (exchange->kind != EXCHANGE_CELLS)
        return reply.len >= asked;
    if (reply.len > errand->scanned)
        errand->lines += step->context->simd->count(str_after(reply, errand->scanned), '\n');
    errand->scanned = reply.len;
    return errand->lines >= asked;
}

static const char *find_gap(struct str text, struct str gap)
{
    const char *end = text.bytes + text.len, *at = text.bytes;

    while ((at = memchr(at, gap.bytes[0], (size_t)(end - at))) &&
           !str_starts_with(str_between(at, end), gap))
        at++;
    return at;
}

/* Make rows of the values that are whole, and leave *values with the rest. */
static struct str rows_of_values(const struct exchange *exchange, struct str *values,
                                 struct arena *arena)
{
    char *rows = arena_alloc(arena, values->len + 1), *to = rows;
    bool deletes = exchange->gives_rows && memchr(values->bytes, '\n', values->len);

    for (const char *gap; rows && (gap = find_gap(*values, exchange->gap));) {
        struct str value = str_between(values->bytes, gap);

        if (!deletes)
            to = copy_padded(to, value.bytes, value.len);
        for (size_t i = 0; deletes && i < value.len; i++) {
            *to = value.bytes[i];
            to += *to != '\n';
        }
        *to = '\n';
        to += value.len || exchange->gives_rows;
        *values = str_after(*values, value.len + exchange->gap.len);
    }
    return str_between(rows, to);
}

/* Put in the batch what is whole of a map's reply, short of its last `held` bytes. */
static bool take_output(const struct exchange *exchange, struct str reply, size_t held,
                        struct batch *batch, size_t *taken)
{
    struct str rest = { reply.bytes, reply.len - held };
    struct str output = exchange->gap.len ? rows_of_values(exchange, &rest, batch->arena) : rest;

    *taken = reply.len - held - (exchange->gap.len ? rest.len : 0);
    batch_set_bytes(batch, output);
    return output.bytes;
}

static enum flow emit_early(struct step *step, struct worker *worker, struct errand *errand,
                            size_t held)
{
    struct batch piece = { &worker->arena, step->context->simd };
    struct arena_mark mark = arena_mark(&worker->arena);
    size_t taken;
    enum flow flow = take_output(step->params, buf_str(&errand->reply), held, &piece, &taken)
                         ? step_emit(step, worker, &piece)
                         : flow_if_memory(worker, false);

    arena_rewind(&worker->arena, mark);
    buf_drop(&errand->reply, taken);
    errand->scanned = errand->reply.len;
    return flow;
}

/* The output has closed. The rows before a failure still pass, as they would from a stream. */
static enum flow hear_out(struct step *step, struct worker *worker, struct process *process)
{
    const struct exchange *exchange = step->params;
    struct errand *errand = errand_of(step, worker->id);
    enum flow flow = exchange->kind == EXCHANGE_MAP && errand->reply.len
                         ? emit_early(step, worker, errand, 0)
                         : FLOW_MORE;

    if (flow != FLOW_MORE)
        return flow;
    return process_wait(process, &worker->error) ? FLOW_DONE : FLOW_FAILED;
}

/* FLOW_DONE if the reply is short: the process has ended well, or nobody wants more. */
static enum flow converse(struct step *step, struct worker *worker, size_t asked)
{
    const struct exchange *exchange = step->params;
    struct errand *errand = errand_of(step, worker->id);
    struct process *process = &errand_of(step, step->ordered ? 0 : worker->id)->process;
    struct str request = buf_str(&errand->request);
    bool maps = exchange->kind == EXCHANGE_MAP;
    enum flow flow = FLOW_MORE;

    errand->reply.len = errand->scanned = errand->lines = 0;
    if (!process->command &&
        !process_start(process, step->context, exchange->command, &worker->error))
        return FLOW_FAILED;
    while (flow == FLOW_MORE && !is_answered(step, errand, asked)) {
        if (!step_is_heard(step))
            return FLOW_DONE;
        if (process->out < 0)
            return hear_out(step, worker, process);
        if (maps && errand->reply.len > 2 * errand->scanned + EARLY_BYTES)
            flow = emit_early(step, worker, errand, exchange->end.len);
        else
            flow = flow_of(process_pump(process, &request, &errand->reply, &worker->error));
    }
    return flow;
}

static bool keep_true(struct batch *batch, struct str verdicts)
{
    uint32_t *picks = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = 0;

    for (uint32_t i = 0; picks && i < min_size(verdicts.len, batch->count); i++) {
        picks[kept] = i;
        kept += verdicts.bytes[i] == '1';
    }
    return picks && batch_pick(batch, picks, kept);
}

/* The rows before the first false one pass. */
static enum flow require_true(struct step *step, struct worker *worker, struct batch *batch,
                              struct str verdicts)
{
    const char *failed = memchr(verdicts.bytes, '0', min_size(verdicts.len, batch->count));

    if (!failed)
        return flow_if_memory(worker, keep_true(batch, verdicts));

    size_t row = (size_t)(failed - verdicts.bytes);
    const struct value *rows = batch_rows(batch);
    struct batch before = *batch;

    if (!rows || !batch_slice(&before, 0, row))
        return flow_if_memory(worker, false);

    enum flow flow = step_emit(step, worker, &before);

    if (flow != FLOW_MORE)
        return flow;
    return flow_of(error_failed(&worker->error, "the assertion is false for the row \"%.*s\"",
                                (int)min_size(rows[row].len, SHOWN_BYTES), rows[row].bytes));
}

static bool replace_cells(const struct exchange *exchange, struct batch *batch, struct str lines)
{
    size_t width = exchange->column_count;
    struct value *cells = ARENA_ARRAY(batch->arena, struct value, width * batch->count);

    for (size_t c = 0; cells && c < width; c++) {
        const struct value *old = batch_column(batch, exchange->columns[c]);

        if (!old)
            return false;
        memcpy(cells + c * batch->count, old, batch->count * sizeof *old);
    }
    for (size_t i = 0; cells && i < batch->count; i++) {
        for (struct value *cell = cells + i; cell < cells + width * batch->count;
             cell += batch->count) {
            if (cell->kind != VALUE_MISSING) {
                *cell = value_cell(str_between(lines.bytes, rawmemchr(lines.bytes, '\n')));
                lines = str_after(lines, cell->len + 1);
            }
        }
    }
    for (size_t c = 0; cells && c < width; c++)
        if (!batch_replace_column(batch, exchange->columns[c], cells + c * batch->count))
            return false;
    return cells;
}

static enum flow exchange_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct exchange *exchange = step->params;
    struct errand *errand = errand_of(step, worker->id);
    bool by_cell = exchange->kind == EXCHANGE_CELLS;
    size_t asked = by_cell && errand->request.len
                       ? batch->simd->count(buf_str(&errand->request), '\n')
                   : by_cell ? 0
                             : batch->count;
    enum flow flow = converse(step, worker, asked), outcome = FLOW_MORE;
    struct str reply = buf_str(&errand->reply);

    if (flow == FLOW_FAILED)
        return flow;
    if (exchange->kind == EXCHANGE_FILTER)
        outcome = flow_if_memory(worker, keep_true(batch, reply));
    else if (exchange->kind == EXCHANGE_ASSERT)
        outcome = require_true(step, worker, batch, reply);
    else if (flow == FLOW_DONE && by_cell && step_is_heard(step))
        outcome = flow_of(error_failed(&worker->error, "the code ended before its last cell"));
    else if (flow == FLOW_DONE)
        batch_clear(batch);
    else if (by_cell)
        outcome = flow_if_memory(worker, replace_cells(exchange, batch, reply));
    else
        outcome = flow_if_memory(
            worker, take_output(exchange, reply, exchange->end.len, batch, &(size_t){ 0 }));
    return outcome == FLOW_MORE ? flow : outcome;
}

static bool exchange_open(struct step *step, struct error *err)
{
    const struct exchange *exchange = step->params;

    step->ordered = !exchange->is_stateless;
    /* The first starts at once: it compiles while the input is read, and runs even without any. */
    return process_start(&errand_of(step, 0)->process, step->context, exchange->command, err);
}

/* What a map prints after its input has ended, as in an END block, comes last. */
static bool exchange_finish(struct step *step, struct error *err)
{
    const struct exchange *exchange = step->params;

    for (unsigned i = 0; i < step->context->threads; i++)
        if (errand_of(step, i)->process.command)
            fd_close(&errand_of(step, i)->process.in);
    for (unsigned i = 0; i < step->context->threads && step_is_heard(step); i++) {
        struct process *process = &errand_of(step, i)->process;

        if (!process->command)
            continue;
        if (exchange->kind == EXCHANGE_MAP && process->out >= 0 &&
            !step_drive_fd(step, process->out, process->command->argv[0], true, err))
            return false;
        if (step_is_heard(step) && !process_wait(process, err))
            return false;
    }
    return true;
}

static void exchange_close(struct step *step)
{
    for (unsigned i = 0; i < step->context->threads; i++) {
        struct errand *errand = errand_of(step, i);

        process_release(&errand->process);
        buf_release(&errand->request);
        buf_release(&errand->reply);
    }
}

static void exchange_describe(const struct node *node, struct buf *out)
{
    const struct exchange *exchange = node->params;
    const char *letters = exchange->letters;

    buf_printf(out, "%s, %s, on ", exchange->command->argv[0],
               exchange->is_stateless ? "in parallel" : "in order");
    if (letters && !strpbrk(letters, "*_"))
        buf_printf(out, "%s%s", *letters ? "fields " : "no fields", letters);
    else
        buf_add_text(out, exchange->kind == EXCHANGE_CELLS ? "cells" : "lines");
}

const struct node_type exchange_node = {
    .name = "run",
    .local_size = sizeof(struct errand),
    .open = exchange_open,
    .prepare = exchange_prepare,
    .push = exchange_push,
    .finish = exchange_finish,
    .close = exchange_close,
    .describe = exchange_describe,
};
