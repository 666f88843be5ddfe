/* Setting libedit up, and feeding it keys until a cell ends. */
#include "editor.h"

#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COLOUR_PATIENCE_MS = 5 }; /* a key is drawn after this long, even without its colours */

static bool is_vi(EditLine *el)
{
    const char *mode = "emacs";

    el_get(el, EL_EDITOR, &mode);
    return !strcmp(mode, "vi");
}

/* A key as libedit knows it; empty if it would only confuse. */
static const wchar_t *spell_key(struct editor *editor, int key, wchar_t *first)
{
    bool vi = is_vi(editor->el);

    *first = KEY_ESCAPE;
    if (key >= KEY_ALT) {
        editor->alt_key[0] = key - KEY_ALT;
        /* In vi this was two keys, and the second may be ours. */
        if (vi && editor_take_key(editor, key - KEY_ALT))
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
    editor_look(editor);
    if (editor_ask(editor))
        return terminal_key(COLOUR_PATIENCE_MS);
    editor_repaint(editor);
    return terminal_key(-1);
}

static int give_character(EditLine *el, wchar_t *c)
{
    struct editor *editor;

    el_get(el, EL_CLIENTDATA, &editor);
    if (editor->draft) {
        line_set(el, editor->draft);
        free(editor->draft);
        editor->draft = NULL;
    }
    if (editor->queue && *editor->queue) {
        *c = *editor->queue++;
        return 1;
    }
    while (!editor->ending) {
        int key = await_key(editor);
        bool quoted = editor->quoting && key < KEY_NONE;

        if (editor_take_event(editor, key))
            continue;
        editor->quoting = !quoted && key == CONTROL('V');
        if (quoted) {
            *c = key;
            return 1;
        }
        if (!editor_take_key(editor, key) && (editor->queue = spell_key(editor, key, c)))
            return 1;
    }
    /* Our copy is the cell: libedit takes this for the end of its input, and empties its own. */
    editor_look(editor);
    return 0;
}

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
        editor_look(editor);
    }
    editor_leave_line(editor, editor->ending == ENDED_BY_INTERRUPT ? "^C" : "");
    search_stop(&editor->search);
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

static unsigned char start_search(EditLine *el, wint_t key)
{
    struct editor *editor;

    (void)key;
    el_get(el, EL_CLIENTDATA, &editor);
    search_start(&editor->search, el);
    return CC_NORM;
}

/* These keys open a prompt of libedit's own, which would take our Enter for the end of its input.
 */
static void replace_prompts(EditLine *el)
{
    if (!is_vi(el)) {
        el_set(el, EL_BIND, "\\ex", "ed-unassigned", NULL);
        return;
    }
    el_wset(el, EL_ADDFN, L"weir-search", L"Search the history", start_search);
    el_set(el, EL_BIND, "-a", "/", "weir-search", NULL);
    el_set(el, EL_BIND, "-a", "?", "weir-search", NULL);
    el_set(el, EL_BIND, "-a", ":", "ed-unassigned", NULL);
}

static void configure(EditLine *el)
{
    el_set(el, EL_EDITOR, "emacs");
    el_set(el, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(el, NULL);
    el_set(el, EL_EDITMODE, 1); /* even after `edit off`, as we paint from its line */
    replace_prompts(el);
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
    free(editor->draft);
}
