/* What the command line asks for. */
#pragma once

#include "weir.h"

enum { MOCKS_MAX = 100 };

struct request {
    struct weir_options options;
    const char *cell;
    char *script;
    const char *unfinished; /* a spell to complete */
    bool is_task;           /* of a job on Spark */
    bool installs_kernel;
    const char *prefix; /* to install it under, or NULL */
    const char *const *words;
    size_t word_count;
    const char *mocks[MOCKS_MAX];
    size_t mock_count;
    const char *lets[MOCKS_MAX]; /* NAME=VALUE */
    size_t let_count;
    const char *frames[MOCKS_MAX]; /* NAME=PATH */
    size_t frame_count;
    int events; /* the descriptor of --events, or 0 */
};

enum { CARRY_ON = -1 };

/* Gives CARRY_ON; or an exit status, where the options were wrong or were all that was asked. */
int request_read(int argc, char **argv, struct request *request);
