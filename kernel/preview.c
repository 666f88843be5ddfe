/* The colours and the preview of a cell. A browser counts UTF-16 units, and weir counts bytes. */
#include "kernel.h"

#include <string.h>

enum { COLUMNS_MAX = 1000, ROWS_MAX = 100 };

static const char *const role_names[] = {
    [WEIR_PLAIN] = "plain",       [WEIR_VERB] = "verb",
    [WEIR_OPERATOR] = "operator", [WEIR_OPTION] = "option",
    [WEIR_NAME] = "name",         [WEIR_PATH] = "path",
    [WEIR_FUNCTION] = "function", [WEIR_STRING] = "string",
    [WEIR_NUMBER] = "number",     [WEIR_PUNCTUATION] = "punctuation",
    [WEIR_COMMENT] = "comment",
};

/* A character's first byte counts for all of its units. */
static size_t units_of(char byte)
{
    return (byte & 0xc0) == 0x80 ? 0 : (byte & 0xf8) == 0xf0 ? 2 : 1;
}

static size_t units_before(const char *text, size_t end)
{
    size_t units = 0;

    for (size_t at = 0; at < end && text[at]; at++)
        units += units_of(text[at]);
    return units;
}

static size_t offset_after(const char *text, size_t units)
{
    size_t at = 0;

    for (; text[at] && units >= units_of(text[at]); at++)
        units -= units_of(text[at]);
    return at;
}

/* The roles are run-length encoded, as pairs of a role and a length. */
static json_t *runs_of(const char *text, const unsigned char *roles)
{
    json_t *runs = json_array();

    for (size_t start = 0, end = 0; roles && text[start]; start = end) {
        while (text[end] && (roles[end] == roles[start] || !units_of(text[end])))
            end++;
        json_array_append_new(runs, json_pack("[s I]", role_names[roles[start]],
                                              (json_int_t)units_before(text + start, end - start)));
    }
    return runs;
}

/* Make `|` mean what it will when the cell is run, and give the cell's text. */
static const char *enter_cell(const struct job *job, const json_t *cell)
{
    weir_enter_cell(job->kernel->weir, member_text(cell, "id"));
    return member_text(cell, "text");
}

static void colour_cells(const struct job *job)
{
    json_t *all = json_array(), *cell;
    size_t index;

    json_array_foreach (json_object_get(job->data, "cells"), index, cell) {
        const char *text = enter_cell(job, cell);

        json_array_append_new(all, runs_of(text, weir_read(job->kernel->weir, text, 0, 0).roles));
        if (!job_is_wanted(job))
            break;
    }
    job_answer(job, json_pack("{so}", "cells", all));
}

static void send_view(void *user, const struct weir_view *view)
{
    const struct job *job = user;
    const char *text = member_text(json_object_get(job->data, "cell"), "text");

    job_answer(job, json_pack("{s{so so sb sb sI}}", "view", "rows",
                              json_words(view->rows ? view->rows : ""), "status",
                              json_words(view->status ? view->status : ""), "partial",
                              view->partial, "broken", view->broken, "sound",
                              (json_int_t)units_before(text, view->sound_bytes)));
}

static void preview_cell(const struct job *job)
{
    struct weir *weir = job->kernel->weir;

    forget_cells(job->kernel, json_object_get(job->data, "deleted"));

    const char *text = enter_cell(job, json_object_get(job->data, "cell"));
    struct weir_preview preview = {
        .cell = text,
        .cursor = offset_after(text, member_count(job->data, "cursor", SIZE_MAX)),
        .screen = { (unsigned)member_count(job->data, "columns", COLUMNS_MAX),
                    (unsigned)member_count(job->data, "rows", ROWS_MAX), .colour = true },
        .user = (void *)job,
        .show = send_view,
    };
    struct weir_reading reading = weir_read(weir, text, preview.cursor, preview.screen.columns);

    job_answer(job, json_pack("{s{so so}}", "reading", "runs", runs_of(text, reading.roles), "hint",
                              json_words(reading.hint)));
    weir_preview(weir, &preview);
}

const struct job_type colour_job = { "colour", colour_cells };
const struct job_type preview_job = { "preview", preview_cell };
