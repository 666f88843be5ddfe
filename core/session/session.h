/* A session, and one statement's run in it. */
#pragma once

#include "plan/bind.h"
#include "syntax/parser.h"
#include "weir.h"

struct weir {
    struct weir_options options; /* its strings are in arena */
    struct arena arena;
    struct context settings; /* what the context of each run starts as */
    atomic_bool cancelled;
};

struct run {
    struct weir *weir;
    const struct weir_output *output;
    struct error *error;
    struct context context;
    struct arena arena;
    struct host host;
    struct binding binding;
    pthread_mutex_t speaking; /* one call at a time goes to the output */
};

/* Run the plan so far, and show its rows. */
bool result_show(struct run *run, struct binder *binder, const char *title);

/* Make an error fit to show, with a caret under its place in source. Returns false. */
bool error_publish(const struct error *err, struct str source, struct weir_error *out);
