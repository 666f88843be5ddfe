/* All that the command line and the prompt ask of the system beyond POSIX. */
#pragma once

#include <stdbool.h>

/*
 * Open the pipe on standard output again, as one that does not block, which the shell's own must
 * not become. Gives -1 if standard output is no pipe.
 */
int reopen_output_pipe(void);

/* Make a pipe that never blocks, and that no child inherits. */
bool open_wake_pipe(int ends[2]);
