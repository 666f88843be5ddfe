/* The brief that tells tasks of the stages, and a task's run of its part. */
#include "cluster/spark/stages.h"
#include "exec/join/key_clashes.h"
#include "exec/lower.h"

#include <stdio.h>

void staging_brief(const struct staging *staging, uint32_t sampled, struct buf *out)
{
    put_number(out, staging->split_bytes);
    put_number(out, staging->hash);
    put_number(out, sampled);
    for (size_t i = 0; i < staging->count; i++) {
        const struct spark_stage *stage = staging->stages[i];

        put_number(out, stage->tasks);
        put_text(out, str_of(stage->archive));
        put_ranges(out, stage->ranges);
        if (!stage->bounds.sort)
            continue;
        put_number(out, sort_numeric_keys(stage->bounds.sort));
        put_number(out, stage->bounds.count);
        for (size_t k = 0; k < stage->bounds.count; k++)
            put_text(out, value_str(stage->bounds.keys[k]));
    }
}

static bool take_stage(struct str *brief, struct spark_stage *stage, struct binder *binder)
{
    struct sort_bounds *bounds = &stage->bounds;

    stage->tasks = take_number(brief);
    snprintf(stage->archive, sizeof stage->archive, "%s", take_text(brief).bytes);
    if (!take_ranges(brief, &stage->ranges, binder))
        return false;
    if (!bounds->sort)
        return true;
    sort_add_numeric_keys(bounds->sort, take_number(brief));
    bounds->count = take_number(brief);
    bounds->keys = BINDER_ARRAY(binder, struct value, bounds->count + 1);
    for (size_t k = 0; bounds->keys && k < bounds->count; k++)
        bounds->keys[k] = value_cell(take_text(brief));
    return bounds->keys;
}

/* One task's run. */
struct fragment {
    const struct spark_stage *stage;
    bool samples;
    struct stage blamed; /* for a key that cannot be computed */
    struct byte_range text;
    struct part_run part;
    struct sending sending;
    uint64_t rows;
};

static void choose_route(struct fragment *fragment)
{
    const struct spark_stage *stage = fragment->stage;
    struct sending *sending = &fragment->sending;

    if (stage->way == TO_DRIVER || fragment->samples)
        return;
    sending->targets = stage->receiver->tasks;
    if (stage->way == BACK) {
        sending->numbering = NUMBERED_BEFORE;
    } else if (stage->way == BY_KEY) {
        sending->numbering = stage->is_side ? UNNUMBERED : NUMBERED_ANEW;
        sending->route = route_by_key;
        sending->params = &stage->keys;
    } else {
        sending->route = route_by_range;
        sending->params = &stage->bounds;
    }
}

static bool bind_fragment(struct fragment *fragment, struct binder *binder)
{
    const struct spark_stage *stage = fragment->stage;
    const struct rel *source = stage->split.source;

    if (stage->ranges.count)
        source = source_of_range(binder, source, &stage->ranges.items[fragment->part.number],
                                 &fragment->text);
    binder->head = source ? split_bind_part(binder, &stage->split, source, &fragment->part) : NULL;
    if (!binder->head)
        return false;
    binder->stage = &fragment->blamed;
    if (stage->enough && !bind_rel(binder, (struct rel){ REL_LIMIT, .schema = binder->head->schema,
                                                         .limit.take = stage->enough }))
        return false;
    if (fragment->samples && !bind_step(binder, &sample_node, stage->bounds.sort))
        return false;
    choose_route(fragment);
    return bind_step(binder, &send_node, &fragment->sending);
}

/* After an exchange by key, a row's line is only its number among those that were sent. */
static void forget_line(struct error *err)
{
    char *blame = strstr(err->message, ", in line ");

    if (blame)
        *blame = '\0';
}

static bool run_fragment(struct fragment *fragment, struct assignment *assignment,
                         struct binder *binder)
{
    const struct spark_stage *stage = fragment->stage;
    const struct node *plan;

    if (!bind_fragment(fragment, binder) || !plan_lower(binder, binder->head, &plan))
        return false;
    assignment->notes.len = 0; /* The driver has made those of binding itself. */

    bool ok = plan_run(binder->context, plan, binder->error);
    struct findings findings = {
        fragment->part.keys,
        fragment->text.end,
        fragment->text.end_lines,
        fragment->rows,
        stage->bounds.sort ? sort_numeric_keys(stage->bounds.sort) : 0,
        stage->clashes ? key_clashes_digest(stage->clashes) : 0,
        stage->staging->file_bytes,
    };

    if (!ok && stage->way == BACK)
        forget_line(binder->error);
    buf_add(&assignment->findings, &findings, sizeof findings);
    return ok;
}

bool staging_run_task(struct assignment *assignment, struct binder *binder)
{
    struct str *brief = &assignment->brief;
    struct staging staging = { take_number(brief), .assignment = assignment };
    struct task_id id = assignment->id;

    if (!staging_cut(&staging, binder))
        return false;
    if (take_number(brief) != staging.hash) {
        (void)error_failed(binder->error, "the spell has a different meaning on a worker");
        return error_hint(binder->error, SAME_FILES);
    }

    struct fragment fragment = {
        staging.stages[id.stage],
        take_number(brief) == id.stage,
        .blamed.at = staging.stages[id.stage]->at,
        .part.number = id.task,
        .sending = { assignment->out, id, 1, .sent = &fragment.rows },
    };

    for (size_t i = 0; i < staging.count; i++)
        if (!take_stage(brief, staging.stages[i], binder))
            return false;
    return run_fragment(&fragment, assignment, binder);
}
