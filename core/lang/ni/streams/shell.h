/* A program as a stage. */
#pragma once

#include "base/os/process.h"
#include "plan/bind.h"

/*
 * Feed the text of the plan so far, without any header, to a command, and go on with the bytes that
 * it prints. The command must last as long as the plan.
 */
bool bind_command(struct binder *binder, const struct command *command);

/* The node and its state are for a step that starts a process, and only then becomes a command. */
extern const struct node_type command_node;

struct coprocess {
    struct process process;
    pthread_t reader;
    bool reading, read_ok;
    bool cut_short; /* nothing wanted the rest of its output */
    struct error read_error;
};

/* The rest of its open, once the process has started: drive the output downstream as it comes. */
bool command_listen(struct step *step, struct error *err);
