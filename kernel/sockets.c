#include "kernel.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    LINGER_MILLISECONDS = 1000,
    FRAME_BYTES_MAX = 64 << 20,
    /* A subscriber this far behind misses messages, and others do not. One cell gives far fewer. */
    IOPUB_BACKLOG = 2000,
};

static bool set_option(void *socket, int option, int value)
{
    return !zmq_setsockopt(socket, option, &value, sizeof value);
}

/* With no high-water mark: at one, ZeroMQ would drop replies silently. */
static void *new_socket(const struct sockets *sockets, int type)
{
    void *socket = zmq_socket(sockets->context, type);

    if (socket) {
        set_option(socket, ZMQ_LINGER, LINGER_MILLISECONDS);
        set_option(socket, ZMQ_SNDHWM, 0);
        /* Or it would allocate whatever a peer announces, before any signature is checked. */
        zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){ FRAME_BYTES_MAX }, sizeof(int64_t));
    }
    return socket;
}

static bool bind_socket(void *socket, const json_t *connection, const char *port_name)
{
    const char *transport = json_string_value(json_object_get(connection, "transport"));
    const char *ip = json_string_value(json_object_get(connection, "ip"));
    const json_t *port = json_object_get(connection, port_name);
    bool ipc = transport && !strcmp(transport, "ipc");
    char address[PATH_MAX];

    if (!ip || !json_is_integer(port)) {
        fprintf(stderr, "weir-kernel: the connection file lacks %s\n", ip ? port_name : "ip");
        return false;
    }
    snprintf(address, sizeof address, ipc ? "ipc://%s-%lld" : "tcp://%s:%lld", ip,
             (long long)json_integer_value(port));
    if (socket && set_option(socket, ZMQ_IPV6, !ipc && strchr(ip, ':')) &&
        !zmq_bind(socket, address))
        return true;
    fprintf(stderr, "weir-kernel: cannot listen on %s: %s\n", address, zmq_strerror(zmq_errno()));
    return false;
}

bool sockets_open(struct sockets *sockets, const json_t *connection)
{
    sockets->context = zmq_ctx_new();
    sockets->shell = new_socket(sockets, ZMQ_ROUTER);
    sockets->control = new_socket(sockets, ZMQ_ROUTER);
    sockets->input = new_socket(sockets, ZMQ_ROUTER);
    sockets->iopub = new_socket(sockets, ZMQ_XPUB);
    sockets->heartbeat = new_socket(sockets, ZMQ_ROUTER);
    sockets->inbox = new_socket(sockets, ZMQ_PULL);
    sockets->outbox = new_socket(sockets, ZMQ_PUSH);
    sockets->jobs_outbox = new_socket(sockets, ZMQ_PUSH);

    /* A client that reconnects keeps its name; and each new subscriber is to be welcomed. */
    set_option(sockets->shell, ZMQ_ROUTER_HANDOVER, 1);
    set_option(sockets->control, ZMQ_ROUTER_HANDOVER, 1);
    set_option(sockets->iopub, ZMQ_XPUB_VERBOSE, 1);
    set_option(sockets->iopub, ZMQ_SNDHWM, IOPUB_BACKLOG);
    return bind_socket(sockets->iopub, connection, "iopub_port") &&
           bind_socket(sockets->shell, connection, "shell_port") &&
           bind_socket(sockets->control, connection, "control_port") &&
           bind_socket(sockets->input, connection, "stdin_port") &&
           bind_socket(sockets->heartbeat, connection, "hb_port") &&
           !zmq_bind(sockets->inbox, "inproc://iopub") &&
           !zmq_connect(sockets->outbox, "inproc://iopub") &&
           !zmq_connect(sockets->jobs_outbox, "inproc://iopub");
}

void sockets_close(struct sockets *sockets)
{
    void *all[] = { sockets->shell,     sockets->control, sockets->input,       sockets->iopub,
                    sockets->heartbeat, sockets->outbox,  sockets->jobs_outbox, sockets->inbox };

    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i])
            zmq_close(all[i]);
    while (sockets->context && zmq_ctx_term(sockets->context) && zmq_errno() == EINTR)
        continue;
}
