/*
 * A window keeps the rows of a result in a spool, as far as they have been read. A producer, which
 * is a spell on a thread of its own, adds more when they are wanted, and otherwise waits.
 *
 * A result that has been shown has a window too, which was filled as its spell ran. If that spell
 * has no effects only its first rows are kept, and a producer runs it again for the rest.
 */
#pragma once

#include "algo/spill/spool.h"
#include "engine/drive.h"
#include "plan/bind.h"
#include "view/sample.h"

struct run;
struct weir;

struct result_window {
    struct weir *weir;
    uint64_t id;
    unsigned holders; /* the session's list, and each window that reads this one */
    struct result_window *next;

    struct arena arena;
    const char *spell;           /* as the user would type it; empty for a command's listing */
    const char *program;         /* what a producer runs: a whole spell, or a stage on the input */
    struct result_window *input; /* or NULL */
    struct sources *sources;     /* of a spell that may run again; else NULL */
    bool costly;                 /* to run again */
    bool is_result;
    struct schema schema;
    struct sample sample; /* the rows that were last read, and all the columns seen so far */
    uint64_t surveyed;    /* first rows, of records, whose keys the sample has learned */
    uint64_t shown;       /* rows of a result, after which `.more` goes on */
    struct producer *producer;

    /* The rest is guarded by the session's lock on windows. */
    struct spool *spool; /* a batch's position is the number of its first row */
    uint64_t kept, bytes;
    uint64_t reached; /* rows that are known to exist, though perhaps not kept */
    bool counted;     /* there are no others */
    bool ended;       /* no more will be kept */
    struct error problem;
    char note[256];
    uint64_t wanted;
    unsigned starved; /* windows that wait for this one's next rows */
};

struct windows_open {
    struct result_window *first; /* the one that was read last */
    uint64_t last_id, last_result;
    struct context context; /* whose budget the spools share */
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* A producer may use the session only while the session's own thread waits for its rows. */
    const struct result_window *awaited;
    unsigned borrowers;
};

/* The session's windows: see windows.c. */

void windows_start(struct weir *weir);
void windows_release(struct weir *weir);

struct result_window *window_new(struct weir *weir, struct error *err);
/* Counts as a use. NULL, with the error set, if it has been closed. */
struct result_window *window_by_id(struct weir *weir, uint64_t id, struct error *err);

/* Its rows: see rows.c. */

void window_lock(const struct result_window *window);
void window_unlock(const struct result_window *window); /* and tell all who wait of any change */

bool window_set_schema(struct result_window *window, const struct schema *schema,
                       struct error *err);
/* With the lock held: keep a batch, which batch_encode has encoded, after those so far. */
bool window_keep(struct result_window *window, struct batch *batch, struct str encoded,
                 struct error *err);
uint64_t window_kept(const struct result_window *window);

/* Start a batch, whose arena and simd are set, with the kept rows around one. Sets their first. */
bool window_fetch(struct result_window *window, uint64_t row, struct batch *batch, uint64_t *first,
                  struct error *err);

/* Put some rows in the window's sample, as far as they are kept. */
bool window_sample_rows(struct result_window *window, uint64_t row, size_t count,
                        struct error *err);

/* The name of a column, which may be in the arena. NULL bytes where memory runs out. */
struct str window_column_name(const struct result_window *window, size_t column,
                              struct arena *arena);

/* Its producer: see producer.c. */

struct weir_output;

/* Start one, and wait until its spell is bound. The output, or NULL, is told of progress. */
bool window_start(struct result_window *window, const struct weir_output *output,
                  struct error *err);
void window_stop(struct result_window *window);
/* Stop it, if no other window reads this one and a later read can start it again. */
void window_suspend(struct result_window *window);

/*
 * Want so many rows, and wait until they are kept or the rows have ended. False if a deadline of
 * clock_now() came first, or the session was cancelled.
 */
bool window_await(struct result_window *window, uint64_t rows, uint64_t deadline);

/* Append how far the work has come. Gives the share of its input that has been read, or -1. */
double window_progress(const struct result_window *window, struct buf *out);

/* Whether its spell could run again to give the same rows. */
bool window_is_repeatable(const struct result_window *window);

/* Results that are shown: see result.c. */

/* As run_visit in order, and keep the rows in a new window, which `.more` then pages through. */
bool window_visit_result(struct run *run, struct binder *binder, batch_visitor *visit, void *arg,
                         uint64_t *id);
void window_forget_result(struct run *run); /* before a result that has no window */
void window_set_shown(struct weir *weir, uint64_t id, uint64_t rows);

/*
 * Load the last result's next rows after those shown, in a sample whose total is the result's.
 * NULL, with the error set, if there are none.
 */
struct result_window *window_next_page(struct run *run, size_t rows);

/* Make ready to keep the rows of the plan that a binder holds. */
bool window_start_rows(struct result_window *window, const struct binder *binder);

/* Note in a window whether the spell that a run has bound may run again, and at what cost. */
void window_note_plan(struct result_window *window, struct run *run, const struct rel *plan);
