/*
 * Each stage that sends to the driver is a job, with all the stages that feed it. A sort takes one
 * more beforehand, which samples its keys. No row passes on until every job has succeeded.
 *
 * Reports are judged in the order of the input. So the failure that counts is the earliest, as on
 * one machine, and a range of text is known to start at a record once the one before has ended
 * there. Where it has not, the boundary is moved and the job runs again.
 */
#include "cluster/spark/gather.h"

#include "base/dict.h"
#include "base/os/platform.h"
#include "cluster/spark/stages.h"
#include "exec/lower.h"
#include "io/text/read.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    GUESSES_MAX =
        3, /* at the boundaries within a file, after which one task reads the rest of it */
    NOTES_MAX = 20,
};

struct gathering {
    struct staging staging;
    struct dispatch dispatch;
    const struct host *host;
    const struct node *at_driver, *whole;
    struct buf opening;    /* of every brief */
    json_t *graph;         /* with no stages */
    uint64_t latest_bytes; /* of the plan's files, when they were last measured here */
    bool has_task_failed;
    bool must_run_here; /* as only that can tell whether and how the plan fails */
};

/* One job */

struct outcome {
    bool is_known;
    const struct error *failure; /* or NULL */
    struct str notes;
    struct findings findings;
    uint64_t lines; /* before its range, once it has been judged */
};

struct job_stage {
    struct spark_stage *stage;
    struct outcome *outcomes;
};

struct attempt {
    struct gathering *gathering;
    struct binder *binder;
    struct spark_stage *last;
    unsigned guesses;

    struct job_stage *stages; /* by number; those of other jobs are zeroed */
    struct task_id judged;    /* the next to be */
    uint64_t rows;            /* that the last stage has sent up to there */
    bool must_repeat;
};

static bool add_stages(struct attempt *attempt, struct spark_stage *stage, json_t *graph)
{
    struct binder *binder = attempt->binder;
    json_t *inputs = json_array();
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(stage->inputs) && stage->inputs[i]; i++)
        ok = add_stages(attempt, stage->inputs[i], graph) &&
             !json_array_append_new(inputs, json_integer(stage->inputs[i]->number));
    ok = graph_add_stage(graph, stage->number, stage->tasks, inputs) && ok;
    attempt->stages[stage->number] =
        (struct job_stage){ stage, BINDER_ARRAY(binder, struct outcome, stage->tasks) };
    for (size_t task = 0; task < stage->ranges.count; task++)
        binder->context->bytes_to_read += stage->ranges.items[task].bytes;
    return (ok && attempt->stages[stage->number].outcomes) || error_memory(binder->error);
}

static bool keep_report(struct attempt *attempt, struct str content)
{
    struct binder *binder = attempt->binder;
    struct report report;

    report_read(&report, content);

    const struct job_stage *of = &attempt->stages[report.id.stage];
    struct outcome *outcome = &of->outcomes[report.id.task];

    outcome->is_known = true;
    outcome->notes = arena_str(binder->arena, report.notes);
    memcpy(&outcome->findings, report.findings.bytes, report.findings.len);
    if (of->stage->ranges.count)
        binder->context->bytes_read += of->stage->ranges.items[report.id.task].bytes;
    if (report.failure.kind) {
        struct error *failure = BINDER_NEW(binder, struct error);

        if (!failure)
            return false;
        *failure = report.failure;
        outcome->failure = failure;
    }
    return outcome->notes.bytes || error_memory(binder->error);
}

static bool fail_as(const struct outcome *outcome, struct error *err)
{
    struct buf message = { 0 };

    *err = *outcome->failure;
    add_renumbered(&message, str_of(err->message), outcome->lines);
    if (buf_text(&message))
        snprintf(err->message, sizeof err->message, "%s", message.bytes);
    buf_release(&message);
    return false;
}

/* The ranges after this one are the rest of its file. */
static void move_boundary(struct attempt *attempt, struct task_range *range, uint64_t end)
{
    attempt->must_repeat = true;
    if (attempt->guesses < GUESSES_MAX) {
        range->to = range[1].from = end;
        return;
    }
    for (; range_is_open(range); range++)
        range->to = range[1].from = range->size;
}

static bool has_enough(const struct attempt *attempt, const struct spark_stage *stage)
{
    return stage->enough && attempt->rows >= stage->enough;
}

/* A worker may have a stale copy of a file. Only a file that has grown here too may differ. */
static bool check_files(struct gathering *gathering, struct binder *binder, uint64_t bytes)
{
    const struct staging *staging = &gathering->staging;

    if (bytes == staging->file_bytes)
        return true;
    if (bytes > gathering->latest_bytes &&
        !plan_file_bytes(binder, staging->whole, &gathering->latest_bytes))
        return false;
    if (staging->file_bytes < bytes && bytes <= gathering->latest_bytes)
        return true;
    (void)error_failed(binder->error, "a file of the spell has another size on a worker");
    return error_hint(binder->error, SAME_FILES);
}

static bool judge_task(struct attempt *attempt, const struct job_stage *of, size_t task)
{
    struct outcome *outcome = &of->outcomes[task];
    struct task_range *range = of->stage->ranges.count ? &of->stage->ranges.items[task] : NULL;
    const struct findings *findings = &outcome->findings;

    if ((findings->file_bytes || !outcome->failure) &&
        !check_files(attempt->gathering, attempt->binder, findings->file_bytes))
        return false;
    if (outcome->failure && !attempt->must_repeat) {
        attempt->gathering->has_task_failed = true;
        return fail_as(outcome, attempt->binder->error);
    }
    attempt->rows += of->stage == attempt->last ? findings->rows : 0;
    if (outcome->failure || !range || !range_is_open(range) || has_enough(attempt, of->stage))
        return true;
    outcome[1].lines = outcome->lines + findings->end_lines - range_first_line(range);
    if (findings->end != range->to && findings->end >= range->from)
        move_boundary(attempt, range, findings->end);
    return true;
}

/* Judge all the reports that no missing one comes before. */
static bool judge(struct attempt *attempt, bool *enough)
{
    struct task_id *next = &attempt->judged;

    for (; next->stage <= attempt->last->number; next->stage++, next->task = 0) {
        const struct job_stage *of = &attempt->stages[next->stage];

        for (; of->stage && next->task < of->stage->tasks; next->task++) {
            if (!of->outcomes[next->task].is_known)
                return true;
            if (has_enough(attempt, of->stage)) {
                of->outcomes[next->task].notes.len = 0;
                continue;
            }
            if (!judge_task(attempt, of, next->task))
                return false;
        }
        *enough = attempt->must_repeat;
        if (*enough)
            break;
    }
    return true;
}

static bool hear(void *arg, struct message message, bool *enough, struct error *err)
{
    struct attempt *attempt = arg;

    if (message.tag != MESSAGE_REPORT)
        return inbox_add(attempt->last->inbox, attempt->binder->context, message.bytes, err);
    return keep_report(attempt, message.bytes) && judge(attempt, enough);
}

static bool run_attempt(struct attempt *attempt)
{
    struct gathering *gathering = attempt->gathering;
    struct binder *binder = attempt->binder;
    struct spark_stage *last = attempt->last;
    json_t *graph = json_deep_copy(gathering->graph);
    struct buf brief = { 0 };

    buf_add_str(&brief, buf_str(&gathering->opening));
    staging_brief(&gathering->staging, last->way == TO_DRIVER ? NO_STAGE : last->number, &brief);
    spool_close(last->inbox);
    last->inbox = inbox_open(binder->context, binder->error);
    attempt->stages = BINDER_ARRAY(binder, struct job_stage, last->number + 1);

    struct spark_job job = { graph, buf_str(&brief), hear, attempt };
    bool ok = last->inbox && attempt->stages && (!brief.failed || error_memory(binder->error)) &&
              add_stages(attempt, last, graph) &&
              spark_run(gathering->dispatch.spark, binder->context, &job, binder->error);

    json_decref(graph);
    buf_release(&brief);
    if (ok && !attempt->must_repeat && attempt->judged.stage <= last->number)
        return error_failed(binder->error, "Spark has lost the report of a task");
    return ok;
}

/* What holds only of all the tasks together */

/* A range that lacks only keys that all the others lack too fails just as the whole plan would. */
static bool run_range_here(struct binder *binder, const struct spark_stage *stage, size_t task)
{
    const struct split_plan *split = &stage->split;
    struct byte_range text;
    const struct rel *part =
        source_of_range(binder, split->source, &stage->ranges.items[task], &text);
    const struct node *plan;

    part = part ? rel_graft(binder, split->rowwise, split->source, part) : NULL;
    return part && plan_lower(binder, part, &plan) &&
           plan_visit(binder->context, plan, false, NULL, NULL, binder->error);
}

static bool agree_on_names(const struct job_stage *of)
{
    uint64_t names = 0;

    for (size_t task = 0; task < of->stage->tasks; task++) {
        uint64_t own = of->outcomes[task].findings.names;

        if (own && names && own != names)
            return false;
        names |= own;
    }
    return true;
}

static bool check_keys(struct attempt *attempt, const struct job_stage *of)
{
    struct key_sightings all = { 0 };

    for (size_t task = 0; task < of->stage->tasks; task++) {
        all.seen |= of->outcomes[task].findings.keys.seen;
        all.missed |= of->outcomes[task].findings.keys.missed;
    }
    if (!key_is_absent(all))
        return true;
    for (size_t task = 0; task < of->stage->ranges.count; task++) {
        uint64_t missed = of->outcomes[task].findings.keys.missed;

        if (missed && !(missed & all.seen) && !run_range_here(attempt->binder, of->stage, task))
            return false;
    }
    attempt->gathering->must_run_here = true;
    return true;
}

struct notes {
    struct context *context;
    struct dict given;
    size_t withheld;
};

static void pass_notes(struct notes *notes, const struct outcome *outcome)
{
    for (struct str rest = outcome->notes; rest.len;) {
        struct buf note = { 0 };

        add_renumbered(&note, take_text(&rest), outcome->lines);
        if (buf_text(&note) && !dict_get(&notes->given, note.bytes)) {
            if (notes->given.count < NOTES_MAX && dict_put(&notes->given, note.bytes, notes))
                context_note(notes->context, "%s", note.bytes);
            else
                notes->withheld++;
        }
        buf_release(&note);
    }
}

static bool conclude(struct attempt *attempt)
{
    struct notes notes = { attempt->binder->context };
    bool ok = true;

    for (const struct job_stage *of = attempt->stages;
         ok && of <= attempt->stages + attempt->last->number; of++) {
        if (!of->stage)
            continue;
        if (!agree_on_names(of)) {
            context_note(notes.context, "only some records have a key that the other side of the "
                                        "join has too, so the spell runs again at the driver");
            attempt->gathering->must_run_here = true;
        }
        ok = attempt->gathering->must_run_here || check_keys(attempt, of);
        for (size_t task = 0; task < of->stage->tasks && !attempt->gathering->must_run_here; task++)
            pass_notes(&notes, &of->outcomes[task]);
    }
    if (notes.withheld)
        context_note(notes.context, "other tasks gave %zu more notes", notes.withheld);
    dict_release(&notes.given, NULL);
    return ok;
}

/* A top-k is done again if a task has ranked a marker as text, and another has seen a number. */
static void settle_markers(struct attempt *attempt)
{
    const struct spark_stage *stage = attempt->last;
    const struct outcome *outcomes = attempt->stages[stage->number].outcomes;

    for (size_t task = 0; task < stage->tasks; task++)
        sort_add_numeric_keys(stage->bounds.sort, outcomes[task].findings.numeric_keys);
    for (size_t task = 0; stage->way == TO_DRIVER && task < stage->tasks; task++)
        attempt->must_repeat |=
            outcomes[task].findings.rows &&
            outcomes[task].findings.numeric_keys != sort_numeric_keys(stage->bounds.sort);
}

static bool run_job(struct gathering *gathering, struct binder *binder, struct spark_stage *last)
{
    struct attempt attempt = { .must_repeat = true };
    struct node samples = { &receive_node, last, .schema = last->split.part->schema };

    for (unsigned guesses = 1; attempt.must_repeat; guesses++) {
        attempt = (struct attempt){ gathering, binder, last, guesses };
        if (!run_attempt(&attempt))
            return false;
        if (last->bounds.sort && !attempt.must_repeat)
            settle_markers(&attempt);
    }
    if (last->way == TO_DRIVER)
        return conclude(&attempt);
    return sort_bounds_choose(&last->bounds, &samples, last->receiver->tasks, binder);
}

static bool broadcast(struct gathering *gathering, struct binder *binder, struct spark_stage *stage)
{
    const int *fd = binder_scratch(binder);
    struct sending sending = { fd ? *fd : -1, { stage->number }, 1 };
    const struct node *plan;

    binder->head = stage->split.part;
    if (!fd || !bind_step(binder, &send_node, &sending) ||
        !plan_lower(binder, binder->head, &plan) || !plan_run(binder->context, plan, binder->error))
        return false;
    snprintf(stage->archive, sizeof stage->archive, "side-%" PRIu64, clock_now());
    return graph_add_file(gathering->graph, stage->archive, "blocks",
                          fd_path_for_children(*fd).text) ||
           error_memory(binder->error);
}

/* The operator */

/* On one machine, a failure that lies past the last row wanted is none. */
static bool may_stop_early(const struct rel *plan)
{
    bool stops = false;

    for (; plan && !rel_is_sink(plan); plan = plan->input)
        stops |= plan->kind == REL_LIMIT && plan->limit.take != ALL_ROWS;
    return plan ? may_stop_early(plan->input) : stops;
}

static void tell_of_file(void *listener, const char *path)
{
    const struct listener *to = listener;
    struct stat info;

    if (!stat(path, &info))
        to->read_file(to->self, path, &info);
}

/* The session follows the files that a plan reads, and this process may open none of them. */
static bool tell_of_files(struct binder *binder, const struct rel *plan)
{
    struct listener *listener = &binder->context->listener;

    return !listener->read_file || plan_visit_files(binder, plan, tell_of_file, listener);
}

static bool run_jobs(struct gathering *gathering, struct binder *binder)
{
    const struct staging *staging = &gathering->staging;

    if (!tell_of_files(binder, staging->whole))
        return false;
    for (size_t i = 0; i < staging->count && !gathering->must_run_here; i++) {
        struct spark_stage *stage = staging->stages[i];

        if (stage->way == TO_ALL && !broadcast(gathering, binder, stage))
            return false;
        if (stage->way == BY_RANGE)
            stage->bounds.count = 0;
        if ((stage->way == TO_DRIVER || (stage->way == BY_RANGE && stage->receiver->tasks > 1)) &&
            !run_job(gathering, binder, stage))
            return false;
    }
    return tell_of_files(binder, staging->whole);
}

static bool gather_finish(struct step *step, struct error *err)
{
    struct gathering *gathering = (struct gathering *)step->params;
    struct arena arena = { 0 };
    struct binding binding = { step->context, &arena, gathering->host };
    struct binder binder = binder_start(&binding, err);
    bool ok = !step_has_consumer(step) || run_jobs(gathering, &binder);

    if (!ok && gathering->has_task_failed && may_stop_early(gathering->staging.whole)) {
        *err = (struct error){ 0 };
        ok = gathering->must_run_here = true;
    }
    binding_release(&binding);
    arena_release(&arena);
    if (!ok || !step_has_consumer(step))
        return ok;
    return step_splice(step, gathering->must_run_here ? gathering->whole : gathering->at_driver,
                       err);
}

static void gather_describe(const struct node *node, struct buf *out)
{
    const struct gathering *gathering = node->params;

    buf_add_text(out, spark_master(gathering->dispatch.spark));
    if (gathering->staging.assumes_stateless)
        buf_add_text(out, ", if the code keeps no state between rows");
    buf_add_byte(out, '\n');
    staging_explain(&gathering->staging, out);
    out->len -= !out->failed; /* the caller ends the last line */
}

static const struct node_type gather_node = {
    .name = "-- on Spark at", .costly = true, .finish = gather_finish, .describe = gather_describe
};

static void gathering_release(void *thing)
{
    struct gathering *gathering = thing;

    for (size_t i = 0; i < gathering->staging.count; i++)
        spool_close(gathering->staging.stages[i]->inbox);
    json_decref(gathering->graph);
    buf_release(&gathering->opening);
}

static bool count_cores(struct staging *staging, struct binder *binder, size_t *cores)
{
    const struct gathering *gathering = (struct gathering *)staging;

    return spark_start(gathering->dispatch.spark, binder->context, cores, binder->error);
}

static bool prepare(struct gathering *gathering, struct binder *binder)
{
    const struct dispatch *dispatch = &gathering->dispatch;

    gathering->graph = graph_new();
    if (!gathering->graph)
        return error_memory(binder->error);
    put_number(&gathering->opening, BRIEF_SPELL);
    return dispatch->brief(dispatch->arg, &gathering->opening, gathering->graph, binder->error) &&
           (!gathering->opening.failed || error_memory(binder->error)) &&
           plan_lower(binder, gathering->staging.at_driver, &gathering->at_driver) &&
           plan_lower(binder, gathering->staging.whole, &gathering->whole);
}

const struct rel *rel_standing_for(struct binder *binder, const struct rel *plan,
                                   const struct node_type *type, const void *params)
{
    struct rel *rel = BINDER_NEW(binder, struct rel);

    if (!rel)
        return NULL;
    *rel = (struct rel){ REL_OPAQUE,
                         .schema = plan->schema,
                         .at = plan->at,
                         .effects = plan->effects,
                         .origin = plan->origin,
                         .type = type,
                         .params = params };
    return plan_hash(plan, &rel->stands_for) || error_memory(binder->error) ? rel : NULL;
}

bool bind_stages(struct binder *binder, struct dispatch dispatch)
{
    struct gathering *gathering = BINDER_NEW(binder, struct gathering);

    if (!gathering)
        return false;
    *gathering = (struct gathering){
        { .runs_no_code = dispatch.explains,
          .count_cores = dispatch.explains ? NULL : count_cores },
        dispatch,
        binder->binding->host,
    };
    if (!read_split_bytes(&gathering->staging.split_bytes, binder->error) ||
        !staging_cut(&gathering->staging, binder))
        return false;
    if (!gathering->staging.count)
        return true;
    binder->head = rel_standing_for(binder, binder->head, &gather_node, gathering);
    return binder->head && binder_defer(binder, gathering_release, gathering) &&
           (dispatch.explains || prepare(gathering, binder));
}
