/* Telling how slow work is going: a thread that looks at a statement's meters now and then. */
#pragma once

#include "engine/node.h"

struct drawing;
struct run;
struct sample;
struct spell;
struct weir_display;

/* A root run's part. All of it but the thread is guarded by the run's `speaking`. */
struct progress {
    pthread_t thread;
    pthread_cond_t ended;
    bool running, ending;
    uint64_t start; /* by clock_now() */

    const struct run *subject;       /* the root, or a run within it */
    const struct node *plan;         /* of the subject, while it runs */
    const struct sample *early_rows; /* of a result that a notebook is waiting for */
    bool on_screen;
    bool has_result; /* a notebook shows it, and gets no more reports until another plan runs */

    /* For a live display: see live.c. */
    const struct spell *shown; /* the spell whose result is going to a screen, or NULL */
    struct drawing *drawing;   /* of that result, if it is a plot */
    bool silent;               /* the display stands in the place of progress */
    bool displaced;            /* other output has come since it was drawn */

    bool
        output_began; /* a pipe may lead to the same terminal, so its first bytes get a clear one */
};

/* Around a statement. Nothing is started unless its output takes progress. */
void progress_start(struct run *run);
void progress_stop(struct run *run);

/* The plan that a run is about to run; then NULL, once it has. */
void progress_follow(struct run *run, const struct node *plan);

/* With `speaking` held, before the output is given anything else. */
void progress_make_way(struct run *root);

/* With `speaking` held: give a notebook something to show. */
void progress_display(struct run *root, const struct weir_display *display);

/* The workers' time in a plan's nodes and their sides, back to but not in `before`, which may be
 * NULL. */
uint64_t time_in(const struct node *plan, const struct node *before);
