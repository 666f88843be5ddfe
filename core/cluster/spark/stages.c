/*
 * Cutting a plan into stages. The split rule finds the part of a plan that runs on each split. If
 * what follows is a sort, or works by key, an exchange takes the place of that part, and the rule
 * is applied again from there.
 *
 *   a sort     Each task sorts one range of the keys, so the tasks' rows are in order already.
 *   by key     A window, a limit by key or a partitioned join. The rows are numbered and sent by
 *              the hash of their key. A second exchange takes them back to their places.
 *
 * A join to a small side needs no exchange, as each task reads all of that side for itself. A side
 * that is small only once it has been grouped or limited is broadcast by the driver. All else runs
 * at the driver, and so does whatever follows it.
 */
#include "cluster/spark/stages.h"

#include "base/remote/remote.h"
#include "code/code.h"
#include "exec/join/key_clashes.h"
#include "exec/lower.h"
#include "plan/input/frame.h"
#include "plan/rules.h"

#include <xxhash.h>

/* A side that every task reads is at most this fraction of what a task may read. */
enum { SIDE_SHARE = 8 };

struct cutting {
    struct staging *staging;
    struct binder *binder;
    bool failed;

    /* Of the stage being cut. */
    const struct rel *plan;
    const struct key_clashes *clashes;
};

/* Receiving */

static bool receive_finish(struct step *step, struct error *err)
{
    const struct spark_stage *from = step->params;
    struct assignment *assignment = from->staging->assignment;

    if (from->way == TO_ALL)
        return step_drive_shipped(step, assignment, from->archive, err);
    return assignment ? step_drive_received(step, assignment, from->number, err)
                      : step_drive_inbox(step, from->inbox, err);
}

static void receive_describe(const struct node *node, struct buf *out)
{
    buf_printf(out, "stage %u", ((const struct spark_stage *)node->params)->number + 1);
}

const struct node_type receive_node = { .name = "receive from",
                                        .finish = receive_finish,
                                        .describe = receive_describe };

static const struct rel *new_rel(struct binder *binder, struct rel rel)
{
    struct rel *made = BINDER_NEW(binder, struct rel);

    if (made)
        *made = rel;
    return made;
}

static const struct rel *rows_from(struct binder *binder, const struct spark_stage *stage)
{
    return new_rel(binder, (struct rel){ REL_OPAQUE, .schema = stage->split.part->schema,
                                         .type = &receive_node, .params = stage });
}

/* What the tasks can do on their own rows */

bool plan_input_bytes(struct binder *binder, const struct rel *plan, uint64_t *bytes)
{
    struct source_units units;

    for (; plan && (plan->kind == REL_SCAN || !rel_has_splits(plan)); plan = plan->input) {
        *bytes += plan->kind == REL_SCAN ? plan->scan.bytes : 0;
        if (!plan_input_bytes(binder, plan->side, bytes))
            return false;
    }
    if (!plan)
        return true;
    if (!source_list(binder, plan, &units))
        return false;
    for (size_t i = 0; i < units.count; i++)
        *bytes += units.items[i].bytes;
    return true;
}

bool plan_visit_files(struct binder *binder, const struct rel *plan,
                      void (*visit)(void *arg, const char *path), void *arg)
{
    for (; plan; plan = plan->input) {
        const struct paths *paths = plan->type == &files_node ? plan->params : NULL;
        struct source_units units = { 0 };

        if (!plan_visit_files(binder, plan->side, visit, arg) ||
            (!plan->input && !source_list(binder, plan, &units)))
            return false;
        for (size_t i = 0; i < units.count; i++)
            if (units.items[i].path)
                visit(arg, units.items[i].path);
        for (size_t i = 0; paths && i < paths->count; i++)
            visit(arg, paths->items[i]);
    }
    return true;
}

struct measuring {
    const struct context *context;
    uint64_t bytes;
};

static void add_size(void *arg, const char *path)
{
    struct measuring *measuring = arg;
    const struct object *object = object_named(measuring->context, path);
    struct stat info;

    if (object)
        measuring->bytes += object->version.size;
    else if (!stat(path, &info))
        measuring->bytes += (uint64_t)info.st_size;
}

bool plan_file_bytes(struct binder *binder, const struct rel *plan, uint64_t *bytes)
{
    struct measuring measuring = { binder->context };
    bool ok = plan_visit_files(binder, plan, add_size, &measuring);

    *bytes = measuring.bytes;
    return ok;
}

static bool are_files_or_objects(const struct context *context, const struct paths *paths)
{
    struct stat info;

    for (size_t i = 0; i < paths->count; i++)
        if (!object_named(context, paths->items[i]) &&
            (stat(paths->items[i], &info) || !S_ISREG(info.st_mode)))
            return false;
    return true;
}

bool plan_reads_what_is_shared(const struct context *context, const struct rel *plan)
{
    if (!plan || !(plan->effects & EFFECT_OUTSIDE))
        return true;
    if (plan->type == &files_node)
        return are_files_or_objects(context, plan->params);
    if (!plan->input)
        return rel_has_splits(plan);
    return plan_reads_what_is_shared(context, plan->input) &&
           plan_reads_what_is_shared(context, plan->side);
}

static bool is_stateless_code(struct cutting *cutting, const struct rel *rel)
{
    const struct exchange *exchange = rel->params;
    bool is_parallel = false;

    if (!exchange->gives_verdict || exchange->has_attachments)
        return false;
    if (cutting->staging->runs_no_code)
        return cutting->staging->assumes_stateless = true;
    cutting->failed |= !exchange_is_parallel(exchange, cutting->binder->context, &is_parallel,
                                             cutting->binder->error);
    return is_parallel;
}

static bool is_summary(const struct rel *rel)
{
    for (; rel && rel->kind != REL_UNION; rel = rel->input)
        if (rel->kind == REL_AGGREGATE || rel->kind == REL_COUNT || rel->kind == REL_COUNT_EQUAL ||
            (rel->kind == REL_LIMIT && rel->limit.take != ALL_ROWS) ||
            (rel->kind == REL_LIMIT_BY && rel->limit_by.which != PER_KEY_SKIP))
            return true;
    return false;
}

static struct spark_stage *append_stage(struct cutting *cutting, struct split_plan split)
{
    struct staging *staging = cutting->staging;
    struct binder *binder = cutting->binder;
    struct spark_stage *stage = BINDER_NEW(binder, struct spark_stage);

    staging->stages =
        arena_grow(binder->arena, staging->stages, staging->count, sizeof(struct spark_stage *));
    if (!stage || !staging->stages) {
        error_memory(binder->error);
        return NULL;
    }
    *stage = (struct spark_stage){ staging, (uint32_t)staging->count, split };
    staging->stages[staging->count++] = stage;
    return stage;
}

static const struct rel *cut_plan(struct cutting *cutting, const struct rel *plan);

static bool broadcast_side(struct cutting *cutting, struct rel *join)
{
    const struct rel *at_driver = cut_plan(cutting, join->side);
    struct spark_stage *stage =
        at_driver ? append_stage(cutting, (struct split_plan){ .part = at_driver }) : NULL;

    if (!stage)
        return false;
    stage->way = TO_ALL;
    join->side = rows_from(cutting->binder, stage);
    return join->side;
}

static bool is_small(struct cutting *cutting, const struct rel *side)
{
    uint64_t bytes = 0;

    cutting->failed |= !plan_input_bytes(cutting->binder, side, &bytes);
    return bytes <= cutting->staging->split_bytes / SIDE_SHARE;
}

static bool each_task_may_read(struct cutting *cutting, const struct rel *side)
{
    return !(side->effects & ~EFFECT_OUTSIDE) && is_small(cutting, side);
}

/* A join of JSON records, and the steps below it that gather keys, go together. A stage has one. */
static bool admit_join_of_records(struct cutting *cutting, const struct rel *rel)
{
    while (rel && rel_gathers_left_keys(rel))
        rel = rel_above(cutting->plan, rel);

    const struct key_clashes *clashes =
        rel && rel->kind == REL_JOIN ? rel->join.output.clashes : NULL;

    if (!clashes || (cutting->clashes && cutting->clashes != clashes) || rel->join.orphans ||
        !key_clashes_may_split(clashes) || !each_task_may_read(cutting, rel->side))
        return false;
    cutting->clashes = clashes;
    return true;
}

/* The operator is in a copy of the plan that cut_chain has made, so its side may be replaced. */
static bool runs_in_each_task(void *arg, const struct rel *rel)
{
    struct cutting *cutting = arg;

    if (rel->type == &exchange_node)
        return is_stateless_code(cutting, rel);
    if (rel->params == &line_framer)
        return rel->input->type == &exchange_node;
    if (rel_gathers_left_keys(rel) || (rel->kind == REL_JOIN && rel->join.output.clashes))
        return admit_join_of_records(cutting, rel);
    if (!rel_is_rowwise(rel))
        return false;
    if (!rel->side || each_task_may_read(cutting, rel->side))
        return true;
    if (cutting->failed || !(is_summary(rel->side) || is_small(cutting, rel->side)))
        return false;
    cutting->failed = !broadcast_side(cutting, (struct rel *)rel);
    return !cutting->failed;
}

/* Stages */

static struct spark_stage *add_stage(struct cutting *cutting, const struct rel *plan,
                                     const struct rel *source, struct spark_stage *input)
{
    struct cutting own = { cutting->staging, cutting->binder, .plan = plan };
    struct split_terms terms = { source, runs_in_each_task, &own, .keeps_numbers = true,
                                 .settled_keys = SORT_KEYS_MAX };
    struct split_plan split;

    if (!plan || !plan_split_on(own.binder, plan, terms, &split) || own.failed)
        return NULL;

    struct spark_stage *stage = append_stage(cutting, split);

    if (!stage)
        return NULL;
    stage->clashes = own.clashes;
    stage->inputs[0] = input;
    if (input)
        input->receiver = stage;
    if (split.kind == SPLIT_TOP)
        stage->bounds.sort = &rel_above(split.last, split.rowwise)->sort;
    return stage;
}

/* The rest of a stage's plan, on the rows that it sends. NULL, with the error set. */
static const struct rel *rest_after(struct binder *binder, const struct spark_stage *stage)
{
    const struct rel *rows = rows_from(binder, stage);

    return rows ? split_bind_merge(binder, &stage->split, rows, stage->tasks) : NULL;
}

static const struct rel *first_of(const struct rel *plan)
{
    while (plan && plan->input)
        plan = plan->input;
    return plan;
}

static struct spark_stage *exchange_by_range(struct cutting *cutting, struct spark_stage *stage)
{
    const struct rel *rest = rest_after(cutting->binder, stage);
    const struct rel *sort = rel_above(rest, first_of(rest));

    if (!sort)
        return NULL;
    stage->way = BY_RANGE;
    stage->bounds.sort = &sort->sort;
    return add_stage(cutting, rest, sort, stage);
}

/* `last` is the operator that works by key, or the projection that finishes a window. */
static struct spark_stage *exchange_by_key(struct cutting *cutting, struct spark_stage *stage,
                                           const struct rel *last, struct spark_stage *side)
{
    struct binder *binder = cutting->binder;
    const struct rel *received = rows_from(binder, stage);
    const struct rel *keyed =
        received ? rel_graft(binder, last, stage->split.last, received) : NULL;
    struct spark_stage *by_key = add_stage(cutting, keyed, keyed, stage);

    if (!by_key)
        return NULL;
    stage->way = BY_KEY;
    by_key->way = BACK;
    if (side) {
        struct rel *join = (struct rel *)keyed;

        side->way = BY_KEY;
        side->keys = join->join.right_keys;
        side->at = join->at;
        side->is_side = true;
        side->receiver = by_key;
        by_key->inputs[1] = side;
        join->join.notes_no_match = false;
        join->side = rows_from(binder, side);
        if (!join->side)
            return NULL;
    }

    const struct rel *returned = rows_from(binder, by_key);
    const struct rel *merged = new_rel(
        binder, (struct rel){ REL_OPAQUE, returned, .schema = last->schema, .type = &merge_node });

    if (!returned || !merged)
        return NULL;
    return add_stage(cutting, rel_graft(binder, stage->split.whole, last, merged), merged, by_key);
}

/* A rank, like a sort, may settle its markers by all the rows. */
static bool window_keeps_to_its_key(const struct windows *windows)
{
    for (size_t i = 0; i < windows->count; i++) {
        const struct sort_params *order = windows->items[i].order;

        if (order && order->key_count && order->keys->numeric)
            return false;
    }
    return windows->keys->count;
}

static bool keys_of_window(struct binder *binder, const struct windows *windows,
                           struct row_keys *keys)
{
    struct row_key *items = BINDER_ARRAY(binder, struct row_key, windows->keys->count);

    for (size_t i = 0; items && i < windows->keys->count; i++)
        items[i].expr = windows->keys->items[i].expr;
    *keys = (struct row_keys){ items, windows->keys->count, windows->list->scope };
    return items;
}

/* The kind of a bound, and the width of lines that pad a left join, go by all the right rows. */
static bool join_keeps_to_its_key(const struct rel *rel)
{
    const struct join_params *join = &rel->join;
    bool pads = join->keeps != KEEPS_KEYS && rel->schema.shape == SHAPE_LINES && join->unmatched;

    return rel_is_rowwise(rel) && join->left_keys.count && !join->inequalities.count &&
           (!pads || join->right_width);
}

static bool cut_chain(struct cutting *cutting, const struct rel *plan, struct spark_stage **last);

static bool is_all_in_tasks(const struct spark_stage *stage)
{
    return stage && stage->split.kind == SPLIT_ROWS && stage->split.last == stage->split.whole;
}

/* Gives the stage itself where the side cannot be sent by key. */
static struct spark_stage *partition_join(struct cutting *cutting, struct spark_stage *stage,
                                          const struct rel *join)
{
    size_t before = cutting->staging->count;
    struct spark_stage *side;

    if (!cut_chain(cutting, join->side, &side))
        return NULL;
    if (!is_all_in_tasks(side)) {
        cutting->staging->count = before;
        return stage;
    }
    stage->keys = join->join.left_keys;
    return exchange_by_key(cutting, stage, join, side);
}

/* The stage after an exchange; the same one, where none would help; or NULL, with the error set. */
static struct spark_stage *next_stage(struct cutting *cutting, struct spark_stage *stage)
{
    const struct split_plan *split = &stage->split;
    const struct rel *next = rel_above(split->whole, split->last);
    const struct rel *after = next ? rel_above(split->whole, next) : NULL;

    if (split->kind != SPLIT_ROWS || !next)
        return stage;
    stage->at = next->at;
    if (next->kind == REL_SORT && next->sort.key_count <= SORT_KEYS_MAX)
        return exchange_by_range(cutting, stage);
    if (!split_keeps_exactly(split, split->last)) /* as rows that go back must */
        return stage;
    if (next->kind == REL_JOIN && join_keeps_to_its_key(next))
        return partition_join(cutting, stage, next);
    if (next->kind == REL_LIMIT_BY) {
        stage->keys = next->limit_by.keys;
        return exchange_by_key(cutting, stage, next, NULL);
    }
    if (next->kind != REL_WINDOW || !window_keeps_to_its_key(&next->windows) || !after ||
        after->kind != REL_PROJECT || after->schema.shape == SHAPE_LINES)
        return stage;
    if (!keys_of_window(cutting->binder, &next->windows, &stage->keys))
        return NULL;
    return exchange_by_key(cutting, stage, after, NULL);
}

/* Add stages for as much of a plan as can have them. *last is NULL if its source cannot be split.
 */
static bool cut_chain(struct cutting *cutting, const struct rel *plan, struct spark_stage **last)
{
    const struct rel *source = plan_split_source(plan);
    struct source_units units = { 0 };

    *last = NULL;
    if (source && !source_list(cutting->binder, source, &units))
        return false;
    if (!units.count || !units.items->path) /* The rows of a name are at the driver already. */
        return true;

    struct spark_stage *next =
        add_stage(cutting, rel_graft(cutting->binder, plan, source, source), source, NULL);

    if (next)
        next->units = units;
    while (next && next != *last) {
        *last = next;
        next = next_stage(cutting, next);
    }
    return next;
}

/* The number of tasks */

static bool count_tasks(struct cutting *cutting, struct spark_stage *stage)
{
    struct staging *staging = cutting->staging;
    size_t cores;

    for (size_t i = 0; i < COUNT_OF(stage->inputs) && stage->inputs[i]; i++) {
        if (!count_tasks(cutting, stage->inputs[i]))
            return false;
        stage->tasks = max_size(stage->tasks, stage->inputs[i]->tasks);
    }
    if (stage->inputs[0] || !staging->count_cores)
        return true;
    if (!staging->count_cores(staging, cutting->binder, &cores))
        return false;
    if (!source_divide(cutting->binder, stage->split.source, stage->units, cores,
                       staging->split_bytes, &stage->ranges))
        return false;
    stage->tasks = stage->ranges.count;
    return true;
}

/* Whole plans */

static bool may_drop_rows(const struct split_plan *split)
{
    for (const struct rel *rel = split->last; rel != split->source; rel = rel->input)
        if (rel->kind != REL_PROJECT && rel->kind != REL_EXPECT && rel->type != &lines_node)
            return true;
    return false;
}

/* It is not, where tasks would only read, or the driver needs only the first rows that it reads. */
static bool is_worth_running(const struct spark_stage *stage)
{
    const struct split_plan *split = &stage->split;

    if (stage->inputs[0] || split->kind != SPLIT_ROWS)
        return true;
    if (stage->enough)
        return may_drop_rows(split);

    const struct rel *rel = split->last;

    while (rel != split->source && rel->kind == REL_EXPECT)
        rel = rel->input;
    return rel != split->source;
}

static uint64_t rows_wanted(const struct split_plan *split)
{
    const struct rel *next = rel_above(split->whole, split->last);
    uint64_t rows;

    if (split->kind != SPLIT_ROWS || !next || next->kind != REL_LIMIT ||
        next->limit.take == ALL_ROWS ||
        __builtin_add_overflow(next->limit.skip, next->limit.take, &rows))
        return 0;
    return max_size(rows, 1);
}

/* The sides of what stays at the driver are plans of their own. */
static const struct rel *cut_sides(struct cutting *cutting, const struct rel *rel)
{
    struct rel copy = *rel;

    if (rel->input && !(copy.input = cut_sides(cutting, rel->input)))
        return NULL;
    if ((rel->kind == REL_JOIN || rel->kind == REL_UNION) &&
        !(copy.side = cut_plan(cutting, rel->side)))
        return NULL;
    return new_rel(cutting->binder, copy);
}

/* Gives what is left for the driver; or NULL, with the error set. */
static const struct rel *cut_plan(struct cutting *cutting, const struct rel *plan)
{
    size_t before = cutting->staging->count;
    struct spark_stage *last;

    if (!cut_chain(cutting, plan, &last))
        return NULL;
    if (last)
        last->enough = rows_wanted(&last->split);
    if (last && is_worth_running(last))
        plan = count_tasks(cutting, last) ? rest_after(cutting->binder, last) : NULL;
    else
        cutting->staging->count = before;
    return plan ? cut_sides(cutting, plan) : NULL;
}

static bool hash_stages(struct staging *staging)
{
    struct buf text = { 0 };
    bool ok = plan_hash(staging->whole, &staging->hash);

    staging_explain(staging, &text);
    staging->hash = XXH3_64bits_withSeed(text.bytes, text.len, staging->hash);
    ok = ok && !text.failed;
    buf_release(&text);
    return ok;
}

bool staging_cut(struct staging *staging, struct binder *binder)
{
    struct cutting cutting = { staging, binder };
    const struct plan_cache *cache = binder->binding->cache;

    binder->binding->cache = NULL; /* The rules ask after it, and a task has none. */
    staging->whole = plan_optimize(binder, binder->head);
    binder->binding->cache = cache;
    if (!staging->whole || !plan_file_bytes(binder, staging->whole, &staging->file_bytes))
        return false;
    staging->at_driver = cut_plan(&cutting, staging->whole);
    return staging->at_driver && (hash_stages(staging) || error_memory(binder->error));
}

static void explain_way(const struct spark_stage *stage, struct buf *out)
{
    static const char *const ways[] = {
        [BY_KEY] = "by key", [BY_RANGE] = "by range", [BACK] = "back in order"
    };

    if (stage->way == TO_ALL)
        buf_add_text(out, "send to every task\n");
    else if (stage->way != TO_DRIVER)
        buf_printf(out, "send %s to stage %u\n", ways[stage->way], stage->receiver->number + 1);
    else if (stage->enough)
        buf_printf(out, "send the first %llu to the driver\n", 0ULL + stage->enough);
    else
        buf_add_text(out, "send to the driver\n");
}

void staging_explain(const struct staging *staging, struct buf *out)
{
    for (size_t i = 0; i < staging->count; i++) {
        const struct spark_stage *stage = staging->stages[i];

        buf_printf(out, "-- stage %zu, %s\n", i + 1,
                   stage->way == TO_ALL ? "at the driver" : "on the workers");
        plan_explain(stage->split.part, out);
        explain_way(stage, out);
    }
    buf_add_text(out, "-- at the driver\n");
    plan_explain(staging->at_driver, out);
}
