/*
 * The way that a step's rows take once its table of keys has outgrown the budget. They wait in a
 * spool while inquiries find the answers for their keys, and then go on in their order.
 *
 * An ordered step has one inquiry. Any other has one for each worker, whose own rows are in order.
 */
#pragma once

#include "algo/inquiry.h"
#include "algo/spool.h"
#include "engine/drive.h"

/* A zeroed detour is not taken. */
struct detour {
    atomic_bool taken;
    struct spool *rows;
    struct detour_lane *lanes; /* for each worker */
    unsigned inquiry_count;
};

/*
 * Raise *reserved to the bytes that a step's table now takes. False if it must grow no more, so as
 * to leave the detour its part of the budget.
 */
bool table_may_grow(struct context *context, size_t *reserved, size_t bytes);

/* For the rows of the step's input. has_rows is as for inquiry_open. */
bool detour_open(struct detour *detour, const struct step *step, bool has_rows, struct error *err);
void detour_close(struct detour *detour);

struct inquiry *detour_inquiry(const struct detour *detour, unsigned nth);

/* Hold a batch, and ask about it as inquiry_ask does. The caller then clears it. */
bool detour_ask(struct detour *detour, struct worker *worker, struct batch *batch,
                const uint32_t *asked, const struct partition_rows *questions);

/*
 * If the detour is taken, hold the batch now, ahead of detour_ask. That needs no turn, and is
 * quickest before any column has been read.
 */
bool detour_prepare(struct detour *detour, struct worker *worker, struct batch *batch);

/* Completes some rows with an answer for each; or fails, with the worker's error set. */
typedef bool reply_taker(struct step *step, struct worker *worker, struct batch *batch,
                         const struct value *answers);

/* From finish, once all is solved: drive the rows that are wanted. `take` may be NULL. */
bool step_drive_detour(struct step *step, struct detour *detour, unsigned wanted, reply_taker *take,
                       struct error *err);
