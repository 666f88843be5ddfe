#include "console.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { BAR_CELLS = 20, BAR_NEEDS_COLUMNS = 70 };

bool console_is_smart(int fd)
{
    const char *term = getenv("TERM");

    return isatty(fd) && !(term && !strcmp(term, "dumb"));
}

struct weir_screen console_screen(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    struct weir_screen screen = { 80, 24, console_is_smart(fd) && !(no_colour && *no_colour) };
    struct winsize size;

    if (!ioctl(fd, TIOCGWINSZ, &size) && size.ws_col && size.ws_row) {
        screen.columns = size.ws_col;
        screen.rows = size.ws_row;
    }
    return screen;
}

int console_write(int fd, const char *bytes, size_t len)
{
    while (len) {
        ssize_t written = write(fd, bytes, len);

        if (written >= 0) {
            bytes += written;
            len -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Go along a line for as long as there are *cells left. Gives the bytes that were passed. */
static size_t advance(const char *line, size_t len, unsigned *cells)
{
    size_t at = 0;

    while (at < len) {
        wchar_t c;
        size_t size = mbrtowc(&c, line + at, len - at, &(mbstate_t){ 0 });
        int width = size <= len - at ? wcwidth(c) : 1;

        if (line[at] == '\033') {
            at += strcspn(line + at, "m") + 1;
            continue;
        }
        if (width > (int)*cells)
            return at;
        *cells -= width > 0 ? (unsigned)width : 0;
        at += size <= len - at ? size : 1;
    }
    return len;
}

size_t console_fitting(const char *line, size_t len, unsigned cells)
{
    return advance(line, len, &cells);
}

unsigned console_span_cells(const char *line, size_t len)
{
    unsigned left = INT_MAX;

    advance(line, len, &left);
    return INT_MAX - left;
}

unsigned console_cells(const char *line)
{
    return console_span_cells(line, strlen(line));
}

unsigned console_put_lines(FILE *out, const char *text, unsigned columns, unsigned most)
{
    unsigned count = 0;

    /* With wrapping off, a terminal that measures some emoji otherwise still keeps to the line. */
    fputs("\033[?7l", out);
    for (; *text && count < most; count++) {
        size_t len = strcspn(text, "\n");
        bool fits = console_fitting(text, len, columns) == len;

        fputs("\r\n", out);
        fwrite(text, 1, fits ? len : console_fitting(text, len, columns - 1), out);
        if (!fits)
            fputs("…", out);
        text += len + (text[len] == '\n');
    }
    fputs("\033[?7h", out);
    return count;
}

static int write_result(void *user, const char *bytes, size_t len)
{
    (void)user;
    return console_write(STDOUT_FILENO, bytes, len);
}

static void write_note(void *user, const char *line)
{
    (void)user;
    fprintf(stderr, "%s\n", line);
}

static void draw_progress(FILE *out, const struct weir_progress *progress)
{
    struct weir_screen screen = console_screen(STDERR_FILENO);
    char line[512], *end = line;
    unsigned drawn;

    if (progress->share >= 0 && screen.columns >= BAR_NEEDS_COLUMNS) {
        for (int cell = 0; cell < BAR_CELLS; cell++)
            end = stpcpy(end, cell < progress->share * BAR_CELLS ? "█" : "░");
        *end++ = ' ';
    }
    snprintf(end, sizeof line - (size_t)(end - line), "%s", progress->summary);

    drawn = progress->live ? console_put_lines(out, progress->live, screen.columns,
                                               screen.rows > 3 ? screen.rows - 3 : 0)
                           : 0;
    fputs(screen.colour ? DIM : "", out);
    drawn += console_put_lines(out, progress->stages, screen.columns, screen.rows / 2);
    fputs(screen.colour ? PLAIN : "", out);
    drawn += console_put_lines(out, line, screen.columns, 1);
    fprintf(out, "\r\033[%uA", drawn);
}

/* Progress stands below the cursor, which stays where the next output belongs. */
static void write_progress(void *user, const struct weir_progress *progress)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    char *frame = NULL;
    size_t len;
    FILE *out;

    (void)user;
    if (foreground > 0 && foreground != getpgrp())
        return;
    out = open_memstream(&frame, &len);
    if (!out)
        return;
    fputs(ERASE_DOWN, out);
    if (progress)
        draw_progress(out, progress);
    if (!fclose(out))
        console_write(STDERR_FILENO, frame, len);
    free(frame);
}

struct weir_output console_output(void)
{
    struct weir_output output = { .write = write_result, .note = write_note };

    if (isatty(STDOUT_FILENO)) {
        output.medium = WEIR_TERMINAL;
        output.screen = console_screen(STDOUT_FILENO);
        output.screen.rows = 0;
    }
    if (console_is_smart(STDERR_FILENO))
        output.progress = write_progress;
    return output;
}

void console_report(const struct weir_error *error)
{
    bool colour = console_screen(STDERR_FILENO).colour;
    const char *red = colour ? "\033[1;31m" : "", *plain = colour ? PLAIN : "";

    fprintf(stderr, "%sweir:%s ", red, plain);
    if (error->line_number)
        fprintf(stderr, "line %u: ", error->line_number);
    fprintf(stderr, "%s\n", error->message);
    if (*error->line)
        fprintf(stderr, "  %s\n  %s%s%s\n", error->line, red, error->caret, plain);
    if (*error->hint)
        fprintf(stderr, "%s\n", error->hint);
}
