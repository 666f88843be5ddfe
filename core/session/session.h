/* A session, and one statement's run in it. */
#pragma once

#include "exec/lower.h"
#include "lang/syntax/parser.h"
#include "session/cluster/shipment.h"
#include "session/last.h"
#include "session/output/progress.h"
#include "session/output/screen.h"
#include "session/resume.h"
#include "session/window/window.h"
#include "store/lineage.h"
#include "store/store.h"
#include "weir.h"

struct weir {
    struct weir_options options; /* its strings are in arena */
    struct arena arena;
    struct context settings; /* what the context of each run starts as */
    atomic_bool cancelled;

    struct store store;
    struct dict held;      /* the definitions that this process has made or used: see names.h */
    struct dict hidden;    /* its keys are stored names that it has dropped, but may not remove */
    struct dict mocks;     /* see mocks.h */
    struct dict frames;    /* see frames.h */
    struct dict secrets;   /* spells as they were typed, by their names and what is stored */
    struct dict flattened; /* see freshness.c */
    uint64_t flattened_at; /* the catalog's count of reads then */
    struct cache cache;
    struct last_result last;
    struct notebook_cell *cells;
    struct windows_open windows;
    struct spark *spark;  /* or NULL */
    struct arena answers; /* to the last question about a half-typed cell */
};

/* The names that one statement has looked at: see names.h. */
struct seen_names {
    struct dict by_text;
    struct arena arena;
    struct catalog_entry *
        *retained; /* all that they have stood for, which callers may still read */
    size_t retained_count;
    size_t searches;
    bool read; /* the catalog has been brought up to date */
};

/* One statement, or the recomputation of a name within one. It must not move once started. */
struct run {
    struct weir *weir;
    const struct weir_output *output; /* NULL if nobody is listening */
    struct error *error;
    struct context context;
    struct arena arena;
    struct host host;
    struct binding binding;
    struct parser parser;
    pthread_mutex_t speaking; /* one call at a time goes to the output */

    /* Set these before parsing. */
    bool passive;         /* nothing is recomputed, stored or held */
    bool unrecorded;      /* its rows are kept by a window, and so not for `|` or the stage cache */
    const char *defining; /* the name or the def that it makes */
    const struct catalog_entry *base;    /* the old value of that name, where it builds on them */
    const struct sources *former;        /* those that it had, where a definition is run again */
    bool scalar;                         /* what it makes is a let or a function */
    const struct value *given;           /* the value of that let, where --let gives it */
    const struct macro_list *parameters; /* of that def, or NULL */
    bool wants_stdin;                    /* it takes standard input, if no earlier statement has */

    /* What parsing and binding find. */
    struct str spell_text;
    size_t spell_start;     /* in the source */
    size_t prefix, resumed; /* the source has this many bytes, and then the cell from this offset */
    bool continues;         /* the last result */
    bool repeats;           /* the last spell, which was not typed again */
    bool is_expression, mentions_self, took_stdin;
    unsigned effects;           /* of stages that kept rows stand in for */
    const char *reused;         /* "reused the rows after sort", or NULL */
    const struct stage *saving; /* the save that ends a spell which someone watches, or NULL */
    const struct node *ran;     /* the plan that has last ended */
    const char *stale;          /* where a passive run reads a stale name, says so; else NULL */
    struct dict mentioned;      /* its keys are the names in the spell */
    struct dict referents;      /* of the lets and functions that it has read */
    pthread_mutex_t looking_up; /* those, since a sub-spell may be bound on any thread */
    struct lineage lineage;
    struct resume resume;
    struct shipment shipment;
    struct opened *opened;

    /* The rest is used only in the root: the statement itself. */
    struct run *parent, *root;
    struct progress progress;
    const char *refreshes; /* the name whose effects the user has asked for */
    struct seen_names names;
    struct error parse_fault;
};

/* Call run_end whether or not these succeed. */
bool run_start(struct run *run, struct weir *weir, const struct weir_output *output,
               struct error *err);
bool run_start_within(struct run *run, struct run *parent, const char *folder);
void run_end(struct run *run);

/* Parse one spell, with the session's names. See also statement_parse. */
const struct spell *run_parse(struct run *run, struct str source, size_t start);

/* The word as a C string, if it has the form of a name; else NULL. */
const char *run_name_of(struct run *run, struct str word);

/* Fail if looking a word up went wrong, of which the parser cannot be told. */
bool run_check_lookups(struct run *run);

/* A copy of all that the run has read so far; NULL where memory runs out. */
struct sources *run_sources(struct run *run);

/* Rows that were stored or kept lack the bad records of some files, so those must not be lost. */
bool guard_skipped_sources(struct binder *binder, const struct sources *sources);

/* From an offset in the parser's source to one in the cell. */
size_t run_cell_offset(const struct run *run, size_t offset);

/* After a failure: move the error's span into the cell, and mark any name that is damaged. */
void run_settle_error(struct run *run);

/* Start a binder for a spell, on standard input if the run takes that. */
bool run_binder(struct run *run, struct binder *binder, const struct spell *spell);

/* The same, and bind the spell's first `count` stages, with the help of the stage cache. */
bool run_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count);

/* Note whether a plan reads standard input, and give all the effects of making its rows. */
unsigned run_effects(struct run *run, const struct rel *plan);

/* Run the plan so far as binder_visit does, and show its progress. */
bool run_visit(struct run *run, struct binder *binder, bool ordered, batch_visitor *visit,
               void *arg);

/* The same, where its rows are not wanted. */
bool run_unseen(struct run *run, struct binder *binder);

/* Show the plan of a spell, and run nothing. */
bool run_explain(struct run *run, const struct spell *spell);

/* Run the plan so far, and show its rows. */
bool result_show(struct run *run, struct binder *binder, const char *title);
bool result_write(struct run *run, struct str text);

/* From any thread. FLOW_DONE says that the reader has had enough. */
enum flow result_send(struct run *run, struct str text, struct error *err);
void result_note(struct run *run, const char *text);
/* A note of what is routine, which a notebook does not colour as it does a warning. */
void result_remark(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);
/* Append "saved 5 rows" to a footer, if the spell ends in save. */
bool result_add_saved(const struct run *run, struct buf *line);

/* Make an error fit to show, with a caret under its place in source. Returns false. */
bool error_publish(const struct error *err, struct str source, struct weir_error *out);
