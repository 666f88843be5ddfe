/* Running a logical plan: the rules rewrite it, and lowering gives each operator its executor. */
#pragma once

#include "engine/drive.h"
#include "plan/bind.h"

/* Give the nodes of a plan as it stands, with no rules applied. */
bool plan_lower(struct binder *binder, const struct rel *rel, const struct node **lowered);

/* These take the plan so far, which may be empty. They give false with the binder's error set. */

/* The plan as it would run: rewritten by the rules, and with what the stage cache has kept. */
bool binder_optimize(struct binder *binder, const struct rel **optimized);

/* Its nodes, which last as long as the binder's arena. */
bool binder_lower(struct binder *binder, const struct node **plan);

/* Run it, and hand each batch to a function, as plan_visit does. */
bool binder_visit(struct binder *binder, bool ordered, batch_visitor *visit, void *arg);

/* From a step's finish: run it into the steps after that one. */
bool binder_splice(struct binder *binder, struct step *step);

/* Start it on a thread of its own. */
struct cursor *binder_cursor(struct binder *binder);

/*
 * Start the plan so far, and show its first batches: until `enough` says so, or the rows end. The
 * plan then goes on from its start, as if nobody had looked.
 */
typedef bool peek_test(void *arg, struct batch *batch);
bool bind_peek(struct binder *binder, peek_test *enough, void *arg);

/* The same, but it also stops at *deadline, by clock_now(), once `enough` has set that. */
bool bind_peek_until(struct binder *binder, peek_test *enough, void *arg, const uint64_t *deadline);
