/*
 * A plan as stages for Spark, and the rest of it for the driver. The driver and every task bind the
 * same spell and cut it in the same way, so only numbers pass between them, and no plan.
 */
#pragma once

#include "cluster/spark/assignment.h"
#include "cluster/spark/ranges.h"
#include "cluster/spark/routes.h"
#include "plan/rules/split.h"

/* Where the tasks of a stage send their rows. */
enum exchange_way {
    TO_DRIVER,
    BY_KEY,
    BY_RANGE,
    BACK,   /* to the places that they had before an exchange by key */
    TO_ALL, /* The driver itself runs this stage, whose plan is split.part, and ships its rows. */
};

struct spark_stage {
    struct staging *staging;
    uint32_t number; /* above those of its inputs */
    struct split_plan split;
    const struct key_clashes *clashes; /* of a join of records in its part; or NULL */
    struct source_units units;         /* of its source, unless it has inputs */
    struct spark_stage *inputs[2];     /* the second is the side of a join */

    enum exchange_way way;
    const struct spark_stage *receiver; /* NULL for the driver */
    bool is_side;                       /* of a join, whose rows need not find their way back */
    struct span at;                     /* of the operator that the exchange is for */
    struct row_keys keys;
    struct sort_bounds bounds; /* its sort is also set where the part has a top-k */
    uint64_t enough;           /* rows, after which a task may stop; or 0 */

    char archive[32]; /* of rows that go to all */
    size_t tasks;
    struct task_ranges ranges; /* of each task, unless it has inputs */
    struct spool *inbox;       /* at the driver, once it has run */
};

struct staging {
    /* Set these before cutting. */
    uint64_t split_bytes; /* the most that a task is to read */
    bool runs_no_code;    /* so that Perl is not asked whether code keeps state */
    /* Tells how many tasks can run at once. If NULL, sources are not divided. */
    bool (*count_cores)(struct staging *staging, struct binder *binder, size_t *cores);
    struct assignment *assignment; /* in a task */

    struct spark_stage **stages;
    size_t count;
    const struct rel *whole;     /* the plan, optimized */
    const struct rel *at_driver; /* which takes the rows of the stages that send to the driver */
    uint64_t hash;               /* of all that */
    uint64_t file_bytes;         /* as plan_file_bytes gave them before cutting */
    bool assumes_stateless;      /* some code, about which Perl was not asked */
};

/* Cut the plan so far. There are no stages where the workers would have nothing to do. */
bool staging_cut(struct staging *staging, struct binder *binder);

void staging_explain(const struct staging *staging, struct buf *out);

/* The source of the rows that a stage sends. Its params are that stage. */
extern const struct node_type receive_node;

/* An estimate of the bytes that a plan reads. */
bool plan_input_bytes(struct binder *binder, const struct rel *plan, uint64_t *bytes);

/* Call `visit` with the path of each file or object that a plan reads, perhaps more than once. */
bool plan_visit_files(struct binder *binder, const struct rel *plan,
                      void (*visit)(void *arg, const char *path), void *arg);

/* The sum of their sizes at this moment, to compare with that on another machine. */
bool plan_file_bytes(struct binder *binder, const struct rel *plan, uint64_t *bytes);

#define SAME_FILES "its files must be the same there, and must not change"

/* Whether all that it reads from outside is objects on servers, which any task can read too. */
bool plan_reads_what_is_shared(const struct context *context, const struct rel *plan);

/* What a task finds, for the driver. It is shipped as it stands. */
struct findings {
    struct key_sightings keys;
    uint64_t end, end_lines; /* of an open range of text */
    uint64_t rows;           /* that it has sent */
    uint64_t numeric_keys;   /* of that sort */
    uint64_t names;          /* the digest of the stage's key clashes */
    uint64_t file_bytes;     /* of its staging */
};

#define NO_STAGE UINT32_MAX

/* Append what tasks need to know of the stages. One of them may be to send only a sample. */
void staging_brief(const struct staging *staging, uint32_t sampled, struct buf *out);

/* In a task, once the spell is bound: take that from the brief, and do the task's part. */
bool staging_run_task(struct assignment *assignment, struct binder *binder);
