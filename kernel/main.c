#include "kernel.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *read_connection(const char *path)
{
    json_error_t error;
    json_t *connection = json_load_file(path, 0, &error);
    const char *scheme = json_string_value(json_object_get(connection, "signature_scheme"));

    if (!connection)
        fprintf(stderr, "weir-kernel: cannot read %s: %s\n", path, error.text);
    else if (!json_is_string(json_object_get(connection, "key")))
        fprintf(stderr, "weir-kernel: %s lacks a key\n", path);
    else if (scheme && *scheme && strcmp(scheme, "hmac-sha256"))
        fprintf(stderr, "weir-kernel: messages are signed with hmac-sha256 only, not %s\n", scheme);
    else
        return connection;
    json_decref(connection);
    return NULL;
}

/* Before any thread starts, so that they all reach the control loop. */
static void block_signals(void)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static bool serve_until_stopped(struct kernel *kernel, const json_t *connection)
{
    pthread_t shell;

    wire_init(&kernel->wire, json_string_value(json_object_get(connection, "key")));
    if (!sockets_open(&kernel->sockets, connection) ||
        pthread_create(&shell, NULL, serve_shell, kernel))
        return false;
    serve_control(kernel);
    interrupt(kernel);
    zmq_ctx_shutdown(kernel->sockets.context); /* which wakes the shell's thread */
    pthread_join(shell, NULL);
    return true;
}

static int run_kernel(struct weir *weir, const char *path)
{
    json_t *connection = read_connection(path);
    struct kernel *kernel = connection && sodium_init() >= 0 ? calloc(1, sizeof *kernel) : NULL;
    bool ok = kernel;

    if (ok) {
        block_signals();
        kernel->weir = weir;
        kernel->history = json_array();
        kernel->comms = json_object();
        kernel->sorts = json_object();
        ok = serve_until_stopped(kernel, connection);
        sockets_close(&kernel->sockets);
        json_decref(kernel->history);
        json_decref(kernel->comms);
        json_decref(kernel->sorts);
    }
    free(kernel);
    json_decref(connection);
    return ok ? WEIR_OK : WEIR_FAILED;
}

int main(int argc, char **argv)
{
    struct weir_error error;

    /* Some front ends add arguments of their own after the connection file. */
    if (argc < 2 || argv[1][0] == '-') {
        fputs("usage: weir-kernel CONNECTION-FILE\nJupyter starts it, once weir --install-kernel "
              "has been run.\n",
              stderr);
        return WEIR_BAD_SPELL;
    }

    struct weir *weir = weir_open(&(struct weir_options){ .interactive = true }, &error);

    if (!weir) {
        fprintf(stderr, "weir-kernel: %s\n", error.message);
        return (int)error.status;
    }

    int status = run_kernel(weir, argv[1]);

    weir_close(weir);
    return status;
}
