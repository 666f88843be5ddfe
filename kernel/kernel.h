/*
 * The Jupyter kernel. The main thread serves control, the heartbeat and iopub, so they answer
 * during a long cell. Another serves the shell, and calls into the session; between
 * requests it lends the session to a third, for the jobs of JupyterLab's extension.
 */
#pragma once

#include "weir.h"
#include "wire.h"

enum { HISTORY_MAX = 1000 };

struct sockets {
    void *context;
    void *shell, *control, *input, *iopub, *heartbeat;
    void *outbox, *jobs_outbox, *inbox; /* from the other two threads to iopub */
};

struct job;

struct job_type {
    const char *kind;
    void (*run)(const struct job *job);
    void (*abandon)(const struct job *job); /* stops work that outlasts a run; may be NULL */
};

/* A request of the extension's. */
struct job {
    struct kernel *kernel;
    struct message request; /* only its header and content */
    const char *comm;       /* this and data point into that content */
    const json_t *data;
    const struct job_type *type;
    struct job *next;
};

struct jobs {
    struct job *stack;
    pthread_t thread;
    bool started; /* and not yet joined */
    atomic_bool pausing, interrupted;
};

struct kernel {
    struct weir *weir;
    struct wire wire;
    struct sockets sockets;
    atomic_bool stopping;

    /* The shell thread's. */
    json_int_t execution_count;
    json_t *history;        /* of [count, cell, result] */
    struct message *doomed; /* requests that were waiting when a cell failed */
    json_t *comms;          /* those that are open, by id */
    json_t *sorts;          /* by a result's window: its latest order, and the window for that */
    struct jobs jobs;
};

/* A request, and the sockets of the thread that is serving it. */
struct exchange {
    struct kernel *kernel;
    const struct message *request;
    void *socket, *iopub;
};

/* Bind the sockets that a connection file names. Says why on standard error where it cannot. */
bool sockets_open(struct sockets *sockets, const json_t *connection);
void sockets_close(struct sockets *sockets);

void *serve_shell(void *kernel);
void serve_control(struct kernel *kernel); /* until it is time to stop */

/* Busy, the work, its reply, idle. */
void handle(const struct exchange *exchange, bool aborted);

/* Takes over content. */
void publish(const struct exchange *exchange, const char *type, json_t *content);

/* A field of the request; empty or `otherwise` where it is missing or of another type. */
const char *field_text(const struct exchange *exchange, const char *name);
bool field_flag(const struct exchange *exchange, const char *name, bool otherwise);
json_int_t field_number(const struct exchange *exchange, const char *name, json_int_t otherwise);

/* The same for a member of any object. A count is clamped between 0 and `most`. */
const char *member_text(const json_t *object, const char *name);
size_t member_count(const json_t *object, const char *name, size_t most);

json_t *failure_content(const char *name, const char *message, json_t *traceback);

/* Each gives the content of its reply. */
json_t *on_execute(const struct exchange *exchange);
json_t *on_complete(const struct exchange *exchange);
json_t *on_inspect(const struct exchange *exchange);
json_t *on_is_complete(const struct exchange *exchange);
json_t *on_history(const struct exchange *exchange);
json_t *on_comm_info(const struct exchange *exchange);

/* These have no reply, and give NULL. */
json_t *on_comm_open(const struct exchange *exchange);
json_t *on_comm_close(const struct exchange *exchange);

/*
 * Serve a message, if it is the extension's. The kernel does not go busy and idle for it, as
 * JupyterLab would then redraw its status twice at each key, ahead of the preview.
 */
bool comm_take_message(const struct exchange *exchange);

/* Take an array of the ids of deleted cells. */
void forget_cells(struct kernel *kernel, const json_t *ids);

void jobs_resume(struct kernel *kernel);
void jobs_pause(struct kernel *kernel); /* waits until the session is free */

/* These pause the jobs first. A job replaces any in its slot. NULL is any comm, or any slot. */
void jobs_push(struct kernel *kernel, const struct message *request, const struct job_type *type);
void jobs_drop(struct kernel *kernel, const char *comm, const char *slot);

/* Stop the cell that is running, or else all the jobs. For any thread. */
void interrupt(struct kernel *kernel);

bool job_is_wanted(const struct job *job);            /* false once it is paused or interrupted */
void job_answer(const struct job *job, json_t *data); /* takes over data */

extern const struct job_type colour_job, preview_job, rows_job;

void history_add(struct kernel *kernel, const char *cell, json_t *result);
