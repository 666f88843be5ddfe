/* The windows that a session has open. */
#include "session/session.h"

#include <stdlib.h>
#include <time.h>

enum {
    WINDOWS_MAX = 100,
    SPOOL_BUDGET = 12 << 20, /* a spool keeps up to a third of its budget in memory */
};

void windows_start(struct weir *weir)
{
    struct timespec now;

    /* A notebook may still hold the ids of an earlier process. */
    clock_gettime(CLOCK_REALTIME, &now);
    weir->windows = (struct windows_open){
        .last_id = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000,
        .context = { .memory = SPOOL_BUDGET },
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
}

static void let_go(struct result_window *window)
{
    while (window && !--window->holders) {
        struct result_window *input = window->input;

        window_stop(window);
        spool_close(window->spool);
        sample_release(&window->sample);
        sources_free(window->sources);
        arena_release(&window->arena);
        free(window);
        window = input;
    }
}

/* Gives a link, which holds NULL if there is no such window. */
static struct result_window **link_to(struct weir *weir, uint64_t id)
{
    struct result_window **link = &weir->windows.first;

    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static void close_at(struct result_window **link)
{
    struct result_window *window = *link;

    *link = window->next;
    let_go(window);
}

void weir_window_close(struct weir *weir, uint64_t window)
{
    struct result_window **link = link_to(weir, window);

    if (*link && window == weir->windows.last_result)
        window_suspend(*link); /* `.more` still needs it */
    else if (*link)
        close_at(link);
}

void windows_release(struct weir *weir)
{
    while (weir->windows.first)
        close_at(&weir->windows.first);
}

/* Nobody closes the windows of results, so together they keep no more than the stage cache may. */
static void close_old(struct weir *weir)
{
    uint64_t bytes = 0;
    size_t count = 0;

    for (struct result_window **link = &weir->windows.first; *link;) {
        const struct result_window *window = *link;

        window_lock(window);
        bytes += window->is_result ? window->bytes : 0;
        window_unlock(window);

        bool too_large = window->is_result && bytes > max_size(weir->cache.limit, SPOOL_BUDGET);

        if (++count >= WINDOWS_MAX ||
            (too_large && count > 1 && window->id != weir->windows.last_result))
            close_at(link);
        else
            link = &(*link)->next;
    }
}

struct result_window *window_new(struct weir *weir, struct error *err)
{
    struct result_window *window = malloc(sizeof *window);

    if (!window) {
        error_memory(err);
        return NULL;
    }
    close_old(weir);
    *window = (struct result_window){ weir, ++weir->windows.last_id, 1, weir->windows.first,
                                      .spell = "" };
    weir->windows.first = window;
    return window;
}

struct result_window *window_by_id(struct weir *weir, uint64_t id, struct error *err)
{
    struct result_window **link = link_to(weir, id), *window = *link;

    if (!window) {
        (void)error_failed(err, "these rows are no longer kept");
        error_set_hint(err, "run the cell again");
        return NULL;
    }
    *link = window->next;
    window->next = weir->windows.first;
    weir->windows.first = window;
    return window;
}

static struct result_window *open_spell(struct weir *weir, const char *spell,
                                        const struct weir_output *output, struct error *err)
{
    struct result_window *window = window_new(weir, err);

    if (!window)
        return NULL;
    window->program = arena_str(&window->arena, str_of(spell)).bytes;
    if (window->program ? window_start(window, output, err) : error_memory(err))
        return window;
    weir_window_close(weir, window->id);
    return NULL;
}

/* A plot keeps no rows, so its spell runs again, if that does nothing else. */
static struct result_window *last_result(struct weir *weir, const struct weir_output *output,
                                         struct error *err)
{
    struct result_window *window = *link_to(weir, weir->windows.last_result);

    if (!window && weir->last.spell && weir->last.repeatable && !weir->last.effects)
        return open_spell(weir, weir->last.spell, output, err);
    if (!window) {
        (void)error_failed(err, "there is no last result to view");
        error_set_hint(err, "write .view SPELL");
    }
    return window;
}

uint64_t weir_window_open(struct weir *weir, const char *spell, const struct weir_output *output,
                          struct weir_error *error)
{
    struct error err = { 0 };
    const struct result_window *window =
        spell ? open_spell(weir, spell, output, &err) : last_result(weir, output, &err);

    if (window)
        return window->id;
    error_publish(&err, str_of(spell ? spell : ""), error);
    return 0;
}
