/* All that the kernel asks of the system beyond POSIX. Each gives -1 on failure. */
#pragma once

#include <sys/types.h>

/* A descriptor that is readable while one of the signals that this thread blocks is pending. */
int signals_open(void);

/* Take the next signal from that descriptor, and give its number. */
int signals_take(int signals);

/* A descriptor that is readable once a process has ended. */
int watch_process(pid_t pid);
