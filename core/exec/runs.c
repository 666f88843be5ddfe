/* The executors that count rows, and that count or shorten each run of equal rows. */
#include "engine/drive.h"
#include "exec/executors.h"

/* The run that the last batch ended in. */
struct last_run {
    struct buf row;
    uint64_t length;
};

/* Where runs start in a worker's batch, as far as the batch alone can tell. */
struct starts {
    uint32_t *rows;
    size_t count;
};

static bool runs_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    uint32_t *starts = ARENA_ARRAY(batch->arena, uint32_t, batch->count + 1);
    size_t count = 1;

    if (!rows || !starts)
        return error_memory(&worker->error);
    starts[0] = 0;
    for (size_t row = 1; row < batch->count; row++) {
        struct value a = rows[row - 1], b = rows[row];
        bool short_row = b.len <= 8 && b.len;

        starts[count] = (uint32_t)row;
        count += a.len != b.len ||
                 (short_row ? (load_u64(a.bytes) ^ load_u64(b.bytes)) << (64 - 8 * b.len) != 0
                            : memcmp(a.bytes, b.bytes, b.len) != 0);
    }
    starts[count] = (uint32_t)batch->count;
    *(struct starts *)step_local(step, worker->id) = (struct starts){ starts, count };
    return true;
}

/* The runs that are new. The rows before the first of them lengthen the last run. */
static struct starts new_runs(struct step *step, const struct worker *worker,
                              const struct value *rows)
{
    struct last_run *last = step->state;
    struct starts starts = *(struct starts *)step_local(step, worker->id);

    if (last->length && str_equal(buf_str(&last->row), value_str(rows[0]))) {
        last->length += *++starts.rows;
        starts.count--;
    }
    return starts;
}

static bool remember_last(struct last_run *last, struct starts starts, const struct value *rows)
{
    if (starts.count) {
        last->row.len = 0;
        buf_add_str(&last->row, value_str(rows[starts.rows[starts.count - 1]]));
        last->length = starts.rows[starts.count] - starts.rows[starts.count - 1];
    }
    return buf_reserve(&last->row, 0);
}

static void runs_close(struct step *step)
{
    buf_release(&((struct last_run *)step->state)->row);
}

static enum flow first_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    struct starts starts = new_runs(step, worker, rows);

    return flow_if_memory(
        worker, remember_last(step->state, starts, rows) &&
                    (starts.count == batch->count || batch_pick(batch, starts.rows, starts.count)));
}

const struct node_type first_of_runs_node = {
    .name = "first of each run",
    .state_size = sizeof(struct last_run),
    .local_size = sizeof(struct starts),
    .ordered = true,
    .prepare = runs_prepare,
    .push = first_push,
    .close = runs_close,
};

static char *print_run(char *to, uint64_t length, struct str row)
{
    to = print_unsigned(to, length);
    *to++ = '\t';
    to = copy_padded(to, row.bytes, row.len);
    *to++ = '\n';
    return to;
}

static enum flow lengths_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct last_run *last = step->state;
    const struct value *rows = batch_rows(batch);
    struct starts starts = new_runs(step, worker, rows);
    size_t room = last->row.len + NUMBER_TEXT_MAX;

    for (size_t i = 0; i < starts.count; i++)
        room += rows[starts.rows[i]].len + sizeof "4294967295\t";

    char *text = arena_alloc(batch->arena, room), *end = text;

    if (!text)
        return flow_if_memory(worker, false);
    if (starts.count && last->length)
        end = print_run(end, last->length, buf_str(&last->row));
    for (size_t i = 0; i + 1 < starts.count; i++)
        end = print_run(end, starts.rows[i + 1] - starts.rows[i], value_str(rows[starts.rows[i]]));
    batch_set_text(batch, str_between(text, end));
    return flow_if_memory(worker, remember_last(last, starts, rows));
}

static bool lengths_finish(struct step *step, struct error *err)
{
    const struct last_run *last = step->state;
    struct buf text = { 0 };

    if (!last->length)
        return true;

    char *room = buf_reserve(&text, last->row.len + NUMBER_TEXT_MAX);
    bool ok =
        room ? step_drive_text(
                   step, str_between(room, print_run(room, last->length, buf_str(&last->row))), err)
             : error_memory(err);

    buf_release(&text);
    return ok;
}

const struct node_type count_runs_node = {
    .name = "count each run",
    .state_size = sizeof(struct last_run),
    .local_size = sizeof(struct starts),
    .ordered = true,
    .prepare = runs_prepare,
    .push = lengths_push,
    .finish = lengths_finish,
    .close = runs_close,
};

static enum flow count_push(struct step *step, struct worker *worker, struct batch *batch)
{
    *(uint64_t *)step_local(step, worker->id) += batch->count;
    return FLOW_MORE;
}

static bool count_finish(struct step *step, struct error *err)
{
    struct number_text text = { 0 };
    uint64_t total = 0;

    for (unsigned id = 0; id < step->context->threads; id++)
        total += *(const uint64_t *)step_local(step, id);

    char *end = print_unsigned(text.bytes, total);

    *end++ = '\n';
    return step_drive_text(step, str_between(text.bytes, end), err);
}

const struct node_type count_node = {
    .name = "count",
    .local_size = sizeof(uint64_t),
    .is_sink = true,
    .push = count_push,
    .finish = count_finish,
};
