/* The keys that are weir's own, rather than libedit's. */
#include "console.h"
#include "editor.h"
#include "terminal.h"
#include "viewer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PASTE_PATIENCE_MS = 2000 }; /* for the end of a paste, in case the terminal never sends it */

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
    editor_take_session(editor);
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
    editor_take_session(editor);
    menu_open(&editor->menu, editor->weir, editor->el);
}

static void inspect(struct editor *editor)
{
    editor_take_session(editor);
    editor->manual = weir_inspect(editor->weir, editor->line, editor->cursor);
    if (!editor->manual)
        editor->notice = "F1 explains the word at the cursor; .help lists the topics";
}

static void approve_code(struct editor *editor)
{
    editor_look(editor);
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
    editor_look(editor);
    if (*editor->line)
        return;
    line_set(editor->el, ".more");
    editor->ending = ENDED_BY_ENTER;
}

static void view(struct editor *editor)
{
    char *refined;

    editor_take_session(editor);

    const char *argument = viewer_argument(editor->line);
    const char *spell = viewer_spell(argument ? argument : editor->line);

    if (!viewer_run(editor->weir, spell, &refined, &editor->refusal))
        editor->notice = editor->refusal.message;
    editor_take_event(editor, KEY_RESIZE); /* in case the viewer took one */
    if (refined)
        line_set(editor->el, refined);
    free(refined);
}

bool editor_take_event(struct editor *editor, int key)
{
    if (key == KEY_RESIZE) {
        el_resize(editor->el);
        paint_rewrapped(&editor->painter,
                        &(struct picture){ .line = editor->line, .cursor = editor->cursor },
                        console_screen(STDOUT_FILENO).columns);
        editor->asked = false;
    }
    return key == KEY_RESIZE || key == KEY_WOKEN || key == KEY_NONE;
}

bool editor_take_key(struct editor *editor, int key)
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
    case KEY_F3:
        view(editor);
        break;
    case KEY_PAGE_DOWN:
        page_on(editor);
        break;
    case KEY_PASTE:
        paste(editor);
        break;
    case KEY_SUSPEND:
        editor_leave_line(editor, "^Z");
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
