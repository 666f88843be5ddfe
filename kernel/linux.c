#include "platform.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

int signals_open(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return signalfd(-1, &blocked, SFD_CLOEXEC);
}

int signals_take(int signals)
{
    struct signalfd_siginfo info;

    return read(signals, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : -1;
}

int watch_process(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}
