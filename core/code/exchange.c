/*
 * Code that answers a batch at a time. A worker writes its batch to an interpreter and waits for
 * the reply, so the rows keep their place in the chunk: a filter only narrows the batch, and code
 * that keeps no state runs on every core with no more said about order.
 *
 * Only Perl knows what a piece of Perl does. So it compiles the code as the step opens, and gives a
 * verdict on how it is to be fed: see share/preludes/README.md.
 */
#include "code/code.h"

#include "base/os/file.h"
#include "engine/drive.h"
#include "lang/ni/streams/shell.h"
#include "plan/input/files.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EARLY_BYTES = 4 << 20, /* a reply longer than this is passed on in pieces */
    SHOWN_BYTES = 200,     /* of a row that fails an assertion */
    VERDICT_BYTES = 32,
    WAIT_MILLISECONDS = 20, /* between looks at whether to stop */
};

struct verdict {
    char order[sizeof "parallel"], reply[sizeof "answers"], letters[EXCHANGE_LETTERS_MAX + 1];
};

struct exchange_state {
    struct coprocess first;   /* the first worker's process, which serves all if they take turns */
    struct exchange exchange; /* as the verdict has left it */
    struct node stream;       /* the step's node, if the verdict asks for a stream */
};

struct background_task {
    struct process process; /* of each worker but the first */
    struct buf request, reply;
    size_t asked;          /* how many rows or cells the request holds */
    size_t scanned, lines; /* of the reply */
};

static struct background_task *background_task_of(const struct step *step, unsigned worker)
{
    return step_local(step, worker);
}

static struct process *process_of(const struct step *step, unsigned worker)
{
    struct exchange_state *state = step->state;

    return worker ? &background_task_of(step, worker)->process : &state->first.process;
}

/* The prelude writes the verdict in one piece, and whatever follows it must stay in the pipe. */
static bool read_verdict(struct process *process, struct verdict *verdict, struct error *err)
{
    char text[VERDICT_BYTES + 1] = "";

    while (poll(&(struct pollfd){ process->out, POLLIN }, 1, WAIT_MILLISECONDS) <= 0)
        if (!context_check(process->context, err))
            return false;

    ssize_t got = read(process->out, text, VERDICT_BYTES);

    if (got < 0)
        return error_errno(err, "cannot read from %s", process->command->argv[0]);
    if (!got && !process_wait(process, err))
        return false;
    sscanf(text, "%8s %7s %13s", verdict->order, verdict->reply, verdict->letters);
    return (got == VERDICT_BYTES && str_in_list(str_of(verdict->order), "ordered parallel")) ||
           error_failed(err, "%s did not start as expected", process->command->argv[0]);
}

static bool start(struct step *step, struct process *process, struct verdict *verdict,
                  struct error *err)
{
    const struct exchange *exchange = step->params;

    *verdict = (struct verdict){ "ordered" };
    return process_start(process, step->context, exchange->command, err) &&
           (!exchange->gives_verdict || read_verdict(process, verdict, err));
}

bool exchange_is_parallel(const struct exchange *exchange, struct context *context,
                          bool *is_parallel, struct error *err)
{
    struct process process;
    struct verdict verdict = { "ordered" };
    bool ok = process_start(&process, context, exchange->command, err) &&
              read_verdict(&process, &verdict, err);

    process_release(&process);
    *is_parallel = ok && !strcmp(verdict.order, "parallel");
    return ok;
}

static bool exchange_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct background_task *task = background_task_of(step, worker->id);

    task->request.len = 0;
    return exchange_request(step->params, batch, &task->request, &task->asked) ||
           error_memory(&worker->error);
}

static bool is_answered(const struct step *step, struct background_task *task)
{
    const struct exchange *exchange = step->params;
    struct str reply = buf_str(&task->reply);

    if (exchange->kind == EXCHANGE_MAP)
        return str_ends_with(reply, exchange->end);
    if (exchange->kind != EXCHANGE_CELLS)
        return reply.len >= task->asked;
    if (reply.len > task->scanned)
        task->lines += step->context->simd->count(str_after(reply, task->scanned), '\n');
    task->scanned = reply.len;
    return task->lines >= task->asked;
}

/* Pass on what a map has replied so far, except for its last `held` bytes. */
static enum flow emit_early(struct step *step, struct worker *worker, struct background_task *task,
                            size_t held)
{
    struct batch piece = { &worker->arena, step->context->simd };
    struct arena_mark mark = arena_mark(&worker->arena);
    struct str output = { task->reply.bytes, task->reply.len - held };

    batch_set_bytes(&piece, output);

    enum flow flow = step_emit(step, worker, &piece);

    arena_rewind(&worker->arena, mark);
    buf_drop(&task->reply, output.len);
    return flow;
}

/* Finish once the output has closed. The rows before a failure still pass, as from a stream. */
static enum flow hear_out(struct step *step, struct worker *worker, struct process *process)
{
    const struct exchange *exchange = step->params;
    struct background_task *task = background_task_of(step, worker->id);
    enum flow flow = exchange->kind == EXCHANGE_MAP && task->reply.len
                         ? emit_early(step, worker, task, 0)
                         : FLOW_MORE;

    if (flow != FLOW_MORE)
        return flow;
    return process_wait(process, &worker->error) ? FLOW_DONE : FLOW_FAILED;
}

/*
 * Send a request and read its reply. Gives FLOW_DONE if the reply is cut short because the process
 * has ended well, or because no later stage wants more rows.
 */
static enum flow converse(struct step *step, struct worker *worker)
{
    const struct exchange *exchange = step->params;
    struct background_task *task = background_task_of(step, worker->id);
    struct process *process = process_of(step, step->ordered ? 0 : worker->id);
    struct str request = buf_str(&task->request);
    bool maps = exchange->kind == EXCHANGE_MAP;
    enum flow flow = FLOW_MORE;

    task->reply.len = task->scanned = task->lines = 0;
    if (!process->command && !start(step, process, &(struct verdict){ 0 }, &worker->error))
        return FLOW_FAILED;
    while (flow == FLOW_MORE && !is_answered(step, task)) {
        if (!step_has_consumer(step))
            return FLOW_DONE;
        if (process->out < 0)
            return hear_out(step, worker, process);
        if (maps && task->reply.len > EARLY_BYTES)
            flow = emit_early(step, worker, task, exchange->end.len);
        else
            flow = flow_of(process_pump(process, &request, &task->reply, &worker->error));
    }
    return flow;
}

static bool keep_true(struct batch *batch, struct str answers)
{
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = 0;

    for (uint32_t i = 0; selection && i < min_size(answers.len, batch->count); i++) {
        selection[kept] = i;
        kept += answers.bytes[i] == '1';
    }
    return selection && batch_pick(batch, selection, kept);
}

/* A filter on lines gives bytes, so that its shape does not depend on Perl's verdict. */
static bool filter(const struct step *step, struct batch *batch, struct str answers)
{
    if (!keep_true(batch, answers))
        return false;
    if (step->node->schema.shape != SHAPE_BYTES || !batch->count)
        return true;

    struct str text = batch_text(batch);

    batch_set_bytes(batch, text);
    return text.bytes;
}

/* An assertion passes on the rows that come before the first false one. */
static enum flow require_true(struct step *step, struct worker *worker, struct batch *batch,
                              struct str answers)
{
    const char *failed = memchr(answers.bytes, '0', min_size(answers.len, batch->count));

    if (!failed)
        return flow_if_memory(worker, keep_true(batch, answers));

    size_t row = (size_t)(failed - answers.bytes);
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
    struct background_task *task = background_task_of(step, worker->id);
    bool by_cell = exchange->kind == EXCHANGE_CELLS;
    enum flow flow = converse(step, worker), outcome = FLOW_MORE;
    struct str reply = buf_str(&task->reply);

    if (flow == FLOW_FAILED)
        return flow;
    if (exchange->kind == EXCHANGE_FILTER)
        outcome = flow_if_memory(worker, filter(step, batch, reply));
    else if (exchange->kind == EXCHANGE_ASSERT)
        outcome = require_true(step, worker, batch, reply);
    else if (flow == FLOW_DONE && by_cell && step_has_consumer(step))
        outcome = flow_of(error_failed(&worker->error, "the code ended before its last cell"));
    else if (flow == FLOW_DONE)
        batch_clear(batch);
    else if (by_cell)
        outcome = flow_if_memory(worker, replace_cells(exchange, batch, reply));
    else
        batch_set_bytes(batch, (struct str){ reply.bytes, reply.len - exchange->end.len });
    return outcome == FLOW_MORE ? flow : outcome;
}

/* Code that may read and print as it likes runs as any command does. */
static bool become_stream(struct step *step, struct error *err)
{
    struct exchange_state *state = step->state;

    state->stream = *step->node;
    state->stream.type = &command_node;
    state->stream.params = state->exchange.command;
    step->node = &state->stream;
    return command_listen(step, err);
}

/* The first process starts at once, so that it runs even without any input. */
static bool exchange_open(struct step *step, struct error *err)
{
    struct exchange_state *state = step->state;
    struct verdict verdict;

    state->exchange = *(const struct exchange *)step->params;
    step->params = &state->exchange;
    if (!start(step, process_of(step, 0), &verdict, err))
        return false;
    step->ordered = !strcmp(verdict.order, "ordered");
    memcpy(state->exchange.letters, verdict.letters, sizeof verdict.letters);
    if (state->exchange.kind == EXCHANGE_MAP && !strcmp(verdict.reply, "answers"))
        state->exchange.kind = EXCHANGE_FILTER;
    return strcmp(verdict.reply, "stream") != 0 || become_stream(step, err);
}

/* What a map prints after its input has ended, as in an END block, comes last. */
static bool exchange_finish(struct step *step, struct error *err)
{
    const struct exchange *exchange = step->params;

    if (step->node->type == &command_node)
        return command_node.finish(step, err);
    for (unsigned i = 0; i < step->context->threads; i++)
        if (process_of(step, i)->command)
            fd_close(&process_of(step, i)->in);
    for (unsigned i = 0; i < step->context->threads && step_has_consumer(step); i++) {
        struct process *process = process_of(step, i);

        if (!process->command)
            continue;
        if (exchange->kind == EXCHANGE_MAP && process->out >= 0 &&
            !step_drive_fd(step, process->out, process->command->argv[0], true, err))
            return false;
        if (step_has_consumer(step) && !process_wait(process, err))
            return false;
    }
    return true;
}

static void exchange_close(struct step *step)
{
    if (step->node->type == &command_node)
        command_node.close(step);
    for (unsigned i = 0; i < step->context->threads; i++) {
        struct background_task *task = background_task_of(step, i);

        process_release(process_of(step, i));
        buf_release(&task->request);
        buf_release(&task->reply);
    }
}

static void exchange_describe(const struct node *node, struct buf *out)
{
    const struct exchange *exchange = node->params;

    buf_add_text(out, exchange->command->argv[0]);
}

const struct node_type exchange_node = {
    .name = "run",
    .state_size = sizeof(struct exchange_state),
    .local_size = sizeof(struct background_task),
    .open = exchange_open,
    .prepare = exchange_prepare,
    .push = exchange_push,
    .finish = exchange_finish,
    .close = exchange_close,
    .describe = exchange_describe,
};
