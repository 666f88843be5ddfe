#include "events.h"

#include "console.h"

#include <errno.h>
#include <jansson.h>
#include <unistd.h>

enum { TEXT_COLUMNS = 110 };

/* Takes over the event. */
static int send_event(struct events *events, json_t *event)
{
    errno = EILSEQ; /* jansson sets none for text that is not UTF-8 */

    int failure = !event || json_dumpfd(event, events->fd, JSON_COMPACT)
                      ? errno
                      : console_write(events->fd, "\n", 1);

    json_decref(event);
    if (!events->failure)
        events->failure = failure;
    return failure;
}

static int send_text(void *user, const char *bytes, size_t len)
{
    return send_event(user, json_pack("{ss%}", "text", bytes, len));
}

static void send_note(void *user, const char *line)
{
    send_event(user, json_pack("{ss}", "note", line));
}

static int write_arrow(void *user, const char *bytes, size_t len)
{
    struct events *events = user;

    if (!bytes)
        events->start = events->end;
    events->end += len;
    return console_write(STDOUT_FILENO, bytes, len);
}

static void send_display(void *user, const struct weir_display *display)
{
    struct events *events = user;

    if (display->provisional)
        return;

    json_t *chart = display->vega_lite ? json_loads(display->vega_lite, 0, NULL) : NULL;
    json_t *bundle =
        json_pack("{ss ss* ss* so*}", "text/plain", display->text, "text/html", display->html,
                  "image/svg+xml", display->svg, "application/vnd.vegalite.v5+json", chart);
    json_t *rows = events->start < events->end
                       ? json_pack("[II]", (json_int_t)events->start, (json_int_t)events->end)
                       : NULL;

    events->start = events->end;
    send_event(events, json_pack("{so so*}", "display", bundle, "rows", rows));
}

struct weir_output events_output(struct events *events)
{
    return (struct weir_output){
        .user = events,
        .medium = WEIR_NOTEBOOK,
        .write = send_text,
        .note = send_note,
        .screen = { TEXT_COLUMNS },
        .display = send_display,
        .write_arrow = write_arrow,
    };
}

void events_report(struct events *events, const struct weir_error *error)
{
    json_t *event = json_pack("{s{si ss ss ss ss si}}", "error", "status", (int)error->status,
                              "message", error->message, "hint", error->hint, "line", error->line,
                              "caret", error->caret, "line_number", (int)error->line_number);

    if (send_event(events, event))
        console_report(error);
}
