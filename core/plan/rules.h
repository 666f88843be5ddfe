/*
 * The optimizer: a fixed series of rewrite rules over the logical plan. No rule changes the rows of
 * a plan or their order, or makes it fail. A rule may spare it a failure on a row that would not
 * have reached the result. The tests run with the rules on and off.
 */
#pragma once

#include "plan/bind.h"

/* An equivalent plan that is cheaper to run; NULL, with the error set, where memory runs out. */
const struct rel *plan_optimize(struct binder *binder, const struct rel *plan);

/* The rest is for the rules, which change a private copy of the plan in place. */

typedef bool rule(struct binder *binder, struct rel *plan);

rule hash_sorted_runs, ignore_order, push_filters, push_limits, prune_columns;

static inline struct rel *input_of(struct rel *rel)
{
    return (struct rel *)rel->input;
}

static inline struct rel *side_of_rel(struct rel *rel)
{
    return (struct rel *)rel->side;
}

/* Groups are few and dear, so the stage cache is given all of them, for spells that end otherwise.
 */
static inline bool is_cached_whole(const struct binder *binder, const struct rel *rel)
{
    return rel->kind == REL_AGGREGATE && binder->binding->cache;
}

/* Apply a rule to each of an operator's inputs. */
bool rule_descend(struct binder *binder, struct rel *rel, rule *apply);

/* Put an operator that keeps the schema above `rel`, which then holds it, with the old as input. */
bool rel_insert(struct binder *binder, struct rel *rel, struct rel added);

/*
 * A sort prints lines, which rounds a computed number to its printed digits. Whatever moves below
 * a sort of lines, or takes its place, must see them printed too.
 */
bool rel_print_lines(struct binder *binder, struct rel *rel);
