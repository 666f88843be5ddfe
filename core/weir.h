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
};

enum weir_medium {
    WEIR_PIPE,     /* exact bytes */
    WEIR_TERMINAL, /* aligned tables, with control codes escaped */
    WEIR_NOTEBOOK, /* displays */
};

/* Where results go. Calls come from any thread, but one at a time. Only write is required. */
struct weir_output {
    void *user;
    enum weir_medium medium;
    /* Gives 0 or an errno. EPIPE says that the reader has had enough, and is no failure. */
    int (*write)(void *user, const char *bytes, size_t len);
    void (*note)(void *user, const char *line);
};

const char *weir_version(void);

struct weir *weir_open(const struct weir_options *options, struct weir_error *error);
void weir_close(struct weir *weir);

/* Run the statements of a cell, up to the first that fails. */
bool weir_eval(struct weir *weir, const char *cell, const struct weir_output *output,
               struct weir_error *error);

/* Run one spell whose words a shell has split. */
bool weir_eval_words(struct weir *weir, const char *const *words, size_t count,
                     const struct weir_output *output, struct weir_error *error);

/* Stop the work under way, and any that starts before weir_resume. Safe in a signal handler. */
void weir_cancel(struct weir *weir);
void weir_resume(struct weir *weir);
