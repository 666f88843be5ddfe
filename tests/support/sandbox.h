/* What tests share: an empty folder to work in, and a cell's output. */
#pragma once

#include "base/buf.h"
#include "weir.h"

#include <limits.h>

struct sandbox {
    char root[PATH_MAX];
    int home; /* the folder that the test started in */
};

/* Move to an empty folder, with a fresh session. Aborts where it cannot. */
void sandbox_enter(struct sandbox *sandbox);
void sandbox_leave(struct sandbox *sandbox);

void write_file(const char *path, struct str bytes);

struct outcome {
    bool ok;
    struct buf output, notes;
    struct weir_error error;
};

/* Run a cell as if piped. The outcome starts zeroed, and may be used again. */
void run_cell(struct weir *weir, const char *cell, struct outcome *outcome);
void outcome_release(struct outcome *outcome);

/* The next of a seeded sequence. */
uint64_t next_random(uint64_t *state);
