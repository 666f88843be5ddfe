/* The prompt, and how weir uses a terminal. */
#pragma once

#include "weir.h"

/* Read and run cells until the user leaves. Handles SIGINT itself. Gives the exit status. */
int repl_run(struct weir *weir);

/*
 * Where results go: standard output, as tables if that is a terminal. Notes go to standard error,
 * as does progress if that is a terminal.
 */
struct weir_output console_output(void);

void console_report(const struct weir_error *error);
