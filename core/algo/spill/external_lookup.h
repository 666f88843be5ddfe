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

#include "algo/hash/key_table.h"
#include "algo/spill/partitions.h"

struct inquiry;

/* With has_rows, each question also carries some bytes. */
struct inquiry *inquiry_open(struct context *context, bool has_rows, struct error *err);
void inquiry_close(struct inquiry *inquiry); /* NULL is fine */

/* The questions of one round. */
struct questions {
    size_t round_rows;
    struct partition_rows items;
    const uint32_t *asked; /* the row of each item, rising; NULL if every row has one */
    const uint32_t *ids;   /* from questions_for_absent: each row's in the table, or KEY_ABSENT */
};

static inline struct questions questions_for_all(const struct key *keys, size_t count)
{
    return (struct questions){ count, { keys, .count = count } };
}

/* Ask only about the keys that a table lacks. False where memory runs out. */
bool questions_for_absent(struct questions *questions, const struct key_table *table,
                          const struct key *keys, size_t count, struct arena *arena);

/*
 * One thread at a time: add a round. The caller answers for the rows that have no question, in
 * order, on inquiry_own_answers, at any time before the inquiry is solved.
 */
bool inquiry_ask(struct inquiry *inquiry, const struct questions *questions, struct error *err);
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

static inline bool answers_only(struct tape *answers, struct str answer, struct error *err)
{
    return answers_add(answers, answer, err) && answers_end(answers, err);
}

/* Move past the answers to one question, and add them, without their end, to a tape or to none. */
bool answers_copy(struct tape_reader *from, struct tape *to, struct error *err);

/* One partition's questions, to be answered by one worker. */
struct docket {
    const struct inquiry *inquiry;
    size_t partition, blocks;
    struct tape *answers;
    struct error *error;
    struct key_table *table; /* from inquiry_solve: an empty one, whose memory the next reuses */
    size_t share;   /* the memory that it may take; SIZE_MAX where splitting it would not help */
    bool too_large; /* set this and succeed, to have it split and its answers so far dropped */

    /* The block that docket_scan is at, room for an id for each question, and its memory. */
    struct partition_rows block;
    uint32_t *ids;
    struct arena arena;
};

typedef bool docket_visitor(void *arg, struct docket *docket);

/* Visit each block of questions in turn, until the docket proves too large. */
bool docket_scan(struct docket *docket, docket_visitor *visit, void *arg);

/* Add the keys of the block to a table, and put their ids in docket->ids. */
static inline bool docket_add_keys(struct docket *docket, struct key_table *table)
{
    return key_table_add(table, docket->block.keys, docket->block.count, docket->ids) ||
           error_memory(docket->error);
}

/* Have it split if its keys take more than its share, unless there is only one. */
static inline void docket_weigh(struct docket *docket, size_t keys, size_t bytes)
{
    docket->too_large = keys > 1 && bytes > docket->share;
}

/* Stop asking, and show each partition that has questions to the solver, on all threads. */
bool inquiry_solve(struct inquiry *inquiry, docket_visitor *solve, void *arg, struct error *err);

/* Or do the same by hand: seal the inquiry, and for each partition fill and seal its answers. */
bool inquiry_seal(struct inquiry *inquiry, struct error *err);
struct docket inquiry_docket(struct inquiry *inquiry, size_t partition, struct error *err);

/* Some rows of one round, in order, each with an answer. A row stands once for each that it has. */
struct replies {
    uint32_t *rows;
    struct value *answers; /* missing for a row that has none */
    size_t count;
};

/* Which rows are collected. */
enum {
    COLLECT_ANSWERED = 1,
    COLLECT_UNANSWERED = 2,
    COLLECT_ROUNDS = 4, /* a whole round at a time, as each row has one answer, all of one length */
};

size_t inquiry_rounds_collected(const struct inquiry *inquiry); /* to their ends */

/* One thread at a time, while a round is left: the next replies, if any, in the arena. */
bool inquiry_collect(struct inquiry *inquiry, unsigned wanted, struct arena *arena,
                     struct replies *replies, struct error *err);
