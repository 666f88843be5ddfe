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
    PIECE_ROWS = 1024,     /* Perl's copies of this many cells stay in its cache */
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

/* A column as lines, spelled as it would be within its rows. */
static struct str column_text(const struct batch *like, const struct value *values, size_t count)
{
    struct batch alone = { like->arena, like->simd };
    struct column column = { values };

    batch_set_columns(&alone, &column, 1, count);
    return batch_text(&alone);
}

/* Perl's split drops the empty fields at the end of a line. */
static bool is_undefined(struct value row, size_t field)
{
    struct str rest = value_str(row);

    while (rest.len && rest.bytes[rest.len - 1] == '\t')
        rest.len--;
    for (const char *tab; field && (tab = memchr(rest.bytes, '\t', rest.len)); field--)
        rest = str_between(tab + 1, rest.bytes + rest.len);
    return field || !rest.len;
}

static bool has_empty_line(struct str text)
{
    return text.bytes[0] == '\n' || memmem(text.bytes, text.len, "\n\n", 2);
}

/* Put a tab in each empty line of a field's text where the field is undefined. */
static struct str mark_gaps(struct batch *piece, size_t field, struct str text, bool *has_gaps)
{
    const struct value *rows = batch_rows(piece);
    char *marked = rows ? arena_alloc(piece->arena, text.len + piece->count) : NULL, *to = marked;
    const char *line = text.bytes;

    for (size_t i = 0; marked && i < piece->count; i++) {
        size_t len = (size_t)((const char *)rawmemchr(line, '\n') + 1 - line);

        if (len == 1 && is_undefined(rows[i], field)) {
            *to++ = '\t';
            *has_gaps = true;
        }
        to = copy_padded(to, line, len);
        line += len;
    }
    return str_between(marked, to);
}

static struct str letter_text(struct batch *piece, char letter, bool *has_gaps)
{
    if (letter < 'a')
        return batch_text(piece);

    size_t field = (size_t)(letter - 'a');
    const struct value *values = batch_column(piece, field);
    struct str text = values ? column_text(piece, values, piece->count) : (struct str){ 0 };

    return text.bytes && has_empty_line(text) ? mark_gaps(piece, field, text, has_gaps) : text;
}

static bool add_piece(struct buf *request, const char *letters, struct batch *piece, bool is_last)
{
    struct str texts['l' - 'a' + 2];
    size_t count = strlen(letters);
    bool has_gaps = false;

    for (size_t i = 0; i < count; i++)
        if (!(texts[i] = letter_text(piece, letters[i], &has_gaps)).bytes)
            return false;
    buf_printf(request, "%zu %d %d", piece->count, is_last, has_gaps);
    for (size_t i = 0; i < count; i++)
        buf_printf(request, " %zu", texts[i].len);
    buf_add_byte(request, '\n');
    for (size_t i = 0; i < count; i++)
        buf_add_str(request, texts[i]);
    return true;
}

static bool add_columns(struct buf *request, const char *letters, struct batch *batch)
{
    /* What is cut here is cut once for all the pieces. */
    for (const char *letter = letters; *letter; letter++)
        if (!(*letter < 'a' ? batch_rows(batch) : batch_column(batch, (size_t)(*letter - 'a'))))
            return false;
    for (size_t first = 0; first < batch->count; first += PIECE_ROWS) {
        struct batch piece = *batch;
        size_t count = min_size(PIECE_ROWS, batch->count - first);

        if (!batch_slice(&piece, first, count) ||
            !add_piece(request, letters, &piece, first + count == batch->count))
            return false;
    }
    return true;
}

/* The cells go row by row, so that code which keeps state meets them in the order of the input. */
static bool add_cells(struct buf *request, const struct exchange *exchange, struct batch *batch)
{
    size_t width = exchange->column_count, count = 0;
    struct value *cells = ARENA_ARRAY(batch->arena, struct value, width * batch->count);

    for (size_t c = 0; cells && c < width; c++) {
        const struct value *values = batch_column(batch, exchange->columns[c]);

        if (!values)
            return false;
        for (size_t i = 0; i < batch->count; i++)
            cells[i * width + c] = values[i];
    }
    for (size_t i = 0; cells && i < width * batch->count; i++)
        if (cells[i].kind != VALUE_MISSING)
            cells[count++] = cells[i];

    struct str text = count ? column_text(batch, cells, count) : STR("");

    buf_add_str(request, text);
    return cells && text.bytes;
}

static bool exchange_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct exchange *exchange = step->params;
    struct buf *request = &errand_of(step, worker->id)->request;
    bool ok;

    request->len = 0;
    if (exchange->kind == EXCHANGE_CELLS) {
        ok = add_cells(request, exchange, batch);
    } else if (exchange->letters) {
        ok = add_columns(request, exchange->letters, batch);
    } else {
        struct str text = batch_text(batch);

        buf_add_str(request, text);
        ok = text.bytes;
    }
    return (ok && !request->failed) || error_memory(&worker->error);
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

/* Pass on all of the reply but its last `kept` bytes. */
static enum flow emit_early(struct step *step, struct worker *worker, struct buf *reply,
                            size_t kept)
{
    struct batch piece = { &worker->arena, step->context->simd };
    struct arena_mark mark = arena_mark(&worker->arena);

    batch_set_bytes(&piece, (struct str){ reply->bytes, reply->len - kept });

    enum flow flow = step_emit(step, worker, &piece);

    arena_rewind(&worker->arena, mark);
    buf_drop(reply, reply->len - kept);
    return flow;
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
        if (maps && errand->reply.len > (process->out < 0 ? 0 : EARLY_BYTES))
            flow =
                emit_early(step, worker, &errand->reply, process->out < 0 ? 0 : exchange->end.len);
        else if (process->out < 0)
            flow = process_wait(process, &worker->error) ? FLOW_DONE : FLOW_FAILED;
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
        batch_set_bytes(batch, (struct str){ reply.bytes, reply.len - exchange->end.len });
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
    if (letters && !strpbrk(letters, "F_"))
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
