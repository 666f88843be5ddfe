/* What the editor shows: the line, and below it what the previewer has found. */
#include "console.h"
#include "editor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_BYTES = 2048,
    PREVIEW_ROWS = 12, /* with the header; more would push the last result off the screen */
};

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

void editor_repaint(struct editor *editor)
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

void editor_look(struct editor *editor)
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

bool editor_ask(struct editor *editor)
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

void editor_take_session(struct editor *editor)
{
    previewer_stop(&editor->previewer);
    editor->asked = false;
    editor_look(editor);
}

void editor_leave_line(struct editor *editor, const char *mark)
{
    struct picture picture;

    previewer_stop(&editor->previewer);
    previewer_settle(&editor->previewer, editor->line);
    editor->asked = false;
    picture = picture_of(editor);
    paint_last(&editor->painter, &picture, console_screen(STDOUT_FILENO), mark);
}
