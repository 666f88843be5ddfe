/* Running a cell, and publishing what it gives. */
#include "kernel.h"

#include <stdio.h>
#include <string.h>

enum {
    TEXT_COLUMNS = 110,
    /* Of one cell's notes and text. The server drops a kernel's output if it comes much faster. */
    STREAM_MESSAGES_MAX = 500,
    STREAM_BYTES_MAX = 500000,
    /* "Run All" sends its cells one by one, and a cell can fail before the next has come. */
    QUEUE_SILENCE_MILLISECONDS = 50,
};

struct cell {
    const struct exchange *exchange;
    bool silent;
    bool attended;   /* a person is at the client, as one is not at nbconvert */
    bool has_output; /* other than the live display */
    json_t *live;    /* the id of the display that is being updated, or NULL */
    json_t *result;  /* the text of the last result, or NULL */
    size_t stream_messages, stream_bytes;
};

static void tell(const struct cell *cell, const char *type, json_t *content)
{
    if (cell->silent)
        json_decref(content);
    else
        publish(cell->exchange, type, content);
}

static bool stream_is_full(const struct cell *cell)
{
    return cell->stream_messages > STREAM_MESSAGES_MAX || cell->stream_bytes > STREAM_BYTES_MAX;
}

static void stream(struct cell *cell, const char *name, const char *bytes, size_t len)
{
    if (stream_is_full(cell))
        return;
    cell->has_output = true;
    cell->stream_messages++;
    cell->stream_bytes += len;
    tell(cell, "stream",
         json_pack("{ss so}", "name", name, "text",
                   json_text(bytes, len < STREAM_BYTES_MAX ? len : STREAM_BYTES_MAX)));
    if (stream_is_full(cell))
        tell(cell, "stream",
             json_pack("{ss ss}", "name", "stderr", "text",
                       "\n(the rest of this cell's messages is left out)\n"));
}

/* The extension draws this type, and other front ends pass over it. */
static json_t *summary_of(const struct weir_table *table)
{
    return json_pack("{sI sI sb sI so}", "window", (json_int_t)table->window, "reached",
                     (json_int_t)table->reached, "counted", table->counted, "width",
                     (json_int_t)table->width, "remark", json_words(table->remark));
}

static json_t *bundle_of(const struct weir_display *display)
{
    return json_pack(
        "{so so* so* so* so*}", "text/plain", json_words(display->text), "text/html",
        display->html ? json_words(display->html) : NULL, "image/svg+xml",
        display->svg ? json_words(display->svg) : NULL, "application/vnd.vegalite.v5+json",
        display->vega_lite ? json_loads(display->vega_lite, 0, NULL) : NULL,
        "application/vnd.weir.table+json", display->table ? summary_of(display->table) : NULL);
}

/* Takes over data. */
static void tell_live(const struct cell *cell, const char *type, json_t *data)
{
    tell(cell, type,
         json_pack("{so s{} s{sO}}", "data", data, "metadata", "transient", "display_id",
                   cell->live));
}

/* The display starts blank, as a terminal client prints it once and ignores its updates. */
static void show_live(struct cell *cell, const struct weir_display *display)
{
    struct wire *wire = &cell->exchange->kernel->wire;

    if (!cell->live) {
        cell->live = json_sprintf("%s-%lu", wire->session, wire->sent++);
        tell_live(cell, "display_data", json_pack("{ss}", "text/html", ""));
    }
    tell_live(cell, "update_display_data", bundle_of(display));
}

/* The protocol can clear all of a cell's outputs, but not one of them. */
static void remove_live(struct cell *cell, bool replaced)
{
    if (!cell->live)
        return;
    if (cell->has_output)
        tell_live(cell, "update_display_data", json_pack("{ss}", "text/plain", ""));
    else
        tell(cell, "clear_output", json_pack("{sb}", "wait", replaced));
    json_decref(cell->live);
    cell->live = NULL;
}

/* Text ends the live display, so that what is shown next stands below that text. */
static void make_way(struct cell *cell)
{
    if (!stream_is_full(cell))
        remove_live(cell, true);
}

static int on_write(void *user, const char *bytes, size_t len)
{
    make_way(user);
    stream(user, "stdout", bytes, len);
    return 0;
}

static void on_note(void *user, const char *line)
{
    char text[BUFSIZ];

    snprintf(text, sizeof text, "%.*s\n", (int)sizeof text - 2, line);
    make_way(user);
    stream(user, "stderr", text, strlen(text));
}

static void on_display(void *user, const struct weir_display *display)
{
    struct cell *cell = user;

    if (display->provisional) {
        if (cell->attended)
            show_live(cell, display);
        return;
    }
    remove_live(cell, true);
    tell(cell, "execute_result",
         json_pack("{so s{} sI}", "data", bundle_of(display), "metadata", "execution_count",
                   cell->exchange->kernel->execution_count));
    cell->has_output = true;
    json_decref(cell->result);
    cell->result = json_words(display->text);
}

static void add_line(json_t *traceback, const char *style, const char *text)
{
    char line[2048];

    snprintf(line, sizeof line, "%s%s\033[0m", style, text);
    if (text[0])
        json_array_append_new(traceback, json_words(line));
}

static json_t *failure_of(const struct weir_error *error)
{
    const char *name = error->status == WEIR_INTERRUPTED ? "Interrupted"
                       : error->status == WEIR_BAD_SPELL ? "BadSpell"
                                                         : "Failed";
    json_t *traceback = json_array();

    add_line(traceback, "\033[1m", error->message);
    add_line(traceback, "  ", error->line);
    add_line(traceback, "  \033[1m", error->caret);
    add_line(traceback, "", error->hint);
    return failure_content(name, error->message, traceback);
}

/* Before the reply goes out, so that nothing sent in answer to it is taken for a waiting cell. */
static void doom_queue(struct kernel *kernel)
{
    struct message **end = &kernel->doomed;
    zmq_pollitem_t shell = { kernel->sockets.shell, 0, ZMQ_POLLIN };

    while (zmq_poll(&shell, 1, QUEUE_SILENCE_MILLISECONDS) > 0)
        if ((*end = wire_receive(&kernel->wire, shell.socket)))
            end = &(*end)->next;
}

static json_t *refuse_expressions(const struct exchange *exchange)
{
    json_t *answers = json_object(), *expression;
    const char *name;

    json_object_foreach (json_object_get(exchange->request->content, "user_expressions"), name,
                         expression)
        json_object_set_new(answers, name,
                            failure_content("BadRequest", "weir runs only cells", NULL));
    return answers;
}

void forget_cells(struct kernel *kernel, const json_t *ids)
{
    const json_t *id;
    size_t index;

    json_array_foreach (ids, index, id)
        if (json_is_string(id))
            weir_forget_cell(kernel->weir, json_string_value(id));
}

/* JupyterLab names the cell in the request's metadata, and the cells deleted since the last. */
static bool run_cell(struct cell *cell, const char *code, struct weir_error *error)
{
    struct kernel *kernel = cell->exchange->kernel;
    const json_t *metadata = cell->exchange->request->metadata;
    const char *id = json_string_value(json_object_get(metadata, "cellId"));
    struct weir_cell given = { code, id && *id ? id : NULL, .may_repeat = cell->attended,
                               .number = (unsigned)kernel->execution_count };
    struct weir_output output = {
        cell, WEIR_NOTEBOOK, on_write, on_note, .screen = { TEXT_COLUMNS }, .display = on_display
    };

    jobs_drop(kernel, NULL, "preview");
    forget_cells(kernel, json_object_get(metadata, "deletedCells"));

    bool ok = weir_eval_cell(kernel->weir, &given, &output, error);

    /* After an interrupt, the rows so far are all that the user has. */
    if (ok || error->status != WEIR_INTERRUPTED)
        remove_live(cell, false);
    json_decref(cell->live);
    return ok;
}

json_t *on_execute(const struct exchange *exchange)
{
    struct kernel *kernel = exchange->kernel;
    const char *code = field_text(exchange, "code");
    struct cell cell = { exchange, field_flag(exchange, "silent", false),
                         field_flag(exchange, "allow_stdin", true) };
    bool counted = !cell.silent && field_flag(exchange, "store_history", true);
    /* jansson reads no such content, and the cell must still fail as any other does. */
    struct weir_error error = { WEIR_BAD_SPELL, "the cell has a NUL, or is not valid Unicode" };
    json_t *reply;

    kernel->execution_count += counted;
    tell(&cell, "execute_input",
         json_pack("{ss sI}", "code", code, "execution_count", kernel->execution_count));

    bool ok = exchange->request->content && run_cell(&cell, code, &error);

    if (counted)
        history_add(kernel, code, cell.result);
    json_decref(cell.result);
    if (ok) {
        reply = json_pack("{ss s[] so}", "status", "ok", "payload", "user_expressions",
                          refuse_expressions(exchange));
    } else {
        json_t *announcement = json_copy(reply = failure_of(&error));

        json_object_del(announcement, "status");
        tell(&cell, "error", announcement);
        if (!cell.silent && field_flag(exchange, "stop_on_error", true))
            doom_queue(kernel);
    }
    json_object_set_new(reply, "execution_count", json_integer(kernel->execution_count));
    return reply;
}
