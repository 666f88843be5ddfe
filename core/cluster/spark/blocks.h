/*
 * Rows between tasks. A task sends blocks of encoded rows, and Spark delivers them in any order. An
 * inbox puts them back in the order of their senders, and then in that in which each sent them.
 */
#pragma once

#include "algo/spill/spool.h"
#include "engine/node.h"

struct task_id {
    uint32_t stage, task;
};

/*
 * A row's place in the whole input can travel with it, as the line of its origin. Operators keep
 * that for their messages, so it passes through a join, a window or a limit by key.
 */
enum numbering {
    UNNUMBERED,
    NUMBERED_ANEW,   /* by the sender, and the row's place among those that it sends */
    NUMBERED_BEFORE, /* as the rows were received; each goes back to the task that numbered it */
};

struct sending {
    int fd;
    struct task_id from;
    size_t targets; /* the number of tasks that receive */
    enum numbering numbering;
    /* Choose a target for each row. May be NULL where there is one, or the numbering tells. */
    bool (*route)(const struct sending *sending, struct batch *batch, uint32_t *targets,
                  struct error *err);
    const void *params; /* for that */
    uint64_t *sent;     /* to which the rows are added; or NULL */
};

extern const struct node_type send_node;  /* its params are a struct sending */
extern const struct node_type merge_node; /* puts numbered rows in the order of their numbers */

/* The stage that sent a block. */
uint32_t block_stage(struct str block);

/* An inbox is a spool of blocks. */
struct spool *inbox_open(struct context *context, struct error *err);
bool inbox_add(struct spool *inbox, const struct context *context, struct str block,
               struct error *err);

/* Drive its rows, which have the schema of the step's node. */
bool step_drive_inbox(struct step *step, struct spool *inbox, struct error *err);
