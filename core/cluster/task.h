/* A MapReduce job in the manner of Hadoop Streaming: programs that read and write lines. */
#pragma once

#include "base/os/process.h"
#include "base/paths.h"

/* A part of a key, as `sort -k` names one. Fields and characters count from 1; 0 is the end. */
struct key_range {
    unsigned first_field, first_character, last_field, last_character;
    bool numeric, reversed;
};

struct key_ranges {
    struct key_range *items;
    size_t count;
};

struct job_program {
    const char *name;        /* as typed */
    const char *const *argv; /* NULL where the job has no such program, or lines pass unchanged */
    bool is_spell;           /* which weir itself runs */
};

struct shipped_file {
    const char *path, *name;
};

struct job {
    struct job_program mapper, combiner, reducer, partitioner;
    unsigned reducers; /* 0 where the mappers' output is the job's */

    struct str separator; /* between the fields of the mappers' output */
    unsigned key_fields;
    struct str key_separator; /* between the fields of a key */
    bool partitions_by_fields;
    struct key_ranges partition_ranges, sort_ranges;
    bool cr_ends_lines; /* of the mappers' output, as in Hadoop and madoop */
    bool ignores_status;
    bool reads_subfolders;

    struct paths environment; /* NAME=value */
    struct shipped_file *files;
    size_t file_count;

    struct job_run *run;
    const size_t *task_number; /* on a worker, that which Spark has given all its tasks; or NULL */
};

/* What the tasks of a job share while they run. */
struct job_run {
    pthread_mutex_t lock;
    struct arena arena;
    struct counter *counters;
    size_t counter_count;
    char *folder; /* where the shipped files appear; NULL until a task needs it */
};

/* Add up a line of standard error that reports a counter, or pass on a status. */
bool job_hear(const struct job *job, struct context *context, struct str line);
void job_note_counters(const struct job *job, struct context *context);
void job_report_counters(const struct job *job, struct context *context); /* as job_hear takes */
void job_run_release(void *run);

/* One run of one of a job's programs. It must not move once started. */
struct task {
    const struct job *job;
    const struct job_program *program;
    size_t number;
    const char *input_path; /* of a map task, or NULL */

    struct arena arena;
    struct command command;
    struct process process;
};

/* Call task_release whether or not these succeed. */
bool task_start(struct task *task, struct context *context, struct error *err);
bool task_wait(struct task *task, struct error *err);
void task_release(struct task *task);
