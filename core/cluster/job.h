/* These bind the nodes of a MapReduce job, whichever verb or operator asked for it. */
#pragma once

#include "algo/hash/key_table.h"
#include "cluster/task.h"
#include "engine/node.h"
#include "plan/bind.h"

enum { REDUCERS_MAX = 100000 };

/* A job with no programs, one reducer, and the first tab-separated field for its key. */
struct job *job_new(struct arena *arena);

/*
 * Parse a command with its arguments, which no shell sees; or the path of a program, taken whole.
 */
bool job_parse_program(struct job *job, const struct word *command, struct job_program *program,
                       struct arena *arena, struct error *err);

/* Where a job reads and writes. Either may be absent, for the plan so far and for rows. */
struct job_ends {
    struct paths inputs; /* files and folders */
    const char *output;  /* a folder that is not there yet */
};

bool bind_job(struct binder *binder, const struct job *job, struct job_ends ends);

/* The rest is shared only within this folder. */

/* Tasks give lines where a shuffle follows, and else bytes; origin.file is the task's number. */
bool bind_map_tasks(struct binder *binder, const struct job *job, enum shape gives);
bool bind_combine_tasks(struct binder *binder, const struct job *job);
bool bind_reduce_tasks(struct binder *binder, const struct job *job);

/* The job as it places the lines that go to reducers. */
struct job job_after_combiner(const struct job *job);

/* Write each task's output as a part file, in a folder that appears whole or not at all. */
bool bind_parts(struct binder *binder, const char *folder);

/* Set *more to the next part of a task's input, or leave it empty at the end. */
typedef bool task_feeder(void *arg, struct str *more, struct error *err);

/* From a source's read: run a task, pass on its output, and leave the last of it in the batch. */
enum flow task_run(struct step *step, struct worker *worker, struct task *task, task_feeder *feed,
                   void *arg, struct batch *batch);

/*
 * Each line has a partition, and a sort key that comes before its own bytes. `orders` may be NULL.
 */
struct placing {
    uint32_t *partitions;
    const struct value *orders;
};

/*
 * The batch's lines are rewritten as reducers are to see them, with a tab after the key. `known`,
 * which may be NULL, remembers the partitions of keys from one call to the next.
 */
bool job_place(const struct job *job, struct context *context, struct batch *batch,
               struct key_table *known, struct placing *placing, struct error *err);
