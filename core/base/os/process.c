#include "base/os/process.h"

#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/os/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    WAIT_MILLISECONDS = 20, /* between looks at whether to stop */
    PIPE_BYTES = 1 << 20,
    READ_BYTES = 64 << 10,
    LINE_BYTES = 4000, /* of standard error; a longer line is passed on in pieces */
    TAIL_BYTES = 600,
    NAP_LEAST = 50000, /* nanoseconds */
    NAP_MOST = 4000000,
};

static const char *title_of(const struct command *command)
{
    return command->title ? command->title : command->argv[0];
}

static void add_explanation(struct process *process, struct str line)
{
    if (!process->explained)
        process->tail.len = 0;
    if (process->tail.len < LINE_BYTES)
        buf_printf(&process->tail, "%s%.*s", process->explained ? "\n" : "", STR_ARG(line));
    process->explained = true;
}

static void relay_line(struct process *process, struct str line)
{
    const struct command *command = process->command;

    if (command->heard && command->heard(command->heard_arg, line))
        return;
    if (command->is_quiet || (command->explains && str_starts_with(line, STR("\1")))) {
        add_explanation(process, str_after(line, !command->is_quiet));
        return;
    }
    context_note(process->context, "%.*s", STR_ARG(line));
    if (!str_trim(line).len || process->explained)
        return;
    process->tail.len = 0;
    buf_add(&process->tail, line.bytes, min_size(line.len, TAIL_BYTES));
}

/* Pass on each whole line, and give the length of what is left, moved to the front. */
static size_t relay_lines(struct process *process, char *bytes, size_t len)
{
    struct str rest = { bytes, len };

    for (const char *end; (end = memchr(rest.bytes, '\n', rest.len));) {
        relay_line(process, str_between(rest.bytes, end));
        rest = str_between(end + 1, bytes + len);
    }
    if (rest.len == LINE_BYTES) {
        relay_line(process, rest);
        return 0;
    }
    memmove(bytes, rest.bytes, rest.len);
    return rest.len;
}

static void *relay(void *arg)
{
    struct process *process = arg;
    char bytes[LINE_BYTES];
    size_t len = 0;

    for (;;) {
        bool last_look = process->stopping; /* a daemon may hold the pipe open for ever */

        if (poll(&(struct pollfd){ process->errors, POLLIN }, 1,
                 last_look ? 0 : WAIT_MILLISECONDS) <= 0) {
            if (last_look)
                break;
            continue;
        }

        ssize_t got = read(process->errors, bytes + len, sizeof bytes - len);

        if (got <= 0)
            break;
        len = relay_lines(process, bytes, len + (size_t)got);
    }
    if (len)
        relay_line(process, (struct str){ bytes, len });
    return NULL;
}

static bool is_overridden(const char *entry, const char *const *added)
{
    for (; added && *added; added++)
        if (!strncmp(entry, *added, strcspn(*added, "=") + 1))
            return true;
    return false;
}

static const char **environment_with(const char *const *added)
{
    size_t room = 1, count = 0;

    for (char **entry = environ; *entry; entry++)
        room++;
    for (const char *const *entry = added; entry && *entry; entry++)
        room++;

    const char **all = calloc(room, sizeof *all);

    for (char **entry = environ; all && *entry; entry++)
        if (!is_overridden(*entry, added))
            all[count++] = *entry;
    for (; all && added && *added; added++)
        all[count++] = *added;
    return all;
}

/* The child starts with the signals of a fresh process, whatever weir blocks or ignores. */
static int spawn_with(pid_t *pid, const struct command *command,
                      const posix_spawn_file_actions_t *actions)
{
    const char **environment = environment_with(command->environment);
    posix_spawnattr_t attributes;
    sigset_t none, all;

    if (!environment)
        return ENOMEM;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawnp(pid, command->argv[0], actions, &attributes,
                               (char *const *)command->argv, (char *const *)environment);

    posix_spawnattr_destroy(&attributes);
    free(environment);
    return failure;
}

static int spawn(pid_t *pid, const struct command *command, const int child_fds[3])
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);

    for (int fd = 0; fd < 3 && !failure; fd++)
        failure = posix_spawn_file_actions_adddup2(&actions, child_fds[fd], fd);
    if (!failure && command->extra_fd > 0)
        failure = posix_spawn_file_actions_adddup2(&actions, command->extra_fd, 3);
    if (!failure && command->folder)
        failure = posix_spawn_file_actions_addchdir_np(&actions, command->folder);
    if (!failure)
        failure = spawn_with(pid, command, &actions);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool make_pipe(int *reader, int *writer)
{
    int ends[2];

    if (!pipe_open(ends))
        return false;
    *reader = ends[0];
    *writer = ends[1];
    return true;
}

bool process_start(struct process *process, struct context *context, const struct command *command,
                   struct error *err)
{
    int child[3] = { -1, -1, -1 };

    *process = (struct process){ context, command, .in = -1, .out = -1, .errors = -1 };

    bool piped = make_pipe(&child[0], &process->in) && make_pipe(&process->out, &child[1]) &&
                 make_pipe(&process->errors, &child[2]) && !fcntl(process->in, F_SETFL, O_NONBLOCK);
    int failure = piped ? spawn(&process->pid, command, child) : errno;

    for (size_t i = 0; i < COUNT_OF(child); i++)
        fd_close(&child[i]);
    if (failure) {
        process->pid = 0;
        error_set(err, ERROR_FAILED, NO_SPAN, failure, "cannot run %s", command->argv[0]);
        if (failure == ENOENT && command->package)
            error_set_hint(err, "install the package %s", command->package);
        return false;
    }
    pipe_widen(process->in, PIPE_BYTES);
    pipe_widen(process->out, PIPE_BYTES / 4);
    process->relaying = thread_start(&process->relay, relay, process, err);
    return process->relaying;
}

/* Write what fits now. */
static bool write_some(struct process *process, struct str *bytes, bool *deaf, struct error *err)
{
    ssize_t written = write(process->in, bytes->bytes, bytes->len);

    if (written >= 0)
        *bytes = str_after(*bytes, (size_t)written);
    *deaf = process->stopping || (written < 0 && errno == EPIPE);
    if (written < 0 && !*deaf && errno != EAGAIN && errno != EINTR)
        return error_errno(err, "cannot write to %s", title_of(process->command));
    return context_check(process->context, err);
}

bool process_write(struct process *process, struct str bytes, bool *deaf, struct error *err)
{
    *deaf = false;
    while (bytes.len && !*deaf) {
        if (!write_some(process, &bytes, deaf, err))
            return false;
        if (bytes.len && !*deaf)
            poll(&(struct pollfd){ process->in, POLLOUT }, 1, WAIT_MILLISECONDS);
    }
    return true;
}

/* The child is left unreaped, so that its number cannot pass to another group before the kill. */
static bool await_exit(struct process *process, struct error *err)
{
    int handle = process_exit_handle(process->pid);
    siginfo_t info = { 0 };
    bool ok = true;

    while (ok && !info.si_pid) {
        poll(&(struct pollfd){ handle, POLLIN }, 1, WAIT_MILLISECONDS);
        ok = context_check(process->context, err) &&
             (!waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) ||
              error_errno(err, "cannot wait for %s", title_of(process->command)));
    }
    process->status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    fd_close(&handle);
    return ok;
}

static void end_relay(struct process *process)
{
    process_stop(process);
    if (process->relaying)
        pthread_join(process->relay, NULL);
    process->relaying = false;
}

bool process_wait(struct process *process, struct error *err)
{
    const char *title = title_of(process->command);

    if (!await_exit(process, err))
        return false;
    end_relay(process);

    struct str said = buf_str(&process->tail);
    const char *colon = said.len ? ": " : "";

    if (process->explained)
        return error_failed(err, "%s: %.*s", title, STR_ARG(said));
    if (WIFSIGNALED(process->status))
        return error_failed(err, "%s was killed by signal %d (%s)%s%.*s", title,
                            WTERMSIG(process->status),
                            signal_description(WTERMSIG(process->status)), colon, STR_ARG(said));
    return !process->status || error_failed(err, "%s failed with status %d%s%.*s", title,
                                            WEXITSTATUS(process->status), colon, STR_ARG(said));
}

void process_stop(struct process *process)
{
    process->stopping = true;
    if (process->pid > 0)
        kill(-process->pid, SIGKILL);
}

void process_release(struct process *process)
{
    if (!process->command)
        return;
    end_relay(process);
    fd_close(&process->in);
    fd_close(&process->out);
    fd_close(&process->errors);
    while (process->pid > 0 && waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    buf_release(&process->tail);
    *process = (struct process){ 0 };
}

static bool read_some(struct process *process, struct buf *out, struct error *err)
{
    char *room = buf_reserve(out, READ_BYTES);
    ssize_t got = room ? read(process->out, room, READ_BYTES) : 0;

    if (!room)
        return error_memory(err);
    if (got < 0)
        return errno == EINTR ||
               error_errno(err, "cannot read from %s", title_of(process->command));
    out->len += (size_t)got;
    if (!got)
        fd_close(&process->out);
    return true;
}

/*
 * A program that reads or writes a little at a time would wake this thread for each. So the thread
 * naps in between, for about as long as the program takes to fill one read.
 */
static void plan_nap(struct process *process, size_t moved, bool wants_input)
{
    process->trickles =
        moved && moved < READ_BYTES && !wants_input && !process->command->is_awaited;
    if (process->trickles)
        process->nap = min_size(process->nap + process->nap / 2 + NAP_LEAST, NAP_MOST);
    else if (moved >= READ_BYTES)
        process->nap /= 2;
}

bool process_pump(struct process *process, struct str *input, struct buf *out, struct error *err)
{
    struct pollfd ends[] = { { input->len ? process->in : -1, POLLOUT }, { process->out, POLLIN } };
    size_t offered = input->len, had = out->len;
    bool deaf = false;

    if (process->trickles)
        nanosleep(&(struct timespec){ .tv_nsec = (long)process->nap }, NULL);
    poll(ends, COUNT_OF(ends), WAIT_MILLISECONDS);

    bool ok = context_check(process->context, err) &&
              (!ends[0].revents || write_some(process, input, &deaf, err)) &&
              (!ends[1].revents || read_some(process, out, err));

    if (deaf)
        fd_close(&process->in);
    plan_nap(process, offered - input->len + out->len - had, offered && !input->len);
    return ok;
}

bool process_complete(struct process *process, struct str input, struct buf *out, struct error *err)
{
    for (;;) {
        if (!input.len)
            fd_close(&process->in);
        if (process->out < 0 && process->in < 0)
            return process_wait(process, err);
        if (!process_pump(process, &input, out, err))
            return false;
    }
}

bool process_run(struct context *context, const struct command *command, struct str input,
                 struct buf *out, struct error *err)
{
    struct process process;
    bool ok = process_start(&process, context, command, err) &&
              process_complete(&process, input, out, err);

    process_release(&process);
    return ok;
}
