/* The prompt. */
#pragma once

#include "weir.h"

/* Read and run cells until the user leaves. Handles SIGINT itself. Gives the exit status. */
int repl_run(struct weir *weir);
