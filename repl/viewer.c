/* The viewer's loop. No call into the session waits long, so keys are answered while work goes on.
 */
#include "viewer.h"
#include "console.h"
#include "terminal.h"
#include "viewer_state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_WAIT_MS = 100, /* for a sheet's first rows, so that a quick one shows no empty frame */
    WAIT_MS = 10,
    REFRESH_MS = 50,
    IDLE_FRAMES = 2,
    SEARCHES_PER_FRAME = REFRESH_MS / WAIT_MS,
    COLUMN_CELLS_LEAST = 3,
};

size_t viewer_height(const struct viewer *viewer)
{
    unsigned taken = LINES_ABOVE + LINES_BELOW;

    return viewer->screen.rows > taken ? viewer->screen.rows - taken : 1;
}

void viewer_tell(struct viewer *viewer, const struct weir_error *error)
{
    snprintf(viewer->notice, sizeof viewer->notice, "%s%s%s", error->message,
             *error->hint ? " · " : "", error->hint);
    for (char *at = viewer->notice; (at = strpbrk(at, "\t\n"));)
        *at = ' ';
}

void viewer_look(struct viewer *viewer, unsigned wait_ms)
{
    struct sheet *sheet = viewer->sheet;
    struct weir_page *page = &viewer->page;
    size_t height = viewer_height(viewer);
    struct weir_error error;

    if (sheet->row < sheet->top)
        sheet->top = sheet->row;
    if (sheet->row - sheet->top >= height)
        sheet->top = sheet->row - height + 1;

    struct weir_range range = {
        .row = sheet->at_end ? WEIR_END : sheet->top,
        .rows = height,
        .columns = sheet->column + 2 + viewer->screen.columns / COLUMN_CELLS_LEAST,
        .wait_ms = wait_ms,
    };

    if (!weir_window_read(viewer->weir, sheet->window, &range, page, &error)) {
        *page = (struct weir_page){ .spell = "", .row = sheet->top };
        viewer_tell(viewer, &error);
    }
    sheet->top = page->row;
    if (page->rows && (sheet->at_end || (!page->pending && sheet->row >= page->row + page->rows)))
        sheet->row = page->row + page->rows - 1;
    if (page->rows && sheet->column >= page->width)
        sheet->column = page->width ? page->width - 1 : 0;
    sheet->at_end &= page->pending;
}

void viewer_drop_sheet(struct viewer *viewer)
{
    struct sheet *sheet = viewer->sheet;

    viewer->sheet = sheet->under;
    weir_window_close(viewer->weir, sheet->window);
    free(sheet->extents);
    free(sheet);
}

static void search_on(struct viewer *viewer)
{
    struct weir_search *search = &viewer->search;
    struct sheet *sheet = viewer->sheet;
    struct weir_error error;

    search->wait_ms = WAIT_MS;
    if (!weir_window_find(viewer->weir, sheet->window, search, &error)) {
        viewer_tell(viewer, &error);
    } else if (search->outcome == WEIR_SEARCHING) {
        return;
    } else if (search->outcome == WEIR_NOT_FOUND) {
        snprintf(viewer->notice, sizeof viewer->notice, "%s is not found %s here", viewer->sought,
                 search->backward ? "before" : "after");
    } else {
        size_t height = viewer_height(viewer);

        if (search->row - sheet->top >= height)
            sheet->top = search->row > height / 2 ? search->row - height / 2 : 0;
        sheet->row = search->row;
        sheet->column = search->column;
    }
    viewer->mode = MODE_GRID;
}

/* Rows are also computed ahead of the screen, which may bring their count. */
static int patience(const struct viewer *viewer, unsigned idle_frames)
{
    const struct weir_page *page = &viewer->page;

    if (viewer->mode == MODE_SEARCHING)
        return 0;
    if (viewer->halted)
        return -1;
    return page->pending || (!page->counted && idle_frames < IDLE_FRAMES) ? REFRESH_MS : -1;
}

static void converse(struct viewer *viewer)
{
    viewer_look(viewer, FIRST_WAIT_MS);
    for (unsigned idle_frames = 0; viewer->mode != MODE_LEAVING;) {
        /* A burst of keys costs one frame. */
        if (!terminal_has_input())
            frame_draw(viewer);

        int key = terminal_key(patience(viewer, idle_frames));

        idle_frames = key == KEY_NONE && !viewer->page.pending ? idle_frames + 1 : 0;
        weir_resume(viewer->weir);
        viewer->screen = console_screen(STDOUT_FILENO);
        viewer_take_key(viewer, key);
        for (int i = 0; i < SEARCHES_PER_FRAME; i++)
            if (viewer->mode == MODE_SEARCHING && !(i && terminal_has_input()))
                search_on(viewer);
        viewer_look(viewer, WAIT_MS);
    }
}

static void show_progress(void *user, const struct weir_progress *progress)
{
    struct viewer *viewer = user;

    if (!progress)
        return;
    viewer->page.pending = true;
    viewer->page.progress = *progress;
    frame_draw(viewer);
}

bool viewer_run(struct weir *weir, const char *spell, char **refined, struct weir_error *error)
{
    struct viewer viewer = { weir, console_screen(STDOUT_FILENO), .page.spell = "" };
    struct weir_output output = { &viewer, WEIR_TERMINAL, .progress = show_progress };
    bool opened;

    *refined = NULL;
    viewer.sheet = calloc(1, sizeof *viewer.sheet);
    if (!viewer.sheet) {
        *error = (struct weir_error){ WEIR_FAILED, "out of memory" };
        return false;
    }
    weir_resume(weir);
    viewer.sheet->window = weir_window_open(weir, spell, &output, error);
    opened = viewer.sheet->window;
    if (opened)
        converse(&viewer);
    if (viewer.sheet->under && *viewer.page.spell)
        *refined = strdup(viewer.page.spell);
    terminal_set_full_screen(false);
    while (viewer.sheet)
        viewer_drop_sheet(&viewer);
    free(viewer.text);
    terminal_take_interrupt();
    weir_resume(weir);
    return opened;
}

const char *viewer_argument(const char *cell)
{
    static const char command[] = ".view";
    size_t len = sizeof command - 1;

    cell += strspn(cell, " \t\n");
    return !strncmp(cell, command, len) && strchr(" \t\n", cell[len]) ? cell + len : NULL;
}

const char *viewer_spell(const char *text)
{
    text += strspn(text, " \t\n");
    return *text ? text : NULL;
}
