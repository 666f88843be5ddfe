/*
 * The thread that reads and previews the line, so that typing never waits. It has the session from
 * previewer_ask until previewer_stop, and calls terminal_wake whenever it has news.
 */
#pragma once

#include "weir.h"

#include <pthread.h>

struct question {
    char *line;
    size_t cursor;
    char *approved; /* as in struct weir_preview */
    struct weir_screen screen;
    bool wants_rows;
};

/* The latest that is known. Any of it may be NULL. */
struct findings {
    char *line; /* that the roles and the hint are about */
    unsigned char *roles;
    char *hint;
    char *rows_line; /* that the rows came from */
    char *rows;
    char *status;
    bool partial;            /* as in the view that the rows came from */
    bool approvable, broken; /* as in the last view */
};

struct previewer {
    struct weir *weir;
    pthread_t thread;
    pthread_mutex_t lock; /* hold it to look at the findings */
    pthread_cond_t changed;
    struct question next; /* its line is NULL where none waits */
    struct question current;
    bool busy, unwanted, closing;
    struct findings findings;
};

bool previewer_open(struct previewer *previewer, struct weir *weir);
void previewer_close(struct previewer *previewer);

/* Cancel the work under way, and start on a copy of this. */
void previewer_ask(struct previewer *previewer, const struct question *question);

/* Cancel the work under way, and wait until the session is free. */
void previewer_stop(struct previewer *previewer);

/* Once stopped: find the roles of a line on the caller's thread, and forget all else. */
void previewer_settle(struct previewer *previewer, const char *line);

size_t common_prefix(const char *a, const char *b);
