/* The command line. */
#include "console.h"
#include "events.h"
#include "platform.h"
#include "repl.h"
#include "request.h"
#include "spac.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAIT_MILLISECONDS = 20 };

static struct weir *interruptible;
static atomic_int ending_signal;

static void on_signal(int number)
{
    ending_signal = number;
    weir_cancel(interruptible); /* NOLINT(bugprone-signal-handler): it sets one atomic flag */
}

/*
 * Work is cancelled, not killed, so that children end and drafts vanish. Only a second Ctrl-C
 * kills: timeout(1) sends its one SIGTERM twice.
 */
static void cancel_on_signals(struct weir *weir)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
    struct sigaction action = { .sa_handler = on_signal }, before;

    interruptible = weir;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        action.sa_flags = numbers[i] == SIGINT ? (int)SA_RESETHAND : 0;
        if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

/* The pipe does not block, so a write that nobody reads can give up on a signal. */
static int write_to_pipe(void *user, const char *bytes, size_t len)
{
    struct pollfd end = { *(const int *)user, POLLOUT };

    for (size_t done = 0; done < len && !ending_signal;) {
        ssize_t written = write(end.fd, bytes + done, len - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&end, 1, WAIT_MILLISECONDS);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* The text of a script, without the mark that some editors put first; or NULL. */
static char *read_script(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;

    if (!file)
        return NULL;
    if (getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = ferror(file) ? NULL : strdup("");
    } else if (!feof(file)) { /* a NUL, as in UTF-16 */
        free(text);
        text = NULL;
        errno = EILSEQ;
    }
    fclose(file);
    if (text && !strncmp(text, "\xef\xbb\xbf", 3))
        memmove(text, text + 3, strlen(text + 3) + 1);
    return text;
}

static struct weir_output output_for(struct events *events)
{
    return events->fd ? events_output(events) : console_output();
}

/* Gives the exit status. */
static int report(struct events *events, const struct weir_error *error)
{
    if (events->fd)
        events_report(events, error);
    else if (error->status != WEIR_INTERRUPTED)
        console_report(error);
    return (int)error->status;
}

static int run(struct weir *weir, const struct request *request, struct events *events)
{
    struct weir_output output = output_for(events);
    struct weir_error error;
    char *script = request->script ? read_script(request->script) : NULL;
    const char *cell = script ? script : request->cell;

    if (request->script && !script) {
        weir_hide_secrets(request->script);
        fprintf(stderr, "weir: cannot read %s: %s\n", request->script, strerror(errno));
        return WEIR_BAD_SPELL;
    }

    size_t count = request->word_count;
    const char **spac = NULL;

    if (!cell && spac_is_command(request->words, count) &&
        !(spac = spac_spell(request->words, &count)))
        return WEIR_BAD_SPELL;
    cancel_on_signals(weir);

    int pipe_end = events->fd ? -1 : reopen_output_pipe();

    if (pipe_end >= 0) {
        output.user = &pipe_end;
        output.write = write_to_pipe;
    }

    bool ok = cell ? weir_eval(weir, cell, &output, &error)
                   : weir_eval_words(weir, spac ? spac : request->words, count, &output, &error);

    free((void *)spac);
    free(script);
    if (!ok)
        return report(events, &error);
    if (!events->failure)
        return WEIR_OK;
    fprintf(stderr, "weir: cannot write an event: %s\n", strerror(events->failure));
    return WEIR_FAILED;
}

typedef bool setter(struct weir *, const char *name, const char *value, struct weir_error *);

static bool assign(struct weir *weir, setter *set, const char *assignment, struct weir_error *error)
{
    size_t len = strcspn(assignment, "=");
    char name[256]; /* A name that is cut here is too long anyway. */

    snprintf(name, sizeof name, "%.*s", (int)len, assignment);
    return set(weir, name, assignment + len + 1, error);
}

static int replace_names(struct weir *weir, const struct request *request, struct events *events)
{
    struct weir_output output = output_for(events);
    struct weir_error error;
    bool ok = true;

    for (size_t i = 0; ok && i < request->let_count; i++)
        ok = assign(weir, weir_let, request->lets[i], &error);
    for (size_t i = 0; ok && i < request->frame_count; i++)
        ok = assign(weir, weir_frame, request->frames[i], &error);
    for (size_t i = 0; ok && i < request->mock_count; i++)
        ok = weir_replace(weir, request->mocks[i], &output, &error);
    return ok ? WEIR_OK : report(events, &error);
}

/* Whether a shell reads the text as it is, within any quotes or none. */
static bool is_inert(const char *text)
{
    for (; *text; text++)
        if (!(*text & 0x80) && !isalnum(*text) && !strchr("_-+.,/:@%~", *text))
            return false;
    return true;
}

/*
 * A shell puts a match on its line as it is, so a name from the data must need no quotes. Where a
 * file's does, nothing is printed: the shell then completes files itself.
 */
static int complete(struct weir *weir, const char *spell)
{
    struct weir_matches matches = weir_complete(weir, spell, strlen(spell));
    const struct weir_match *match, *end = matches.count ? matches.items + matches.count : NULL;
    const char *word = spell + matches.start;

    while (word > spell && word[-1] != ' ')
        word--;
    for (match = matches.items; match != end; match++)
        if ((!strcmp(match->kind, "file") || !strcmp(match->kind, "folder")) &&
            !is_inert(match->text))
            return WEIR_OK;
    for (match = matches.items; match != end; match++)
        if (is_inert(match->text) || !strcmp(match->kind, "function"))
            printf("%.*s%s\n", (int)(spell + matches.start - word), word, match->text);
    return WEIR_OK;
}

static int install_kernel(struct weir *weir, const char *prefix, struct events *events)
{
    struct weir_error error;
    const char *folder = weir_install_kernel(weir, prefix, &error);

    if (!folder)
        return report(events, &error);
    printf("Installed the Jupyter kernel weir in %s\n", folder);
    return WEIR_OK;
}

static int run_task(struct weir *weir, struct events *events)
{
    struct weir_error error;

    cancel_on_signals(weir); /* A worker that stops sends SIGHUP, which weir's children miss. */
    return weir_run_task(weir, STDIN_FILENO, STDOUT_FILENO, &error) ? WEIR_OK
                                                                    : report(events, &error);
}

/* A terminal and /dev/null are devices, and hold no rows. */
static bool stdin_has_rows(void)
{
    struct stat info;

    return !fstat(STDIN_FILENO, &info) && !S_ISCHR(info.st_mode);
}

/* Any user can read a command line, as ps does. So argv gets copies, and it gets stars. */
static void hide_command_line(char **argv)
{
    for (; *argv; argv++) {
        char *copy = strstr(*argv, "://") ? strdup(*argv) : NULL;

        if (copy) {
            weir_hide_secrets(*argv);
            *argv = copy;
        }
    }
}

int main(int argc, char **argv)
{
    struct request request = { 0 };
    struct weir_error error;

    hide_command_line(argv);

    int status = request_read(argc, argv, &request);

    if (status != CARRY_ON)
        return status;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    request.options.read_stdin = stdin_has_rows();
    request.options.interactive =
        !request.cell && !request.script && !request.word_count && isatty(STDIN_FILENO);

    struct events events = { request.events };
    struct weir *weir = weir_open(&request.options, &error);

    if (!weir)
        return report(&events, &error);
    if (request.installs_kernel)
        status = install_kernel(weir, request.prefix, &events);
    else if (request.is_task)
        status = run_task(weir, &events);
    else if (request.unfinished)
        status = complete(weir, request.unfinished);
    else if ((status = replace_names(weir, &request, &events)) == WEIR_OK)
        status = request.options.interactive ? repl_run(weir) : run(weir, &request, &events);
    weir_close(weir);
    if (ending_signal && ending_signal != SIGINT && signal(ending_signal, SIG_DFL) != SIG_ERR)
        raise(ending_signal);
    return status;
}
