/*
 * The Spark application of a session. It starts with the first job, and ends with the session. A
 * job is a graph of stages, whose tasks are weir processes: Spark schedules them, shuffles the
 * blocks that they send, and runs again those that are lost. share/spark/driver.py is the other
 * end.
 */
#pragma once

#include "base/context.h"
#include "cluster/spark/message.h"

#include <jansson.h>

struct spark;

/* This starts nothing yet. Gives NULL where memory runs out. */
struct spark *spark_new(const char *master, const char *share);
void spark_free(struct spark *spark); /* NULL is fine */

const char *spark_master(const struct spark *spark);

/* The weir program that goes with a share folder; NULL where memory runs out. */
const char *weir_program(struct arena *arena, const char *share);

/* Start the application unless it is running, and tell how many tasks it can run at once. */
bool spark_start(struct spark *spark, struct context *context, size_t *cores, struct error *err);

/* Whether a job has already taken an archive of that name to the workers. */
bool spark_has_archive(struct spark *spark, const char *name);

struct spark_job {
    json_t *graph;    /* as driver.py describes it */
    struct str brief; /* for every task. Unlike the graph, Spark never shows it */
    /*
     * Hears each task's report as the task ends, and the blocks of the last stage in any order. To
     * cancel the rest of the job, it sets *enough.
     */
    bool (*hear)(void *arg, struct message message, bool *enough, struct error *err);
    void *arg;
};

/* Jobs of several threads take turns. */
bool spark_run(struct spark *spark, struct context *context, const struct spark_job *job,
               struct error *err);

/* Add a stage to a graph. It receives the blocks of those that `inputs`, which it takes, lists. */
bool graph_add_stage(json_t *graph, size_t number, size_t tasks, json_t *inputs);

/* Have a file or a folder of this machine shipped, at a place in an archive. */
bool graph_add_file(json_t *graph, const char *archive, const char *place, const char *path);

/* A graph with no stages; NULL where memory runs out. */
json_t *graph_new(void);
