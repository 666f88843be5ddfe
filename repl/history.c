#include "history.h"
#include "terminal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <wctype.h>

enum { CELLS_KEPT = 10000 };

static History *history_of_size(int size)
{
    History *cells = history_init();
    HistEvent event;

    if (cells) {
        history(cells, &event, H_SETSIZE, size);
        history(cells, &event, H_SETUNIQUE, 1);
    }
    return cells;
}

/* The file, private and locked, at its end; or NULL. A history that cannot be kept is no failure.
 */
static FILE *open_file(const char *path)
{
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    FILE *file = fd >= 0 && !flock(fd, LOCK_EX) ? fdopen(fd, "a") : NULL;

    if (file)
        fseek(file, 0, SEEK_END);
    else if (fd >= 0)
        close(fd);
    return file;
}

/* Cut the file down to the cells that are kept. */
static void trim_file(History *cells, const char *path)
{
    FILE *file = open_file(path);
    HistEvent event;

    if (!file)
        return;
    if (!ftruncate(fileno(file), 0) && !fseek(file, 0, SEEK_SET))
        history(cells, &event, H_SAVE_FP, file);
    fclose(file);
}

History *history_open(struct weir *weir)
{
    History *cells = history_of_size(CELLS_KEPT);
    const char *path = weir_history_path(weir, false);
    HistEvent event;

    if (cells && path && history(cells, &event, H_LOAD, path) > 2 * CELLS_KEPT)
        trim_file(cells, path);
    return cells;
}

void history_keep(History *cells, struct weir *weir, const char *cell)
{
    const char *safe = weir_redact(weir, cell);
    History *alone;
    HistEvent event;
    FILE *file;

    if (!safe || history(cells, &event, H_ENTER, safe) <= 0)
        return;
    alone = history_of_size(1);
    if (!alone)
        return;
    history(alone, &event, H_ENTER, safe);
    file = open_file(weir_history_path(weir, true));
    if (file) {
        history(alone, &event, H_SAVE_FP, file);
        fclose(file);
    }
    history_end(alone);
}

static void describe(struct search *search)
{
    snprintf(search->hint, sizeof search->hint, "%s: %s",
             search->failing ? "not in the history" : "search the history", search->query);
}

void search_start(struct search *search, EditLine *el)
{
    size_t cursor;

    *search = (struct search){ .active = true, .before = line_text(el, &cursor) };
    describe(search);
}

void search_stop(struct search *search)
{
    free(search->before);
    *search = (struct search){ 0 };
}

/* Show the newest match that is at least so old, and is not the text to pass over. */
static void find(struct search *search, History *cells, EditLine *el, int least, const char *pass)
{
    HistEvent event;
    int missing = history(cells, &event, H_FIRST);

    for (int age = 0; !missing; age++, missing = history(cells, &event, H_NEXT))
        if (age >= least && strcasestr(event.str, search->query) &&
            !(pass && !strcmp(event.str, pass))) {
            search->age = age;
            line_set(el, event.str);
            break;
        }
    search->failing = missing;
    describe(search);
}

bool search_key(struct search *search, History *cells, EditLine *el, int key)
{
    size_t len = strlen(search->query), cursor;

    if (key == CONTROL('R')) {
        char *shown = line_text(el, &cursor);

        find(search, cells, el, search->age, shown);
        free(shown);
    } else if (key == KEY_BACKSPACE || key == CONTROL('H')) {
        while (len && (search->query[--len] & 0xc0) == 0x80)
            ;
        search->query[len] = '\0';
        find(search, cells, el, 0, NULL);
    } else if (key < KEY_NONE && iswprint((wint_t)key)) {
        if (len + MB_LEN_MAX < sizeof search->query)
            snprintf(search->query + len, sizeof search->query - len, "%lc", (wint_t)key);
        find(search, cells, el, search->age, NULL);
    } else {
        if (key == CONTROL('G') && search->before)
            line_set(el, search->before);
        search_stop(search);
        return key == CONTROL('G') || key == KEY_ESCAPE;
    }
    return true;
}
