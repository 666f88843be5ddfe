/*
 * Reading a cell from the keyboard. libedit only edits: what it would draw goes nowhere. It asks us
 * for each key, and until there is one that is its own we paint, and act on ours.
 */
#pragma once

#include "history.h"
#include "menu.h"
#include "paint.h"
#include "previewer.h"

enum ending { STILL_EDITING, ENDED_BY_ENTER, ENDED_BY_INTERRUPT, ENDED_FOR_GOOD };

struct editor {
    struct weir *weir;
    EditLine *el;
    FILE *nowhere;
    History *cells;
    struct previewer previewer;
    struct painter painter;
    struct menu menu;
    struct search search;
    bool previews;
    char *draft;               /* what the next cell starts as, or NULL. The editor frees it */
    struct weir_error refusal; /* why the viewer did not open */

    /* Of the cell being read. */
    enum ending ending;
    char *line; /* as it was last seen */
    size_t cursor;
    bool asked;           /* the previewer knows of that line */
    char *approved;       /* the line as it was when its code was allowed to run */
    const char *manual;   /* what F1 shows: the session's, like the menu */
    const char *notice;   /* in place of the hint, until the next key */
    const wchar_t *queue; /* the rest of a key that is several characters to libedit */
    wchar_t alt_key[2];
    bool quoting; /* the last key was Ctrl-V */
};

bool editor_open(struct editor *editor, struct weir *weir);
void editor_close(struct editor *editor);

/* The next cell, to free; NULL once the user leaves. The session is then the caller's. */
char *editor_read(struct editor *editor);

/* The rest is shared by the editor's own files. */

void editor_look(struct editor *editor); /* take note of any change to the line */
bool editor_ask(
    struct editor *editor); /* the previewer about the line; false if there is no need */
void editor_repaint(struct editor *editor);

/* Stop the previewer, so that this thread may call into the session. */
void editor_take_session(struct editor *editor);

/* Leave only the line on the screen, with a mark after it. */
void editor_leave_line(struct editor *editor, const char *mark);

/* Act on what is no key at all, and so leaves a menu or a search open. False for a key. */
bool editor_take_event(struct editor *editor, int key);

/* False if the key is libedit's. */
bool editor_take_key(struct editor *editor, int key);
