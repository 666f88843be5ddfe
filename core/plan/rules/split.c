/*
 * The part takes the row-wise operators above the source, and then one more if that can be done in
 * two steps. An aggregate becomes a partial and a final one. A top-k or a distinct is simply done
 * twice: a row that loses within its split would also lose among all, and as the parts are merged
 * in order, ties fall as before.
 */
#include "plan/rules/split.h"

#include "engine/drive.h"

enum { SIGHTING_BITS = 64 };

static const char column_names[PADDING + 16] = "keystatesplit";
static const struct str partial_names[PARTIAL_COLUMNS] = { { column_names, 3 },
                                                           { column_names + 3, 5 },
                                                           { column_names + 8, 5 } };
const struct schema partial_schema = { SHAPE_TABLE, partial_names, PARTIAL_COLUMNS };

/* Choosing the cut */

/* An executor that takes chunks in any order, and remembers nothing of them, is row-wise. */
static bool executor_is_rowwise(const struct rel *rel)
{
    const struct node_type *type = rel->type;

    return type->push && !type->ordered && !type->is_sink && !type->pulls && !type->open &&
           !type->finish && (type->is_stateless || !type->state_size) && !rel->side &&
           rel->schema.shape != SHAPE_BYTES && rel->input->schema.shape != SHAPE_BYTES;
}

bool rel_is_rowwise(const struct rel *rel)
{
    switch (rel->kind) {
    case REL_OPAQUE:
        return rel->input && executor_is_rowwise(rel);
    case REL_EXPECT:
    case REL_FILTER:
    case REL_PROJECT:
    case REL_EARLY_LIMIT: /* it drops only rows that a later limit would */
        return true;
    case REL_JOIN: /* Orphans, and the names of keys that clash, depend on all the left rows. */
        return !rel->join.orphans && !rel->join.output.clashes;
    default:
        return false;
    }
}

static bool is_noting_join(const struct rel *rel)
{
    return rel->kind == REL_JOIN && rel->join.notes_no_match;
}

static unsigned count_sightings(const struct rel *rel)
{
    unsigned count = 0;

    for (; rel; rel = rel->input)
        count += rel->kind == REL_EXPECT ? rel->report.count : is_noting_join(rel);
    return count;
}

uint64_t split_join_bit(const struct rel *rel)
{
    return is_noting_join(rel) ? UINT64_C(1) << count_sightings(rel->input) : 0;
}

const struct rel *rel_above(const struct rel *plan, const struct rel *rel)
{
    while (plan && plan->input != rel)
        plan = plan->input;
    return plan;
}

bool split_keeps_exactly(const struct split_plan *split, const struct rel *rel)
{
    while (rel != split->source &&
           (rel->kind == REL_FILTER || rel->kind == REL_EXPECT || rel->kind == REL_EARLY_LIMIT))
        rel = rel->input;
    return rel->schema.shape != SHAPE_LINES || rel == split->source || rel->type == &lines_node;
}

/* Markers that no column settles are ranked by all the rows. Reversed ties would turn twice. */
static bool may_sort_twice(const struct split_plan *split, const struct rel *rel,
                           size_t settled_keys)
{
    const struct sort_params *sort = &rel->sort;

    for (size_t k = 0; k < sort->key_count; k++)
        if ((sort->keys[k].numeric && k >= settled_keys) ||
            (sort->keys[k].expr && !split_keeps_exactly(split, rel->input)))
            return false;
    return !sort->reversed || (sort->ties_by_row && rel->schema.shape == SHAPE_LINES);
}

static bool takes_by_key(const struct rel *rel)
{
    return rel && rel->kind == REL_LIMIT_BY && rel->limit_by.which == PER_KEY_TAKE;
}

/* Extend the part past its row-wise operators, where the next can be done in two steps. */
static enum split_kind choose_last(struct split_plan *split, const struct split_terms *terms)
{
    const struct rel *next = rel_above(split->whole, split->rowwise);

    split->last = next;
    if (!next)
        return SPLIT_ROWS;
    if (next->kind == REL_AGGREGATE || next->kind == REL_COUNT || next->kind == REL_COUNT_EQUAL)
        return SPLIT_AGGREGATE;
    if (takes_by_key(next) && (terms->keeps_numbers || split_keeps_exactly(split, split->rowwise)))
        return SPLIT_DISTINCT;
    if (next->kind != REL_SORT || !may_sort_twice(split, next, terms->settled_keys))
        return SPLIT_ROWS;
    if (next->sort.limit)
        return SPLIT_TOP;
    split->last = rel_above(split->whole, next);
    return takes_by_key(split->last) ? SPLIT_TOP : SPLIT_ROWS;
}

const struct rel *plan_split_source(const struct rel *plan)
{
    while (plan && plan->input && !rel_has_splits(plan))
        plan = plan->type && plan->type->pulls ? NULL : plan->input;
    return plan;
}

static bool admit_rowwise(UNUSED void *arg, const struct rel *rel)
{
    return rel_is_rowwise(rel);
}

bool plan_split(struct binder *binder, const struct rel *plan, struct split_plan *split)
{
    return plan_split_on(binder, plan,
                         (struct split_terms){ plan_split_source(plan), admit_rowwise }, split);
}

bool plan_split_on(struct binder *binder, const struct rel *plan, struct split_terms terms,
                   struct split_plan *split)
{
    const struct rel *source = terms.source;

    *split = (struct split_plan){ SPLIT_NONE, plan, source, source };
    if (!source)
        return true;
    for (const struct rel *next = rel_above(plan, source);
         next && count_sightings(next) <= SIGHTING_BITS && terms.admits(terms.arg, next);
         next = rel_above(plan, next))
        split->rowwise = next;
    split->kind = choose_last(split, &terms);
    if (split->kind == SPLIT_ROWS) {
        while (split->rowwise != plan && !terms.keeps_numbers &&
               !split_keeps_exactly(split, split->rowwise))
            split->rowwise = split->rowwise->input;
        split->last = split->rowwise;
    }

    struct part_run *unused = BINDER_NEW(binder, struct part_run);

    split->part = unused ? split_bind_part(binder, split, source, unused) : NULL;
    return split->part;
}

/* Binding the pieces */

const struct rel *rel_graft(struct binder *binder, const struct rel *top, const struct rel *old,
                            const struct rel *new)
{
    if (top == old)
        return new;

    struct rel *copy = BINDER_NEW(binder, struct rel);

    if (!copy)
        return NULL;
    *copy = *top;
    copy->input = rel_graft(binder, top->input, old, new);
    return copy->input ? copy : NULL;
}

static struct aggregate_phase *phase_of(struct rel *rel)
{
    return rel->kind == REL_AGGREGATE ? &rel->aggregate.phase : &rel->sort.phase;
}

/* Only the sightings of all the parts tell that a join has matched no row. */
static bool defer_note(struct binder *binder, struct rel *rel, struct part_run *run)
{
    uint64_t bit = split_join_bit(rel);

    rel->join.notes_no_match = false;
    if (!bit || !run->reports_joins)
        return true;

    struct join_report *report = BINDER_NEW(binder, struct join_report);

    if (report)
        *report = (struct join_report){ &run->keys, bit };
    rel->params = report;
    return report;
}

const struct rel *split_bind_part(struct binder *binder, const struct split_plan *split,
                                  const struct rel *source, struct part_run *run)
{
    struct rel *part = (struct rel *)rel_graft(binder, split->last, split->source, source);

    if (!part)
        return NULL;
    for (struct rel *rel = part; rel != source; rel = (struct rel *)rel->input) {
        if (rel->kind == REL_EXPECT) {
            rel->report.to = &run->keys;
            rel->report.first_bit = count_sightings(rel->input);
        } else if (rel->kind == REL_JOIN) {
            if (!defer_note(binder, rel, run))
                return NULL;
        } else if (rel->kind == REL_SORT || rel->kind == REL_LIMIT_BY) {
            rel->schema.needed = split->rowwise->schema.needed; /* the merge needs the keys too */
        }
    }
    if (split->kind == SPLIT_AGGREGATE && part->kind != REL_COUNT) {
        *phase_of(part) = (struct aggregate_phase){ PHASE_PARTIAL, run->number, run->most_bytes };
        part->schema = partial_schema;
    }
    return part;
}

static enum flow add_counts(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *counts = batch_rows(batch);

    for (size_t i = 0; counts && i < batch->count; i++) {
        uint64_t count = 0;

        for (size_t at = 0; at < counts[i].len; at++)
            count = 10 * count + (uint64_t)(counts[i].bytes[at] - '0');
        *(_Atomic uint64_t *)step->state += count;
    }
    return flow_if_memory(worker, counts);
}

static bool drive_count(struct step *step, struct error *err)
{
    struct number_text text = { 0 };
    char *end = print_unsigned(text.bytes, *(_Atomic uint64_t *)step->state);

    *end++ = '\n';
    return step_drive_text(step, str_between(text.bytes, end), err);
}

static const struct node_type final_count_node = {
    .name = "final count",
    .state_size = sizeof(_Atomic uint64_t),
    .is_sink = true,
    .push = add_counts,
    .finish = drive_count,
};

const struct rel *split_bind_merge(struct binder *binder, const struct split_plan *split,
                                   const struct rel *parts, uint64_t count)
{
    const struct rel *merge = rel_graft(binder, split->whole, split->rowwise, parts);

    if (!merge || split->kind != SPLIT_AGGREGATE)
        return merge;

    struct rel *final = (struct rel *)rel_above(merge, parts);

    if (final->kind == REL_COUNT) {
        final->kind = REL_OPAQUE;
        final->type = &final_count_node;
    } else {
        *phase_of(final) = (struct aggregate_phase){ PHASE_FINAL, .splits = count };
    }
    return merge;
}
