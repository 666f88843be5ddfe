#include "previewer.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>

size_t common_prefix(const char *a, const char *b)
{
    size_t len = 0;

    while (a && b && a[len] && a[len] == b[len])
        len++;
    return len;
}

/* Where memory runs out, the screen only shows less. */
static void keep(char **place, const char *text)
{
    free(*place);
    *place = text ? strdup(text) : NULL;
}

static void question_release(struct question *question)
{
    keep(&question->line, NULL);
    keep(&question->approved, NULL);
}

static void keep_reading(struct findings *findings, const char *line, struct weir_reading reading)
{
    size_t len = strlen(line);

    free(findings->roles);
    findings->roles = reading.roles ? malloc(len + 1) : NULL;
    if (findings->roles)
        memcpy(findings->roles, reading.roles, len);
    keep(&findings->line, findings->roles ? line : NULL);
    keep(&findings->hint, reading.hint);
}

static void forget_rows(struct findings *findings)
{
    keep(&findings->rows_line, NULL);
    keep(&findings->rows, NULL);
    keep(&findings->status, NULL);
    findings->approvable = findings->broken = findings->partial = false;
}

static void keep_view(void *user, const struct weir_view *view)
{
    struct previewer *previewer = user;
    struct findings *findings = &previewer->findings;
    const char *line = previewer->current.line;

    pthread_mutex_lock(&previewer->lock);
    if (!previewer->unwanted) {
        /* While only the broken stage has changed, the last good rows say more than its input. */
        bool same_start = common_prefix(findings->rows_line, line) > view->sound_bytes;

        if (!view->broken || !same_start) {
            keep(&findings->rows, view->rows);
            keep(&findings->rows_line, view->broken ? NULL : line);
            findings->partial = view->partial;
        }
        keep(&findings->status, view->status);
        findings->approvable = view->approvable;
        findings->broken = view->broken;
    }
    pthread_mutex_unlock(&previewer->lock);
    terminal_wake();
}

static void answer(struct previewer *previewer, const struct question *question)
{
    struct weir_reading reading =
        weir_read(previewer->weir, question->line, question->cursor, question->screen.columns);

    pthread_mutex_lock(&previewer->lock);
    keep_reading(&previewer->findings, question->line, reading);
    if (!question->wants_rows)
        forget_rows(&previewer->findings);
    pthread_mutex_unlock(&previewer->lock);
    terminal_wake();

    if (question->wants_rows)
        weir_preview(previewer->weir, &(struct weir_preview){ .cell = question->line,
                                                              .cursor = question->cursor,
                                                              .approved = question->approved,
                                                              .screen = question->screen,
                                                              .user = previewer,
                                                              .show = keep_view });
}

static void *serve(void *arg)
{
    struct previewer *previewer = arg;

    pthread_mutex_lock(&previewer->lock);
    while (!previewer->closing) {
        if (!previewer->next.line) {
            pthread_cond_wait(&previewer->changed, &previewer->lock);
            continue;
        }
        previewer->current = previewer->next;
        previewer->next = (struct question){ 0 };
        previewer->busy = true;
        previewer->unwanted = false;
        weir_resume(previewer->weir);
        pthread_mutex_unlock(&previewer->lock);

        answer(previewer, &previewer->current);

        pthread_mutex_lock(&previewer->lock);
        question_release(&previewer->current);
        previewer->busy = false;
        pthread_cond_broadcast(&previewer->changed);
    }
    pthread_mutex_unlock(&previewer->lock);
    return NULL;
}

bool previewer_open(struct previewer *previewer, struct weir *weir)
{
    *previewer = (struct previewer){ .weir = weir,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER };
    return !pthread_create(&previewer->thread, NULL, serve, previewer);
}

/* With the lock held. */
static void withdraw(struct previewer *previewer)
{
    question_release(&previewer->next);
    previewer->unwanted = true;
    weir_cancel(previewer->weir);
}

void previewer_ask(struct previewer *previewer, const struct question *question)
{
    pthread_mutex_lock(&previewer->lock);
    withdraw(previewer);
    previewer->next = *question;
    previewer->next.line = strdup(question->line);
    previewer->next.approved = question->approved ? strdup(question->approved) : NULL;
    pthread_cond_broadcast(&previewer->changed);
    pthread_mutex_unlock(&previewer->lock);
}

void previewer_stop(struct previewer *previewer)
{
    pthread_mutex_lock(&previewer->lock);
    withdraw(previewer);
    while (previewer->busy)
        pthread_cond_wait(&previewer->changed, &previewer->lock);
    weir_resume(previewer->weir);
    pthread_mutex_unlock(&previewer->lock);
}

void previewer_settle(struct previewer *previewer, const char *line)
{
    keep_reading(&previewer->findings, line, weir_read(previewer->weir, line, 0, 0));
    keep(&previewer->findings.hint, NULL);
    forget_rows(&previewer->findings);
}

void previewer_close(struct previewer *previewer)
{
    pthread_mutex_lock(&previewer->lock);
    withdraw(previewer);
    previewer->closing = true;
    pthread_cond_broadcast(&previewer->changed);
    pthread_mutex_unlock(&previewer->lock);
    pthread_join(previewer->thread, NULL);

    keep_reading(&previewer->findings, "", (struct weir_reading){ 0 });
    forget_rows(&previewer->findings);
}
