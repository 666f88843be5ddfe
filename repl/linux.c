#include "platform.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

int reopen_output_pipe(void)
{
    struct stat info;
    bool piped = !fstat(STDOUT_FILENO, &info) && S_ISFIFO(info.st_mode);
    int fd = piped ? open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;

    if (fd >= 0)
        fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES); /* a refusal costs only speed */
    return fd;
}

bool open_wake_pipe(int ends[2])
{
    return !pipe2(ends, O_CLOEXEC | O_NONBLOCK);
}
