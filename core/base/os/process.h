/* Other programs. Each runs in a process group of its own, which never outlives its owner. */
#pragma once

#include "base/buf.h"
#include "base/context.h"

#include <pthread.h>
#include <sys/types.h>

struct command {
    const char *const *argv;        /* argv[0] is looked up in PATH */
    const char *const *environment; /* NAME=value entries to add, ended by NULL; or NULL */
    const char *folder;             /* to run in, or NULL */
    const char *package;            /* to offer where the program is missing, or NULL */
    const char *title;              /* for messages; argv[0] if NULL */
    int extra_fd;                   /* becomes the child's descriptor 3, if above 0 */
    bool explains;   /* lines of standard error that start with byte 1 say why it has failed */
    bool is_quiet;   /* any line of standard error does so, whatever its exit status */
    bool is_awaited; /* it answers each request before it gets the next, so no answer may wait */
    /*
     * This sees each line of standard error, on another thread, and says if it has dealt with it.
     */
    bool (*heard)(void *arg, struct str line);
    void *heard_arg;
};

/* A zeroed process is safe to release. Lines of standard error become notes as they come. */
struct process {
    struct context *context;
    const struct command *command; /* borrowed */
    pid_t pid;
    int in, out; /* its standard input, which does not block, and its output; -1 once closed */
    int errors;
    bool trickles; /* little has just passed, so the next exchange waits first */
    size_t nap;    /* for so many nanoseconds */
    pthread_t relay;
    bool relaying;
    atomic_bool stopping;
    int status;      /* as waitpid gives it */
    struct buf tail; /* the last line of its standard error, or its explanation */
    bool explained;
};

bool process_start(struct process *process, struct context *context, const struct command *command,
                   struct error *err);

/* Write all of bytes. *deaf is set if the child has stopped reading, or is being stopped. */
bool process_write(struct process *process, struct str bytes, bool *deaf, struct error *err);

/*
 * Wait briefly for either pipe; then write what fits of *input, which is left with the rest, and
 * append to out what has come. Each pipe is closed when its other end is.
 */
bool process_pump(struct process *process, struct str *input, struct buf *out, struct error *err);

/* Wait for the child to end. Any status but 0 is an error, which quotes its standard error. */
bool process_wait(struct process *process, struct error *err);

/* Kill the group. Safe while another thread writes, reads or waits. */
void process_stop(struct process *process);
void process_release(struct process *process);

/* Give it the last of its input, append all its output to out, and wait for its end. */
bool process_complete(struct process *process, struct str input, struct buf *out,
                      struct error *err);

/* Start a command, complete it and release it. */
bool process_run(struct context *context, const struct command *command, struct str input,
                 struct buf *out, struct error *err);
