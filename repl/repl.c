#include "repl.h"
#include "console.h"
#include "editor.h"
#include "terminal.h"
#include "viewer.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether a cell is just these words. */
static bool says(const char *cell, const char *words)
{
    cell += strspn(cell, " \t\n");
    if (strncmp(cell, words, strlen(words)))
        return false;
    cell += strlen(words);
    return !cell[strspn(cell, " \t\n")];
}

static bool is_farewell(const char *cell)
{
    return says(cell, ".quit") || says(cell, ".exit") || says(cell, "quit") || says(cell, "exit");
}

static void report(const struct weir_error *error)
{
    if (error->status == WEIR_INTERRUPTED)
        fputs("interrupted\n", stderr);
    else
        console_report(error);
}

static void run(struct weir *weir, const char *cell)
{
    struct weir_output output = console_output();
    struct weir_error error;
    bool ok;

    if (output.medium == WEIR_TERMINAL) {
        /* Leave the line that asked, and the next prompt, on the screen. */
        unsigned rows = console_screen(STDOUT_FILENO).rows;

        output.screen.rows = rows > 8 ? rows - 2 : 6;
    }
    weir_resume(weir);
    if (terminal_take_interrupt() || terminal_fatal_signal())
        weir_cancel(weir);
    ok = weir_eval(weir, cell, &output, &error);
    /* A Ctrl-C from here on is meant for the next line. */
    terminal_take_interrupt();
    weir_resume(weir);
    if (!ok)
        report(&error);
}

static void view(struct editor *editor, const char *argument)
{
    struct weir_error error;

    if (!viewer_run(editor->weir, viewer_spell(argument), &editor->draft, &error))
        report(&error);
}

static void converse(struct editor *editor)
{
    const char *setting = getenv("WEIR_PREVIEW");
    char *cell;

    editor->previews = !(setting && (says(setting, "off") || says(setting, "0")));
    while ((cell = editor_read(editor)) && !is_farewell(cell)) {
        if (!says(cell, "") && !says(cell, ".more"))
            history_keep(editor->cells, editor->weir, cell);
        if (says(cell, ".preview on") || says(cell, ".preview off"))
            editor->previews = says(cell, ".preview on");
        else if (viewer_argument(cell))
            view(editor, viewer_argument(cell));
        else
            run(editor->weir, cell);
        free(cell);
    }
    free(cell);
}

/* On a terminal that only prints, the kernel edits each line. False once the user leaves. */
static bool read_plainly(struct weir *weir, FILE *text, char *const *cell)
{
    fputs(PROMPT, stderr);
    for (;;) {
        int key = terminal_key(-1);

        if (key == KEY_HANGUP || key == KEY_INTERRUPT) {
            fputc('\n', stderr);
            rewind(text);
            return key == KEY_INTERRUPT;
        }
        if (key < KEY_NONE)
            fprintf(text, "%lc", (wint_t)key);
        if (key == '\n' && (fflush(text) || weir_is_complete(weir, *cell) != WEIR_INCOMPLETE))
            return true;
        if (key == '\n')
            fputs(PROMPT_AGAIN, stderr);
    }
}

static void converse_plainly(struct weir *weir)
{
    for (bool going = true; going;) {
        char *cell = NULL;
        size_t len;
        FILE *text = open_memstream(&cell, &len);

        if (!text)
            return;
        going = read_plainly(weir, text, &cell);
        going = !fclose(text) && going && !(len && is_farewell(cell));
        if (going && len)
            run(weir, cell);
        free(cell);
    }
}

int repl_run(struct weir *weir)
{
    bool smart = console_is_smart(STDOUT_FILENO);
    struct editor editor;

    /* Cells are UTF-8, and in any other locale libedit would drop what is not ASCII. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8"))
        setlocale(LC_CTYPE, "C.UTF-8");
    if (!terminal_open(weir) || (smart && !editor_open(&editor, weir))) {
        perror("weir: cannot set up the terminal");
        return WEIR_FAILED;
    }
    fprintf(stderr, "weir %s · .help to get started · Ctrl-D exits\n", weir_version());
    if (smart) {
        converse(&editor);
        editor_close(&editor);
    } else {
        converse_plainly(weir);
    }
    terminal_close();
    return terminal_fatal_signal() ? 128 + terminal_fatal_signal() : WEIR_OK;
}
