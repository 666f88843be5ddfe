/* The loops of the main thread and the shell's. */
#include "kernel.h"
#include "platform.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LOOK_MILLISECONDS = 200, /* between looks at whether the shell has asked to stop */
    FIRST_SUBSCRIBER_LOOKS = 50,
    LEASE_MILLISECONDS = 5000, /* a page that waits for a job sends a heartbeat far more often */
};

static void serve(struct kernel *kernel, struct message *request, void *socket, void *iopub,
                  bool aborted)
{
    if (request)
        handle(&(struct exchange){ kernel, request, socket, iopub }, aborted);
    message_free(request);
}

/* Jobs run while no message waits. Jupyter does not tell of a closed tab, so silence ends them. */
static struct message *await_request(struct kernel *kernel)
{
    zmq_pollitem_t shell = { kernel->sockets.shell, 0, ZMQ_POLLIN };

    if (!zmq_poll(&shell, 1, 0))
        jobs_resume(kernel);
    if (kernel->jobs.started && !zmq_poll(&shell, 1, LEASE_MILLISECONDS))
        jobs_drop(kernel, NULL, NULL);
    return wire_receive(&kernel->wire, shell.socket);
}

void *serve_shell(void *arg)
{
    struct kernel *kernel = arg;
    void *shell = kernel->sockets.shell, *outbox = kernel->sockets.outbox;

    while (!kernel->stopping || kernel->doomed) {
        struct message *doomed = kernel->doomed;

        if (doomed)
            kernel->doomed = doomed->next;
        serve(kernel, doomed ? doomed : await_request(kernel), shell, outbox, doomed);
    }
    jobs_drop(kernel, NULL, NULL);
    return NULL;
}

static void welcome(struct kernel *kernel)
{
    char event[256] = { 0 }; /* 1 for a subscription, and then its topic */

    if (zmq_recv(kernel->sockets.iopub, event, sizeof event - 1, ZMQ_DONTWAIT) > 0 && event[0] == 1)
        wire_publish(&kernel->wire, kernel->sockets.iopub, NULL, event + 1, "iopub_welcome",
                     json_pack("{so}", "subscription", json_words(event + 1)));
}

static void take_signal(struct kernel *kernel, int signals)
{
    int number = signals_take(signals);

    if (number < 0)
        return;
    if (number != SIGINT)
        kernel->stopping = true;
    interrupt(kernel);
}

/*
 * Readable once the process that started the kernel has died; -1 if there is none to watch. An id
 * that no process has is no sign of death, as it may come from outside the kernel's PID namespace.
 */
static int watch_parent(void)
{
    const char *pid = getenv("JPY_PARENT_PID");

    return pid ? watch_process((pid_t)strtol(pid, NULL, 10)) : -1;
}

static void give_up(struct kernel *kernel, const char *doing)
{
    fprintf(stderr, "weir-kernel: cannot %s: %s\n", doing, zmq_strerror(errno));
    kernel->stopping = true;
}

void serve_control(struct kernel *kernel)
{
    const struct sockets *sockets = &kernel->sockets;
    int signals = signals_open();
    unsigned idle_looks = 0;

    if (signals < 0)
        give_up(kernel, "hear signals");

    enum { INBOX, CONTROL, HEARTBEAT, IOPUB, SIGNALS, PARENT, WATCHED };
    zmq_pollitem_t items[WATCHED] = {
        [INBOX] = { sockets->inbox },
        [CONTROL] = { sockets->control, 0, ZMQ_POLLIN },
        [HEARTBEAT] = { sockets->heartbeat, 0, ZMQ_POLLIN },
        [IOPUB] = { sockets->iopub, 0, ZMQ_POLLIN },
        [SIGNALS] = { NULL, signals, ZMQ_POLLIN },
        [PARENT] = { NULL, watch_parent(), ZMQ_POLLIN },
    };

    wire_publish(&kernel->wire, sockets->iopub, NULL, NULL, "status",
                 json_pack("{ss}", "execution_state", "starting"));
    while (!kernel->stopping) {
        int ready = zmq_poll(items, items[PARENT].fd < 0 ? PARENT : WATCHED, LOOK_MILLISECONDS);

        if (ready < 0 && errno != EINTR)
            give_up(kernel, "wait for messages");
        /* A client may send a cell before it has subscribed, so outputs wait a while for that. */
        if (items[IOPUB].revents || (!ready && ++idle_looks == FIRST_SUBSCRIBER_LOOKS))
            items[INBOX].events = ZMQ_POLLIN;
        if (ready <= 0)
            continue;
        if (items[INBOX].revents)
            wire_forward(sockets->inbox, sockets->iopub);
        if (items[CONTROL].revents)
            serve(kernel, wire_receive(&kernel->wire, sockets->control), sockets->control,
                  sockets->iopub, false);
        if (items[HEARTBEAT].revents)
            wire_forward(sockets->heartbeat, sockets->heartbeat);
        if (items[IOPUB].revents)
            welcome(kernel);
        if (items[SIGNALS].revents)
            take_signal(kernel, items[SIGNALS].fd);
        if (items[PARENT].revents)
            kernel->stopping = true;
    }
    items[INBOX].events = ZMQ_POLLIN;
    while (zmq_poll(&items[INBOX], 1, 0) > 0)
        wire_forward(sockets->inbox, sockets->iopub);
}
