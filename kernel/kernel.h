/*
 * The Jupyter kernel. The main thread serves control, the heartbeat and iopub, so they answer
 * during a long cell. Another serves the shell, and alone calls into the session.
 */
#pragma once

#include "weir.h"
#include "wire.h"

enum { HISTORY_MAX = 1000 };

struct sockets {
    void *context;
    void *shell, *control, *input, *iopub, *heartbeat;
    void *outbox, *inbox; /* from the shell's thread to iopub */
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

json_t *failure_content(const char *name, const char *message, json_t *traceback);

/* Each gives the content of its reply. */
json_t *on_execute(const struct exchange *exchange);
json_t *on_complete(const struct exchange *exchange);
json_t *on_inspect(const struct exchange *exchange);
json_t *on_is_complete(const struct exchange *exchange);
json_t *on_history(const struct exchange *exchange);

void history_add(struct kernel *kernel, const char *cell, json_t *result);
