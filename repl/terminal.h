/*
 * The terminal while the prompt has it: its modes, its signals and its keys. There is one, and
 * signal handlers must find it, so its state is static.
 */
#pragma once

#include "weir.h"

#include <wchar.h>

#define CONTROL(letter) ((letter)&0x1f)

/* A key is a character, or one of these. */
enum {
    KEY_ESCAPE = 033,
    KEY_BACKSPACE = 0177,
    KEY_NONE = 0x110000, /* the time ran out, or the keys meant nothing */
    KEY_WOKEN,           /* by terminal_wake */
    KEY_INTERRUPT,
    KEY_SUSPEND,
    KEY_RESIZE,
    KEY_HANGUP, /* the input has ended, or a signal asks the process to */
    KEY_UP,
    KEY_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_WORD_LEFT,
    KEY_WORD_RIGHT,
    KEY_HOME,
    KEY_END,
    KEY_DELETE,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_BACK_TAB,
    KEY_F1,
    KEY_F2,
    KEY_F3,
    KEY_PASTE, /* the keys up to KEY_PASTE_END are text */
    KEY_PASTE_END,
    KEY_ALT = 0x200000, /* added to a character */
};

/* Catch signals, which cancel the session's work. terminal_close puts the modes back. */
bool terminal_open(struct weir *weir);
void terminal_close(void);

/* While a line is edited, pastes are bracketed and Ctrl-Z comes as KEY_SUSPEND. */
void terminal_set_editing(bool editing);
void terminal_suspend(void);

/* Use the alternate screen, with no cursor or wrapping. Pastes and Ctrl-Z are then as in editing.
 */
void terminal_set_full_screen(bool full);

/* Wait for a key, for so many milliseconds; or without a limit, if that is negative. */
int terminal_key(int patience);
bool terminal_has_input(void);
void terminal_wake(void); /* from any thread */

/* Whether Ctrl-C has been pressed, and not yet taken as a key. Asking forgets it. */
bool terminal_take_interrupt(void);
int terminal_fatal_signal(void); /* the one that asked the process to end, or 0 */
