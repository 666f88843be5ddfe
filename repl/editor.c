#include "editor.h"
#include "console.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 2048,
    PREVIEW_ROWS = 12,       /* with the header; more would push the last result off the screen */
    COLOUR_PATIENCE_MS = 5,  /* a key is drawn after this long, even without its colours */
    PASTE_PATIENCE_MS = 2000 /* for the end of a paste, in case the terminal never sends it */
};

/* Painting. */

static struct weir_screen room_below(const struct editor *editor, unsigned most)
{
    struct weir_screen screen = console_screen(STDOUT_FILENO);
    unsigned room = paint_room(editor->line, screen);

    screen.rows = room < most ? room : most;
    return screen;
}

/* The findings must be locked, or the previewer stopped. */
static struct picture picture_of(const struct editor *editor)
{
    const struct findings *findings = &editor->previewer.findings;

    return (struct picture){ .line = editor->line,
                             .cursor = editor->cursor,
                             .roles = findings->roles,
                             .roles_len = common_prefix(findings->line, editor->line),
                             .hint = findings->hint,
                             .body = findings->rows,
                             .status = findings->status };
}

static const char *status_of(const struct findings *findings, char room[STATUS_BYTES])
{
    const char *status = findings->status;

    if (findings->broken && findings->partial)
        snprintf(room, STATUS_BYTES, "partial%s%s", status ? " · " : "", status ? status : "");
    else if (findings->approvable && status)
        snprintf(room, STATUS_BYTES, "%s · Ctrl-O runs it", status);
    else
        return status;
    return room;
}

static void repaint(struct editor *editor)
{
    const struct menu *menu = &editor->menu;
    char *matches = menu->matches.count ? menu_text(menu, room_below(editor, PREVIEW_ROWS)) : NULL;
    struct picture picture;
    char status[STATUS_BYTES];

    pthread_mutex_lock(&editor->previewer.lock);
    picture = picture_of(editor);
    picture.status = status_of(&editor->previewer.findings, status);
    if (matches) {
        snprintf(status, sizeof status, "%zu matches · Tab steps through them",
                 menu->matches.count);
        picture.body = matches;
        picture.status = status;
        if (menu->chosen != SIZE_MAX)
            picture.hint = menu->matches.items[menu->chosen].help;
    } else if (editor->manual) {
        picture.hint = picture.status = NULL;
        picture.body = editor->manual;
    } else if (editor->search.active) {
        picture.hint = editor->search.hint;
    } else if (editor->notice) {
        picture.hint = editor->notice;
    }
    paint(&editor->painter, &picture, console_screen(STDOUT_FILENO));
    pthread_mutex_unlock(&editor->previewer.lock);
    free(matches);
}

/* Take note of any change to the line. */
static void look_at_line(struct editor *editor)
{
    size_t cursor;
    char *line = line_text(editor->el, &cursor);

    if (!line)
        return;
    if (cursor != editor->cursor || strcmp(line, editor->line))
        editor->asked = false;
    free(editor->line);
    editor->line = line;
    editor->cursor = cursor;
}

/* Whether it asked. */
static bool ask_about_line(struct editor *editor)
{
    struct question question = { .line = editor->line,
                                 .cursor = editor->cursor,
                                 .approved = editor->approved,
                                 .screen = room_below(editor, PREVIEW_ROWS) };

    if (editor->asked || editor->menu.matches.count || editor->manual)
        return false;
    question.wants_rows = editor->previews && *editor->line && question.screen.rows > 2;
    previewer_ask(&editor->previewer, &question);
    editor->asked = true;
    return true;
}

static void take_session(struct editor *editor)
{
    previewer_stop(&editor->previewer);
    editor->asked = false;
    look_at_line(editor);
}

/* Leave only the line on the screen. */
static void leave_line(struct editor *editor, const char *mark)
{
    struct picture picture;

    previewer_stop(&editor->previewer);
    previewer_settle(&editor->previewer, editor->line);
    editor->asked = false;
    picture = picture_of(editor);
    paint_last(&editor->painter, &picture, console_screen(STDOUT_FILENO), mark);
}

/* Keys. */

/* A paste is only text: its newlines run nothing, and its tabs complete nothing. */
static void paste(struct editor *editor)
{
    int last = 0;

    for (;;) {
        int key = terminal_key(PASTE_PATIENCE_MS);

        if (key == KEY_INTERRUPT)
            editor->ending = ENDED_BY_INTERRUPT;
        if (key == KEY_PASTE_END || key == KEY_HANGUP || editor->ending ||
            (key == KEY_NONE && !terminal_has_input()))
            return;
        if (key < KEY_NONE && !(key == '\n' && last == '\r'))
            el_winsertstr(editor->el, (wchar_t[]){ (wchar_t)(key == '\r' ? '\n' : key), 0 });
        last = key;
    }
}

static void enter(struct editor *editor)
{
    take_session(editor);
    if (weir_is_complete(editor->weir, editor->line) == WEIR_INCOMPLETE)
        el_insertstr(editor->el, "\n");
    else
        editor->ending = ENDED_BY_ENTER;
}

static void complete(struct editor *editor, bool back)
{
    if (editor->menu.matches.count) {
        menu_step(&editor->menu, editor->el, back);
        return;
    }
    take_session(editor);
    menu_open(&editor->menu, editor->weir, editor->el);
}

static void inspect(struct editor *editor)
{
    take_session(editor);
    editor->manual = weir_inspect(editor->weir, editor->line, editor->cursor);
    if (!editor->manual)
        editor->notice = "F1 explains the word at the cursor; .help is the way in";
}

static void approve_code(struct editor *editor)
{
    look_at_line(editor);
    free(editor->approved);
    editor->approved = strdup(editor->line);
    editor->asked = false;
}

static void switch_previews(struct editor *editor)
{
    editor->previews = !editor->previews;
    editor->notice = editor->previews ? "previews are on" : "previews are off; F2 turns them on";
    editor->asked = false;
}

static void page_on(struct editor *editor)
{
    look_at_line(editor);
    if (*editor->line)
        return;
    line_set(editor->el, ".more");
    editor->ending = ENDED_BY_ENTER;
}

/* What is no key at all, and so leaves a menu or a search open. */
static bool take_event(struct editor *editor, int key)
{
    if (key == KEY_RESIZE) {
        paint_rewrapped(&editor->painter,
                        &(struct picture){ .line = editor->line, .cursor = editor->cursor },
                        console_screen(STDOUT_FILENO).columns);
        editor->asked = false;
    }
    return key == KEY_RESIZE || key == KEY_WOKEN || key == KEY_NONE;
}

/* False if the key is libedit's. */
static bool take_key(struct editor *editor, int key)
{
    editor->manual = editor->notice = NULL;
    if (key != '\t' && key != KEY_BACK_TAB)
        editor->menu.matches.count = 0;
    if (editor->search.active && search_key(&editor->search, editor->cells, editor->el, key))
        return true;

    switch (key) {
    case '\r':
    case '\n':
        enter(editor);
        break;
    case KEY_ALT + '\r':
        el_insertstr(editor->el, "\n");
        break;
    case '\t':
    case KEY_BACK_TAB:
        complete(editor, key == KEY_BACK_TAB);
        break;
    case CONTROL('R'):
        search_start(&editor->search, editor->el);
        break;
    case CONTROL('O'):
        approve_code(editor);
        break;
    case CONTROL('L'):
        console_write(STDOUT_FILENO, "\033[H\033[2J", 7);
        editor->painter = (struct painter){ 0 };
        break;
    case KEY_F1:
        inspect(editor);
        break;
    case KEY_F2:
        switch_previews(editor);
        break;
    case KEY_PAGE_DOWN:
        page_on(editor);
        break;
    case KEY_PASTE:
        paste(editor);
        break;
    case KEY_SUSPEND:
        leave_line(editor, "^Z");
        terminal_suspend();
        break;
    case KEY_INTERRUPT:
        editor->ending = ENDED_BY_INTERRUPT;
        break;
    case KEY_HANGUP:
        editor->ending = ENDED_FOR_GOOD;
        break;
    default:
        return line_move(editor->el, key);
    }
    return true;
}

/* A key as libedit knows it; empty if it would only confuse. */
static const wchar_t *spell_key(struct editor *editor, int key, wchar_t *first)
{
    const char *mode = "emacs";
    bool vi;

    el_get(editor->el, EL_EDITOR, &mode);
    vi = !strcmp(mode, "vi");
    *first = KEY_ESCAPE;
    if (key >= KEY_ALT) {
        editor->alt_key[0] = key - KEY_ALT;
        /* In vi this was two keys, and the second may be ours. */
        if (vi && take_key(editor, key - KEY_ALT))
            return NULL;
        return editor->alt_key;
    }
    if (key == KEY_UP || key == KEY_DOWN) {
        if (!vi)
            return key == KEY_UP ? L"[A" : L"[B";
        key = key == KEY_UP ? CONTROL('P') : CONTROL('N');
    }
    *first = key;
    return key >= KEY_NONE || (key == KEY_ESCAPE && !vi) ? NULL : L"";
}

/* Paint only when no key waits, so that a burst of them costs one frame. */
static int await_key(struct editor *editor)
{
    if (terminal_has_input())
        return terminal_key(0);
    look_at_line(editor);
    if (ask_about_line(editor))
        return terminal_key(COLOUR_PATIENCE_MS);
    repaint(editor);
    return terminal_key(-1);
}

static int give_character(EditLine *el, wchar_t *c)
{
    struct editor *editor;

    el_get(el, EL_CLIENTDATA, &editor);
    if (editor->queue && *editor->queue) {
        *c = *editor->queue++;
        return 1;
    }
    while (!editor->ending) {
        int key = await_key(editor);
        bool quoted = editor->quoting && key < KEY_NONE;

        if (take_event(editor, key))
            continue;
        editor->quoting = !quoted && key == CONTROL('V');
        if (quoted) {
            *c = key;
            return 1;
        }
        if (!take_key(editor, key) && (editor->queue = spell_key(editor, key, c)))
            return 1;
    }
    /* Our copy is the cell: libedit takes this for the end of its input, and empties its own. */
    look_at_line(editor);
    return 0;
}

/* Cells. */

static void edit(struct editor *editor)
{
    bool entered;
    int count;

    editor->ending = STILL_EDITING;
    editor->asked = false;
    editor->queue = NULL;
    entered = el_wgets(editor->el, &count);
    /* libedit ends the line itself on Ctrl-D, or where a macro in ~/.editrc enters it. */
    if (!editor->ending) {
        editor->ending = entered ? ENDED_BY_ENTER : ENDED_FOR_GOOD;
        look_at_line(editor);
    }
    leave_line(editor, editor->ending == ENDED_BY_INTERRUPT ? "^C" : "");
    search_end(&editor->search);
    free(editor->approved);
    editor->approved = NULL;
}

char *editor_read(struct editor *editor)
{
    terminal_set_editing(true);
    do
        edit(editor);
    while (editor->ending == ENDED_BY_INTERRUPT);
    terminal_set_editing(false);
    return editor->ending == ENDED_BY_ENTER ? strdup(editor->line) : NULL;
}

static void configure(EditLine *el)
{
    el_set(el, EL_EDITOR, "emacs");
    el_set(el, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(el, NULL);
    el_set(el, EL_BIND, "^P", "ed-prev-history", NULL);
    el_set(el, EL_BIND, "^N", "ed-next-history", NULL);
    /* While a cell runs (-x), keys are kept unseen for the next, just as when editing (-d). */
    el_set(el, EL_SETTY, "-d", "-icrnl", "-inlcr", "-ixon", NULL);
    el_set(el, EL_SETTY, "-x", "-icrnl", "-inlcr", "-icanon", "-echo", "-iexten", NULL);
}

bool editor_open(struct editor *editor, struct weir *weir)
{
    *editor = (struct editor){ .weir = weir, .previews = true };
    if (!previewer_open(&editor->previewer, weir))
        return false;
    editor->line = strdup("");
    editor->cells = history_open(weir);
    editor->nowhere = fopen("/dev/null", "we");
    /* The descriptor must still be the terminal, or libedit turns editing off. */
    if (editor->line && editor->cells && editor->nowhere)
        editor->el = el_init_fd("weir", stdin, editor->nowhere, editor->nowhere, STDIN_FILENO,
                                STDOUT_FILENO, STDERR_FILENO);
    if (!editor->el) {
        editor_close(editor);
        return false;
    }
    el_set(editor->el, EL_CLIENTDATA, editor);
    el_set(editor->el, EL_HIST, history, editor->cells);
    el_wset(editor->el, EL_GETCFN, give_character);
    configure(editor->el);
    return true;
}

void editor_close(struct editor *editor)
{
    previewer_close(&editor->previewer);
    if (editor->el)
        el_end(editor->el);
    if (editor->nowhere)
        fclose(editor->nowhere);
    if (editor->cells)
        history_end(editor->cells);
    free(editor->line);
}
