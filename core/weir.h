/*
 * The session: all that a front end sees of weir. One thread at a time calls into a session, except
 * for weir_cancel. The library never prints or exits. The process must ignore SIGPIPE and SIGXFSZ.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct weir;

/* The values are exit statuses. */
enum weir_status { WEIR_OK = 0, WEIR_FAILED = 1, WEIR_BAD_SPELL = 2, WEIR_INTERRUPTED = 130 };

struct weir_error {
    enum weir_status status;
    char message[1024];
    char hint[256];       /* the fix, or empty */
    char line[512];       /* the line of the spell that is to blame, or empty */
    char caret[512];      /* to print under it */
    unsigned line_number; /* from 1, where the cell has several lines; else 0 */
};

/* A zeroed field takes its default, from the environment or the machine. */
struct weir_options {
    const char *session; /* its folder */
    const char *master;  /* of a Spark cluster */
    const char *memory;  /* the budget, such as "2G" */
    unsigned threads;
    bool interactive; /* cache costly stages, and keep the definitions that have been used */
    bool explain;     /* show each plan in place of its rows */
    bool read_stdin;  /* standard input is the first source of the first spell that can take it */

    /* For tests: results do not depend on these. */
    size_t chunk_bytes;
    const char *simd;
    bool rules_off;
};

enum weir_medium {
    WEIR_PIPE,     /* exact bytes */
    WEIR_TERMINAL, /* aligned tables, with control codes escaped */
    WEIR_NOTEBOOK, /* displays */
};

/* The room for text, in characters. */
struct weir_screen {
    unsigned columns; /* 0 if there is no limit */
    unsigned rows;    /* 0 for all of a result; else its first screen, and `.more` pages on */
    bool colour;      /* ANSI colours may be used */
};

/* How long work is going. */
struct weir_progress {
    double share;        /* of the input that has been read, from 0 to 1; negative if unknown */
    const char *summary; /* one line: bytes, rate and time left */
    const char *stages;  /* a line for each: its rows, bytes and share of the time. May be empty */
    const char *live;    /* NULL, or the lines of a live display, to stand above the summary */
};

/* What a front end needs to show a table by itself, from its window. */
struct weir_table {
    uint64_t window;
    uint64_t reached; /* these three are as in struct weir_page */
    bool counted;
    size_t width;
    const char *remark; /* the rest of its footer: its time, and what it continued or reused */
};

/* One result in a notebook, in each form that it has. */
struct weir_display {
    const char *text;
    const char *html, *svg;         /* or NULL */
    bool provisional;               /* early rows and progress, which the next display replaces */
    const struct weir_table *table; /* where the HTML is just a result's first rows; else NULL */
    const char *vega_lite;          /* a plot as the JSON of Vega-Lite 5, or NULL */
};

/* Where results go. Calls come from any thread, but one at a time. Only write is required. */
struct weir_output {
    void *user;
    enum weir_medium medium;
    /* Gives 0 or an errno. EPIPE says that the reader has had enough, and is no failure. */
    int (*write)(void *user, const char *bytes, size_t len);
    void (*note)(void *user, const char *line);
    /* Often, once work is slow; and with NULL, to make way and at the end. */
    void (*progress)(void *user, const struct weir_progress *progress);
    struct weir_screen screen;
    void (*display)(void *user, const struct weir_display *display); /* required in a notebook */
    /*
     * In a notebook, takes all of each result as an Arrow stream, before its display. It gives what
     * write does. A call with NULL starts a stream, and voids one that no display has followed.
     */
    int (*write_arrow)(void *user, const char *bytes, size_t len);
};

const char *weir_version(void);

struct weir *weir_open(const struct weir_options *options, struct weir_error *error);
void weir_close(struct weir *weir);

/*
 * Register weir-kernel and its extension with Jupyter: under prefix, or else for the user. Gives
 * the kernel's folder, or NULL.
 */
const char *weir_install_kernel(struct weir *weir, const char *prefix, struct weir_error *error);

/* Run the statements of a cell, up to the first that fails. */
bool weir_eval(struct weir *weir, const char *cell, const struct weir_output *output,
               struct weir_error *error);

struct weir_cell {
    const char *text;
    const char *id;  /* the same each time that it is run; NULL if the client gives none */
    bool may_repeat; /* with no id, the text of the latest result's cell is that cell again */
    unsigned number; /* that the user sees beside it */
};

/* The same for a notebook's cell, in which `|` continues the same earlier cell on every run. */
bool weir_eval_cell(struct weir *weir, const struct weir_cell *cell,
                    const struct weir_output *output, struct weir_error *error);
void weir_forget_cell(struct weir *weir, const char *id); /* once it is deleted */

/* Until a cell is run, `|` in what is read, completed or previewed means what it would in this one.
 */
void weir_enter_cell(struct weir *weir, const char *id);

/* Run one spell whose words a shell has split. */
bool weir_eval_words(struct weir *weir, const char *const *words, size_t count,
                     const struct weir_output *output, struct weir_error *error);

/*
 * Run definitions that stand in for those of the same names in later cells, and in the names made
 * from them. From now on nothing is stored.
 */
bool weir_replace(struct weir *weir, const char *definitions, const struct weir_output *output,
                  struct weir_error *error);

/* The same for a let. The value is read as a cell of a file is, and never as code. */
bool weir_let(struct weir *weir, const char *name, const char *value, struct weir_error *error);

/* Let a name stand for an Arrow file in later cells. What is made from it is a snapshot. */
bool weir_frame(struct weir *weir, const char *name, const char *path, struct weir_error *error);

/* Be one task of a job on Spark, whose messages come and go by these descriptors. */
bool weir_run_task(struct weir *weir, int in, int out, struct weir_error *error);

/* Stop the work under way, and any that starts before weir_resume. Safe in a signal handler. */
void weir_cancel(struct weir *weir);
void weir_resume(struct weir *weir);

/*
 * Windows on results. A window's rows are computed, and kept on disk, only as far as they are read.
 * Any number may be open while cells run. A window is named by a number that is never 0, is below
 * 2^53, and is not used again; the session closes those that were read longest ago. What is given
 * back is the session's until the next call into it.
 */

/*
 * Start a spell, which may run code and commands but may not write; or for NULL, give the last
 * result's window. Only the output's progress is used. Gives 0 on failure.
 */
uint64_t weir_window_open(struct weir *weir, const char *spell, const struct weir_output *output,
                          struct weir_error *error);
void weir_window_close(struct weir *weir, uint64_t window); /* and stop its work */

#define WEIR_END UINT64_MAX

struct weir_range {
    uint64_t row; /* the first, from 0. If the result ends sooner, as for WEIR_END, its last rows */
    size_t rows;
    size_t column, columns; /* the first, and how many; 0 columns for all */
    unsigned wait_ms;       /* for rows that are not yet computed; weir_cancel ends the wait */
    bool whole;             /* give each cell's whole text too */
};

struct weir_column {
    const char *name; /* fit to show */
    bool numeric;     /* in the rows of this page */
};

/* Text is UTF-8, with control codes spelled as escapes. */
struct weir_value {
    const char *shown; /* on one line: a computed number is rounded, and long text is cut */
    const char *whole; /* exact, with its tabs and newlines; NULL unless it was asked for */
    bool nil;
    unsigned tail; /* of a number: the terminal cells after its units digit, by which to align it */
};

struct weir_page {
    const char *spell; /* that gives these rows; may be empty */
    uint64_t row;      /* the first here */
    size_t rows, column, columns;
    const struct weir_column *heads; /* of those columns */
    const struct weir_value *cells;  /* row by row */

    size_t width;     /* all columns so far: records and lines may bring more, which go last */
    uint64_t reached; /* rows that are known to exist */
    bool counted;     /* there are no others */
    /* The wait ended first. Work goes on towards these rows until another range is read. */
    bool pending;
    struct weir_progress progress; /* if pending */
    const char *problem;           /* why the rows end early, or NULL */
    const char *note;              /* the latest from the spell, or NULL */
};

bool weir_window_read(struct weir *weir, uint64_t window, const struct weir_range *range,
                      struct weir_page *page, struct weir_error *error);

struct weir_search {
    const char *text; /* to find in a cell: in either case, unless it has a capital */
    bool backward;
    unsigned wait_ms;
    /* The first cell to look at; then the one found, or that from which to go on. */
    uint64_t row;
    size_t column;
    enum { WEIR_SEARCHING, WEIR_FOUND, WEIR_NOT_FOUND } outcome;
};

bool weir_window_find(struct weir *weir, uint64_t window, struct weir_search *search,
                      struct weir_error *error);

enum weir_refinement {
    WEIR_SORT,
    WEIR_SORT_DESCENDING,
    WEIR_COUNT_VALUES,
    WEIR_KEEP_LIKE, /* the rows that have this row's value in the column */
    WEIR_DROP_LIKE,
    WEIR_HIDE,
};

/* Open another window, whose spell has one more stage. No effect is repeated. Gives 0 on failure.
 */
uint64_t weir_window_refine(struct weir *weir, uint64_t window, enum weir_refinement refinement,
                            size_t column, uint64_t row, struct weir_error *error);

/*
 * The rest is for a cell that is still being typed. None of it has effects. Places are offsets in
 * bytes, and what is given back is the session's until the next call into it.
 */

enum weir_readiness { WEIR_COMPLETE, WEIR_INCOMPLETE, WEIR_INVALID };

/* Incomplete where a quote or a bracket is open, or a `|` or a backslash ends the cell. */
enum weir_readiness weir_is_complete(struct weir *weir, const char *cell);

enum weir_role {
    WEIR_PLAIN,
    WEIR_VERB,
    WEIR_OPERATOR, /* a terse one */
    WEIR_OPTION,
    WEIR_NAME,
    WEIR_PATH,
    WEIR_FUNCTION,
    WEIR_STRING,
    WEIR_NUMBER,
    WEIR_PUNCTUATION,
    WEIR_COMMENT,
};

struct weir_reading {
    const unsigned char *roles; /* an enum weir_role for each byte; NULL where memory ran out */
    const char *hint;           /* one line on what is at the cursor; may be empty */
};

/* Only parses, and so is quick. A hint in several parts shares out so many columns among them. */
struct weir_reading weir_read(struct weir *weir, const char *cell, size_t cursor, unsigned columns);

struct weir_match {
    const char *text; /* to put in, quoted as its place needs */
    const char *kind; /* "verb", "option", "name", "file", "folder", "function", "column", … */
    const char *help; /* one line; may be empty */
    bool open;        /* more is to follow without a space */
};

struct weir_matches {
    size_t start, end; /* what a match replaces */
    const struct weir_match *items;
    size_t count;
};

struct weir_matches weir_complete(struct weir *weir, const char *cell, size_t cursor);

/* Plain text on the operator, function, name or file at the cursor; NULL if there is none. */
const char *weir_inspect(struct weir *weir, const char *cell, size_t cursor);

struct weir_view {
    const char *rows;   /* fitted to the screen; NULL where the cell does not give any */
    const char *status; /* one line, or NULL: how many rows, how much was read, what stopped them */
    bool partial;       /* they come from only some of the input */
    /* A stage is half typed or fails. The rows are those of the cell's first `sound_bytes`. */
    bool broken;
    size_t sound_bytes;
    bool approvable; /* the stage that it stopped before would run if it were approved */
};

struct weir_preview {
    const char *cell;
    size_t cursor; /* the stage here is the last to run */
    /*
     * NULL, or the cell as it was when the user let its code, commands and URLs run. They still may
     * as far as it has not changed since. Nothing is ever saved.
     */
    const char *approved;
    struct weir_screen screen;
    void *user;
    /* A view lasts only for the call. */
    void (*show)(void *user, const struct weir_view *view);
};

/* Show the first rows at once, then over more and more of the input: until exact or cancelled. */
void weir_preview(struct weir *weir, const struct weir_preview *preview);

/* The file for a front end's history, or NULL. If it is to be written, its folder is made. */
const char *weir_history_path(struct weir *weir, bool to_write);

/* A cell without its passwords, fit to be kept; NULL where memory runs out. */
const char *weir_redact(struct weir *weir, const char *cell);

/* Put a star for each byte of the passwords and queries of the URLs in some text. */
void weir_hide_secrets(char *text);
