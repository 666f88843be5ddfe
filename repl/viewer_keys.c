/* What each key does in the viewer. */
#include "terminal.h"
#include "viewer_state.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

enum { REFINED_WAIT_MS = 20 };

const char viewer_help[] = "Moving\n"
                           "  ← ↓ ↑ →, h j k l   a cell\n"
                           "  PgDn PgUp, Space b a screen\n"
                           "  Home End, g G      the first row; the last\n"
                           "  0 $                the first column; the last\n"
                           "  /                  search; ignores case unless you type a capital\n"
                           "  n N                the next match; the previous one\n"
                           "  Enter              show this row vertically, with full cells\n\n"
                           "Adding a stage to the spell\n"
                           "  s S                sort by this column; descending\n"
                           "  f                  count this column's values\n"
                           "  = !                keep the rows with this value; drop them\n"
                           "  -                  hide this column\n"
                           "  u                  undo the last stage\n\n"
                           "  Ctrl-C             interrupt a search, a sort or a jump to the end\n"
                           "  q                  quit, leaving the spell on the prompt\n";

static void notify(struct viewer *viewer, const char *text)
{
    snprintf(viewer->notice, sizeof viewer->notice, "%s", text);
}

/* A place that is so many steps on, or back, among `count`. */
static uint64_t moved(uint64_t place, int64_t steps, uint64_t count)
{
    if (steps < 0)
        return place > (uint64_t)-steps ? place - (uint64_t)-steps : 0;
    if (place + (uint64_t)steps < count)
        return place + (uint64_t)steps;
    return count ? count - 1 : 0;
}

static int64_t rows_of_key(int key, int64_t screen)
{
    switch (key) {
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_PAGE_DOWN:
    case ' ':
        return screen;
    case KEY_PAGE_UP:
    case 'b':
        return -screen;
    case KEY_HOME:
    case 'g':
        return -INT64_MAX;
    case KEY_END:
    case 'G':
        return INT64_MAX;
    default:
        return 0;
    }
}

static int64_t columns_of_key(int key)
{
    switch (key) {
    case KEY_RIGHT:
    case '\t':
    case 'l':
        return 1;
    case KEY_LEFT:
    case KEY_BACK_TAB:
    case 'h':
        return -1;
    case '0':
        return -INT64_MAX;
    case '$':
        return INT64_MAX;
    default:
        return 0;
    }
}

static void move_cursor(struct viewer *viewer, int key)
{
    struct sheet *sheet = viewer->sheet;
    int64_t rows = rows_of_key(key, (int64_t)viewer_height(viewer));

    if (viewer->page.width)
        sheet->column = moved(sheet->column, columns_of_key(key), viewer->page.width);
    if (rows)
        sheet->at_end = rows == INT64_MAX;
    if (!rows || sheet->at_end)
        return;
    sheet->row = moved(sheet->row, rows, viewer->page.reached);
    if (llabs(rows) > 1)
        sheet->top = moved(sheet->top, rows, viewer->page.reached);
}

static bool has_cell(const struct viewer *viewer)
{
    return viewer->page.width && viewer->sheet->row - viewer->page.row < viewer->page.rows;
}

/* Once records are sorted, their keys may be met in another order. */
static bool is_same_column(struct viewer *viewer)
{
    const struct sheet *sheet = viewer->sheet;
    char *name = has_cell(viewer) ? strdup(viewer->page.heads[sheet->column].name) : NULL;
    struct weir_range range = { .rows = 1, .column = sheet->column, .columns = 1 };
    struct weir_page page;
    struct weir_error error;
    bool same = weir_window_read(viewer->weir, sheet->under->window, &range, &page, &error) &&
                page.columns && (!name || !strcmp(name, page.heads->name));

    free(name);
    return same;
}

static void refine(struct viewer *viewer, enum weir_refinement refinement)
{
    struct sheet *old = viewer->sheet, *sheet;
    bool sorts = refinement == WEIR_SORT || refinement == WEIR_SORT_DESCENDING;
    bool replaces = sorts && old->sorted_by == old->column + 1 && is_same_column(viewer);
    struct weir_error error;

    if (!has_cell(viewer) && !replaces)
        return;
    old->at_end = false;
    viewer_look(viewer, 0);
    sheet = malloc(sizeof *sheet);
    if (!sheet)
        return;
    *sheet = (struct sheet){
        .window = weir_window_refine(viewer->weir, (replaces ? old->under : old)->window,
                                     refinement, old->column, old->row, &error),
        .sorted_by = sorts ? old->column + 1 : 0,
    };
    if (!sheet->window) {
        viewer_tell(viewer, &error);
        free(sheet);
        return;
    }
    if (refinement != WEIR_COUNT_VALUES) {
        sheet->left = old->left;
        sheet->column = old->column;
    }
    if (refinement == WEIR_HIDE) {
        sheet->top = old->top;
        sheet->row = old->row;
    }
    if (replaces)
        viewer_drop_sheet(viewer);
    sheet->under = viewer->sheet;
    viewer->sheet = sheet;
    viewer_look(viewer, REFINED_WAIT_MS);
}

static void undo(struct viewer *viewer)
{
    if (viewer->sheet->under)
        viewer_drop_sheet(viewer);
    else
        notify(viewer, "there is no stage to undo");
}

static void interrupt(struct viewer *viewer)
{
    struct sheet *sheet = viewer->sheet;
    bool starting = viewer->page.pending && !viewer->page.rows;

    notify(viewer, sheet->at_end || viewer->page.pending ? "stopped" : "q leaves");
    viewer->halted = true;
    sheet->at_end = false;
    if (starting && sheet->under)
        viewer_drop_sheet(viewer);
    else if (starting && sheet->row)
        sheet->row = 0;
    else if (starting)
        viewer->mode = MODE_LEAVING;
}

/* From the cursor's cell, or from the one beside it. */
static void start_search(struct viewer *viewer, bool backward, bool beside)
{
    struct sheet *sheet = viewer->sheet;
    struct weir_search search = { viewer->sought, backward, .row = sheet->row,
                                  .column = sheet->column };

    if (!*viewer->sought) {
        notify(viewer, "/ starts a search");
        return;
    }
    if (backward && !search.column && !search.row) {
        notify(viewer, "this is the first cell");
        return;
    }
    if (backward && !search.column)
        search.row--;
    if (beside)
        search.column = backward ? search.column - 1 : search.column + 1;
    sheet->at_end = false;
    viewer->search = search;
    viewer->mode = MODE_SEARCHING;
}

static void show_text(struct viewer *viewer, enum mode mode)
{
    viewer->sheet->at_end = false;
    viewer->mode = mode;
    viewer->text_top = 0;
    upright_lay_out(viewer);
}

static void take_in_grid(struct viewer *viewer, int key)
{
    static const char refining[] = {
        [WEIR_SORT] = 's',      [WEIR_SORT_DESCENDING] = 'S', [WEIR_COUNT_VALUES] = 'f',
        [WEIR_KEEP_LIKE] = '=', [WEIR_DROP_LIKE] = '!',       [WEIR_HIDE] = '-',
    };
    const char *refinement = key <= CHAR_MAX ? memchr(refining, key, sizeof refining) : NULL;

    if (refinement) {
        refine(viewer, (enum weir_refinement)(refinement - refining));
    } else if (key == 'u') {
        undo(viewer);
    } else if (key == '/') {
        viewer->sought[0] = '\0';
        viewer->mode = MODE_ASKING;
    } else if (key == 'n' || key == 'N') {
        start_search(viewer, key == 'N', true);
    } else if ((key == '\r' || key == '\n') && has_cell(viewer)) {
        show_text(viewer, MODE_ROW);
    } else if (key == '?' || key == KEY_F1) {
        show_text(viewer, MODE_HELP);
    } else if (key == 'q' || key == KEY_F3 || key == CONTROL('D')) {
        viewer->mode = MODE_LEAVING;
    } else if (key == KEY_INTERRUPT || key == KEY_ESCAPE) {
        interrupt(viewer);
    } else {
        move_cursor(viewer, key);
    }
}

static void take_in_question(struct viewer *viewer, int key)
{
    char *sought = viewer->sought;
    size_t len = strlen(sought);
    bool erases = key == KEY_BACKSPACE || key == CONTROL('H');

    if (key == '\r' || key == '\n') {
        viewer->mode = MODE_GRID;
        start_search(viewer, false, false);
    } else if (key == KEY_INTERRUPT || key == KEY_ESCAPE || (erases && !len)) {
        viewer->mode = MODE_GRID;
    } else if (erases) {
        do
            len--;
        while (len && (sought[len] & 0xc0) == 0x80);
        sought[len] = '\0';
    } else if (key == CONTROL('U')) {
        sought[0] = '\0';
    } else if (key < KEY_NONE && iswprint((wint_t)key) &&
               len + MB_LEN_MAX < sizeof viewer->sought) {
        snprintf(sought + len, MB_LEN_MAX, "%lc", (wint_t)key);
    }
}

static void take_in_text(struct viewer *viewer, int key)
{
    size_t height = viewer_height(viewer) + LINES_ABOVE - 1;
    int64_t rows = rows_of_key(key, (int64_t)height), sideways = columns_of_key(key);
    size_t tops = viewer->text_lines > height ? viewer->text_lines - height + 1 : 1;

    if (rows) {
        viewer->text_top = moved(viewer->text_top, rows, tops);
    } else if (llabs(sideways) == 1 && viewer->mode == MODE_ROW) {
        viewer->sheet->row = moved(viewer->sheet->row, sideways, viewer->page.reached);
        upright_lay_out(viewer);
    } else {
        viewer->mode = MODE_GRID;
    }
}

/* False for a key that is the current mode's to take. */
static bool take_event(struct viewer *viewer, int key)
{
    if (key == KEY_HANGUP)
        viewer->mode = MODE_LEAVING;
    else if (key == KEY_SUSPEND)
        terminal_suspend();
    else if (key == KEY_PASTE || key == KEY_PASTE_END)
        viewer->pasting = key == KEY_PASTE;
    else if (key == KEY_RESIZE && (viewer->mode == MODE_ROW || viewer->mode == MODE_HELP))
        upright_lay_out(viewer);
    else
        return key == KEY_NONE || key == KEY_WOKEN || key == KEY_RESIZE;
    return true;
}

void viewer_take_key(struct viewer *viewer, int key)
{
    viewer->pasting &= key != KEY_INTERRUPT;
    /* A paste is only text, for which there is no place but a search. */
    if (take_event(viewer, key) || (viewer->pasting && (viewer->mode != MODE_ASKING || key < ' ')))
        return;
    viewer->notice[0] = '\0';
    viewer->halted = false;
    if (viewer->mode == MODE_SEARCHING) {
        viewer->mode = MODE_GRID;
        if (key == KEY_INTERRUPT || key == KEY_ESCAPE) {
            notify(viewer, "stopped");
            viewer->halted = true;
            return;
        }
    }
    if (viewer->mode == MODE_ASKING)
        take_in_question(viewer, key);
    else if (viewer->mode == MODE_GRID)
        take_in_grid(viewer, key);
    else
        take_in_text(viewer, key);
}
