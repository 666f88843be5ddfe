/* A Hadoop Streaming job on Spark. Its tasks are weir processes, which run the job's programs. */
#pragma once

#include "cluster/job.h"
#include "cluster/spark/assignment.h"

/* Local files are read by the tasks, and addresses by Spark. Either stage may be left out. */
enum streaming_stage { MAP_FILES, MAP_ADDRESSES, REDUCE_STAGE };

/* Run a job from paths and addresses to a folder that is not there. The binder has no plan. */
bool job_run_on_spark(const struct job *job, struct binder *binder, struct paths inputs,
                      const char *output);

/* Do one task of such a job. Its failure is the process's, so that Spark tries it again. */
bool job_run_task(struct assignment *assignment, struct context *context, struct error *err);
