#include "support/sandbox.h"

#include "base/os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void require(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        abort();
    }
}

void sandbox_enter(struct sandbox *sandbox)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    snprintf(sandbox->root, sizeof sandbox->root, "%s/weir-test-XXXXXX", scratch_folder());
    sandbox->home = open(".", O_RDONLY | O_CLOEXEC);
    require(sandbox->home >= 0 && mkdtemp(sandbox->root) && !chdir(sandbox->root) &&
                !mkdir("work", 0700) && !chdir("work"),
            sandbox->root);
    setenv("XDG_DATA_HOME", sandbox->root, 1);
    setenv("XDG_CACHE_HOME", sandbox->root, 1);
    unsetenv("WEIR_SESSION");
    setenv("AWS_ENDPOINT_URL_S3", "none", 1); /* which is refused, so that no test reaches S3 */
}

void sandbox_leave(struct sandbox *sandbox)
{
    require(!fchdir(sandbox->home) && remove_folder(sandbox->root), sandbox->root);
    fd_close(&sandbox->home);
}

void write_file(const char *path, struct str bytes)
{
    int fd =
        make_parents(path, 0777) ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0777) : -1;

    require(fd >= 0 && fd_write(fd, bytes), path);
    fd_close(&fd);
}

static int keep_output(void *user, const char *bytes, size_t len)
{
    buf_add(&((struct outcome *)user)->output, bytes, len);
    return 0;
}

static void keep_note(void *user, const char *line)
{
    buf_printf(&((struct outcome *)user)->notes, "%s\n", line);
}

void run_cell(struct weir *weir, const char *cell, struct outcome *outcome)
{
    struct weir_output output = { outcome, WEIR_PIPE, keep_output, keep_note };

    outcome->output.len = outcome->notes.len = 0;
    outcome->error = (struct weir_error){ 0 };
    outcome->ok = weir_eval(weir, cell, &output, &outcome->error);
}

void outcome_release(struct outcome *outcome)
{
    buf_release(&outcome->output);
    buf_release(&outcome->notes);
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;

    uint64_t mixed = (*state ^ *state >> 32) * 0xd6e8feb86659fd93;

    return mixed ^ mixed >> 32;
}
