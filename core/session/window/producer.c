/*
 * A producer runs a window's spell on a thread of its own, and blocks in its last step while no
 * more rows are wanted. Other cells run meanwhile, so it must borrow the session to use it: to
 * bind, to end, and whenever a sub-spell is bound as it runs.
 */
#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "exec/executors.h"
#include "plan/connector.h"
#include "session/names/names.h"
#include "session/statement.h"
#include "view/text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MEMORY_MAX = 48 << 20, /* several may wait at once, each with its memory */
    PAGE_BYTES = 5 << 18,  /* roughly what a worker holds for each column of a columnar file */
    ROWS_AHEAD = 1000,     /* so that the next page is ready, and a short result is counted */
    GLANCE_MS = 10,        /* weir_cancel signals no condition, so waits look for it this often */
    PROGRESS_MS = 200,
    LEASE_MS = 250, /* it reads on for so long after rows were last asked for */
};

struct producer {
    struct result_window *window;
    pthread_t thread;
    struct run run;
    struct error error;
    struct weir_output output;
    struct host host; /* the run's own, to which the borrowing one forwards */
    uint64_t skipped; /* rows that the window already had, and that have not yet come again */
    atomic_bool stopped;
    uint64_t lease;      /* guarded by the lock: when it must pause, unless it is awaited */
    bool started, bound; /* guarded by the lock. Once it has started, its context may be read */
};

static void wait_for_change(const struct result_window *window)
{
    pthread_cond_wait(&window->weir->windows.changed, &window->weir->windows.lock);
}

/* Borrowing the session */

static bool is_awaited(const struct result_window *window)
{
    const struct result_window *awaited = window->weir->windows.awaited;

    while (awaited && awaited != window)
        awaited = awaited->input;
    return awaited;
}

static struct producer *producer_of(void *run)
{
    return (struct producer *)((char *)run - offsetof(struct producer, run));
}

/* The session's thread stays in its wait until all that is borrowed has been given back. */
static const struct host *borrow(void *run)
{
    const struct result_window *window = producer_of(run)->window;

    window_lock(window);
    while (!is_awaited(window))
        wait_for_change(window);
    window->weir->windows.borrowers++;
    window_unlock(window);
    return &producer_of(run)->host;
}

static bool give_back(void *run, bool result)
{
    const struct result_window *window = producer_of(run)->window;

    window_lock(window);
    window->weir->windows.borrowers--;
    window_unlock(window);
    return result;
}

static bool bind_name(struct binder *binder, const struct word *name)
{
    void *run = binder->binding->host->self;

    return give_back(run, borrow(run)->bind_name(binder, name));
}

static bool has_name(void *run, struct str name)
{
    return give_back(run, borrow(run)->has_name(run, name));
}

static bool look_up(void *run, struct str word, bool called, struct referent *referent,
                    struct error *err)
{
    return give_back(run, borrow(run)->look_up(run, word, called, referent, err));
}

static bool bind_kept_file(struct binder *binder, const struct word *path)
{
    void *run = binder->binding->host->self;

    return give_back(run, borrow(run)->bind_kept_file(binder, path));
}

static bool check_task(struct binder *binder, struct str spell)
{
    void *run = binder->binding->host->self;

    return give_back(run, borrow(run)->check_task(binder, spell));
}

/* The first step, where the rows are those of another window */

struct input_source {
    struct source source;
    struct result_window *input;
    const struct context *context;
    uint64_t next;
};

static enum flow await_input(const struct input_source *source, struct error *err)
{
    struct result_window *input = source->input;
    enum flow flow = FLOW_MORE;

    window_lock(input);
    input->starved++;
    pthread_cond_broadcast(&input->weir->windows.changed);
    while (flow == FLOW_MORE && input->kept <= source->next) {
        if (input->ended) {
            *err = input->problem;
            flow = err->kind ? FLOW_FAILED : FLOW_DONE;
        } else if (!context_check(source->context, err)) {
            flow = FLOW_FAILED;
        } else {
            wait_for_change(input);
        }
    }
    input->starved--;
    window_unlock(input);
    return flow;
}

static enum flow claim_input(struct source *base, struct worker *worker, struct batch *batch)
{
    struct input_source *source = (struct input_source *)base;
    enum flow flow = await_input(source, &worker->error);
    uint64_t first;

    if (flow != FLOW_MORE)
        return flow;
    if (!window_fetch(source->input, source->next, batch, &first, &worker->error))
        return FLOW_FAILED;
    source->next += batch->count;
    return FLOW_MORE;
}

static bool drive_input(struct step *step, struct error *err)
{
    struct input_source source = { { claim_input },
                                   (struct result_window *)step->params,
                                   step->context };

    return step_drive(step, &source.source, err);
}

static const struct node_type input_node = { .name = "rows in view", .finish = drive_input };

/* The step after each source, which pauses even a spell that gives its last step no rows */

static enum flow pass_gate(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    const struct producer *producer = step->params;
    const struct result_window *window = producer->window;

    window_lock(window);
    while (!is_awaited(window) && clock_now() > producer->lease && !producer->stopped)
        wait_for_change(window);
    pthread_mutex_unlock(&window->weir->windows.lock);
    return flow_of(context_check(step->context, &worker->error));
}

static const struct node_type gate_node = { .name = "gate", .push = pass_gate };

/* A copy of a plan, or NULL. A node that runs its own input counts as a source. */
static const struct node *with_gates(struct producer *producer, const struct node *plan)
{
    struct node *copy = ARENA_NEW(&producer->run.arena, struct node);

    if (!copy)
        return NULL;
    if (!plan->input || plan->type->pulls) {
        *copy = (struct node){ &gate_node, producer, plan, .schema = plan->schema,
                               .effects = plan->effects };
        return copy;
    }
    *copy = *plan;
    copy->input = with_gates(producer, plan->input);
    copy->side = plan->side ? with_gates(producer, plan->side) : NULL;
    return copy->input && (copy->side || !plan->side) ? copy : NULL;
}

/* The last step */

static bool encode(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct producer *producer = step->params;
    struct str *encoded = step_local(step, worker->id);

    *encoded = batch_encode(batch, &producer->window->schema);
    return encoded->bytes || error_memory(&worker->error);
}

static enum flow keep(struct step *step, struct worker *worker, struct batch *batch)
{
    struct producer *producer = (struct producer *)step->params;
    struct result_window *window = producer->window;
    size_t known = min_size(producer->skipped, batch->count);

    producer->skipped -= known;
    if (known == batch->count)
        return FLOW_MORE;
    if (known && !(batch_slice(batch, known, batch->count - known) && encode(step, worker, batch)))
        return flow_if_memory(worker, false);
    window_lock(window);

    bool ok =
        window_keep(window, batch, *(struct str *)step_local(step, worker->id), &worker->error);

    pthread_cond_broadcast(&window->weir->windows.changed);
    while (ok && window->kept >= window->wanted && !window->starved && !producer->stopped)
        wait_for_change(window);
    window_unlock(window);
    return flow_of(ok && context_check(step->context, &worker->error));
}

static const struct node_type keep_node = {
    .name = "window",
    .local_size = sizeof(struct str),
    .ordered = true,
    .is_sink = true,
    .prepare = encode,
    .push = keep,
};

/* Binding */

static bool check_unchanged(struct run *run, const struct sources *sources)
{
    struct staleness staleness = { 0 };

    if (!check_sources(run, sources, &staleness))
        return false;
    if (!staleness.changed && !staleness.gone)
        return true;
    (void)error_failed(run->error, "later rows were not kept, and %s",
                       staleness.changed ? staleness.changed : staleness.gone);
    return error_hint(run->error, "run the spell again");
}

static bool check_no_writes(struct run *run, const struct spell *spell)
{
    for (const struct stage *stage = spell->first; stage; stage = stage->next) {
        if (stage->effects & EFFECT_WRITES) {
            (void)error_spell(run->error, stage->at, "a spell that is viewed may not write");
            return error_hint(run->error, "leave this stage out, or run the spell");
        }
    }
    return true;
}

/* Of a definition it takes the spell, and defines nothing. */
static const struct spell *parse_program(struct run *run, struct str text)
{
    struct statement statement = statement_split(run, text, 0);

    if (statement.kind != STATEMENT_SPELL && statement.kind != STATEMENT_NAME) {
        (void)error_spell(run->error, statement.at, "only a spell can be viewed");
        return NULL;
    }

    const struct spell *spell = statement_parse(run, text, statement.start);

    if (!spell || !check_no_writes(run, spell))
        return NULL;
    if (statement_split(run, text, run_cell_offset(run, run->parser.next)).kind == STATEMENT_NONE)
        return spell;
    (void)error_spell(run->error, NO_SPAN, "only one spell can be viewed at a time");
    return NULL;
}

/* Stages may be added to either text, so neither keeps a comment at its end. */
static bool note_spell(struct result_window *window, const struct run *run, struct str text)
{
    text.len = run_cell_offset(run, run->parser.reached);
    if (!*window->spell)
        window->spell = arena_str(&window->arena, str_trim(text)).bytes;
    window->program = arena_str(&window->arena, run->spell_text).bytes;
    return (window->spell && window->program) || error_memory(run->error);
}

/* A plot is viewed as the rows that it draws. Gives the number of stages to bind. */
static size_t leave_out_plot(struct run *run, const struct spell *spell)
{
    const struct stage *stage = spell->first;
    size_t count = 1;

    for (; stage && stage->next && stage->next->next; stage = stage->next)
        count++;
    if (!stage || !stage->next || strcmp(stage->next->op->name, "plot"))
        return SIZE_MAX;
    run->parser.reached = stage->at.end;
    run->spell_text = str_between(run->spell_text.bytes, run->parser.source.bytes + stage->at.end);
    return count;
}

static bool only_reads(const struct spell *spell)
{
    const struct stage *stage = spell->first;

    while (stage && stage->next && !strcmp(stage->next->op->name, "drop"))
        stage = stage->next;
    return stage && !stage->next && !stage->spell && !stage->effects;
}

static bool bind_program(struct result_window *window, struct run *run, struct binder *binder)
{
    struct str text = arena_str(&run->arena, str_of(window->program));
    const struct spell *spell = text.bytes ? parse_program(run, text) : NULL;
    struct result_window *input = window->input;

    if (!spell)
        return text.bytes ? false : error_memory(run->error);
    /* Each worker would decode its own copy of a page, to give rows that nobody has asked for. */
    if (!input && only_reads(spell))
        run->context.threads = 1;
    if (input) {
        *binder = binder_start(&run->binding, run->error);
        return bind_source(binder, (struct node){ &input_node, input, .schema = input->schema }) &&
               bind_spell(binder, spell);
    }
    if (window->spool)
        return check_unchanged(run, window->sources) && run_bind(run, binder, spell, SIZE_MAX);
    if (!run_bind(run, binder, spell, leave_out_plot(run, spell)))
        return false;
    window_note_plan(window, run, binder->head);
    return note_spell(window, run, text);
}

/* The pages that each worker holds while it scans a plan's columnar files. */
static size_t page_bytes(const struct node *plan)
{
    if (!plan)
        return 0;

    const struct scan *scan = plan->type == &scan_node ? plan->params : NULL;
    size_t bytes = 0;

    for (size_t i = 0; scan && scan->connector->read && i < plan->schema.width; i++)
        bytes += schema_needs(&plan->schema, i) ? PAGE_BYTES : 0;
    return max_size(bytes, max_size(page_bytes(plan->input), page_bytes(plan->side)));
}

/* Pages cannot be spilled, so a wide file gets fewer workers, and leaves less memory to a sort. */
static void make_room_for_pages(struct context *context, const struct node *plan)
{
    size_t each = page_bytes(plan);

    if (!each)
        return;
    context->threads = (unsigned)min_size(context->threads, max_size(MEMORY_MAX / each, 1));

    size_t taken = min_size(context->threads * each, context->memory) / 2;

    context->memory -= taken;
    context->memory_held_back += taken;
}

static bool make_plan(struct producer *producer, const struct node **plan)
{
    struct result_window *window = producer->window;
    struct run *run = &producer->run;
    struct binder binder;

    if (!bind_program(window, run, &binder) || !bind_as_rows(&binder) ||
        !(window->spool || window_start_rows(window, &binder)) || !binder_lower(&binder, plan)) {
        run_settle_error(run);
        return false;
    }
    if (!*plan)
        return true;
    make_room_for_pages(&run->context, *plan);
    *plan = with_gates(producer, *plan);
    return *plan || error_memory(run->error);
}

/* The thread */

static void keep_note(void *user, const char *line)
{
    struct result_window *window = user;

    window_lock(window);
    snprintf(window->note, sizeof window->note, "%s", line);
    window_unlock(window);
}

static bool start_run(struct producer *producer)
{
    struct result_window *window = producer->window;
    struct run *run = &producer->run;

    producer->output = (struct weir_output){ window, WEIR_TERMINAL, .note = keep_note };
    if (!run_start(run, window->weir, &producer->output, &producer->error))
        return false;
    run->unrecorded = true;
    run->context.cancel = &producer->stopped;
    run->context.memory = min_size(run->context.memory, MEMORY_MAX);
    run->context.memory_held_back = window->weir->settings.memory - run->context.memory;
    producer->host = run->host;
    run->host.bind_name = bind_name;
    run->host.has_name = has_name;
    run->host.look_up = look_up;
    run->host.bind_kept_file = bind_kept_file;
    run->host.check_task = check_task;
    return true;
}

static void announce(const struct result_window *window, bool *flag)
{
    window_lock(window);
    *flag = true;
    window_unlock(window);
}

static void *produce(void *arg)
{
    struct producer *producer = arg;
    struct result_window *window = producer->window;
    struct run *run = &producer->run;
    struct node sink = { &keep_node, producer };
    bool ok = start_run(producer);

    announce(window, &producer->started);
    ok = ok && make_plan(producer, &sink.input);
    if (ok)
        announce(window, &producer->bound);
    ok = ok && (!sink.input || plan_run(&run->context, &sink, run->error));

    window_lock(window);
    window->ended = true;
    window->counted |= ok;
    if (!ok)
        window->problem = producer->error;
    window_unlock(window);

    borrow(run);
    run_end(run);
    give_back(run, true);
    return NULL;
}

/* The session's side */

static void attend(const struct result_window *window)
{
    window_lock(window);
    window->weir->windows.awaited = window;
    pthread_cond_broadcast(&window->weir->windows.changed);
}

static void leave(const struct result_window *window)
{
    while (window->weir->windows.borrowers)
        wait_for_change(window);
    for (const struct result_window *read = window; read; read = read->input)
        if (read->producer)
            read->producer->lease = clock_now() + LEASE_MS * MILLISECOND;
    window->weir->windows.awaited = NULL;
    window_unlock(window);
}

static void glance(const struct result_window *window, uint64_t deadline)
{
    struct windows_open *windows = &window->weir->windows;

    condition_wait_until(&windows->changed, &windows->lock,
                         min_size(deadline, clock_now() + GLANCE_MS * MILLISECOND));
}

void window_stop(struct result_window *window)
{
    struct producer *producer = window->producer;

    if (!producer)
        return;
    producer->stopped = true;
    attend(window);
    window_unlock(window);
    pthread_join(producer->thread, NULL);
    window_lock(window);
    leave(window);
    free(producer);
    window->producer = NULL;
}

void window_suspend(struct result_window *window)
{
    if (window->holders > 1 || !window->sources)
        return;
    window_stop(window);
    if (window->problem.kind == ERROR_INTERRUPTED) {
        window->problem.kind = ERROR_NONE;
        window->ended = false;
    }
}

/* With the lock held. */
static double add_progress(const struct result_window *window, struct buf *out)
{
    while (window->input && !window->input->ended)
        window = window->input;

    const struct producer *producer = window->producer;
    uint64_t read = producer && producer->started ? producer->run.context.bytes_read : 0;
    uint64_t all = read ? producer->run.context.bytes_to_read : 0;

    if (!read) {
        buf_add_text(out, "working");
        return -1;
    }
    if (read <= all)
        buf_printf(out, "%d%% of ", (int)(100 * read / all));
    text_size(out, max_size(read, all));
    buf_add_text(out, " read");
    return read <= all ? (double)read / (double)all : -1;
}

double window_progress(const struct result_window *window, struct buf *out)
{
    window_lock(window);

    double share = add_progress(window, out);

    window_unlock(window);
    return share;
}

/* With the lock held. */
static void report(const struct result_window *window, const struct weir_output *output)
{
    struct buf summary = { 0 };
    double share = add_progress(window, &summary);

    if (buf_text(&summary))
        output->progress(output->user, &(struct weir_progress){ share, summary.bytes, "" });
    buf_release(&summary);
}

static bool await_binding(struct result_window *window, const struct weir_output *output)
{
    struct producer *producer = window->producer;
    uint64_t due = clock_now() + PROGRESS_MS * MILLISECOND;
    bool reported = false;

    attend(window);
    while (!producer->bound && !window->ended) {
        if (window->weir->cancelled) {
            producer->stopped = true;
            pthread_cond_broadcast(&window->weir->windows.changed);
        }
        if (output && output->progress && clock_now() >= due) {
            report(window, output);
            reported = true;
            due = clock_now() + PROGRESS_MS * MILLISECOND;
        }
        glance(window, UINT64_MAX);
    }

    bool bound = producer->bound;

    leave(window);
    if (reported)
        output->progress(output->user, NULL);
    return bound;
}

bool window_start(struct result_window *window, const struct weir_output *output, struct error *err)
{
    struct producer *producer = malloc(sizeof *producer);

    if (!producer)
        return error_memory(err);
    *producer = (struct producer){ window, .skipped = window->kept };
    if (!thread_start(&producer->thread, produce, producer, err)) {
        free(producer);
        return false;
    }
    window->producer = producer;
    if (await_binding(window, output) && !producer->stopped)
        return true;

    bool interrupted = producer->stopped;

    window_stop(window);
    *err = window->problem;
    if (!interrupted && err->kind != ERROR_INTERRUPTED)
        return false;
    window->ended = false; /* so that the next read tries again */
    window->problem.kind = ERROR_NONE;
    return error_interrupted(err);
}

bool window_await(struct result_window *window, uint64_t rows, uint64_t deadline)
{
    struct error failure = { 0 };

    if (!window->producer && !window->ended && window->kept < rows &&
        !window_start(window, NULL, &failure)) {
        window->ended = failure.kind != ERROR_INTERRUPTED;
        if (window->ended)
            window->problem = failure;
        return window->ended;
    }
    attend(window);
    window->wanted = rows + min_size(ROWS_AHEAD, UINT64_MAX - rows);
    while (window->kept < rows && !window->ended && !window->weir->cancelled &&
           clock_now() < deadline)
        glance(window, deadline);

    bool ended = window->ended, there = ended || window->kept >= rows;

    leave(window);
    if (ended)
        window_stop(window);
    return there;
}

bool window_is_repeatable(const struct result_window *window)
{
    struct error ignored;
    struct run run;

    if (!window->sources)
        return false;

    bool repeatable = run_start(&run, window->weir, NULL, &ignored);

    run.passive = true;
    repeatable = repeatable && check_unchanged(&run, window->sources);
    run_end(&run);
    return repeatable;
}
