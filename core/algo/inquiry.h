/*
 * Looking up rows by key, in order, where the keys are too many for memory and nothing is sorted.
 *
 *   ask       Rows come in rounds. The key of each goes to a partition as a question, and a byte,
 *             its route, notes which.
 *   solve     Each partition is read alone. For each question in turn, any number of answers go
 *             on a tape.
 *   collect   The routes say from which tape each row's answers come next.
 */
#pragma once

#include "algo/partitions.h"

struct inquiry;

/* With has_rows, each question also carries some bytes. */
struct inquiry *inquiry_open(struct context *context, bool has_rows, struct error *err);
void inquiry_close(struct inquiry *inquiry); /* NULL is fine */

/*
 * One thread at a time: add a round of count rows. The questions are for rows `asked`, which rise;
 * or for all, if that is NULL. The others' answers are for the caller to write, in order, on
 * inquiry_own_answers, at any time before the inquiry is solved.
 */
bool inquiry_ask(struct inquiry *inquiry, size_t count, const uint32_t *asked,
                 const struct partition_rows *questions, struct error *err);
struct tape *inquiry_own_answers(struct inquiry *inquiry);

/* Answers are frames, and nil ends those to one question. */

static inline bool answers_add(struct tape *answers, struct str answer, struct error *err)
{
    if (!tape_reserve(answers, FRAME_OVERHEAD + answer.len, err))
        return false;
    answers->next = frame_put(answers->next, answer);
    return true;
}

static inline bool answers_end(struct tape *answers, struct error *err)
{
    if (!tape_reserve(answers, 1, err))
        return false;
    answers->next = frame_put_nil(answers->next);
    return true;
}

/* Move past the answers to one question, and add them, without their end, to a tape or to none. */
bool answers_copy(struct tape_reader *from, struct tape *to, struct error *err);

/* One partition's questions, to be answered by one worker. */
struct docket {
    const struct partitions *questions;
    size_t partition, blocks;
    unsigned worker;
    struct tape *answers;
    size_t share;   /* the memory that it may take; SIZE_MAX where splitting it would not help */
    bool too_large; /* set this and succeed, to have it split and its answers so far dropped */
};

static inline bool docket_read(const struct docket *docket, size_t block, struct arena *arena,
                               struct partition_rows *questions, struct error *err)
{
    return partition_read(docket->questions, docket->partition, block, arena, questions, err);
}

/* Have it split if its keys take more than its share, unless there is only one. */
static inline void docket_weigh(struct docket *docket, size_t keys, size_t bytes)
{
    docket->too_large = keys > 1 && bytes > docket->share;
}

typedef bool docket_solver(void *arg, struct docket *docket, struct error *err);

/* Stop asking, and show each partition that has questions to the solver, on all threads. */
bool inquiry_solve(struct inquiry *inquiry, docket_solver *solve, void *arg, struct error *err);

/* Or do the same by hand: seal the inquiry, and for each partition fill and seal its answers. */
bool inquiry_seal(struct inquiry *inquiry, struct error *err);
struct docket inquiry_docket(struct inquiry *inquiry, size_t partition, unsigned worker);

/* Some rows of one round, in order, each with an answer. A row stands once for each that it has. */
struct replies {
    uint32_t *rows;
    struct value *answers; /* missing for a row that has none */
    size_t count;
    size_t round_rows;
};

/* Which rows are collected. */
enum { COLLECT_ANSWERED = 1, COLLECT_UNANSWERED = 2 };

size_t inquiry_rounds_collected(const struct inquiry *inquiry); /* to their ends */

/* One thread at a time, while a round is left: the next replies, if any, in the arena. */
bool inquiry_collect(struct inquiry *inquiry, unsigned wanted, struct arena *arena,
                     struct replies *replies, struct error *err);
