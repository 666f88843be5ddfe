/*
 * One task of a Hadoop Streaming job on a worker. It binds the nodes of a job on one machine, with
 * an exchange in front of the shuffle's sort.
 */
#include "cluster/spark/application.h"
#include "cluster/spark/ranges.h"
#include "cluster/spark/streaming.h"
#include "exec/lower.h"

#include <unistd.h>

struct streaming_task {
    struct assignment *assignment;
    struct binder *binder;
    struct str archive;
    struct job job, placing;
    struct job_run run;
    size_t number;
    struct paths files;
    struct task_ranges ranges;
    struct byte_range text;
    struct sending sending;
};

/* The brief */

static bool take_program(struct streaming_task *task, struct job_program *program)
{
    struct binder *binder = task->binder;
    struct str *brief = &task->assignment->brief;
    size_t count = take_number(brief);

    if (!count)
        return true;

    const char **argv = BINDER_ARRAY(binder, const char *, count + 1);

    if (!argv)
        return false;
    program->argv = argv;
    program->name = take_text(brief).bytes;
    program->is_spell = take_number(brief);

    struct str folder = take_text(brief); /* in the archive, if it was shipped */

    for (size_t i = 0; i < count; i++)
        argv[i] = take_text(brief).bytes;
    if (program->is_spell)
        argv[0] = weir_program(binder->arena, binder->context->share);
    if (folder.len) {
        const char *home = assignment_file(task->assignment, task->archive, folder);

        argv[0] = home ? arena_printf(binder->arena, "%s/%s", home, argv[0]).bytes : NULL;
    }
    return argv[0] || error_memory(binder->error);
}

static bool take_key_ranges(struct streaming_task *task, struct key_ranges *ranges)
{
    ranges->items = take_array(&task->assignment->brief, sizeof *ranges->items, &ranges->count,
                               task->binder->arena);
    return ranges->items || error_memory(task->binder->error);
}

static bool take_paths(struct streaming_task *task, struct paths *paths)
{
    struct str *brief = &task->assignment->brief;

    for (size_t left = take_number(brief); left; left--)
        if (!paths_add(paths, task->binder->arena, take_text(brief), task->binder->error))
            return false;
    return true;
}

static bool find_shipped_files(struct streaming_task *task)
{
    struct binder *binder = task->binder;
    const char *work = assignment_file(task->assignment, task->archive, STR("work"));
    struct paths paths = { 0 };

    if (!work)
        return error_memory(binder->error);
    if (path_is_folder(work) && !paths_list(&paths, binder->arena, NULL, work, binder->error))
        return false;
    task->job.file_count = paths.count;
    task->job.files = BINDER_ARRAY(binder, struct shipped_file, paths.count + 1);
    for (size_t i = 0; task->job.files && i < paths.count; i++)
        task->job.files[i] =
            (struct shipped_file){ paths.items[i], strrchr(paths.items[i], '/') + 1 };
    return task->job.files;
}

static bool take_job(struct streaming_task *task)
{
    struct str *brief = &task->assignment->brief;
    struct job *job = &task->job;

    if (!enter_folder(take_text(brief).bytes, task->binder->error))
        return false;
    task->archive = take_text(brief);
    if (!take_program(task, &job->mapper) || !take_program(task, &job->combiner) ||
        !take_program(task, &job->reducer) || !take_program(task, &job->partitioner))
        return false;
    job->reducers = (unsigned)take_number(brief);
    job->separator = take_text(brief);
    job->key_fields = (unsigned)take_number(brief);
    job->key_separator = take_text(brief);
    job->partitions_by_fields = take_number(brief);
    job->cr_ends_lines = take_number(brief);
    job->ignores_status = take_number(brief);
    return take_key_ranges(task, &job->partition_ranges) &&
           take_key_ranges(task, &job->sort_ranges) && take_paths(task, &job->environment) &&
           take_paths(task, &task->files) && take_ranges(brief, &task->ranges, task->binder) &&
           find_shipped_files(task);
}

/* Lines that Spark has read */

struct delivery {
    struct source source;
    struct assignment *assignment;
    struct origin origin;
    size_t files;
};

static enum flow delivery_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct delivery *delivery = (struct delivery *)source;
    struct message message;
    enum flow flow = assignment_next(delivery->assignment, &message, &worker->error);
    bool has_lines = flow == FLOW_MORE && message.tag != MESSAGE_FILE;

    if (flow == FLOW_FAILED || (flow == FLOW_DONE && !delivery->origin.path))
        return flow;
    batch_set_bytes(batch, arena_str(batch->arena, has_lines ? message.bytes : STR("")));
    batch->origin = delivery->origin;
    batch->origin.ends_file = !has_lines && delivery->origin.path;
    if (flow == FLOW_DONE) {
        delivery->origin.path = NULL;
    } else if (!has_lines) {
        delivery->origin.path = arena_str(&delivery->assignment->arena, message.bytes).bytes;
        delivery->origin.file = delivery->files++;
    }
    return flow_if_memory(worker,
                          batch->text.bytes && (flow == FLOW_DONE || delivery->origin.path));
}

static bool delivery_finish(struct step *step, struct error *err)
{
    struct delivery delivery = { { delivery_claim }, (struct assignment *)step->params };

    return step_drive(step, &delivery.source, err);
}

static const struct node_type delivery_node = { .name = "take lines", .finish = delivery_finish };

/* The exchange */

/* The lines cross as the mapper gave them, since the reducer's shuffle cuts their keys again. */
static bool route_by_partition(const struct sending *sending, struct batch *batch,
                               uint32_t *targets, struct error *err)
{
    const struct streaming_task *task = sending->params;
    struct batch placed = *batch;
    struct placing placing;

    if (!job_place(&task->placing, task->binder->context, &placed, NULL, &placing, err))
        return false;
    memcpy(targets, placing.partitions, batch->count * sizeof *targets);
    return true;
}

static bool mapped_finish(struct step *step, struct error *err)
{
    struct assignment *assignment = (struct assignment *)step->params;

    return step_drive_received(step, assignment, MAP_FILES, err) &&
           step_drive_received(step, assignment, MAP_ADDRESSES, err);
}

static const struct node_type mapped_node = { .name = "receive", .finish = mapped_finish };

/* The output, as share/spark/streaming.py takes it */

static enum flow part_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct assignment *assignment = step->params;
    struct buf *held = step->state;

    buf_add_str(held, batch->text);
    if (batch->origin.ends_file && held->len && held->bytes[held->len - 1] != '\n')
        buf_add_byte(held, '\n');
    if (held->failed)
        return flow_if_memory(worker, false);

    struct str lines = buf_str(held);
    const char *last = memrchr(lines.bytes, '\n', lines.len);

    lines.len = last ? (size_t)(last + 1 - lines.bytes) : 0;
    if (!message_write(assignment->out, 0, lines))
        return flow_of(error_errno(&worker->error, "cannot send lines to Spark"));
    buf_drop(held, lines.len);
    return FLOW_MORE;
}

static void part_close(struct step *step)
{
    buf_release(step->state);
}

static const struct node_type part_node = {
    .name = "send the part",
    .state_size = sizeof(struct buf),
    .ordered = true,
    .is_sink = true,
    .push = part_push,
    .close = part_close,
};

/* Plans */

static bool bind_input(struct streaming_task *task)
{
    struct binder *binder = task->binder;

    if (task->assignment->id.stage == MAP_ADDRESSES)
        return bind_source(
            binder, (struct node){ &delivery_node, task->assignment, .schema = SCHEMA_BYTES });
    if (!task->ranges.count)
        return true;

    const struct task_range *range = &task->ranges.items[task->number];

    task->text = (struct byte_range){ range->from, range->to };
    return bind_file_range(binder, (struct paths){ task->files.items + range->first, range->count },
                           range->kind == READS_TEXT ? &task->text : NULL);
}

static bool bind_map(struct streaming_task *task)
{
    struct binder *binder = task->binder;
    const struct job *job = &task->job;

    if (!bind_input(task) ||
        !bind_map_tasks(binder, job, job->reducers ? SHAPE_LINES : SHAPE_BYTES))
        return false;
    if (!job->reducers)
        return bind_step(binder, &part_node, task->assignment);
    task->placing = job_after_combiner(job);
    task->sending = (struct sending){ task->assignment->out, task->assignment->id, job->reducers,
                                      .route = route_by_partition, .params = task };
    return (!job->combiner.argv || bind_combine_tasks(binder, job)) &&
           bind_step(binder, &send_node, &task->sending);
}

static bool bind_reduce(struct streaming_task *task)
{
    struct binder *binder = task->binder;

    task->job.reducers = 1; /* as all these lines are of one partition */
    task->job.partitioner.argv = NULL;
    return bind_source(binder,
                       (struct node){ &mapped_node, task->assignment, .schema = SCHEMA_LINES }) &&
           bind_reduce_tasks(binder, &task->job) && bind_step(binder, &part_node, task->assignment);
}

static void keep_counter(void *findings, const char *line)
{
    put_text(findings, str_of(line));
}

bool job_run_task(struct assignment *assignment, struct context *context, struct error *err)
{
    struct arena arena = { 0 };
    struct binding binding = { context, &arena };
    struct binder binder = binder_start(&binding, err);
    struct streaming_task task = {
        assignment,
        &binder,
        .job = { .run = &task.run, .task_number = &task.number },
        .run = { PTHREAD_MUTEX_INITIALIZER },
        .number = assignment->id.task,
    };
    const struct node *plan;

    context->listener = (struct listener){ assignment, assignment_note };

    bool ok = take_job(&task) &&
              (assignment->id.stage == REDUCE_STAGE ? bind_reduce(&task) : bind_map(&task)) &&
              plan_lower(&binder, binder.head, &plan) && plan_run(context, plan, err);

    context->listener = (struct listener){ &assignment->findings, keep_counter };
    job_report_counters(&task.job, context);
    job_run_release(&task.run);
    binding_release(&binding);
    arena_release(&arena);
    return ok && assignment_report(assignment, &(struct error){ 0 }, err);
}
